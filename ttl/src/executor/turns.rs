//! Whose turn it is to be swept.
//!
//! Turns last one sweep, and go to the table that has waited longest, so a small table is done in
//! a few turns however large its neighbour. Within a table, only as many tablets are *in hand* as
//! there are executors. Tablets therefore finish one after another, and the views show as RUNNING
//! the ones that are really moving.

use std::collections::BTreeMap;

use cluster_config::{TableId, TabletId};

#[derive(Debug, Default)]
pub struct Turns {
    taken: u64,
    /// The number of each one's last turn.
    tables: BTreeMap<TableId, u64>,
    tablets: BTreeMap<TabletId, u64>,
}

/// A tablet with work left that this node leads.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub table: TableId,
    pub tablet: TabletId,
    pub is_in_hand: bool,
}

/// Takes in hand the first `executors` tablets of each table.
pub fn take_in_hand(
    tablets: impl Iterator<Item = (TableId, TabletId)>,
    executors: usize,
) -> Vec<Candidate> {
    let mut counts = BTreeMap::<TableId, usize>::new();
    let candidate = |(table, tablet)| {
        let count = counts.entry(table).or_default();
        *count += 1;
        Candidate { table, tablet, is_in_hand: *count <= executors }
    };
    tablets.map(candidate).collect()
}

impl Turns {
    pub fn next(&self, ready: impl Iterator<Item = Candidate>) -> Option<Candidate> {
        ready.min_by_key(|it| (self.tables.get(&it.table), self.tablets.get(&it.tablet)))
    }

    pub fn note(&mut self, turn: Candidate) {
        self.taken += 1;
        self.tables.insert(turn.table, self.taken);
        self.tablets.insert(turn.tablet, self.taken);
    }
}
