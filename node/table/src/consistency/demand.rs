//! What a read asks of a replica, and whether the replica qualifies.

use std::time::Duration;

use super::{ConsistencyLevel, Floor, StalenessBound};

/// A level, with the tenant's limits for the bounded ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Consistency {
    pub level: ConsistencyLevel,
    pub bound: StalenessBound,
}

impl Consistency {
    pub const STRONG: Self = Self {
        level: ConsistencyLevel::Strong,
        bound: StalenessBound { versions: Some(0), time: Duration::ZERO },
    };

    pub fn is_strong(self) -> bool {
        self.level == ConsistencyLevel::Strong
    }
}

/// What one read asks of one tablet's replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    pub level: ConsistencyLevel,
    /// The replica must have applied this entry.
    pub index: u64,
    /// How many committed entries it may lack. Each write is an entry.
    pub versions_max: Option<u64>,
    /// It must hold each write that was acknowledged longer ago than this.
    pub age_max: Option<Duration>,
    /// How long ago the read's request began, or zero. See [`Self::is_covered_by`].
    pub request_age: Duration,
}

/// What is known of a replica, part way through a read.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub applied: u64,
    /// It holds each write that was acknowledged longer ago than this. `None` if it has had no
    /// proof of that since its node started.
    pub age: Option<Duration>,
    /// The commit index, if a majority has confirmed one since the read began.
    pub confirmed: Option<u64>,
    /// Whether it has yet to apply the schema that the read was planned for.
    pub lacks_schema: bool,
    pub majority_is_up: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Serve,
    /// Ask a majority for the commit index.
    Confirm,
    /// Wait until the replica has applied this entry.
    Await(u64),
    /// The token names an entry that was never committed, so waiting would not help.
    RefuseToken,
}

impl Demand {
    pub const STRONG: Self = Self {
        level: ConsistencyLevel::Strong,
        index: 0,
        versions_max: Some(0),
        age_max: None,
        request_age: Duration::ZERO,
    };

    pub fn new(Consistency { level, bound }: Consistency, floor: Floor) -> Self {
        use ConsistencyLevel::*;
        let (versions_max, age_max) = match level {
            Strong => return Self::STRONG,
            BoundedStaleness => (bound.versions, Some(bound.time)),
            Weak => (None, Some(bound.time)),
            Session | ConsistentPrefix | Eventual => (None, None),
        };
        let demand = Self { level, index: 0, versions_max, age_max, request_age: Duration::ZERO };
        match floor {
            _ if !level.follows_session() => demand,
            Floor::Index(index) => Self { index, ..demand },
            Floor::Unknown => Self { versions_max: Some(0), ..demand },
        }
    }

    /// Whether a replica of this age has applied an answer that was asked for after the request
    /// began. That is as good as a new one, so one round serves all of a request's tablets.
    pub fn is_covered_by(&self, age: Option<Duration>) -> bool {
        age.is_some_and(|age| age < self.request_age)
    }

    pub fn next_step(&self, replica: Standing) -> Step {
        let versions_max = match self.is_too_old(replica) || self.should_catch_up(replica) {
            true => Some(0),
            false => self.versions_max.filter(|_| !self.is_covered_by(replica.age)),
        };
        let Some(confirmed) = replica.confirmed else {
            let qualifies = versions_max.is_none() && replica.applied >= self.index;
            return if qualifies { Step::Serve } else { Step::Confirm };
        };
        let needed = self.index.max(versions_max.map_or(0, |max| confirmed.saturating_sub(max)));
        if replica.applied >= needed {
            Step::Serve
        } else if needed > confirmed {
            Step::RefuseToken
        } else {
            Step::Await(needed)
        }
    }

    /// Why a replica that could not serve the read did not qualify as it was.
    pub fn shortfall(&self, replica: Standing) -> &'static str {
        if replica.applied < self.index {
            "has not reached the session's token"
        } else if self.is_too_old(replica) {
            "may be staler than max_stale_time_for_weak_consistency"
        } else {
            "may lack writes that the level must show"
        }
    }

    fn is_too_old(&self, replica: Standing) -> bool {
        self.age_max.is_some_and(|max| replica.age.is_none_or(|age| age > max))
    }

    /// Whether the replica should first catch up, where it can, though no limit says so. A node
    /// that restarts forgets what its connections had seen, and they come back without a token.
    fn should_catch_up(&self, replica: Standing) -> bool {
        let has_restarted = replica.age.is_none() && self.level.follows_session();
        replica.majority_is_up && (has_restarted || replica.lacks_schema)
    }
}

#[cfg(test)]
mod tests {
    use ConsistencyLevel::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const BOUND: StalenessBound = StalenessBound { versions: Some(5), time: seconds(2) };
    const CUT_OFF: Standing = Standing {
        applied: 10,
        age: Some(seconds(1)),
        confirmed: None,
        lacks_schema: false,
        majority_is_up: false,
    };

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    fn step(level: ConsistencyLevel, seen: u64, replica: Standing) -> Step {
        Demand::new(Consistency { level, bound: BOUND }, Floor::Index(seen)).next_step(replica)
    }

    #[test]
    fn what_each_level_serves_without_a_majority() {
        let served = |seen, replica| {
            let serves = |&level: &_| step(level, seen, replica) == Step::Serve;
            Vec::from_iter(ConsistencyLevel::ALL.into_iter().filter(serves))
        };
        assert_eq!(served(10, CUT_OFF), [Weak, Session, ConsistentPrefix, Eventual]);
        assert_eq!(served(11, CUT_OFF), [ConsistentPrefix, Eventual]);
        for age in [Some(seconds(3)), None] {
            let replica = Standing { age, ..CUT_OFF };
            assert_eq!(served(10, replica), [Session, ConsistentPrefix, Eventual]);
        }
    }

    #[test]
    fn a_replica_may_lack_k_entries_and_no_more() {
        let at = |confirmed| Standing { confirmed: Some(confirmed), ..CUT_OFF };
        assert_eq!(step(BoundedStaleness, 0, at(15)), Step::Serve);
        assert_eq!(step(BoundedStaleness, 0, at(16)), Step::Await(11));
        assert_eq!(step(BoundedStaleness, 0, Standing { age: None, ..at(11) }), Step::Await(11));
    }

    #[test]
    fn only_an_answer_since_the_request_began_stands_in_for_a_new_one() {
        let step = |began_s, seen, age_s| {
            let demand = Demand::new(Consistency { level: BoundedStaleness, bound: BOUND }, seen);
            let replica = Standing { age: Some(seconds(age_s)), ..CUT_OFF };
            Demand { request_age: seconds(began_s), ..demand }.next_step(replica)
        };
        assert_eq!(step(2, Floor::Index(10), 1), Step::Serve);
        assert_eq!(step(2, Floor::Unknown, 1), Step::Serve);
        assert_eq!(step(1, Floor::Index(10), 1), Step::Confirm);
        assert_eq!(step(2, Floor::Index(11), 1), Step::Confirm);
        assert_eq!(step(9, Floor::Index(10), 3), Step::Confirm, "t still holds");
    }

    #[test]
    fn a_restarted_replica_catches_up_for_sessions_if_it_can() {
        let restarted = Standing { age: None, majority_is_up: true, ..CUT_OFF };
        assert_eq!(step(Session, 0, restarted), Step::Confirm);
        assert_eq!(step(Eventual, 0, restarted), Step::Serve);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            cases: 4096,
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_read_ends_and_keeps_its_promise(
            level in prop::sample::select(&ConsistencyLevel::ALL[..]),
            (applied, lag) in (0..20_u64, 0..10_u64),
            seen in prop::option::of(0..35_u64),
            age in prop::option::of((0..5_u64).prop_map(seconds)),
            (lacks_schema, majority_is_up) in any::<(bool, bool)>(),
        ) {
            let committed = applied + lag;
            let floor = seen.map_or(Floor::Unknown, Floor::Index);
            let demand = Demand::new(Consistency { level, bound: BOUND }, floor);
            let mut replica = Standing { applied, age, confirmed: None, lacks_schema, majority_is_up };
            for _ in 0..2 {
                match demand.next_step(replica) {
                    Step::Confirm => replica.confirmed = Some(committed),
                    Step::Await(index) => replica.applied = index,
                    Step::Serve | Step::RefuseToken => {}
                }
            }
            prop_assert!(replica.applied <= committed);
            if level != Strong && level.follows_session() && seen > Some(committed) {
                prop_assert_eq!(demand.next_step(replica), Step::RefuseToken);
                return Ok(());
            }
            prop_assert_eq!(demand.next_step(replica), Step::Serve);
            let lacking = committed - replica.applied;
            let is_recent = lacking == 0 || age.is_some_and(|age| age <= BOUND.time);
            let has_seen = replica.applied >= seen.unwrap_or(committed);
            let keeps_promise = match level {
                Strong => lacking == 0,
                BoundedStaleness => lacking <= 5 && is_recent && has_seen,
                Weak => is_recent && has_seen,
                Session => has_seen,
                ConsistentPrefix | Eventual => lacks_schema || replica.confirmed.is_none(),
            };
            prop_assert!(keeps_promise);
        }
    }
}
