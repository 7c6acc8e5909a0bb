//! Decides which time a majority of nodes stands behind.
//!
//! Every clock is reduced to its *origin*: what it showed when this node's uptime was zero. Two
//! clocks agree if their origins lie within `max_offset`, whenever each was read.

use std::collections::BTreeMap;
use std::time::Duration;

use cluster_config::{NodeId, Timestamp, majority_of};

/// How long a confirmation holds. It also bounds the harm of a monotonic clock that leaps.
const LEASE: Duration = Duration::from_secs(10);
const READING_LIFETIME: Duration = Duration::from_secs(2);
/// Smaller corrections are measuring noise, and following them would make time jitter.
const CORRECTION_MIN: Duration = Duration::from_millis(2);

/// What a peer's clocks showed at some moment between two uptimes.
pub struct Reading {
    pub asked: Duration,
    pub answered: Duration,
    pub wall_clock: Timestamp,
    pub cluster_time: Option<Timestamp>,
}

impl Reading {
    fn origin(&self, shown: Timestamp) -> Timestamp {
        shown.saturating_sub((self.asked + self.answered) / 2)
    }
}

#[derive(Clone, Copy)]
struct Confirmation {
    origin: Timestamp,
    at: Duration,
}

pub struct Agreement {
    majority: usize,
    max_offset: Duration,
    readings: BTreeMap<NodeId, Reading>,
    confirmation: Option<Confirmation>,
}

impl Agreement {
    pub fn new(nodes: usize, max_offset: Duration) -> Self {
        Self {
            majority: majority_of(nodes),
            max_offset,
            readings: BTreeMap::new(),
            confirmation: None,
        }
    }

    pub fn count_on(&mut self, nodes: usize) {
        self.majority = majority_of(nodes);
    }

    pub fn time_at(&self, uptime: Duration) -> Option<Timestamp> {
        self.origin_at(uptime).map(|origin| origin.saturating_add(uptime))
    }

    fn origin_at(&self, uptime: Duration) -> Option<Timestamp> {
        let confirmation = self.confirmation?;
        (uptime <= confirmation.at + LEASE).then_some(confirmation.origin)
    }

    /// Ignores an answer so slow that it cannot tell agreement from its absence.
    pub fn hear(&mut self, peer: NodeId, reading: Reading) {
        if reading.answered - reading.asked <= self.max_offset {
            self.readings.insert(peer, reading);
        }
    }

    pub fn review(&mut self, uptime: Duration, wall_clock: Timestamp) {
        self.readings.retain(|_, reading| uptime <= reading.answered + READING_LIFETIME);
        let own = wall_clock.saturating_sub(uptime);
        let current = self.origin_at(uptime);
        let agreed = self.by_wall_clocks(own).or_else(|| self.by_peers(current.unwrap_or(own)));
        if let Some(agreed) = agreed {
            let kept = current.filter(|&current| distance(current, agreed) < CORRECTION_MIN);
            self.confirmation = Some(Confirmation { origin: kept.unwrap_or(agreed), at: uptime });
        }
    }

    /// How far `wall_clock` is ahead of the median of the wall clocks, if a majority is heard. Of
    /// two in the middle the farther counts, since either may be the right one.
    ///
    /// Cluster time is no measure of this: it is the node's own clock for as long as that is backed.
    pub fn offset_us(&self, uptime: Duration, wall_clock: Timestamp) -> Option<i64> {
        let own = wall_clock.saturating_sub(uptime);
        let mut clocks = self.wall_clocks(own);
        clocks.sort();
        let middle = [clocks[(clocks.len() - 1) / 2], clocks[clocks.len() / 2]];
        let median = middle.into_iter().max_by_key(|&clock| distance(clock, own))?;
        (clocks.len() >= self.majority).then(|| own.0.saturating_sub(median.0))
    }

    fn wall_clocks(&self, own: Timestamp) -> Vec<Timestamp> {
        let peers = self.readings.values().map(|reading| reading.origin(reading.wall_clock));
        std::iter::once(own).chain(peers).collect()
    }

    /// The first wall clock that a majority agrees with, starting with this node's own.
    fn by_wall_clocks(&self, own: Timestamp) -> Option<Timestamp> {
        let clocks = self.wall_clocks(own);
        clocks.iter().copied().find(|&origin| self.is_backed(origin, clocks.iter().copied()))
    }

    /// With one node down and another's wall clock wrong, no majority of wall clocks exists. The
    /// two can still vouch for the time that they had confirmed before.
    fn by_peers(&self, origin: Timestamp) -> Option<Timestamp> {
        let readings = self.readings.values();
        let peers = readings.filter_map(|reading| Some(reading.origin(reading.cluster_time?)));
        self.is_backed(origin, peers.chain([origin])).then_some(origin)
    }

    fn is_backed(&self, origin: Timestamp, clocks: impl Iterator<Item = Timestamp>) -> bool {
        clocks.filter(|&clock| distance(clock, origin) <= self.max_offset).count() >= self.majority
    }
}

fn distance(a: Timestamp, b: Timestamp) -> Duration {
    Duration::from_micros(a.0.abs_diff(b.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    const YEAR_S: u64 = 365 * 86_400;

    fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    /// The true time, this many seconds after the node started.
    fn time(uptime_s: u64) -> Timestamp {
        Timestamp(1_800_000_000_000_000).saturating_add(seconds(uptime_s))
    }

    fn reading(uptime_s: u64, wall_clock: Timestamp, cluster_time: Option<Timestamp>) -> Reading {
        Reading { asked: seconds(uptime_s), answered: seconds(uptime_s), wall_clock, cluster_time }
    }

    fn of_three() -> Agreement {
        Agreement::new(3, Duration::from_millis(500))
    }

    fn confirmed() -> Agreement {
        let mut agreement = of_three();
        agreement.hear(NodeId(2), reading(1, time(1), None));
        agreement.review(seconds(1), time(1));
        agreement
    }

    #[test]
    fn there_is_no_time_until_a_majority_agrees() {
        let mut agreement = of_three();
        agreement.review(seconds(1), time(1));
        assert_eq!(agreement.time_at(seconds(1)), None);
        agreement.hear(NodeId(2), reading(1, time(2), None));
        agreement.review(seconds(1), time(1));
        assert_eq!(agreement.time_at(seconds(1)), None);
        assert_eq!(confirmed().time_at(seconds(3)), Some(time(3)));
    }

    #[test]
    fn a_node_with_a_wrong_wall_clock_follows_the_others() {
        let mut agreement = of_three();
        agreement.hear(NodeId(2), reading(1, time(1), Some(time(1))));
        agreement.review(seconds(1), time(YEAR_S));
        assert_eq!(agreement.time_at(seconds(1)), None);
        agreement.hear(NodeId(3), reading(1, time(1), None));
        agreement.review(seconds(1), time(YEAR_S));
        assert_eq!(agreement.time_at(seconds(1)), Some(time(1)));
    }

    #[test]
    fn a_jump_while_another_node_is_down_changes_nothing() {
        let mut agreement = confirmed();
        for uptime_s in 2..60 {
            agreement.hear(NodeId(2), reading(uptime_s, time(uptime_s), Some(time(uptime_s))));
            agreement.review(seconds(uptime_s), time(uptime_s + YEAR_S));
            assert_eq!(agreement.time_at(seconds(uptime_s)), Some(time(uptime_s)));
        }
    }

    #[test]
    fn a_confirmation_lapses_without_a_majority() {
        let mut agreement = confirmed();
        agreement.review(seconds(5), time(5));
        assert_eq!(agreement.time_at(seconds(11)), Some(time(11)));
        assert_eq!(agreement.time_at(seconds(12)), None);
    }

    #[test]
    fn a_leap_of_both_clocks_is_never_believed() {
        let mut agreement = confirmed();
        assert_eq!(agreement.time_at(seconds(YEAR_S)), None);
        for peer in [2, 3] {
            agreement.hear(NodeId(peer), reading(YEAR_S, time(2), Some(time(2))));
        }
        agreement.review(seconds(YEAR_S), time(YEAR_S));
        assert_eq!(agreement.time_at(seconds(YEAR_S)), Some(time(2)));
    }

    #[test]
    fn a_slow_answer_confirms_nothing() {
        let mut agreement = of_three();
        agreement.hear(NodeId(2), Reading { asked: seconds(0), ..reading(2, time(1), None) });
        agreement.review(seconds(2), time(2));
        assert_eq!(agreement.time_at(seconds(2)), None);
    }

    #[test]
    fn the_offset_shows_a_drift_that_is_still_tolerated_and_one_that_ends_agreement() {
        let offset_ms = |own_ms: i64, peers_ms: &[i64]| {
            let clock = |ms: i64| Timestamp(time(0).0 + ms * 1000);
            let (mut agreement, now) = (Agreement::new(3, Duration::from_millis(500)), seconds(0));
            for (peer, &ms) in (2..).zip(peers_ms) {
                let reading = Reading {
                    asked: now,
                    answered: now,
                    wall_clock: clock(ms),
                    cluster_time: None,
                };
                agreement.hear(NodeId(peer), reading);
            }
            agreement.review(now, clock(own_ms));
            agreement.offset_us(now, clock(own_ms)).map(|us| us / 1000)
        };
        assert_eq!(offset_ms(400, &[0, 0]), Some(400));
        assert_eq!(offset_ms(0, &[400, 0]), Some(0));
        assert_eq!(offset_ms(-9000, &[0, 9000]), Some(-9000));
        assert_eq!([offset_ms(0, &[400]), offset_ms(400, &[0])], [Some(-400), Some(400)]);
        assert_eq!(offset_ms(400, &[]), None);
    }
}
