//! What only a node itself knows: its roles and its memory.

use cluster_config::{NodeId, TabletId, TenantId};
use serde::{Deserialize, Serialize};

use super::Cluster;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeStatus {
    pub node: NodeId,
    /// Whether [`Cluster::ready`] has resolved.
    pub ready: bool,
    pub meta_leader: Option<NodeId>,
    /// The meta group is counted here and in `leaders`, like any other.
    pub replicas: usize,
    pub leaders: usize,
}

/// The tablets that a node believes it leads, each with its term, which settles rival claims.
pub type Leaderships = Vec<(TabletId, u64)>;

#[derive(Serialize, Deserialize)]
pub struct MemstoreUse {
    pub tenant: TenantId,
    pub active_bytes: u64,
    pub used_bytes: u64,
    pub trigger_bytes: u64,
    pub limit_bytes: u64,
    pub freezes: u64,
}

impl Cluster {
    /// Needs no other node.
    pub fn status(&self) -> NodeStatus {
        NodeStatus {
            node: self.node(),
            ready: *self.0.ready.borrow(),
            meta_leader: self.meta_leader(),
            replicas: self.store().stored_tablets().len(),
            leaders: self.leaderships().len(),
        }
    }

    pub(super) fn leaderships(&self) -> Leaderships {
        let leadership = |tablet| {
            let leader = self.store().leader(tablet)?;
            (leader.node == self.node()).then_some((tablet, leader.term))
        };
        self.store().stored_tablets().into_iter().filter_map(leadership).collect()
    }

    pub(super) fn memstore_use(&self, tenant: TenantId) -> MemstoreUse {
        let memstore = self.store().memstore(tenant);
        MemstoreUse {
            tenant,
            active_bytes: memstore.active_bytes,
            used_bytes: memstore.used_bytes,
            trigger_bytes: memstore.budget.trigger_bytes,
            limit_bytes: memstore.budget.limit_bytes,
            freezes: memstore.freezes,
        }
    }
}
