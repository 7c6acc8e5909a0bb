//! What this node knows of its own writes, tablet by tablet: which are still open, and, where it
//! has no replica to ask, which host last led.

use std::collections::BTreeSet;

use cluster_config::{NodeId, TabletId};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Routes(Mutex<State>);

#[derive(Default)]
struct State {
    last_sequence: u64,
    open: BTreeSet<(TabletId, u64)>,
    guesses: FxHashMap<TabletId, NodeId>,
}

/// Keeps a write open. Once it is dropped, the write is never sent again.
pub struct Ticket<'a> {
    routes: &'a Routes,
    tablet: TabletId,
    pub sequence: u64,
    pub settled_below: u64,
}

impl Routes {
    pub fn ticket(&self, tablet: TabletId) -> Ticket<'_> {
        let mut state = self.0.lock();
        state.last_sequence += 1;
        let sequence = state.last_sequence;
        let oldest = state.open.range((tablet, 0)..(tablet, sequence)).next();
        let settled_below = oldest.map_or(sequence, |&(_, oldest)| oldest);
        state.open.insert((tablet, sequence));
        Ticket { routes: self, tablet, sequence, settled_below }
    }

    pub fn guess(&self, tablet: TabletId) -> Option<NodeId> {
        self.0.lock().guesses.get(&tablet).copied()
    }

    pub fn found(&self, tablet: TabletId, leader: NodeId) {
        self.0.lock().guesses.insert(tablet, leader);
    }

    /// The sequence of the latest write.
    pub fn last_sequence(&self) -> u64 {
        self.0.lock().last_sequence
    }

    pub fn has_open_through(&self, sequence: u64) -> bool {
        self.0.lock().open.iter().any(|&(_, open)| open <= sequence)
    }

    pub fn forget(&self, tablet: TabletId) {
        self.0.lock().guesses.remove(&tablet);
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.routes.0.lock().open.remove(&(self.tablet, self.sequence));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_tablets_open_writes_are_unsettled() {
        let routes = Routes::default();
        let (stuck, first) = (routes.ticket(TabletId(1)), routes.ticket(TabletId(2)));
        assert_eq!(routes.ticket(TabletId(2)).settled_below, first.sequence);
        drop(first);
        let later = routes.ticket(TabletId(2));
        assert_eq!(later.settled_below, later.sequence);
        assert_eq!(routes.ticket(TabletId(1)).settled_below, stuck.sequence);
    }
}
