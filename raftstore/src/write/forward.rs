//! One attempt at a write on another node: both ends of the wire.

use std::sync::Arc;

use cluster_config::{NodeId, TabletId, Timestamp};

use super::propose_here;
use crate::net::{Kind, Link};
use crate::node::Node;
use crate::proto::peer::{self, WriteReply, WriteRequest};
use crate::replica::{Mark, Outcome, Proposal, WriteId};
use crate::{Applied, Command, Position, Priority, Refusal};

pub async fn forward(node: &Node, to: NodeId, tablet: TabletId, proposal: Proposal) -> Outcome {
    let request = WriteRequest {
        tablet: tablet.0,
        boot: proposal.id.boot,
        sequence: proposal.id.sequence,
        settled_below: proposal.settled_below,
        slow: proposal.command.slow,
        adds_data: proposal.command.adds_data,
        audit: proposal.mark == Mark::Audit,
        priority: match proposal.command.priority {
            Priority::Foreground => peer::Priority::FOREGROUND,
            Priority::Background => peer::Priority::BACKGROUND,
            Priority::Control => peer::Priority::CONTROL,
        },
        command: proposal.command.bytes,
        ..Default::default()
    };
    match node.link(to).and_then(|link| link.request(Kind::Write, &request)) {
        Ok(mut sent) => sent.reply().await.map_or(Outcome::Lost, decode_outcome),
        Err(_) => Outcome::Refused(Refusal::NoLeader),
    }
}

pub fn on_forwarded(node: &Node, from: NodeId, link: &Arc<Link>, id: u64, request: WriteRequest) {
    let priority = match request.priority {
        peer::Priority::FOREGROUND => Priority::Foreground,
        peer::Priority::BACKGROUND => Priority::Background,
        peer::Priority::CONTROL => Priority::Control,
    };
    node.count_request(priority);
    let proposal = Proposal {
        id: WriteId { node: from, boot: request.boot, sequence: request.sequence },
        settled_below: request.settled_below,
        command: Command {
            bytes: request.command,
            slow: request.slow,
            priority,
            adds_data: request.adds_data,
        },
        mark: if request.audit { Mark::Audit } else { Mark::None },
    };
    let link = link.clone();
    let respond = move |outcome| link.reply(id, &encode_outcome(outcome));
    propose_here(node, TabletId(request.tablet), proposal, Box::new(respond));
}

fn encode_outcome(outcome: Outcome) -> WriteReply {
    let mut reply = WriteReply::default();
    reply.outcome = match outcome {
        Outcome::Applied(applied) => {
            (reply.index, reply.stamp) = (applied.at.index, applied.at.stamp.0);
            reply.reply = applied.reply;
            peer::Outcome::APPLIED
        }
        Outcome::Lost => peer::Outcome::LOST,
        Outcome::Refused(Refusal::NoLeader) => peer::Outcome::NO_LEADER,
        Outcome::Refused(Refusal::Overloaded) => peer::Outcome::OVERLOADED,
        Outcome::Refused(Refusal::NoClock) => peer::Outcome::NO_CLOCK,
        Outcome::Refused(Refusal::NoSuchTablet) => peer::Outcome::NO_SUCH_TABLET,
        Outcome::Refused(Refusal::TooLarge) => peer::Outcome::TOO_LARGE,
        Outcome::Refused(Refusal::Damaged) => peer::Outcome::DAMAGED,
        Outcome::Refused(Refusal::DiskFull(node)) => {
            reply.node = node.0;
            peer::Outcome::DISK_FULL
        }
        Outcome::Redirected(node) => {
            reply.node = node.0;
            peer::Outcome::REDIRECTED
        }
    };
    reply
}

fn decode_outcome(reply: WriteReply) -> Outcome {
    match reply.outcome {
        peer::Outcome::APPLIED => {
            let at = Position { index: reply.index, stamp: Timestamp(reply.stamp) };
            Outcome::Applied(Applied { at, reply: reply.reply })
        }
        peer::Outcome::LOST => Outcome::Lost,
        peer::Outcome::NO_LEADER => Outcome::Refused(Refusal::NoLeader),
        peer::Outcome::OVERLOADED => Outcome::Refused(Refusal::Overloaded),
        peer::Outcome::NO_CLOCK => Outcome::Refused(Refusal::NoClock),
        peer::Outcome::NO_SUCH_TABLET => Outcome::Refused(Refusal::NoSuchTablet),
        peer::Outcome::TOO_LARGE => Outcome::Refused(Refusal::TooLarge),
        peer::Outcome::DAMAGED => Outcome::Refused(Refusal::Damaged),
        peer::Outcome::DISK_FULL => Outcome::Refused(Refusal::DiskFull(NodeId(reply.node))),
        peer::Outcome::REDIRECTED => Outcome::Redirected(NodeId(reply.node)),
    }
}
