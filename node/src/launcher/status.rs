//! What the nodes of a local cluster say about themselves, put together.

use std::net::SocketAddr;

use cluster_config::NodeId;
use cluster_config::balance::REPLICAS;
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::grid::Grid;
use crate::health::Health;

/// The output of `ebb cluster status --json`. Fields may be added, and none may go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub meta_leader: Option<NodeId>,
    pub nodes: Vec<NodeStatus>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeStatus {
    pub id: NodeId,
    pub state: State,
    pub ready: bool,
    pub pid: Option<i32>,
    pub sql: SocketAddr,
    /// Open replicas, the meta group's included. Zero unless the node is up.
    pub replicas: usize,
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
    pub sql: SocketAddr,
    pub pid: Option<i32>,
    pub health: Option<Health>,
}

impl Status {
    pub(super) fn from_probes(probes: &[Probe], faults: &[Fault]) -> Self {
        let nodes = probes.iter().map(|probe| node_status(probe, faults)).collect();
        Self { meta_leader: meta_leader(probes), nodes }
    }

    pub fn node(&self, id: NodeId) -> Option<&NodeStatus> {
        self.nodes.iter().find(|node| node.id == id)
    }

    /// Whether enough nodes are up to confirm the time and to elect a meta leader.
    pub fn has_majority(&self) -> bool {
        let counts = |node: &&NodeStatus| node.state == State::Up && !node.is_cut_off();
        let mostly_up =
            |nodes: &[NodeStatus]| 2 * nodes.iter().filter(counts).count() > nodes.len();
        let meta_voters = &self.nodes[..self.nodes.len().min(REPLICAS)];
        mostly_up(&self.nodes) && mostly_up(meta_voters)
    }

    pub fn grid(&self) -> Grid {
        let row = |node: &NodeStatus| {
            let state = match node.state {
                State::Up if !node.ready => "up, not ready",
                State::Up if self.meta_leader == Some(node.id) => "up, meta leader",
                State::Up => "up",
                State::Unresponsive => "unresponsive",
                State::Down => "down",
            };
            let state =
                node.faults.iter().fold(state.to_owned(), |text, it| format!("{text}, {it}"));
            let pid = node.pid.map(|pid| pid.to_string()).unwrap_or_default();
            let (replicas, leaders) = (node.replicas.to_string(), node.leaders.to_string());
            vec![node.id.to_string(), state, pid, node.sql.to_string(), replicas, leaders]
        };
        let columns = ["node", "state", "pid", "sql", "replicas", "leaders"].map(String::from);
        Grid { columns: columns.into(), rows: self.nodes.iter().map(row).collect() }
    }
}

/// A node that says it leads. A follower's word is not enough, since its leader may have just
/// died, and of two claimants the one with more followers is the newer.
fn meta_leader(probes: &[Probe]) -> Option<NodeId> {
    let answers = || probes.iter().filter_map(|probe| Some(&probe.health.as_ref()?.status));
    let followers =
        |leader: &NodeId| answers().filter(|it| it.meta_leader == Some(*leader)).count();
    answers().filter(|it| it.meta_leader == Some(it.node)).map(|it| it.node).max_by_key(followers)
}

fn node_status(probe: &Probe, faults: &[Fault]) -> NodeStatus {
    let health = probe.health.as_ref().map(|health| &health.status);
    let state = match (probe.pid, health) {
        (None, _) => State::Down,
        (Some(_), None) => State::Unresponsive,
        (Some(_), Some(_)) => State::Up,
    };
    let applies = |fault: &Fault| match *fault {
        Fault::Paused { pid, .. } => probe.pid == Some(pid) && state == State::Unresponsive,
        _ => fault.node() == probe.id,
    };
    NodeStatus {
        id: probe.id,
        state,
        ready: health.is_some_and(|health| health.ready),
        pid: probe.pid,
        sql: probe.sql,
        replicas: health.map_or(0, |health| health.replicas),
        leaders: health.map_or(0, |health| health.leaders),
        faults: faults.iter().copied().filter(applies).collect(),
    }
}
