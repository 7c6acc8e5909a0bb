//! Whether a node can be removed now.

use std::collections::BTreeMap;

use super::{Node, State, Tablet};
use crate::{NodeId, TabletId, majority_of};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the cluster has no node {0}")]
    Unknown(NodeId),
    #[error("node {0} cannot be removed: it is the last node that could hold the data")]
    Last(NodeId),
    #[error(
        "node {node} cannot be removed while node {down} is down: {} would have no majority. \
         Start node {down} first, or add a node",
        name(*.tablet)
    )]
    Majority { node: NodeId, tablet: TabletId, down: NodeId },
}

/// Each group that the node is in needs a majority up to agree to the change, and again after it.
pub fn check_removal(
    node: NodeId,
    nodes: &[Node<'_>],
    voters: &[NodeId],
    tablets: &[Tablet<'_>],
) -> Result<(), Refusal> {
    let mut states: BTreeMap<_, _> = nodes.iter().map(|node| (node.id, node.state)).collect();
    let state = states.get_mut(&node).ok_or(Refusal::Unknown(node))?;
    *state = State::Leaving { up: state.is_up() };
    if !states.values().any(|state| state.stays()) {
        return Err(Refusal::Last(node));
    }
    let serving = states.values().filter(|state| **state == State::Serving).count();
    let state = |host: &NodeId| states.get(host).copied().unwrap_or(State::Leaving { up: false });

    let groups = tablets.iter().map(|tablet| (tablet.id, tablet.hosts));
    let groups = [(TabletId::META, voters)].into_iter().chain(groups);
    for (tablet, hosts) in groups.filter(|(_, hosts)| hosts.contains(&node)) {
        let count = |is: fn(State) -> bool| hosts.iter().filter(|host| is(state(host))).count();
        let leaving = count(|state| matches!(state, State::Leaving { .. }));
        let newcomers = leaving.min(serving - count(|state| state == State::Serving));
        let up_after = count(|state| state.stays() && state.is_up()) + newcomers;
        let hosts_after = hosts.len() - leaving + newcomers;
        if count(State::is_up) >= majority_of(hosts.len()) && up_after >= majority_of(hosts_after) {
            continue;
        }
        // The node that is missed may be one that should have taken the replica.
        let mut down = hosts.iter().chain(states.keys()).filter(|host| !state(host).is_up());
        let down = down.find(|host| **host != node).copied().unwrap_or(node);
        return Err(Refusal::Majority { node, tablet, down });
    }
    Ok(())
}

fn name(tablet: TabletId) -> String {
    if tablet == TabletId::META { "the meta group".to_owned() } else { format!("tablet {tablet}") }
}
