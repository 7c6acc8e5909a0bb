//! The rules for beginning and ending moves. The balancer's view may be old, so whatever no longer
//! fits is skipped, and it plans again.

use std::sync::Arc;

use cluster_config::{NodeId, TabletId};
use raftstore::{Members, Wanted};
use serde::{Deserialize, Serialize};

use super::change::Draft;
use super::records::Key;
use super::{Catalog, NodeState, Tablet};

/// New hosts for a tablet, with the preferred leader first, as planned at `epoch`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    pub tablet: TabletId,
    pub epoch: u32,
    pub hosts: Vec<NodeId>,
}

impl Goal {
    pub fn new(tablet: &Tablet, hosts: Vec<NodeId>) -> Self {
        Self { tablet: tablet.id, epoch: tablet.epoch(), hosts }
    }
}

impl Catalog {
    /// The meta group, and then the tablets of every table.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &Tablet> {
        std::iter::once(self.meta()).chain(self.all_tables().flat_map(|table| &table.tablets))
    }

    pub(crate) fn group(&self, id: TabletId) -> Option<&Tablet> {
        if id == TabletId::META { Some(self.meta()) } else { self.tablet(id) }
    }

    /// The latest generation of the tablet's replicas on `node` that is gone for good, if the node
    /// is to hold none.
    pub(crate) fn gone_up_to(&self, id: TabletId, node: NodeId) -> Option<u32> {
        match self.tablet(id) {
            Some(tablet) => (!tablet.hosts.contains(&node)).then(|| tablet.epoch()),
            None => self.has_dropped(id).then_some(u32::MAX),
        }
    }

    /// What the group's Raft configuration should become.
    pub(crate) fn wanted_of(&self, tablet: &Tablet) -> Wanted {
        let learns =
            |node: &&NodeId| tablet.id == TabletId::META && !tablet.wanted().contains(node);
        let replica = |&node: &NodeId| tablet.replica_on(node);
        let voters = tablet.wanted().iter().map(replica).collect();
        let learners = self.nodes.keys().filter(learns).map(replica).collect();
        Wanted { epoch: tablet.epoch(), members: Members { voters, learners } }
    }
}

impl Draft {
    pub(super) fn begin_moves(&mut self, goals: Vec<Goal>) {
        for Goal { tablet, epoch, hosts } in goals {
            let Some(held) = self.catalog.group(tablet).map(|it| &it.hosts) else { continue };
            let is_fit = |&node| {
                held.contains(&node) || self.catalog.state_of(node) == Some(NodeState::Active)
            };
            if hosts.iter().all(is_fit)
                && let Some(tablet) = self.tablet_at(tablet, epoch)
            {
                tablet.head_for(hosts);
            }
        }
    }

    pub(super) fn finish_moves(&mut self, settled: Vec<(TabletId, u32)>) {
        for (tablet, epoch) in settled {
            if let Some(tablet) = self.tablet_at(tablet, epoch) {
                tablet.arrive();
            }
        }
    }

    fn tablet_at(&mut self, id: TabletId, epoch: u32) -> Option<&mut Tablet> {
        self.catalog.group(id).filter(|tablet| tablet.epoch() == epoch)?;
        if id == TabletId::META {
            return Some(&mut self.membership_mut().meta);
        }
        let table = *self.catalog.tablet_owners.get(&id)?;
        self.touched.insert(Key::Table(table));
        let tablets = &mut Arc::make_mut(self.catalog.tables.get_mut(&table)?).tablets;
        let position = tablets.binary_search_by_key(&id, |tablet| tablet.id).ok()?;
        tablets.get_mut(position)
    }
}
