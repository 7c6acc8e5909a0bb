//! Where the nodes and the proxy listen, and where each node is told to find the others.

use std::net::SocketAddr;

use cluster_config::NodeId;
use cluster_config::settings::Members;

use super::{Entry, Layout, NODES_MAX};
use crate::launcher::ports::{self, PORTS_PER_NODE, Port};

impl Layout {
    /// The `members` setting, which only a founder has.
    pub(in crate::launcher) fn members(&self, node: NodeId) -> Option<Members> {
        let member = |id| (NodeId(id), self.address(NodeId(id), Port::Peer).to_string());
        (node.0 <= self.founders).then(|| (1..=self.founders).map(member).collect())
    }

    /// Where `from` dials the others. Without faults that is where they listen, which it could
    /// not know after a change of the base port. With them, nodes yet to come are listed too.
    pub(in crate::launcher) fn routes(&self, from: &Entry) -> Members {
        let with_ports = u32::from((u16::MAX - self.base_port) / PORTS_PER_NODE);
        let coming = (self.last_id + 1..=NODES_MAX.min(with_ports)).filter(|_| self.faults);
        let address = |to| match self.faults {
            true => ports::link_address(self.base_port, from.lane, to),
            false => self.address(to, Port::Peer),
        };
        let others = self.nodes().chain(coming.map(NodeId)).filter(|&to| to != from.id);
        others.map(|to| (to, address(to).to_string())).collect()
    }

    /// For each caller and each other node, where the proxy takes the connections between them.
    pub(in crate::launcher) fn links(
        &self,
    ) -> impl Iterator<Item = ((NodeId, NodeId), SocketAddr)> {
        self.nodes.iter().flat_map(move |from| {
            let link =
                move |to| ((from.id, to), ports::link_address(self.base_port, from.lane, to));
            self.nodes().filter(|&to| to != from.id).map(link)
        })
    }

    /// Where the proxy takes orders: node 1's link to itself, which it does not need.
    pub(in crate::launcher) fn proxy_address(&self) -> SocketAddr {
        ports::link_address(self.base_port, 1, NodeId(1))
    }

    pub fn address(&self, node: NodeId, port: Port) -> SocketAddr {
        port.address(self.base_port, node)
    }
}
