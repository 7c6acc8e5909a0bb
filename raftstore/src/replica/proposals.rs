//! The writes that a leader has taken and not yet answered.
//!
//! This is where overload is refused. Whatever passes here is bounded all the way down: the log
//! writer's queue, the entry cache and the links hold only what these writes put there.

use cluster_config::NodeId;
use rustc_hash::FxHashMap;

use super::{Proposal, WriteId};
use crate::{Applied, Refusal};

const UNANSWERED_MAX: usize = 8192;
const UNANSWERED_BYTES_MAX: usize = 32 << 20;

/// What came of one attempt at a write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Applied(Applied),
    /// This attempt reached no log.
    Refused(Refusal),
    /// Nor did this one, but that node should be the leader.
    Redirected(NodeId),
    /// This attempt may be in a log, and may yet be committed.
    Lost,
}

pub type Responder = Box<dyn FnOnce(Outcome) + Send>;

#[derive(Default)]
pub struct Proposals {
    /// Taken since the last round, to be proposed together.
    fresh: Vec<Proposal>,
    unanswered: FxHashMap<WriteId, Unanswered>,
    unanswered_bytes: usize,
}

struct Unanswered {
    bytes: usize,
    respond: Responder,
}

impl Proposals {
    /// Takes the write unless there is an `objection` or no room. A write that is already here only
    /// gets its new responder: its entry is in this leader's log, and one is enough.
    pub fn admit(&mut self, proposal: Proposal, respond: Responder, objection: Option<Outcome>) {
        if let Some(earlier) = self.unanswered.get_mut(&proposal.id) {
            return std::mem::replace(&mut earlier.respond, respond)(Outcome::Lost);
        }
        let is_full = self.unanswered.len() >= UNANSWERED_MAX
            || self.unanswered_bytes >= UNANSWERED_BYTES_MAX;
        if let Some(outcome) =
            objection.or(is_full.then_some(Outcome::Refused(Refusal::Overloaded)))
        {
            return respond(outcome);
        }
        let bytes = proposal.command.bytes.len();
        self.unanswered_bytes += bytes;
        self.unanswered.insert(proposal.id, Unanswered { bytes, respond });
        self.fresh.push(proposal);
    }

    pub fn take_fresh(&mut self) -> Vec<Proposal> {
        std::mem::take(&mut self.fresh)
    }

    pub fn answer(&mut self, id: WriteId, outcome: Outcome) {
        if let Some(Unanswered { bytes, respond }) = self.unanswered.remove(&id) {
            self.unanswered_bytes -= bytes;
            respond(outcome);
        }
    }

    /// The leadership has ended, and the next leader may keep these entries or drop them.
    pub fn lose_all(&mut self) {
        std::mem::take(self)
            .unanswered
            .into_values()
            .for_each(|lost| (lost.respond)(Outcome::Lost));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Receiver, channel};

    use super::*;
    use crate::Command;
    use crate::replica::Mark;

    fn id(sequence: u64) -> WriteId {
        WriteId { node: NodeId(1), boot: 1, sequence }
    }

    fn admit(proposals: &mut Proposals, sequence: u64, bytes: usize) -> Receiver<Outcome> {
        let command = Command::control(vec![0; bytes].into());
        let (sender, outcome) = channel();
        let proposal = Proposal { id: id(sequence), settled_below: 0, command, mark: Mark::None };
        proposals.admit(proposal, Box::new(move |outcome| sender.send(outcome).unwrap()), None);
        outcome
    }

    #[test]
    fn a_full_queue_refuses_until_a_write_is_answered() {
        let mut proposals = Proposals::default();
        let large = admit(&mut proposals, 1, UNANSWERED_BYTES_MAX);
        let refused = admit(&mut proposals, 2, 1);
        assert_eq!(refused.try_recv(), Ok(Outcome::Refused(Refusal::Overloaded)));
        proposals.answer(id(1), Outcome::Lost);
        assert_eq!(large.try_recv(), Ok(Outcome::Lost));
        assert!(admit(&mut proposals, 2, 1).try_recv().is_err());
    }

    #[test]
    fn a_resent_write_is_neither_proposed_twice_nor_refused() {
        let mut proposals = Proposals::default();
        let first = admit(&mut proposals, 1, UNANSWERED_BYTES_MAX);
        let second = admit(&mut proposals, 1, UNANSWERED_BYTES_MAX);
        assert_eq!((first.try_recv(), proposals.take_fresh().len()), (Ok(Outcome::Lost), 1));
        assert!(second.try_recv().is_err());
        proposals.lose_all();
        assert_eq!(second.try_recv(), Ok(Outcome::Lost));
    }
}
