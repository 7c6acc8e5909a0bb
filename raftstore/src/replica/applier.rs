//! Runs committed entries through the state machine, and into the tree.
//!
//! The applier is one value that can move to another thread for a slow run. Whoever holds it is
//! the only writer of its tree.

use std::sync::Arc;

use cluster_config::Timestamp;
use protobuf::Message;

use super::entry::{Committed, LoggedWrite};
use super::retries::{Retries, Sighting};
use super::{Outcome, WriteId};
use crate::failpoints::{self, AFTER_APPLY, BEFORE_APPLY, BUG_APPLY_RETRIES};
use crate::log::FOUNDING_INDEX;
use crate::proto::{self, stored::AppliedState};
use crate::storage::Tree;
use crate::{
    Applied, Batch, MachineFactory, Position, Slice, Source, StateMachine, StorageError, View,
};

/// Sorts before every key of the state machine.
const APPLIED_STATE_KEY: &[u8] = b"\0applied";

pub struct Applier {
    tree: Arc<Tree>,
    machine: Box<dyn StateMachine>,
    retries: Retries,
    at: Position,
}

/// All that another replica needs to take up from one entry.
pub struct Checkpoint {
    /// The applier's own record, which comes before the view's keys.
    pub record: (Slice, Slice),
    pub view: View,
}

/// What a run of entries leaves for the actor to do.
#[derive(Default)]
pub struct Results {
    pub writes: Vec<(WriteId, Outcome)>,
    /// The keys as of each entry that was marked for an audit.
    pub audits: Vec<View>,
}

impl Applier {
    pub fn open(tree: Arc<Tree>, machine: &MachineFactory) -> Result<Self, StorageError> {
        let state = match tree.latest().get(APPLIED_STATE_KEY)? {
            Some(bytes) => AppliedState::parse_from_bytes(&bytes)?,
            None => AppliedState { index: FOUNDING_INDEX, ..Default::default() },
        };
        tree.resume_after(state.index);
        let machine = machine(&tree.latest())?;
        let at = Position { index: state.index, stamp: Timestamp(state.stamp) };
        Ok(Self { tree, machine, retries: Retries::from_stored(&state.origins), at })
    }

    pub fn index(&self) -> u64 {
        self.at.index
    }

    pub fn tree(&self) -> &Arc<Tree> {
        &self.tree
    }

    pub fn apply(&mut self, run: Vec<Committed>) -> Result<Results, StorageError> {
        failpoints::hit(BEFORE_APPLY);
        let mut results = Results::default();
        for Committed { index, write } in run {
            assert_eq!(index, self.at.index + 1, "entries are applied in order, each once");
            self.at.index = index;
            let Some(write) = write else { continue };
            self.at.stamp = self.at.stamp.max(write.stamp);
            if write.audit {
                results.audits.push(View::new(&self.tree, self.at, Arc::new(())));
            }
            let outcome = match self.retries.sight(write.id, write.settled_below) {
                Sighting::Again(applied) if !failpoints::hit(BUG_APPLY_RETRIES) => {
                    Outcome::Applied(applied)
                }
                Sighting::First | Sighting::Again(_) => Outcome::Applied(self.apply_write(&write)?),
                // Nobody listens, but only an answer frees its place in the leader's queue.
                Sighting::Abandoned => Outcome::Lost,
            };
            results.writes.push((write.id, outcome));
        }
        failpoints::hit(AFTER_APPLY);
        Ok(results)
    }

    fn apply_write(&mut self, write: &LoggedWrite) -> Result<Applied, StorageError> {
        let mut reply = Vec::new();
        if !write.command.is_empty() {
            let stored = self.tree.latest();
            let mut batch = Batch::new(&stored);
            reply = self.machine.apply(self.at, &write.command, &mut batch)?;
            self.tree.write(batch.into_writes(), self.at.index);
        }
        let applied = Applied { at: self.at, reply: reply.into() };
        self.retries.record(write.id, applied.clone());
        Ok(applied)
    }

    pub fn view(&mut self) -> View {
        View::new(&self.tree, self.at, self.machine.publish())
    }

    /// Freezes the memtable with the applied index in it, so that one flush stores both.
    pub fn seal(&self) {
        self.tree.write([(APPLIED_STATE_KEY.to_vec(), Some(self.record()))], self.at.index);
        self.tree.seal(self.at.index);
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        Checkpoint { record: (APPLIED_STATE_KEY.into(), self.record()), view: self.view() }
    }

    fn record(&self) -> Slice {
        let state = AppliedState {
            index: self.at.index,
            stamp: self.at.stamp.0,
            origins: self.retries.to_stored().into(),
            ..Default::default()
        };
        proto::to_vec(&state).into()
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use cluster_config::{NodeId, TabletId};

    use super::*;
    use crate::Published;
    use crate::storage::Forest;

    /// Replies with the index at which it ran.
    struct Echo;

    impl StateMachine for Echo {
        fn apply(
            &mut self,
            at: Position,
            _: &Bytes,
            _: &mut Batch<'_>,
        ) -> Result<Vec<u8>, StorageError> {
            Ok(vec![at.index as u8])
        }

        fn publish(&mut self) -> Published {
            Arc::new(())
        }
    }

    fn entry(index: u64, sequence: u64, stamp: i64) -> Committed {
        let write = LoggedWrite {
            id: WriteId { node: NodeId(1), boot: 1, sequence },
            settled_below: sequence,
            stamp: Timestamp(stamp),
            slow: false,
            audit: false,
            command: "x".into(),
        };
        Committed { index, write: Some(write) }
    }

    #[test]
    fn every_copy_of_a_write_is_answered_but_one_runs_and_stamps_never_go_back() {
        let dir = tempfile::tempdir().unwrap();
        let forest = Forest::open(dir.path().into(), 1 << 20, &[]).unwrap();
        let tree = forest.open_tree(forest.folder(TabletId(1), 0), Arc::default()).unwrap();
        let machine: MachineFactory = Arc::new(|_| Ok(Box::new(Echo)));
        let mut applier = Applier::open(Arc::new(tree), &machine).unwrap();

        let run = vec![entry(2, 7, 50), entry(3, 7, 60), entry(4, 8, 40), entry(5, 7, 70)];
        let outcomes: Vec<_> =
            applier.apply(run).unwrap().writes.into_iter().map(|(_, it)| it).collect();
        let applied = |index, stamp| {
            let at = Position { index, stamp: Timestamp(stamp) };
            Outcome::Applied(Applied { at, reply: vec![index as u8].into() })
        };
        assert_eq!(outcomes, [applied(2, 50), applied(2, 50), applied(4, 60), Outcome::Lost]);
    }
}
