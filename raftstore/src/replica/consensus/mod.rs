//! Raft for one replica, with no actor, clock, socket or disk write in it.
//!
//! The caller feeds in ticks, messages and proposals, then takes the [`Duties`]. It reports a
//! finished log write with [`Consensus::synced`], and never waits for one: the next round of
//! entries is replicated while the last is being synced.
//!
//! To raft-rs an entry is applied as soon as it is committed and synced here. That is when a change
//! of members takes effect, so a replica whose tree is behind or damaged still knows its group.
//!
//! Invariants:
//! - Nothing but a leader's messages leaves before the log writes ahead of it are synced, and
//!   those wait for its term to be.
//! - The log is cut only up to what the tree has flushed.

mod commits;
mod elections;
mod followers;
#[cfg(test)]
mod simulation;
mod snapshots;
mod status;

use std::collections::VecDeque;
use std::sync::Arc;

use cluster_config::{NodeId, ReplicaId};
use raft::eraftpb::{Entry, Message, MessageType};
use raft::{RawNode, StateRole};
use slog::Logger;

use crate::log::{Configuration, LogWrite, ReplicaLog};
pub use elections::Ambition;
use followers::Followers;
pub use status::{Leader, Status, Testimony};

const HEARTBEAT_TICKS: usize = 3;
/// A follower waits between this and twice as long before it campaigns.
const ELECTION_TICKS: usize = 14;
const MESSAGE_BYTES: u64 = 1 << 20;
const MESSAGES_IN_FLIGHT: usize = 64;
const APPLY_RUN_BYTES: usize = 1 << 20;
/// The context of a damaged replica's answers to its leader.
const DAMAGED: &[u8] = b"damaged";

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
    term: u64,
    messages: Vec<Message>,
}

pub struct Consensus {
    raft: RawNode<ReplicaLog>,
    configuration: Arc<Configuration>,
    followers: Followers,
    unsynced: VecDeque<Unsynced>,
    synced_term: u64,
    /// The log's state has changed in a way that raft-rs knows nothing of.
    must_write: bool,
    flushed: u64,
    applied_at_last_tick: u64,
    ticks: u64,
    /// The last commit index that this replica, as the leader, has told its followers of.
    announced_commit: u64,
}

impl Consensus {
    /// `flushed` is the last entry in the tree's files.
    pub fn new(
        id: ReplicaId,
        log: ReplicaLog,
        flushed: u64,
        logger: &Logger,
    ) -> raft::Result<Self> {
        let stored = raft::Storage::initial_state(&log)?.hard_state;
        let config = raft::Config {
            id: id.0,
            applied: stored.commit,
            heartbeat_tick: HEARTBEAT_TICKS,
            election_tick: ELECTION_TICKS,
            pre_vote: true,
            skip_bcast_commit: true,
            check_quorum: true,
            max_size_per_msg: MESSAGE_BYTES,
            max_inflight_msgs: MESSAGES_IN_FLIGHT,
            max_committed_size_per_ready: APPLY_RUN_BYTES as u64,
            ..Default::default()
        };
        let mut consensus = Self {
            configuration: Arc::new(log.configuration()),
            raft: RawNode::new(&config, log, logger)?,
            followers: Followers::default(),
            unsynced: VecDeque::new(),
            synced_term: stored.term,
            must_write: false,
            flushed,
            applied_at_last_tick: flushed,
            ticks: 0,
            announced_commit: 0,
        };
        consensus.follow_commit();
        consensus.campaign_if_unopposed();
        Ok(consensus)
    }

    pub fn id(&self) -> ReplicaId {
        ReplicaId(self.raft.raft.id)
    }

    pub fn configuration(&self) -> &Configuration {
        &self.configuration
    }

    pub fn leader(&self) -> Option<ReplicaId> {
        Some(ReplicaId(self.raft.raft.leader_id)).filter(|id| id.0 != raft::INVALID_ID)
    }

    pub fn leads(&self) -> bool {
        self.raft.raft.state == StateRole::Leader
    }

    pub fn last_index(&self) -> u64 {
        self.raft.raft.raft_log.last_index()
    }

    /// The last entry that is both committed and synced here.
    pub fn durable_commit(&self) -> u64 {
        self.raft.raft.raft_log.applied
    }

    /// Lets the changes of members that have been committed take effect. Call it before the status
    /// is read and the duties are taken.
    pub fn follow_commit(&mut self) {
        while self.raft.snap().is_none() {
            let log = &self.raft.raft.raft_log;
            let durable = log.committed.min(log.persisted);
            if durable > log.applied {
                self.raft.advance_apply_to(durable);
            }
            let Some(next) = self.raft.mut_store().next_configuration(durable) else { return };
            let change = next.members.change_from(&self.configuration.members);
            self.raft.apply_conf_change(&change).expect("a leader proposes only sound changes");
            self.configuration = Arc::new(next);
            // raft-rs would let it lead on, and then panic.
            if !self.raft.raft.promotable() {
                self.stand_down();
            }
        }
    }

    /// Frees the entries that were `applied` a tick ago. A group that has fallen idle may return a
    /// write, which nothing waits for.
    pub fn tidy(&mut self, applied: u64) -> Option<LogWrite> {
        let unneeded = std::mem::replace(&mut self.applied_at_last_tick, applied);
        self.trim_cache(unneeded);
        (unneeded == applied).then(|| self.raft.mut_store().write_commit())?
    }

    /// Whether further calls of [`Self::tidy`] would find nothing to do.
    pub fn is_tidy(&self, applied: u64) -> bool {
        self.unsynced.is_empty()
            && self.applied_at_last_tick == applied
            && applied >= self.raft.raft.raft_log.committed
    }

    /// Gives back the memory that only a busy group needs.
    pub fn shrink(&mut self) {
        self.raft.raft.maybe_free_inflight_buffers();
        self.raft.raft.raft_log.unstable.entries.shrink_to_fit();
        self.raft.mut_store().shrink_cache();
    }

    fn trim_cache(&mut self, unneeded: u64) {
        let synced = self.raft.raft.raft_log.persisted;
        self.raft.mut_store().trim_cache(unneeded, synced);
    }

    /// Drops what is not for this replica, and what raft-rs would panic on.
    pub fn step(&mut self, message: Message, ambition: Ambition) {
        let is_sound = match message.msg_type {
            // Only a member that has lost its disk is told of commits that it never acknowledged.
            MessageType::MsgHeartbeat => message.commit <= self.last_index(),
            MessageType::MsgTimeoutNow => ambition == Ambition::Usual && self.can_campaign(),
            MessageType::MsgSnapshot | MessageType::MsgPropose => false,
            _ => true,
        };
        if is_sound && message.to == self.raft.raft.id {
            if self.leads() && is_answer_to_leader(&message) {
                self.followers.hear(ReplicaId(message.from), message.context == DAMAGED);
            }
            match commits::is_notice(&message) {
                true => self.take_notice(message),
                false => _ = self.raft.step(message),
            }
        }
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
        self.announce_commit();
        if !self.raft.has_ready() && !self.must_write {
            return Duties::default();
        }
        let mut ready = self.raft.ready();
        let (number, term, log) = (ready.number(), self.raft.raft.term, self.raft.mut_store());
        if let Some(hard_state) = ready.hs() {
            log.set_hard_state(hard_state);
        }
        let entries = ready.take_entries();
        // A leader takes a follower's commit index as proof that it knows the members for good.
        let must_write = std::mem::take(&mut self.must_write) || log.has_unwritten_configuration();
        let write = match ready.snapshot().is_empty() {
            true => (must_write || ready.must_sync()).then(|| log.append(entries)),
            false => {
                Some(log.restart(ready.snapshot().get_metadata(), &self.configuration, entries))
            }
        };
        let (mut send, mut messages) = (ready.take_messages(), ready.take_persisted_messages());
        self.raft.advance_append_async(ready);
        // A lone voter leads at once. After a crash it must not lead the same term again.
        if self.synced_term < term {
            messages.append(&mut send);
        }
        if self.is_damaged() {
            let answers = messages.iter_mut().filter(|message| is_answer_to_leader(message));
            answers.for_each(|answer| answer.context = DAMAGED.into());
        }

        if write.is_some() {
            self.unsynced.push_back(Unsynced { through: number, term, messages });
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
        let Unsynced { through, term, messages } =
            self.unsynced.pop_front().expect("a write was due");
        assert!(round.0 <= through, "writes are synced in order");
        self.synced_term = term;
        self.raft.on_persist_ready(through);
        self.trim_cache(0);
        messages
    }

    /// The next entries to apply. They are read from the log, not taken from raft-rs's `Ready`,
    /// so that a backlog waits on disk and not in memory.
    pub fn committed_after(&self, applied: u64) -> Vec<Entry> {
        let through = self.durable_commit();
        if applied >= through || applied < self.raft.store().cut_index() {
            return Vec::new();
        }
        self.raft.store().read(applied + 1, through + 1, APPLY_RUN_BYTES)
    }

    /// A tree that has been replaced since no longer counts.
    pub fn set_flushed(&mut self, tree: u64, index: u64) {
        if tree == self.raft.store().tree() {
            self.flushed = self.flushed.max(index);
        }
    }

    pub fn flushed(&self) -> u64 {
        self.flushed
    }

    /// Cuts the log as far as the tree has flushed, but not past a follower that is `spared`.
    pub fn cut(&mut self, spared: impl Fn(NodeId) -> bool) -> Option<LogWrite> {
        let followers = self.raft.raft.prs().iter().filter(|_| self.leads());
        let followers = followers.filter(|&(&id, _)| spared(ReplicaId(id).node()));
        let needs = followers.map(|(_, progress)| progress.matched.max(progress.pending_snapshot));
        let through = needs.fold(self.flushed.min(self.durable_commit()), u64::min);
        self.raft.mut_store().cut(through)
    }

    pub fn report_unreachable(&mut self, to: ReplicaId) {
        self.raft.report_unreachable(to.0);
    }
}

fn is_answer_to_leader(message: &Message) -> bool {
    matches!(message.msg_type, MessageType::MsgHeartbeatResponse | MessageType::MsgAppendResponse)
}
