//! When a group may sleep.
//!
//! A leader that has had nothing to do for a while marks its heartbeats. A follower that gets one
//! stops its election timer, and its answer bears the same mark. Once every member that can be
//! heard has answered so, the leader stops too. Any other message undoes this for its receiver.
//!
//! Sleep touches no promise: a sleeper is only a replica whose timers are slow. What it could cost
//! is an election that never comes, so a follower sleeps only while it hears its leader's node
//! (`vigil`), and one that is roused for any reason asks its leader for a sign of life.

use cluster_config::{NodeId, ReplicaId};
use raft::eraftpb::{Message, MessageType};

use super::steering::{Group, Pace};

const QUIET_TICKS: u32 = 6;
const MARK: &[u8] = b"sleep";

#[derive(Default)]
pub struct Rest {
    /// For how long a leader has been quiet, and where its log has ended meanwhile.
    quiet_ticks: u32,
    last_index: u64,
    asleep: Vec<ReplicaId>,
    /// The leader that has told this follower to sleep.
    pub lulled_by: Option<ReplicaId>,
}

pub fn is_marked(message: &Message) -> bool {
    message.context == MARK
}

impl Rest {
    /// Counts one of a leader's ticks. True if it needs no more of them.
    pub fn lead(&mut self, group: &Group, is_busy: bool, last_index: u64) -> bool {
        let has_grown = std::mem::replace(&mut self.last_index, last_index) != last_index;
        if is_busy || has_grown || !group.is_quiet() {
            self.stir();
            return false;
        }
        self.quiet_ticks = QUIET_TICKS.min(self.quiet_ticks + 1);
        let mut heard = group.members.iter().filter(|it| it.pace != Pace::Absent);
        self.is_lulling() && heard.all(|it| it.id == group.leader || self.asleep.contains(&it.id))
    }

    /// A leader starts to count anew.
    pub fn stir(&mut self) {
        self.quiet_ticks = 0;
        self.asleep.clear();
    }

    fn is_lulling(&self) -> bool {
        self.quiet_ticks == QUIET_TICKS
    }

    pub fn mark(&self, message: &mut Message) {
        if self.is_lulling() && message.msg_type == MessageType::MsgHeartbeat {
            message.context = MARK.into();
        }
    }

    /// Notes a message to the leader.
    pub fn hear(&mut self, message: &Message) {
        let from = ReplicaId(message.from);
        self.forget(from.node());
        if self.is_lulling() && is_marked(message) {
            self.asleep.push(from);
        }
    }

    /// The member on `node` may be awake.
    pub fn forget(&mut self, node: NodeId) {
        self.asleep.retain(|id| id.node() != node);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replica::steering::tests::group;

    fn heartbeat(rest: &Rest) -> Message {
        let mut message = Message { msg_type: MessageType::MsgHeartbeat, ..Default::default() };
        rest.mark(&mut message);
        message
    }

    /// Ticks for long, with answers from the `answering`. True if the leader sleeps by then.
    fn sleeps(rest: &mut Rest, group: &Group, answering: &[u64]) -> bool {
        (0..2 * QUIET_TICKS).any(|_| {
            answering.iter().for_each(|&from| rest.hear(&Message { from, ..heartbeat(rest) }));
            rest.lead(group, false, 9)
        })
    }

    #[test]
    fn a_leader_sleeps_once_all_that_it_hears_do() {
        assert!(sleeps(&mut Rest::default(), &group("1 2 3"), &[2, 3]));
        assert!(sleeps(&mut Rest::default(), &group("1 2 3-dead"), &[2]));
        assert!(sleeps(&mut Rest::default(), &group("1"), &[]));
        assert!(!sleeps(&mut Rest::default(), &group("1 2 3"), &[2]));
        assert!(!sleeps(&mut Rest::default(), &group("1 2 3-behind"), &[2, 3]));
        assert!(!sleeps(&mut Rest::default(), &group("1 2-dead 3-dead"), &[]));
    }

    #[test]
    fn a_poke_costs_one_round_and_a_write_starts_the_wait_again() {
        let (mut rest, group) = (Rest::default(), group("1 2"));
        assert!(sleeps(&mut rest, &group, &[2]));
        rest.hear(&Message { from: 2, ..Default::default() });
        assert!(!rest.lead(&group, false, 9) && is_marked(&heartbeat(&rest)));
        assert!(!rest.lead(&group, false, 10) && !is_marked(&heartbeat(&rest)));
    }
}
