//! Takes a write to its tablet's leader, wherever that is, until it is applied or time is up.
//!
//! Every attempt carries the same id, so resending is always safe. What needs care is the verdict
//! when time runs out: the write is refused only if every attempt was.

mod forward;
mod routes;

use std::collections::BTreeSet;
use std::time::Duration;

use cluster_config::{NodeId, TabletId};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::node::Node;
use crate::replica::{Input, Mark, Outcome, Proposal, Responder, WriteId};
use crate::{Applied, COMMAND_BYTES_MAX, Command, Deadline, Priority, Refusal, WriteError};
pub use forward::on_forwarded;
pub use routes::Routes;

const PAUSE_MIN: Duration = Duration::from_millis(1);
const PAUSE_MAX: Duration = Duration::from_millis(32);
/// How often a waiting attempt looks whether the leader has changed.
const LOOKOUT_INTERVAL: Duration = Duration::from_millis(100);
/// An attempt is sent again after this long, in case a broken connection swallowed its reply.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn write(
    node: &Node,
    tablet: TabletId,
    hosts: &[NodeId],
    command: Command,
    mark: Mark,
    deadline: Deadline,
) -> Result<Applied, WriteError> {
    if command.bytes.len() > COMMAND_BYTES_MAX {
        return Err(Refusal::TooLarge.into());
    }
    pace(node, tablet, &command, deadline).await;
    let ticket = node.routes.ticket(tablet);
    let id = WriteId { node: node.id(), boot: node.identity.boot, sequence: ticket.sequence };
    let proposal = Proposal { id, settled_below: ticket.settled_below, command, mark };

    let (mut verdict, mut pause) = (WriteError::Refused(Refusal::NoLeader), PAUSE_MIN);
    let mut lacking = BTreeSet::new();
    loop {
        let known = node.leader(tablet).map(|leader| leader.node);
        let target = known.or_else(|| ticket.guess(hosts)).ok_or(Refusal::NoSuchTablet)?;
        match attempt(node, tablet, target, proposal.clone(), deadline).await {
            Outcome::Applied(applied) => return Ok(applied),
            Outcome::Refused(refusal) if verdict != WriteError::Unknown => verdict = refusal.into(),
            Outcome::Refused(_) | Outcome::Lost => verdict = WriteError::Unknown,
        }
        if verdict == Refusal::NoSuchTablet.into() {
            lacking.insert(target);
            // Whether the tablet is gone or is yet to be opened, only the caller can tell.
            if lacking.len() > hosts.len() / 2 {
                return Err(verdict);
            }
        }
        if verdict != Refusal::Overloaded.into() {
            ticket.guessed_wrong(hosts, target);
        }
        sleep_until(deadline.min(Instant::now() + pause)).await;
        pause = PAUSE_MAX.min(pause * 2);
        if Instant::now() >= deadline {
            return Err(verdict);
        }
    }
}

/// Slows writers down while their tenant's memstore here is nearly full.
async fn pace(node: &Node, tablet: TabletId, command: &Command, deadline: Deadline) {
    let pause = node.replica(tablet).and_then(|replica| replica.account.memstore().pace());
    if let Some(pause) = pause.filter(|_| command.priority != Priority::Control) {
        sleep_until(deadline.min(Instant::now() + pause)).await;
    }
}

async fn attempt(
    node: &Node,
    tablet: TabletId,
    target: NodeId,
    proposal: Proposal,
    deadline: Deadline,
) -> Outcome {
    let mut outcome = std::pin::pin!(async {
        if target != node.id() {
            return forward::forward(node, target, tablet, proposal).await;
        }
        let (respond, outcome) = oneshot::channel();
        propose_here(node, tablet, proposal, Box::new(move |outcome| drop(respond.send(outcome))));
        outcome.await.unwrap_or(Outcome::Lost)
    });
    let give_up = deadline.min(Instant::now() + ATTEMPT_TIMEOUT);
    loop {
        let lookout = give_up.min(Instant::now() + LOOKOUT_INTERVAL);
        if let Ok(outcome) = timeout_at(lookout, &mut outcome).await {
            return outcome;
        }
        if lookout == give_up || node.leader(tablet).is_some_and(|leader| leader.node != target) {
            return Outcome::Lost;
        }
    }
}

fn propose_here(node: &Node, tablet: TabletId, proposal: Proposal, respond: Responder) {
    match node.replica(tablet) {
        Some(replica) => replica.send(Input::Propose(proposal, respond)),
        None => respond(Outcome::Refused(Refusal::NoSuchTablet)),
    }
}
