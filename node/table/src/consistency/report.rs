//! What a read got, and what it cost.

use std::time::Duration;

use cluster_config::NodeId;
use raftstore::Staleness;

use super::ConsistencyLevel;

/// Where one page came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Served {
    pub node: NodeId,
    /// The last entry that the page reflects.
    pub index: u64,
    /// `None` if the replica has not heard from a majority since its node started.
    pub staleness: Option<Staleness>,
}

impl Served {
    pub(crate) const CURRENT: Option<Staleness> =
        Some(Staleness { age: Duration::ZERO, entries: 0 });
}

/// One request's reads, over all of its pages and tablets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    pub level: ConsistencyLevel,
    /// The node that served the last page, if there was one.
    pub node: Option<NodeId>,
    /// The worst of any page.
    pub staleness: Option<Staleness>,
    examined_bytes: u64,
}

impl Report {
    pub(crate) fn new(level: ConsistencyLevel) -> Self {
        Self { level, node: None, staleness: Served::CURRENT, examined_bytes: 0 }
    }

    pub(crate) fn add(&mut self, served: Served, examined_bytes: u64) {
        self.node = Some(served.node);
        self.staleness = self
            .staleness
            .zip(served.staleness)
            .map(|(a, b)| Staleness { age: a.age.max(b.age), entries: a.entries.max(b.entries) });
        self.examined_bytes = self.examined_bytes.saturating_add(examined_bytes);
    }

    /// The started KiB examined, weighted by level. Looking for a row in vain starts one too.
    pub fn charge(&self) -> f64 {
        use ConsistencyLevel::*;
        let weight = match self.level {
            Strong | BoundedStaleness | Weak => 2.0,
            Session => 1.5,
            ConsistentPrefix | Eventual => 1.0,
        };
        self.examined_bytes.div_ceil(1024).max(self.node.is_some().into()) as f64 * weight
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn served(age_s: u64, entries: u64) -> Served {
        let staleness = Some(Staleness { age: Duration::from_secs(age_s), entries });
        Served { node: NodeId(1), index: 1, staleness }
    }

    #[test]
    fn the_charge_is_the_started_kib_weighted_by_level() {
        let charge = |level, pages: &[u64]| {
            let mut report = Report::new(level);
            pages.iter().for_each(|&bytes| report.add(served(0, 0), bytes));
            report.charge()
        };
        let charges = ConsistencyLevel::ALL.map(|level| charge(level, &[1024, 1]));
        assert_eq!(charges, [4.0, 4.0, 4.0, 3.0, 2.0, 2.0]);
        let pages: [&[u64]; 3] = [&[], &[0], &[512, 512]];
        assert_eq!(pages.map(|pages| charge(ConsistencyLevel::Eventual, pages)), [0.0, 1.0, 1.0]);
    }

    #[test]
    fn a_read_is_as_stale_as_its_stalest_page() {
        let mut report = Report::new(ConsistencyLevel::Eventual);
        report.add(served(3, 1), 0);
        report.add(served(1, 7), 0);
        assert_eq!(report.staleness, served(3, 7).staleness);
        report.add(Served { staleness: None, ..served(0, 0) }, 0);
        assert_eq!(report.staleness, None);
    }
}
