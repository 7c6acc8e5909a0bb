//! Stands in for the actor. A tree is only the index of the last entry in it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use cluster_config::{NodeId, ReplicaId, TabletId};
use fastrand::Rng;
use raft::eraftpb::{Entry, Message, MessageType};

use super::super::{Ambition, Consensus, ELECTION_TICKS, Round, Status};
use crate::log::{FOUNDING_INDEX, Log, LogWrite, ReplicaLog};
use crate::replica::steering::{Fitness, Pace, Step};
use crate::{Members, Wanted};

/// What outlives a crash.
#[derive(Clone)]
pub struct Disk {
    pub log: Log,
    /// Under which the replica keeps its entries.
    pub key: TabletId,
    /// By tree, the last entry in its files. A damaged one is missing.
    pub trees: BTreeMap<u64, u64>,
}

pub struct Replica {
    pub consensus: Consensus,
    /// As readers see it.
    pub status: Status,
    /// `None` without a tree.
    pub applied: Option<u64>,
    pub wanted: Option<Wanted>,
    pub outbox: Vec<Message>,
    disk: Disk,
    unsynced: VecDeque<(Option<Round>, LogWrite)>,
    /// The write that switches to a snapshot, and the snapshot's last entry.
    incoming: Option<(Round, u64)>,
    transfers: BTreeSet<ReplicaId>,
    timeout: usize,
}

impl Replica {
    pub fn open(id: ReplicaId, founders: Option<Members>, mut disk: Disk) -> Self {
        let state = disk.log.state(disk.key).unwrap().unwrap_or_else(|| {
            disk.trees = founders.iter().map(|_| (0, FOUNDING_INDEX)).collect();
            ReplicaLog::first_state(id.generation(), founders)
        });
        let mut log = ReplicaLog::open(disk.key, disk.log.clone(), state).unwrap();
        let applied = disk.trees.get(&log.tree()).copied();
        assert!(applied.is_none_or(|applied| log.continues(applied)));
        log.set_damaged(applied.is_none() && !log.is_blank());
        log.raise_commit(applied.unwrap_or(0));
        let logger = slog::Logger::root(slog::Discard, slog::o!());
        let consensus = Consensus::new(id, log, applied.unwrap_or(0), &logger).unwrap();
        Self {
            status: consensus.status(),
            consensus,
            applied,
            wanted: None,
            outbox: Vec::new(),
            disk,
            unsynced: VecDeque::new(),
            incoming: None,
            transfers: BTreeSet::new(),
            timeout: ELECTION_TICKS,
        }
    }

    /// Loses all that is not synced.
    pub fn restart(&mut self, founders: Option<Members>) {
        *self = Self::open(self.consensus.id(), founders, self.disk.clone());
    }

    fn tree(&self) -> u64 {
        self.consensus.raft.store().tree()
    }

    pub fn is_sound(&self) -> bool {
        self.applied.is_some() && self.incoming.is_none()
    }

    pub fn lose_tree(&mut self) {
        self.disk.trees.clear();
        self.applied = None;
        self.consensus.lose_tree();
    }

    pub fn flush_and_cut(&mut self, spares: bool) {
        if let Some(applied) = self.applied.filter(|_| self.is_sound()) {
            self.disk.trees.insert(self.tree(), applied);
            self.consensus.set_flushed(self.tree(), applied);
        }
        self.unsynced.extend(self.consensus.cut(|_| spares).map(|write| (None, write)));
    }

    /// False if no write was due.
    pub fn sync_one(&mut self) -> bool {
        let Some((round, write)) = self.unsynced.pop_front() else { return false };
        self.disk.log.write_unsynced(self.disk.key, &write);
        if let Some(round) = round {
            let messages = self.consensus.synced(round);
            self.send(messages);
            if let Some((_, index)) = self.incoming.take_if(|(awaited, _)| *awaited == round) {
                self.applied = Some(index);
            }
        }
        true
    }

    fn ambition(&self) -> Ambition {
        if self.consensus.is_damaged() { Ambition::LastResort } else { Ambition::Usual }
    }

    pub fn hear(&mut self, message: Message, random: &mut Rng) {
        if message.msg_type != MessageType::MsgSnapshot {
            return self.consensus.step(message, self.ambition());
        }
        let (index, tree) = (message.get_snapshot().get_metadata().index, random.u64(..));
        if self.incoming.is_none()
            && Some(index) >= self.applied
            && self.consensus.step_snapshot(message, tree)
        {
            self.disk.trees.insert(tree, index);
            self.incoming = Some((self.do_duties().unwrap(), index));
        }
    }

    /// True if it leads, and the group is as it is wanted here.
    pub fn tick(&mut self, hears: impl Fn(NodeId) -> bool, random: &mut Rng) -> bool {
        let applied = self.applied.unwrap_or(self.consensus.durable_commit());
        self.unsynced.extend(self.consensus.tidy(applied).map(|write| (None, write)));
        let is_settled = self.consensus.leads() && self.lead(hears, random);
        // In place of raft-rs's own draw, which has no seed.
        let raft = &mut self.consensus.raft.raft;
        if raft.election_elapsed == 0 {
            self.timeout = random.usize(ELECTION_TICKS..2 * ELECTION_TICKS);
        }
        raft.set_randomized_election_timeout(self.timeout);
        self.consensus.tick(self.ambition());
        is_settled
    }

    fn lead(&mut self, hears: impl Fn(NodeId) -> bool, random: &mut Rng) -> bool {
        let group = self.consensus.group(|node| hears(node).then_some(Fitness::Proven));
        let damaged = group.members.iter().filter(|it| it.pace == Pace::Damaged);
        self.transfers.extend(damaged.map(|it| it.id));
        let offered = self.applied.filter(|&it| it >= self.consensus.configuration().index);
        for to in self.transfers.clone() {
            match (random.u8(..6), offered) {
                (0, _) => {
                    self.transfers.remove(&to);
                    self.consensus.report_snapshot(to, false);
                }
                (1 | 2, Some(index)) => {
                    self.outbox.extend(self.consensus.offer_snapshot(to, index))
                }
                _ => {}
            }
        }
        let step = group.next_step(self.wanted.as_ref());
        match (step.filter(|_| self.consensus.heir().is_none()), &self.wanted) {
            (Some(Step::HandOver(heir)), _) if random.u8(..4) == 0 => {
                self.consensus.hand_over(heir)
            }
            (Some(Step::Change(members)), Some(wanted)) => {
                assert!(self.consensus.propose_members(members, wanted.epoch));
            }
            _ => {}
        }
        self.wanted.as_ref().is_some_and(|wanted| group.is_settled(wanted))
    }

    /// Returns the entries that it has applied.
    pub fn work(&mut self) -> Vec<Entry> {
        self.do_duties();
        let run = self.applied.map_or(Vec::new(), |it| self.consensus.committed_after(it));
        for entry in &run {
            assert_eq!(self.applied.replace(entry.index), Some(entry.index - 1));
        }
        run
    }

    fn do_duties(&mut self) -> Option<Round> {
        self.consensus.follow_commit();
        self.status = self.consensus.status();
        let duties = self.consensus.take_duties();
        self.send(duties.send);
        let (round, write) = duties.write?;
        self.unsynced.push_back((Some(round), write));
        Some(round)
    }

    fn send(&mut self, messages: Vec<Message>) {
        for message in messages {
            match message.msg_type {
                MessageType::MsgSnapshot => _ = self.transfers.insert(ReplicaId(message.to)),
                _ => self.outbox.push(message),
            }
        }
    }
}
