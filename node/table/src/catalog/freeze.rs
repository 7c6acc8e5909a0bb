//! The account of a tenant's major freezes: which have been asked for, and who has done them.
//!
//! Each request opens a numbered round, and each node reports the last round that it has covered.
//! So requests that pile up while a node is busy or down merge into one piece of work, and the
//! record never grows beyond a number for each node and tablet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cluster_config::parameters::TimeOfDay;
use cluster_config::{NodeId, TabletId, Timestamp};
use serde::{Deserialize, Serialize};
use ttl::Zone;
use ttl::calendar::{DAY, SECOND};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FreezeKind {
    /// Writes the memstore to disk.
    Minor,
    /// Also merges each tablet's files, which gives the space of deleted rows back.
    Major,
}

/// The tablets that a major freeze covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    Tenant,
    Tablets(BTreeSet<TabletId>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Freezes {
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    round: u64,
    finished_round: u64,
    /// The last round that covered the whole tenant.
    tenant_round: u64,
    /// The last round that covered each tablet, while some node has yet to do it.
    tablet_rounds: BTreeMap<TabletId, u64>,
    reported: BTreeMap<NodeId, u64>,
    /// The daily freeze is due only for a moment after this one.
    duty_after: Timestamp,
}

impl Reach {
    pub(crate) fn covers(&self, tablet: TabletId) -> bool {
        match self {
            Self::Tenant => true,
            Self::Tablets(tablets) => tablets.contains(&tablet),
        }
    }
}

impl Freezes {
    pub(super) fn new(now: Timestamp) -> Self {
        Self { duty_after: now, ..Self::default() }
    }

    /// The latest round.
    pub fn round(&self) -> u64 {
        self.round
    }

    pub(crate) fn is_compacting(&self) -> bool {
        self.finished_round < self.round
    }

    /// What `node` must compact before it may report the latest round.
    pub(crate) fn owed_by(&self, node: NodeId) -> Option<Reach> {
        let reported = self.reported_by(node);
        if reported < self.tenant_round {
            return Some(Reach::Tenant);
        }
        let owed = self.tablet_rounds.iter().filter(|(_, round)| **round > reported);
        (reported < self.round).then(|| Reach::Tablets(owed.map(|(id, _)| *id).collect()))
    }

    /// A round not yet finished that all of `nodes` have done. Given only the nodes that are up,
    /// one that is down does not hold the status up. It keeps its debt all the same.
    pub(crate) fn finishable(&self, nodes: impl Iterator<Item = NodeId>) -> Option<u64> {
        self.done_by_all(nodes).filter(|&round| round > self.finished_round)
    }

    /// The latest moment at which the local clock showed `time`, unless that one has been served.
    /// Days that were missed altogether thus come to one freeze.
    pub(crate) fn duty_due(
        &self,
        time: TimeOfDay,
        zone: &Zone,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let today = zone.wall_time(now).div_euclid(DAY);
        let on = |day: i64| zone.instant(day * DAY + i64::from(time.seconds()) * SECOND);
        [on(today), on(today - 1)].into_iter().find(|&due| due <= now && due > self.duty_after)
    }

    pub(super) fn begin(&mut self, reach: &Reach, now: Timestamp) {
        self.round += 1;
        self.started_at = Some(now);
        match reach {
            Reach::Tenant => {
                self.tenant_round = self.round;
                self.tablet_rounds.clear();
            }
            Reach::Tablets(ids) => {
                self.tablet_rounds.extend(ids.iter().map(|&id| (id, self.round)))
            }
        }
    }

    /// Two meta leaders may both find the same moment due. The second changes nothing.
    pub(super) fn begin_duty(&mut self, due: Timestamp, now: Timestamp) {
        if due > self.duty_after {
            self.duty_after = due;
            self.begin(&Reach::Tenant, now);
        }
    }

    /// A new time or zone does not make the past due, except for the minute that is still running.
    pub(super) fn reschedule(&mut self, now: Timestamp) {
        self.duty_after = self.duty_after.max(now.saturating_sub(Duration::from_secs(60)));
    }

    pub(super) fn report(&mut self, node: NodeId, round: u64, all: impl Iterator<Item = NodeId>) {
        self.reported.insert(node, round.max(self.reported_by(node)));
        let done = self.done_by_all(all).unwrap_or(0);
        self.tablet_rounds.retain(|_, round| *round > done);
    }

    pub(super) fn finish(&mut self, round: u64, now: Timestamp) {
        if round > self.finished_round {
            self.finished_round = round;
            self.finished_at = Some(now);
        }
    }

    fn reported_by(&self, node: NodeId) -> u64 {
        self.reported.get(&node).copied().unwrap_or(0)
    }

    fn done_by_all(&self, nodes: impl Iterator<Item = NodeId>) -> Option<u64> {
        nodes.map(|node| self.reported_by(node)).min()
    }
}

#[cfg(test)]
mod tests {
    use cluster_config::parameters::Parameters;

    use super::*;

    const NODES: [NodeId; 3] = [NodeId(1), NodeId(2), NodeId(3)];

    fn tablets(ids: &[u64]) -> Reach {
        Reach::Tablets(ids.iter().copied().map(TabletId).collect())
    }

    fn at(text: &str) -> Timestamp {
        Timestamp(text.parse::<jiff::Timestamp>().unwrap().as_microsecond())
    }

    fn time(text: &str) -> TimeOfDay {
        let mut parameters = Parameters::default();
        parameters.set("major_freeze_duty_time", text).unwrap();
        parameters.major_freeze_time().unwrap()
    }

    #[test]
    fn a_node_that_is_down_keeps_its_debt_without_holding_the_status_up() {
        let (mut freezes, up) = (Freezes::default(), || NODES[..2].iter().copied());
        freezes.begin(&tablets(&[7]), Timestamp(1));
        freezes.report(NodeId(1), 1, NODES.into_iter());
        assert_eq!(freezes.finishable(up()), None);
        freezes.report(NodeId(2), 1, NODES.into_iter());
        assert_eq!(freezes.finishable(up()), Some(1));
        freezes.finish(1, Timestamp(2));
        assert!(!freezes.is_compacting());
        assert_eq!(freezes.finishable(up()), None);

        freezes.begin(&tablets(&[8]), Timestamp(3));
        assert_eq!(freezes.owed_by(NodeId(1)), Some(tablets(&[8])));
        assert_eq!(freezes.owed_by(NodeId(3)), Some(tablets(&[7, 8])));
        for node in NODES {
            freezes.report(node, 2, NODES.into_iter());
            assert_eq!(freezes.owed_by(node), None);
        }
        assert!(freezes.tablet_rounds.is_empty());
    }

    #[test]
    fn a_request_made_during_a_freeze_is_not_covered_by_it() {
        let mut freezes = Freezes::default();
        freezes.begin(&Reach::Tenant, Timestamp(1));
        freezes.begin(&tablets(&[7]), Timestamp(2));
        assert_eq!(freezes.owed_by(NodeId(1)), Some(Reach::Tenant));
        freezes.report(NodeId(1), 1, NODES.into_iter());
        freezes.finish(1, Timestamp(3));
        assert!(freezes.is_compacting());
        assert_eq!(freezes.owed_by(NodeId(1)), Some(tablets(&[7])));
    }

    #[test]
    fn the_daily_freeze_comes_once_a_day_through_both_clock_changes() {
        let zone = Zone::parse("Europe/Berlin").unwrap();
        for start in ["2026-03-27T12:00:00Z", "2026-10-23T12:00:00Z"] {
            let mut freezes = Freezes::new(at(start));
            for minutes in (0..4 * 24 * 60).step_by(10) {
                let now = at(start).saturating_add(Duration::from_secs(minutes * 60));
                if let Some(due) = freezes.duty_due(time("02:30"), &zone, now) {
                    assert_eq!(due, now);
                    freezes.begin_duty(due, now);
                    freezes.begin_duty(due, now);
                }
            }
            assert_eq!(freezes.round(), 4);
        }
    }

    #[test]
    fn a_new_time_counts_from_the_current_minute() {
        let (mut freezes, now) = (Freezes::default(), at("2026-01-01T09:00:20Z"));
        freezes.reschedule(now);
        assert_eq!(freezes.duty_due(time("08:59"), &Zone::utc(), now), None);
        let due = freezes.duty_due(time("09:00"), &Zone::utc(), now);
        assert_eq!(due, Some(at("2026-01-01T09:00:00Z")));
    }
}
