//! What only a node itself knows: its roles, its memory, and how far its moves have come.

use std::sync::atomic::Ordering::Relaxed;

use cluster_config::{NodeId, TabletId, TenantId};
use serde::{Deserialize, Serialize};

use super::Cluster;
use crate::catalog::{Catalog, Member, NodeState, Tablet};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeStatus {
    pub node: NodeId,
    /// Whether [`Cluster::ready`] has resolved.
    pub ready: bool,
    /// Those that have yet to catch up with what they missed before the node was ready.
    pub replicas_behind: usize,
    pub zone: Option<String>,
    pub meta_leader: Option<NodeId>,
    pub meta_voters: Vec<NodeId>,
    /// The meta group is counted here and in `leaders`, like any other.
    pub replicas: usize,
    pub leaders: usize,
    /// Led here, though the preferred leader is another node that is up.
    pub leaders_to_hand_over: usize,
    pub disk_is_low: bool,
    pub members: Vec<MemberStatus>,
    pub moves: Vec<MoveStatus>,
    /// Those that have not begun. Only the meta leader knows this and `balanced`.
    pub moves_planned: usize,
    pub balanced: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberStatus {
    pub id: NodeId,
    pub state: NodeState,
    pub zone: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveStatus {
    pub tablet: TabletId,
    pub table: String,
    pub from: Vec<NodeId>,
    pub to: Vec<NodeId>,
    /// Only the node that leads the tablet knows.
    pub stage: Option<String>,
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

impl MemstoreUse {
    /// While it is, the tenant's TTL task waits for memory.
    pub fn is_full(&self) -> bool {
        self.used_bytes > self.trigger_bytes
    }
}

impl Cluster {
    /// Needs no other node.
    pub fn status(&self) -> NodeStatus {
        let (catalog, led, review) = (self.catalog(), self.leaderships(), self.last_review());
        let preferred = led.iter().filter_map(|&(id, _)| catalog.group(id)?.hosts.first());
        let member = |(id, Member { info, state, .. }): (NodeId, &Member)| MemberStatus {
            id,
            state: *state,
            zone: info.zone.clone(),
        };
        NodeStatus {
            node: self.node(),
            ready: *self.0.ready.borrow(),
            replicas_behind: self.0.replicas_behind.load(Relaxed),
            zone: self.0.this_node.zone.clone(),
            meta_leader: self.meta_leader(),
            meta_voters: catalog.meta().wanted().to_vec(),
            replicas: self.store().stored_tablets().len(),
            leaders: led.len(),
            leaders_to_hand_over: preferred
                .filter(|&&it| it != self.node() && self.is_up(it))
                .count(),
            disk_is_low: self.store().peer_status(self.node()).is_some_and(|it| it.disk_is_low),
            members: catalog.members().map(member).collect(),
            moves: catalog.groups().filter_map(|it| self.move_status(&catalog, it)).collect(),
            moves_planned: review.as_ref().map_or(0, |it| it.agenda.moves_planned),
            balanced: review.is_some_and(|it| it.agenda.is_balanced && self.is_current(&it)),
        }
    }

    /// What keeps the node from serving every request, if anything does. Needs no other node.
    pub fn waiting_for(&self) -> Option<&'static str> {
        if !self.0.contact.is_recent() {
            Some("a majority of the meta group")
        } else if self.store().now().is_none() {
            Some("a majority to confirm its clock")
        } else if !*self.0.ready.borrow() || self.0.replicas_behind.load(Relaxed) > 0 {
            Some("its replicas to catch up")
        } else {
            None
        }
    }

    fn move_status(&self, catalog: &Catalog, tablet: &Tablet) -> Option<MoveStatus> {
        let under_way = tablet.under_way()?;
        let table = match catalog.table_of(tablet.id) {
            Some(table) => format!("{}.{}", catalog.database_name(table), table.name),
            None if tablet.id == TabletId::META => "(the meta group)".to_owned(),
            None => "(being dropped)".to_owned(),
        };
        let stage = self.store().progress(tablet.id).and_then(|progress| progress.stage);
        Some(MoveStatus {
            tablet: tablet.id,
            table,
            from: under_way.leaving.clone(),
            to: under_way.arriving.clone(),
            stage: stage.map(|stage| stage.to_string()),
        })
    }

    pub(crate) fn leaderships(&self) -> Leaderships {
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
