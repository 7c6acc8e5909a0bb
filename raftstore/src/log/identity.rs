//! The node's own record: which log is its own, and who its peers are.
//!
//! A node that loses its log has forgotten its votes and the entries that it acknowledged. Back
//! under its old id, it could help elect a leader that lacks an acknowledged write. It cannot know
//! that by itself, so each log has a random number, which the roster lists. Until it does, peers go
//! by the first that they see.

use cluster_config::NodeId;
use parking_lot::Mutex;
use raft_engine::LogBatch;

use super::{Log, NODE_GROUP, STATE_KEY};
use crate::proto::stored::NodeState;
use crate::{Roster, StorageError};

pub struct Identity {
    /// How often the node has started. Ids that contain the count are never repeated.
    pub boot: u64,
    pub disk: u64,
    log: Log,
    state: Mutex<NodeState>,
}

impl Identity {
    pub fn is_in(log: &Log) -> bool {
        log.engine.get(NODE_GROUP, STATE_KEY).is_some()
    }

    /// Counts this start of the node, durably.
    pub fn boot(log: Log) -> Result<Self, StorageError> {
        let first = || NodeState { disk: fastrand::u64(1..), ..Default::default() };
        let mut state = log.state_of(NODE_GROUP)?.unwrap_or_else(first);
        state.boot += 1;
        save(&log, &state)?;
        Ok(Self { boot: state.boot, disk: state.disk, log, state: Mutex::new(state) })
    }

    /// Whether `disk` is the one that `peer` has always had. Blocks on a sync the first time.
    pub fn recognize(&self, peer: NodeId, disk: u64) -> Result<bool, StorageError> {
        let mut state = self.state.lock();
        if let Some(known) = known_disk(&state, peer) {
            return Ok(known == disk);
        }
        state.peer_disks.insert(peer.0, disk);
        save(&self.log, &state)?;
        Ok(true)
    }

    pub fn disk_of(&self, peer: NodeId) -> Option<u64> {
        known_disk(&self.state.lock(), peer)
    }

    pub fn has_met_at(&self, address: &str) -> bool {
        self.state.lock().meeting_place == address
    }

    /// Blocks on a sync.
    pub fn keep_meeting_place(&self, address: String) -> Result<(), StorageError> {
        let mut state = self.state.lock();
        state.meeting_place = address;
        save(&self.log, &state)
    }

    pub fn roster(&self) -> Option<Roster> {
        self.state.lock().roster.as_ref().map(Roster::from_stored)
    }

    /// Blocks on a sync.
    pub fn keep_roster(&self, roster: &Roster) -> Result<(), StorageError> {
        let mut state = self.state.lock();
        state.set_roster(roster.to_stored());
        save(&self.log, &state)
    }
}

fn known_disk(state: &NodeState, peer: NodeId) -> Option<u64> {
    state.get_roster().disks.get(&peer.0).or(state.peer_disks.get(&peer.0)).copied()
}

fn save(log: &Log, state: &NodeState) -> Result<(), StorageError> {
    let mut batch = LogBatch::default();
    batch.put_message(NODE_GROUP, STATE_KEY.to_vec(), state)?;
    Ok(log.engine.write(&mut batch, true)?)
}
