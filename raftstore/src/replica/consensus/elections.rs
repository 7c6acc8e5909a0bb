//! When a replica campaigns, and how it passes its leadership on.

use cluster_config::ReplicaId;
use raft::StateRole;
use raft::eraftpb::{Message, MessageType};

use super::{Consensus, ELECTION_TICKS};
use crate::log::FOUNDING_TERM;

/// How much a replica wants to lead. It votes in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ambition {
    Usual,
    /// It campaigns only long after the others. Its log may be the only one that can win, and it
    /// must then lead to pass that on.
    LastResort,
    None,
}

impl Consensus {
    pub fn tick(&mut self, ambition: Ambition) {
        self.ticks += 1;
        if self.leads() {
            self.followers.tick(self.raft.raft.raft_log.committed);
            self.raft.tick();
            return;
        }
        let holds_back = match ambition {
            Ambition::Usual => false,
            Ambition::LastResort => self.raft.raft.election_elapsed < 3 * ELECTION_TICKS,
            Ambition::None => true,
        };
        if holds_back || !self.can_campaign() {
            // Time passes all the same, or it would ignore others' campaigns for good.
            self.raft.raft.election_elapsed += 1;
        } else {
            self.raft.tick();
        }
        if ambition != Ambition::None && self.ticks.is_power_of_two() {
            self.campaign_if_unopposed();
        }
    }

    /// raft-rs would panic if it won with entries that are not synced, or if it looked for changes
    /// of members in a log that a snapshot has just replaced.
    pub(super) fn can_campaign(&self) -> bool {
        let log = &self.raft.raft.raft_log;
        let is_alone = self.raft.raft.prs().is_singleton();
        self.raft.raft.promotable()
            && log.applied >= self.raft.store().cut_index()
            && (!is_alone || log.persisted == log.last_index())
    }

    /// A lone voter, and the first founder of a new group, need not wait out a timeout. The other
    /// founders may open their replicas a moment later, so this repeats ever more rarely. A
    /// pre-vote disturbs nobody.
    pub(super) fn campaign_if_unopposed(&mut self) {
        let raft = &self.raft.raft;
        let is_first = self.configuration.members.voters.first() == Some(&self.id());
        if is_first && (raft.term == FOUNDING_TERM || raft.prs().is_singleton()) {
            self.campaign_if_leaderless();
        }
    }

    pub fn campaign_if_leaderless(&mut self) {
        let is_between = self.leader().is_none() && self.raft.raft.state != StateRole::Candidate;
        if is_between && self.can_campaign() {
            self.raft.campaign().ok();
        }
    }

    /// Ends a leadership or a campaign.
    pub(super) fn stand_down(&mut self) {
        if self.raft.raft.state != StateRole::Follower {
            self.raft.raft.become_follower(self.raft.raft.term, raft::INVALID_ID);
        }
    }

    pub fn withdraw_campaign(&mut self) {
        if !self.leads() {
            self.stand_down();
        }
    }

    /// Counts the leader as silent for a whole timeout, which a follower that slept did not see.
    pub fn doubt_leader(&mut self) {
        let elapsed = &mut self.raft.raft.election_elapsed;
        *elapsed = ELECTION_TICKS.max(*elapsed);
    }

    /// A replica that cannot campaign has nothing to time once it would vote for a new leader.
    pub fn has_no_use_for_ticks(&self) -> bool {
        !self.raft.raft.promotable() && self.raft.raft.election_elapsed >= ELECTION_TICKS
    }

    /// Answers a heartbeat that was never sent, which makes a sleeping leader send real ones.
    pub fn poke_leader(&mut self) {
        if let Some(leader) = self.leader() {
            let raft = &mut self.raft.raft;
            let (msg_type, from, term) = (MessageType::MsgHeartbeatResponse, raft.id, raft.term);
            raft.msgs.push(Message { msg_type, from, to: leader.0, term, ..Default::default() });
        }
    }

    /// No write is taken until `heir` has the whole log and has won, or a timeout has passed.
    pub fn hand_over(&mut self, heir: ReplicaId) {
        self.raft.transfer_leader(heir.0);
    }

    pub fn heir(&self) -> Option<ReplicaId> {
        self.raft.raft.lead_transferee.map(ReplicaId)
    }
}
