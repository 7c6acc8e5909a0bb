//! Raft for one replica, with no actor, clock, socket or disk write in it.
//!
//! The caller feeds in ticks, messages and proposals, then takes the [`Duties`]. It reports a
//! finished log write with [`Consensus::synced`], and never waits for one: the next round of
//! entries is replicated while the last is being synced.
//!
//! Invariants:
//! - Nothing but a leader's messages leaves before the log writes ahead of it are synced.
//! - The log is cut only up to what the tree has flushed.

use std::collections::VecDeque;

use cluster_config::{NodeId, ReplicaId};
use raft::eraftpb::{Entry, Message, MessageType, Snapshot};
use raft::{RawNode, SnapshotStatus, StateRole};
use slog::Logger;

use crate::log::{FOUNDING_TERM, LogWrite, ReplicaLog};

const HEARTBEAT_TICKS: usize = 3;
/// A follower waits between this and twice as long before it campaigns.
const ELECTION_TICKS: usize = 14;
const MESSAGE_BYTES: u64 = 1 << 20;
const MESSAGES_IN_FLIGHT: usize = 64;
const APPLY_RUN_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leader {
    pub node: NodeId,
    pub term: u64,
}

/// What the rest of the node may know without asking the actor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub term: u64,
    pub leader: Option<Leader>,
    /// The commit index, if this replica leads and has committed in its term. Only then does it
    /// cover everything that earlier leaders committed.
    pub leader_commit: Option<u64>,
    pub log_bytes: usize,
}

/// Whether a cut keeps the entries that a reachable follower still needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Laggards {
    Spare,
    Abandon,
}

/// Numbers a log write, to report it synced by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Round(u64);

#[derive(Default)]
pub struct Duties {
    pub send: Vec<Message>,
    pub write: Option<(Round, LogWrite)>,
}

/// The rounds up to `through`, which wait for one log write.
struct Unsynced {
    through: u64,
    messages: Vec<Message>,
}

pub struct Consensus {
    raft: RawNode<ReplicaLog>,
    is_founder: bool,
    unsynced: VecDeque<Unsynced>,
    flushed: u64,
    applied_at_last_tick: u64,
    /// The number of the tree that holds the snapshot which was just stepped.
    incoming_tree: Option<u64>,
}

impl Consensus {
    /// The founder campaigns at once, so that a new group need not wait out an election timeout.
    pub fn new(
        id: ReplicaId,
        is_founder: bool,
        log: ReplicaLog,
        applied: u64,
        logger: &Logger,
    ) -> raft::Result<Self> {
        let config = raft::Config {
            id: id.0,
            applied,
            heartbeat_tick: HEARTBEAT_TICKS,
            election_tick: ELECTION_TICKS,
            pre_vote: true,
            check_quorum: true,
            max_size_per_msg: MESSAGE_BYTES,
            max_inflight_msgs: MESSAGES_IN_FLIGHT,
            max_committed_size_per_ready: APPLY_RUN_BYTES as u64,
            ..Default::default()
        };
        let mut consensus = Self {
            raft: RawNode::new(&config, log, logger)?,
            is_founder,
            unsynced: VecDeque::new(),
            flushed: applied,
            applied_at_last_tick: applied,
            incoming_tree: None,
        };
        consensus.campaign_if_unopposed();
        Ok(consensus)
    }

    pub fn status(&self) -> Status {
        let raft = &self.raft.raft;
        let node = (raft.leader_id != raft::INVALID_ID).then(|| ReplicaId(raft.leader_id).node());
        let has_committed = self.leads() && raft.commit_to_current_term();
        Status {
            term: raft.term,
            leader: node.map(|node| Leader { node, term: raft.term }),
            leader_commit: has_committed.then_some(raft.raft_log.committed),
            log_bytes: self.raft.store().uncut_bytes(),
        }
    }

    pub fn leads(&self) -> bool {
        self.raft.raft.state == StateRole::Leader
    }

    fn applied(&self) -> u64 {
        self.raft.raft.raft_log.applied
    }

    /// Between accepting a snapshot and switching to it, the applied index lies below the log.
    /// raft-rs would panic if it campaigned then.
    fn awaits_snapshot(&self) -> bool {
        self.applied() < self.raft.store().cut_index()
    }

    /// A group that has fallen idle may return a write, which nothing waits for.
    pub fn tick(&mut self) -> Option<LogWrite> {
        if self.awaits_snapshot() {
            return None;
        }
        self.raft.tick();
        self.campaign_if_unopposed();
        let applied = self.applied();
        let unneeded = std::mem::replace(&mut self.applied_at_last_tick, applied);
        self.trim_cache(unneeded);
        (unneeded == applied).then(|| self.raft.mut_store().write_commit())?
    }

    fn trim_cache(&mut self, unneeded: u64) {
        let synced = self.raft.raft.raft_log.persisted;
        self.raft.mut_store().trim_cache(unneeded, synced);
    }

    /// The other founders may open their replicas a moment later, so this repeats at each tick
    /// until the group's first election has begun. A pre-vote disturbs nobody.
    fn campaign_if_unopposed(&mut self) {
        let raft = &self.raft.raft;
        let is_alone = raft.prs().is_singleton() && raft.state == StateRole::Follower;
        if self.is_founder && (raft.term == FOUNDING_TERM || is_alone) {
            self.raft.campaign().ok();
        }
    }

    /// Drops what is not for this replica, and what raft-rs would panic on.
    pub fn step(&mut self, message: Message) {
        let raft = &self.raft.raft;
        let is_sound = match message.msg_type {
            // Only a member that has lost its disk is told of commits that it never acknowledged.
            MessageType::MsgHeartbeat => message.commit <= raft.raft_log.last_index(),
            MessageType::MsgTimeoutNow => !self.awaits_snapshot(),
            MessageType::MsgSnapshot | MessageType::MsgPropose => false,
            _ => true,
        };
        if is_sound && message.to == raft.id {
            self.raft.step(message).ok();
        }
    }

    /// Steps a snapshot whose keys are already in `tree`. If this returns true, the next duties
    /// hold the write that switches to it.
    pub fn step_snapshot(&mut self, message: Message, tree: u64) -> bool {
        let is_accepted = message.to == self.raft.raft.id
            && !self.awaits_snapshot()
            && self.raft.step(message).is_ok()
            && self.raft.snap().is_some();
        self.incoming_tree = is_accepted.then_some(tree);
        is_accepted
    }

    /// False if nothing was appended.
    pub fn propose(&mut self, entries: Vec<Entry>) -> bool {
        let (from, entries) = (self.raft.raft.id, entries.into());
        let message =
            Message { msg_type: MessageType::MsgPropose, from, entries, ..Default::default() };
        // A follower would forward it, and nobody would learn the outcome.
        self.leads() && self.raft.step(message).is_ok()
    }

    pub fn take_duties(&mut self) -> Duties {
        if !self.raft.has_ready() {
            return Duties::default();
        }
        let mut ready = self.raft.ready();
        let (number, log) = (ready.number(), self.raft.mut_store());
        if let Some(hard_state) = ready.hs() {
            log.set_hard_state(hard_state);
        }
        let entries = ready.take_entries();
        let write = match self.incoming_tree.take() {
            Some(tree) => Some(log.restart(ready.snapshot().get_metadata(), tree, entries)),
            None => ready.must_sync().then(|| log.append(entries)),
        };
        let (mut send, messages) = (ready.take_messages(), ready.take_persisted_messages());
        self.raft.advance_append_async(ready);

        if write.is_some() {
            self.unsynced.push_back(Unsynced { through: number, messages });
        } else if let Some(last) = self.unsynced.back_mut() {
            last.through = number;
            last.messages.extend(messages);
        } else {
            self.raft.on_persist_ready(number);
            send.extend(messages);
        }
        Duties { send, write: write.map(|write| (Round(number), write)) }
    }

    /// Returns the messages that waited for this write. Writes are reported in their order.
    pub fn synced(&mut self, round: Round) -> Vec<Message> {
        let Unsynced { through, messages } = self.unsynced.pop_front().expect("a write was due");
        assert!(round.0 <= through, "writes are synced in order");
        self.raft.on_persist_ready(through);
        self.trim_cache(0);
        messages
    }

    /// The next entries to apply. They are read from the log, not taken from raft-rs's `Ready`,
    /// so that a backlog waits on disk and not in memory.
    pub fn committed_after(&self, applied: u64) -> Vec<Entry> {
        let log = &self.raft.raft.raft_log;
        let through = log.committed.min(log.persisted);
        if applied >= through || applied < self.raft.store().cut_index() {
            return Vec::new();
        }
        self.raft.store().read(applied + 1, through + 1, APPLY_RUN_BYTES)
    }

    pub fn set_applied(&mut self, index: u64) {
        self.raft.advance_apply_to(index);
    }

    pub fn set_flushed(&mut self, index: u64) {
        self.flushed = self.flushed.max(index);
    }

    pub fn flushed(&self) -> u64 {
        self.flushed
    }

    /// Cuts the log as far as the tree has flushed, but not past a follower that is `spared`.
    pub fn cut(&mut self, spared: impl Fn(NodeId) -> bool) -> Option<LogWrite> {
        let followers = self.raft.raft.prs().iter().filter(|_| self.leads());
        let followers = followers.filter(|&(&id, _)| spared(ReplicaId(id).node()));
        let needs = followers.map(|(_, progress)| progress.matched.max(progress.pending_snapshot));
        let through = needs.fold(self.flushed, u64::min);
        self.raft.mut_store().cut(through)
    }

    /// Describes a snapshot of the applied entry `index`, if this replica still leads in `term`.
    pub fn snapshot_at(&self, index: u64, term: u64) -> Option<Snapshot> {
        self.raft.store().snapshot_at(index).filter(|_| self.leads() && self.raft.raft.term == term)
    }

    pub fn report_snapshot(&mut self, to: ReplicaId, delivered: bool) {
        let status = if delivered { SnapshotStatus::Finish } else { SnapshotStatus::Failure };
        self.raft.report_snapshot(to.0, status);
    }

    pub fn report_unreachable(&mut self, to: ReplicaId) {
        self.raft.report_unreachable(to.0);
    }

    /// Asks the voter with the longest log, among those that are `fit`, to take over.
    pub fn hand_over(&mut self, fit: impl Fn(NodeId) -> bool) {
        let (id, tracker) = (self.raft.raft.id, self.raft.raft.prs());
        let heirs = tracker.iter().filter(|&(&heir, _)| {
            heir != id && tracker.conf().voters().contains(heir) && fit(ReplicaId(heir).node())
        });
        if let Some((&heir, _)) = heirs.max_by_key(|(_, progress)| progress.matched) {
            self.raft.transfer_leader(heir);
        }
    }
}
