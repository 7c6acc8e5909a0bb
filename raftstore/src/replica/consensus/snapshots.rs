//! Snapshots as Raft sees them, and the loss of a tree that one makes good.
//!
//! raft-rs can ask for a snapshot, but stops acknowledging entries until that has come. A damaged
//! replica must go on counting towards the majority, so it only says so in its answers. Its leader
//! sends a tree unasked, and it takes that without giving up its log.

use std::sync::Arc;

use cluster_config::ReplicaId;
use raft::SnapshotStatus;
use raft::eraftpb::{Message, MessageType};

use super::Consensus;
use crate::log::Configuration;

impl Consensus {
    pub fn is_damaged(&self) -> bool {
        self.raft.store().is_damaged()
    }

    /// The next duties hold the write that records this.
    pub fn lose_tree(&mut self) {
        self.raft.mut_store().set_damaged(true);
        self.must_write = true;
    }

    /// Offers the tree as of the entry `applied`, which must not be older than the configuration.
    pub fn offer_snapshot(&mut self, to: ReplicaId, applied: u64) -> Option<Message> {
        let snapshot = self.raft.store().snapshot_at(applied).filter(|_| self.leads())?;
        let raft = &mut self.raft.raft;
        let progress = raft.mut_prs().get_mut(to.0)?;
        if progress.state == raft::ProgressState::Snapshot {
            progress.pending_snapshot = applied;
        }
        Some(Message {
            msg_type: MessageType::MsgSnapshot,
            from: raft.id,
            to: to.0,
            term: raft.term,
            snapshot: Some(snapshot).into(),
            ..Default::default()
        })
    }

    pub fn report_snapshot(&mut self, to: ReplicaId, delivered: bool) {
        let status = if delivered { SnapshotStatus::Finish } else { SnapshotStatus::Failure };
        self.raft.report_snapshot(to.0, status);
        if delivered {
            self.followers.hear(to, false);
        }
    }

    /// Steps a snapshot whose keys are already in `tree`. If this returns true, the next duties
    /// hold the write that switches to it.
    pub fn step_snapshot(&mut self, message: Message, tree: u64) -> bool {
        let index = message.get_snapshot().get_metadata().index;
        let Some(configuration) = Configuration::from_bytes(&message.get_snapshot().data) else {
            return false;
        };
        if message.to != self.raft.raft.id || self.raft.step(message).is_err() {
            return false;
        }
        let in_log = self.raft.store().cut_index()..=self.raft.raft.raft_log.committed;
        if self.raft.snap().is_some() {
            self.configuration = Arc::new(configuration);
        } else if !self.is_damaged() || !in_log.contains(&index) {
            return false;
        }
        self.raft.mut_store().set_tree(tree);
        (self.flushed, self.must_write) = (index, true);
        true
    }
}
