//! A cluster's status as tables for people.

use cluster_config::NodeId;
use table::catalog::NodeState;
use table::cluster::MoveStatus;

use super::{Fault, NodeStatus, State, Status};
use crate::grid::Grid;

impl Status {
    /// Has a column of zones only if a node has one.
    pub fn grid(&self) -> Grid {
        let has_zones = self.nodes.iter().any(|node| node.zone.is_some());
        let line = |cells: [String; 7]| {
            let mut cells = Vec::from(cells);
            if !has_zones {
                cells.remove(1);
            }
            cells
        };
        let row = |node: &NodeStatus| {
            line([
                node.id.to_string(),
                node.zone.clone().unwrap_or_default(),
                self.describe(node),
                node.pid.map(|pid| pid.to_string()).unwrap_or_default(),
                node.sql.to_string(),
                node.replicas.to_string(),
                node.leaders.to_string(),
            ])
        };
        let columns = ["node", "zone", "state", "pid", "sql", "replicas", "leaders"];
        Grid {
            columns: line(columns.map(String::from)),
            rows: self.nodes.iter().map(row).collect(),
        }
    }

    pub fn moves_grid(&self) -> Grid {
        let nodes = |ids: &[NodeId]| Vec::from_iter(ids.iter().map(NodeId::to_string)).join(", ");
        let row = |it: &MoveStatus| {
            let stage = it.stage.clone().unwrap_or_else(|| "starting".to_owned());
            vec![it.tablet.to_string(), it.table.clone(), nodes(&it.from), nodes(&it.to), stage]
        };
        let columns = ["tablet", "table", "from nodes", "to nodes", "stage"].map(String::from);
        Grid { columns: columns.into(), rows: self.moves.iter().map(row).collect() }
    }

    fn describe(&self, node: &NodeStatus) -> String {
        let state = match node.state {
            State::Up if !node.ready => "up, not ready",
            State::Up if node.replicas_behind > 0 => "up, catching up",
            State::Up if self.meta_leader == Some(node.id) => "up, meta leader",
            State::Up => "up",
            State::Unresponsive => "unresponsive",
            State::Down => "down",
        };
        let membership = match node.membership {
            Some(NodeState::Joining) => Some("joining"),
            Some(NodeState::Offline) => Some("given up as lost"),
            Some(NodeState::Deleting) => Some("being removed"),
            Some(NodeState::Active) | None => None,
        };
        let notes = [Some(state), membership, node.disk_is_low.then_some("disk low")];
        let notes = notes.into_iter().flatten().map(str::to_owned);
        Vec::from_iter(notes.chain(node.faults.iter().map(Fault::to_string))).join(", ")
    }
}
