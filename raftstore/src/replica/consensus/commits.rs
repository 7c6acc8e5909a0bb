//! How followers hear of commits.
//!
//! raft-rs would send each follower an empty append for every commit, and get an answer to it: half
//! of all messages. Here the news travels with the next entries. Only when none is on its way does
//! a leader send a *notice*, which is not answered. Heartbeats make up for one that is lost.

use raft::ProgressState;
use raft::eraftpb::{Message, MessageType};

use super::Consensus;

const NOTICE: &[u8] = b"notice";

pub fn is_notice(message: &Message) -> bool {
    message.msg_type == MessageType::MsgAppend && message.context == NOTICE
}

impl Consensus {
    /// While an entry is uncommitted there will be a later commit, which covers this one.
    pub(super) fn announce_commit(&mut self) {
        let commit = self.raft.raft.raft_log.committed;
        if !self.leads() || commit < self.last_index() || commit == self.announced_commit {
            return;
        }
        self.announced_commit = commit;
        let raft = &mut self.raft.raft;
        let earlier = raft.msgs.len();
        raft.bcast_append();
        for mut message in raft.msgs.split_off(earlier) {
            // A follower that is being probed gets nothing further until it has answered.
            let keeps_up =
                raft.prs().get(message.to).map(|it| it.state) == Some(ProgressState::Replicate);
            if keeps_up && message.msg_type == MessageType::MsgAppend && message.entries.is_empty()
            {
                message.context = NOTICE.into();
            }
            raft.msgs.push(message);
        }
    }

    /// A rejection is still sent, and so is the answer that tells a deposed leader of a later term.
    pub(super) fn take_notice(&mut self, notice: Message) {
        let (term, earlier) = (notice.term, self.raft.raft.msgs.len());
        self.raft.step(notice).ok();
        let messages = &mut self.raft.raft.msgs;
        if messages.len() > earlier {
            messages.pop_if(|answer| {
                answer.msg_type == MessageType::MsgAppendResponse
                    && !answer.reject
                    && answer.term == term
            });
        }
    }
}
