//! Takes writes in, or turns them away.

use super::ReplicaActor;
use crate::replica::{Outcome, Proposal, Responder, WriteId};
use crate::{Command, Priority, Refusal};

impl ReplicaActor {
    pub(super) fn admit(&mut self, proposal: Proposal, respond: Responder) {
        // The writer found no leader where this replica believes one to be.
        self.rouse();
        let objection = self.objection(&proposal.command);
        self.proposals.admit(proposal, respond, objection);
    }

    fn objection(&self, command: &Command) -> Option<Outcome> {
        let leader = self.consensus.heir().or(self.consensus.leader());
        let voters = &self.consensus.configuration().members.voters;
        let refusal = match leader {
            None => Refusal::NoLeader,
            Some(leader) if leader != self.consensus.id() => {
                return Some(Outcome::Redirected(leader.node()));
            }
            Some(_) if self.consensus.is_damaged() => Refusal::Damaged,
            Some(_)
                if command.priority != Priority::Control && self.account.memstore().is_full() =>
            {
                Refusal::Overloaded
            }
            Some(_) if command.adds_data => {
                Refusal::DiskFull(self.node.vigil.low_disk_among(voters)?)
            }
            Some(_) => return None,
        };
        Some(Outcome::Refused(refusal))
    }

    pub(super) fn propose(&mut self) {
        let fresh = self.proposals.take_fresh();
        if fresh.is_empty() {
            return;
        }
        let ids: Vec<WriteId> = fresh.iter().map(|proposal| proposal.id).collect();
        let refusal = match self.node.clock.now() {
            None => Refusal::NoClock,
            Some(now) => {
                let entries = fresh.into_iter().map(|proposal| proposal.into_entry(now));
                if self.consensus.propose(entries.collect()) {
                    return;
                }
                Refusal::NoLeader
            }
        };
        ids.into_iter().for_each(|id| self.proposals.answer(id, Outcome::Refused(refusal)));
    }
}
