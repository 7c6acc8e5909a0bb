//! Takes a write to its tablet's leader, wherever that is, until it is applied or time is up.
//!
//! Every attempt carries the same id, so resending is always safe. What needs care is the verdict
//! when time runs out: the write is refused only if every attempt was.

mod forward;
mod routes;
mod search;

use std::time::Duration;

use cluster_config::{NodeId, TabletId};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::node::Node;
use crate::replica::{Input, Mark, Outcome, Proposal, Responder, WriteId};
use crate::{Applied, COMMAND_BYTES_MAX, Command, Deadline, Leader, Priority, Refusal, WriteError};
pub use forward::on_forwarded;
pub use routes::Routes;
use search::{Next, Search};

const PAUSE_MIN: Duration = Duration::from_millis(1);
const PAUSE_MAX: Duration = Duration::from_millis(32);
/// How often a waiting attempt looks whether the leader has changed.
const LOOKOUT_INTERVAL: Duration = Duration::from_millis(100);
/// An attempt is sent again after this long, in case a broken connection swallowed its reply.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);

/// Also returns the node that led.
pub async fn write(
    node: &Node,
    tablet: TabletId,
    hosts: &[NodeId],
    command: Command,
    mark: Mark,
    deadline: Deadline,
) -> Result<(NodeId, Applied), WriteError> {
    if command.bytes.len() > COMMAND_BYTES_MAX {
        return Err(Refusal::TooLarge.into());
    }
    pace(node, tablet, &command, deadline).await;
    let ticket = node.routes.ticket(tablet);
    let id = WriteId { node: node.id(), boot: node.identity.boot, sequence: ticket.sequence };
    let proposal = Proposal { id, settled_below: ticket.settled_below, command, mark };

    let mut known = node.leader(tablet);
    let first = known.map(|leader| leader.node).or_else(|| node.routes.guess(tablet));
    let mut target = first.or(hosts.first().copied()).ok_or(Refusal::NoSuchTablet)?;
    let (mut search, mut pause) = (None, PAUSE_MIN);
    loop {
        let outcome = attempt(node, tablet, target, known, proposal.clone(), deadline).await;
        if let Outcome::Applied(applied) = outcome {
            if first != Some(target) {
                node.routes.found(tablet, target);
            }
            return Ok((target, applied));
        }
        let search = search.get_or_insert_with(|| Search::new(hosts));
        let everyone = || node.links().iter().map(|link| link.peer).chain([node.id()]).collect();
        target = match search.after(target, &outcome, |host| node.is_reachable(host), everyone) {
            Next::Now(target) => target,
            Next::Soon(target) => {
                sleep_until(deadline.min(Instant::now() + pause)).await;
                pause = PAUSE_MAX.min(pause * 2);
                target
            }
            Next::GiveUp => return Err(search.verdict),
        };
        if Instant::now() >= deadline {
            return Err(search.verdict);
        }
        // The replica here may have left the group, so only its news is worth more than a hint.
        let before = std::mem::replace(&mut known, node.leader(tablet));
        target = known.filter(|_| known != before).map_or(target, |leader| leader.node);
    }
}

/// Slows writers down while their tenant's memstore here is nearly full.
async fn pace(node: &Node, tablet: TabletId, command: &Command, deadline: Deadline) {
    let pause = node.replica(tablet).and_then(|replica| replica.account.memstore().pace());
    if let Some(pause) = pause.filter(|_| command.priority != Priority::Control) {
        sleep_until(deadline.min(Instant::now() + pause)).await;
    }
}

/// `known` is the leader that the replica here knew of when `target` was chosen.
async fn attempt(
    node: &Node,
    tablet: TabletId,
    target: NodeId,
    known: Option<Leader>,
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
    let mut was_reachable = false;
    let give_up = deadline.min(Instant::now() + ATTEMPT_TIMEOUT);
    loop {
        let lookout = give_up.min(Instant::now() + LOOKOUT_INTERVAL);
        if let Ok(outcome) = timeout_at(lookout, &mut outcome).await {
            return outcome;
        }
        let (leader, is_reachable) = (node.leader(tablet), node.is_reachable(target));
        let is_replaced = leader != known && leader.is_some_and(|leader| leader.node != target);
        if lookout == give_up || is_replaced || (was_reachable && !is_reachable) {
            return Outcome::Lost;
        }
        was_reachable = is_reachable;
    }
}

fn propose_here(node: &Node, tablet: TabletId, proposal: Proposal, respond: Responder) {
    match node.replica(tablet) {
        Some(replica) => replica.send(Input::Propose(proposal, respond)),
        None => respond(Outcome::Refused(Refusal::NoSuchTablet)),
    }
}
