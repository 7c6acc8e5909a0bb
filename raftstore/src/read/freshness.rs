//! How far behind a replica may be.
//!
//! A replica is fresh as of the moment it *sent* the last read-index whose answer it has applied:
//! it then holds every write acknowledged before that moment. Heartbeats prove nothing, since a
//! deposed leader sends them too. A restarted replica starts with no proof at all.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Staleness {
    /// Every write that was acknowledged longer ago than this is included.
    pub age: Duration,
    /// How many entries are known to be committed but are not included.
    pub entries: u64,
}

#[derive(Clone, Copy)]
struct Proof {
    asked: Instant,
    index: u64,
}

/// When a node was last asked, and said that its answers still held.
pub type Vouched = Mutex<Instant>;

#[derive(Default)]
pub struct Freshness {
    /// A read index that holds for as long as all these vouch for the answers behind it.
    standing: Option<(u64, Vec<Arc<Vouched>>)>,
    reached: Option<Proof>,
    /// Kept until it is reached, so that a replica which always lags still gets ever fresher.
    awaited: Option<Proof>,
    latest: Option<Proof>,
}

impl Freshness {
    /// Notes the answer to a read-index that was sent at `asked`.
    pub fn confirm(&mut self, asked: Instant, index: u64, applied: u64) {
        if self.latest.is_some_and(|latest| latest.asked > asked) {
            return;
        }
        self.reached = self.best(applied).or(self.reached);
        self.latest = Some(Proof { asked, index });
        self.awaited = self.awaited.filter(|awaited| awaited.index > applied).or(self.latest);
    }

    pub fn stand(&mut self, index: u64, witnesses: Vec<Arc<Vouched>>) {
        self.standing = Some((index, witnesses));
    }

    /// Must be called before a witness whose answer has changed vouches again.
    pub fn end_standing(&mut self, applied: u64) {
        self.renew(applied);
        self.standing = None;
    }

    fn renew(&mut self, applied: u64) {
        if let Some((index, witnesses)) = &self.standing
            && let Some(asked) = witnesses.iter().map(|vouched| *vouched.lock()).min()
        {
            self.confirm(asked, *index, applied);
        }
    }

    fn best(&self, applied: u64) -> Option<Proof> {
        let proofs = [self.latest, self.awaited, self.reached].into_iter().flatten();
        proofs.filter(|proof| proof.index <= applied).max_by_key(|proof| proof.asked)
    }

    pub fn staleness(&mut self, applied: u64, now: Instant) -> Option<Staleness> {
        self.renew(applied);
        let age = now.saturating_duration_since(self.best(applied)?.asked);
        Some(Staleness { age, entries: self.latest?.index.saturating_sub(applied) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_is_as_fresh_as_the_last_answer_that_it_has_applied() {
        let (start, mut freshness) = (Instant::now(), Freshness::default());
        let at = |seconds| start + Duration::from_secs(seconds);
        let stale =
            |seconds, entries| Some(Staleness { age: Duration::from_secs(seconds), entries });
        freshness.confirm(at(1), 10, 5);
        assert_eq!(freshness.staleness(9, at(2)), None);
        assert_eq!(freshness.staleness(10, at(2)), stale(1, 0));

        freshness.confirm(at(2), 20, 12);
        freshness.confirm(at(3), 30, 13);
        freshness.confirm(at(4), 40, 14);
        assert_eq!(freshness.staleness(15, at(9)), stale(8, 25));
        assert_eq!(freshness.staleness(20, at(9)), stale(7, 20));
        assert_eq!(freshness.staleness(41, at(9)), stale(5, 0));

        freshness.confirm(at(3), 35, 41);
        assert_eq!(freshness.staleness(41, at(9)), stale(5, 0));
    }

    #[test]
    fn a_standing_proof_is_as_old_as_its_slowest_witness_until_it_ends() {
        let (start, mut freshness) = (Instant::now(), Freshness::default());
        let at = |seconds| start + Duration::from_secs(seconds);
        let age = |freshness: &mut Freshness| freshness.staleness(10, at(9)).unwrap().age.as_secs();
        let witnesses = [at(0), at(0)].map(|at| Arc::new(Vouched::new(at)));
        freshness.confirm(at(1), 10, 10);
        freshness.stand(10, witnesses.to_vec());
        *witnesses[0].lock() = at(5);
        assert_eq!(age(&mut freshness), 8);
        *witnesses[1].lock() = at(4);
        freshness.end_standing(10);
        *witnesses[1].lock() = at(8);
        assert_eq!(age(&mut freshness), 5);
    }
}
