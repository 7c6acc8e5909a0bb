//! What the nodes of a local cluster say about themselves, put together.

use std::net::SocketAddr;

use cluster_config::{NodeId, majority_of};
use serde::{Deserialize, Serialize};
use table::catalog::NodeState;
use table::cluster::{MoveStatus, NodeStatus as Report};

use super::Fault;

/// The output of `ebb cluster status --json`. Fields may be added, and none may go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub meta_leader: Option<NodeId>,
    pub meta_voters: Vec<NodeId>,
    pub nodes: Vec<NodeStatus>,
    pub moves: Vec<MoveStatus>,
    /// The tablets whose move has not begun.
    pub moves_planned: usize,
    /// Nothing moves or is about to, and the preferred leaders lead.
    pub balanced: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeStatus {
    pub id: NodeId,
    pub zone: Option<String>,
    pub state: State,
    /// What the catalog says of it. `None` if it is not listed, or no node can be asked.
    pub membership: Option<NodeState>,
    pub ready: bool,
    pub disk_is_low: bool,
    pub pid: Option<i32>,
    pub sql: SocketAddr,
    /// Open replicas, the meta group's included. Zero unless the node is up.
    pub replicas: usize,
    pub replicas_behind: usize,
    pub leaders: usize,
    pub faults: Vec<Fault>,
}

impl NodeStatus {
    /// Whether a fault keeps it from every other node.
    pub fn is_cut_off(&self) -> bool {
        self.faults.iter().any(|it| matches!(it, Fault::Paused { .. } | Fault::Isolated { .. }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Up,
    /// Its process exists and does not answer: it is paused, or still opening its files.
    Unresponsive,
    Down,
}

/// What was found out about one node.
pub(super) struct Probe {
    pub id: NodeId,
    pub zone: Option<String>,
    pub sql: SocketAddr,
    pub pid: Option<i32>,
    pub report: Option<Report>,
}

impl Status {
    pub(super) fn from_probes(probes: &[Probe], faults: &[Fault]) -> Self {
        let reports: Vec<_> = probes.iter().filter_map(|probe| probe.report.as_ref()).collect();
        let leader = meta_leader(&reports);
        let best = leader.or(reports.iter().copied().max_by_key(|it| (it.ready, it.members.len())));
        // Only a tablet's leader knows how far its move has come.
        let with_stage = |listed: &MoveStatus| {
            let all = reports.iter().flat_map(|report| &report.moves);
            let mut same = all.filter(|it| (it.tablet, &it.to) == (listed.tablet, &listed.to));
            same.find(|it| it.stage.is_some()).unwrap_or(listed).clone()
        };
        Self {
            meta_leader: leader.map(|it| it.node),
            meta_voters: best.map(|it| it.meta_voters.clone()).unwrap_or_default(),
            nodes: probes.iter().map(|probe| node_status(probe, best, faults)).collect(),
            moves: best.iter().flat_map(|it| &it.moves).map(with_stage).collect(),
            moves_planned: leader.map_or(0, |it| it.moves_planned),
            balanced: leader.is_some_and(|it| it.balanced)
                && reports.iter().all(|it| !it.ready || it.leaders_to_hand_over == 0),
        }
    }

    pub fn node(&self, id: NodeId) -> Option<&NodeStatus> {
        self.nodes.iter().find(|node| node.id == id)
    }

    /// Whether enough nodes are up to confirm the time and to elect a meta leader.
    pub fn has_majority(&self) -> bool {
        self.is_majority(|state| state == State::Up)
    }

    /// The same, if the nodes that do not answer are only slow.
    pub(super) fn may_have_majority(&self) -> bool {
        self.is_majority(|state| state != State::Down)
    }

    /// Only active members keep the time, unless no node can say which those are.
    fn is_majority(&self, counts: fn(State) -> bool) -> bool {
        let are_most = |ids: &[NodeId]| {
            let nodes = ids.iter().filter_map(|&id| self.node(id));
            let counted = nodes.filter(|node| counts(node.state) && !node.is_cut_off());
            counted.count() >= majority_of(ids.len())
        };
        let is_known = self.nodes.iter().any(|node| node.membership.is_some());
        let keeps_time = |it: &&NodeStatus| !is_known || it.membership == Some(NodeState::Active);
        are_most(&Vec::from_iter(self.nodes.iter().filter(keeps_time).map(|node| node.id)))
            && (self.meta_voters.is_empty() || are_most(&self.meta_voters))
    }
}

/// A node that says it leads. A follower's word is not enough, since its leader may have just
/// died, and of two claimants the one with more followers is the newer.
fn meta_leader<'a>(reports: &[&'a Report]) -> Option<&'a Report> {
    let followers =
        |leader: &&Report| reports.iter().filter(|it| it.meta_leader == Some(leader.node)).count();
    reports.iter().copied().filter(|it| it.meta_leader == Some(it.node)).max_by_key(followers)
}

/// `best` is the report whose list of members counts.
fn node_status(probe: &Probe, best: Option<&Report>, faults: &[Fault]) -> NodeStatus {
    let report = probe.report.as_ref();
    let state = match (probe.pid, report) {
        (None, _) => State::Down,
        (Some(_), None) => State::Unresponsive,
        (Some(_), Some(_)) => State::Up,
    };
    let applies = |fault: &Fault| match *fault {
        Fault::Paused { pid, .. } => probe.pid == Some(pid) && state == State::Unresponsive,
        _ => fault.node() == probe.id,
    };
    let member = best.and_then(|best| best.members.iter().find(|member| member.id == probe.id));
    NodeStatus {
        id: probe.id,
        zone: member.map_or(&probe.zone, |member| &member.zone).clone(),
        state,
        membership: member.map(|member| member.state),
        ready: report.is_some_and(|it| it.ready),
        disk_is_low: report.is_some_and(|it| it.disk_is_low),
        pid: probe.pid,
        sql: probe.sql,
        replicas: report.map_or(0, |it| it.replicas),
        replicas_behind: report.map_or(0, |it| it.replicas_behind),
        leaders: report.map_or(0, |it| it.leaders),
        faults: faults.iter().copied().filter(applies).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use NodeState::{Active, Offline};
    use State::{Down, Unresponsive, Up};

    fn status(voters: &[u32], nodes: &[(State, Option<NodeState>)]) -> Status {
        let node = |(id, &(state, membership))| {
            let sql = ([127, 0, 0, 1], 1).into();
            let probe = Probe { id: NodeId(id), zone: None, sql, pid: None, report: None };
            NodeStatus { state, membership, ..node_status(&probe, None, &[]) }
        };
        Status {
            meta_voters: voters.iter().copied().map(NodeId).collect(),
            nodes: (1..).zip(nodes).map(node).collect(),
            ..Status::from_probes(&[], &[])
        }
    }

    #[test]
    fn a_majority_does_without_the_nodes_that_have_left_or_are_lost() {
        let (up, down, lost) = ((Up, Some(Active)), (Down, Some(Active)), (Down, Some(Offline)));
        assert!(status(&[2], &[(Unresponsive, None), up]).has_majority());
        assert!(status(&[1, 2, 3], &[up, up, down, lost, lost]).has_majority());
        assert!(!status(&[1, 2, 3], &[up, up, down, down, down]).has_majority());
        assert!(!status(&[1, 2, 3], &[up, down, down, up, up]).has_majority());
        assert!(!status(&[], &[(Up, None), (Down, None)]).has_majority());
    }

    #[test]
    fn a_node_that_does_not_answer_may_yet_count() {
        let slow = status(&[], &[(Unresponsive, None)]);
        assert!(slow.may_have_majority() && !slow.has_majority());
    }
}
