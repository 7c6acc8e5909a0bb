//! The serving nodes of each zone, from the lightest to the heaviest.

use std::collections::BTreeSet;

use super::draft::{Draft, Table};
use super::tally::Tally;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// What the node has of the table in question, or in all.
    pub load: usize,
    in_all: usize,
    lot: u64,
    pub node: usize,
}

pub(super) struct Ranking {
    zones: Vec<BTreeSet<Rank>>,
    ranks: Vec<Rank>,
    /// The table that the ranks are about, if any.
    table: Option<Table>,
    /// The nodes whose load is above 0 by that table, or was.
    holders: Vec<usize>,
}

impl Rank {
    pub fn of(node: usize, tally: &Tally, table: Option<&Table>) -> Self {
        let in_all = tally.load(node, None);
        Self { load: tally.load(node, table), in_all, lot: tally.lot(node), node }
    }
}

impl Ranking {
    pub fn new(draft: &Draft, tally: &Tally, table: Option<Table>) -> Self {
        let rank = |node| Rank::of(node, tally, table.as_ref());
        let ranks: Vec<_> = (0..draft.nodes.len()).map(rank).collect();
        let mut zones = vec![BTreeSet::new(); draft.zones];
        for node in draft.serving() {
            zones[draft.nodes[node].zone].insert(ranks[node]);
        }
        let holders = ranks.iter().filter(|rank| rank.load > 0).map(|rank| rank.node).collect();
        Self { zones, ranks, table, holders }
    }

    pub fn table(&self) -> Option<&Table> {
        self.table.as_ref()
    }

    /// Ranks by another table, in a time that depends on the two tables and not on the cluster.
    pub fn turn_to(&mut self, table: &Table, draft: &Draft, tally: &Tally) {
        if self.table.as_ref() == Some(table) {
            return;
        }
        self.table = Some(table.clone());
        let mut stale = std::mem::take(&mut self.holders);
        stale.extend(draft.hosts[table.clone()].iter().flatten());
        stale.sort_unstable();
        stale.dedup();
        for node in stale {
            self.update(node, draft, tally);
        }
    }

    pub fn update(&mut self, node: usize, draft: &Draft, tally: &Tally) {
        let rank = Rank::of(node, tally, self.table.as_ref());
        let old = std::mem::replace(&mut self.ranks[node], rank);
        if rank.load > 0 {
            self.holders.push(node);
        }
        if rank != old && draft.serves(node) {
            let zone = &mut self.zones[draft.nodes[node].zone];
            zone.remove(&old);
            zone.insert(rank);
        }
    }

    pub fn rank(&self, node: usize) -> Rank {
        self.ranks[node]
    }

    pub fn zone(&self, zone: usize) -> impl Iterator<Item = Rank> {
        self.zones[zone].iter().copied()
    }
}
