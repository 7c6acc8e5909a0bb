//! What a leader does at each tick: it takes the step that [`steering`] names, and says how far
//! the group has come.
//!
//! [`steering`]: crate::replica::steering

use actix::Context;
use cluster_config::{ReplicaId, majority_of};
use slog::info;

use super::ReplicaActor;
use crate::replica::consensus::Ambition;
use crate::replica::steering::{Fitness, Group, Pace, Step};
use crate::{Progress, Wanted};

/// An offer that is not taken up stops writes for an election timeout, so it is not made again at
/// once. This also slows two leaders down that each prefer the other.
const HAND_OVER_PAUSE_TICKS: u32 = 30;

impl ReplicaActor {
    pub(super) fn steer(&mut self, wanted: Wanted) {
        let Some(&preferred) = wanted.members.voters.first() else { return };
        if self.wanted.as_ref().is_some_and(|known| known.epoch > wanted.epoch) {
            return;
        }
        // After a restart of the whole cluster this spares the group a timeout and a hand-over.
        let is_first = self.wanted.replace(wanted).is_none();
        if is_first && preferred == self.consensus.id() && self.ambition() == Ambition::Usual {
            self.consensus.campaign_if_leaderless();
        }
        if self.consensus.leads() {
            self.post_progress(&self.group());
        }
    }

    pub(super) fn group(&self) -> Group {
        self.consensus.group(|node| self.node.vigil.fitness(node))
    }

    /// True if the leader needs no further tick.
    pub(super) fn lead(&mut self, ctx: &Context<Self>) -> bool {
        let group = self.group();
        self.abandon_vain_transfers();
        if !self.consensus.is_damaged() {
            for member in group.members.iter().filter(|it| it.pace == Pace::Damaged) {
                self.start_transfer(member.id, true, ctx);
            }
        }
        self.post_progress(&group);

        let step = group.next_step(self.wanted.as_ref());
        let is_handing_over = self.consensus.heir().is_some();
        let is_busy = step.is_some() || is_handing_over || !self.transfers.is_empty();
        if let Some(step) = step.filter(|_| !is_handing_over) {
            self.take(step);
        }
        self.rest.lead(&group, is_busy, self.consensus.last_index())
    }

    fn take(&mut self, step: Step) {
        match (step, &self.wanted) {
            (Step::HandOver(heir), _) if self.hand_over_pause == 0 => {
                self.hand_over_pause = HAND_OVER_PAUSE_TICKS;
                self.consensus.hand_over(heir);
            }
            (Step::Change(members), Some(wanted)) => {
                let nodes = |ids: &[ReplicaId]| {
                    format!("{:?}", Vec::from_iter(ids.iter().map(|id| id.node().0)))
                };
                info!(self.outlets.logger, "changing the members"; "epoch" => wanted.epoch,
                    "voters" => nodes(&members.voters), "learners" => nodes(&members.learners));
                self.consensus.propose_members(members, wanted.epoch);
            }
            _ => {}
        }
    }

    pub(super) fn post_progress(&self, group: &Group) {
        let (configuration, wanted) = (self.consensus.configuration(), self.wanted.as_ref());
        let copying = self.transfers.first().map(|transfer| transfer.stage());
        let heeded = wanted.filter(|wanted| wanted.epoch >= group.epoch);
        let is_settled = wanted.is_some_and(|wanted| group.is_settled(wanted));
        let progress = Progress {
            epoch: configuration.epoch,
            members: configuration.members.clone(),
            is_settled,
            stage: copying.or_else(|| group.stage(&heeded?.members)),
        };
        let before = self.outlets.board.lock().progress.replace(progress);
        if is_settled && before.is_none_or(|it| !it.is_settled || it.epoch != group.epoch) {
            self.node.settled.send_replace(());
        }
    }

    /// Between two leaders, the election may still need this replica's vote.
    pub(super) fn is_handing_over(&self) -> bool {
        if self.consensus.leads() {
            return self.group().has_successor();
        }
        let voters = &self.consensus.configuration().members.voters;
        let heard: Vec<_> =
            voters.iter().filter_map(|id| self.node.vigil.fitness(id.node())).collect();
        self.consensus.leader().is_none()
            && heard.len() >= majority_of(voters.len())
            && heard.iter().any(|&fitness| fitness != Fitness::Unfit)
    }
}
