//! Runs committed entries through the state machine, and into the tree.
//!
//! The applier is one value that can move to another thread for a slow run. Whoever holds it is
//! the only writer of its tree.

use std::sync::Arc;

use cluster_config::Timestamp;
use protobuf::Message;

use super::WriteId;
use super::entry::{Committed, LoggedWrite};
use super::retries::{Retries, Sighting};
use crate::failpoints::{self, AFTER_APPLY, BEFORE_APPLY, BUG_APPLY_RETRIES};
use crate::log::FOUNDING_INDEX;
use crate::proto::stored::AppliedState;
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
    /// Of each write that somebody may be waiting for.
    pub writes: Vec<(WriteId, Applied)>,
    /// The keys as of each entry that was marked for an audit.
    pub audits: Vec<View>,
}

impl Applier {
    pub fn open(tree: Arc<Tree>, machine: &MachineFactory) -> Result<Self, StorageError> {
        let state = match tree.latest().get(APPLIED_STATE_KEY)? {
            Some(bytes) => AppliedState::parse_from_bytes(&bytes)?,
            None => AppliedState { index: FOUNDING_INDEX, ..Default::default() },
        };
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
            let applied = match self.retries.sight(write.id, write.settled_below) {
                Sighting::Again(applied) if !failpoints::hit(BUG_APPLY_RETRIES) => applied,
                Sighting::First | Sighting::Again(_) => self.apply_write(&write)?,
                Sighting::Abandoned => continue,
            };
            results.writes.push((write.id, applied));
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
            self.tree.write(batch.into_writes());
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
        self.tree.write([(APPLIED_STATE_KEY.to_vec(), Some(self.record()))]);
        self.tree.seal();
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
        state.write_to_bytes().expect("writing to memory cannot fail").into()
    }
}
