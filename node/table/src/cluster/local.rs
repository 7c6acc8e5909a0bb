//! What this node knows of a tablet without asking: who leads it, whether it has a majority, and
//! what the replica here holds.

use cluster_config::{NodeId, TabletId, majority_of};
use raftstore::View;

use super::Cluster;
use crate::catalog::Tablet;
use crate::tablet::TabletState;
use crate::{Code, Error, Result};

impl Cluster {
    pub(crate) fn leader_of(&self, tablet: TabletId) -> Option<NodeId> {
        self.store().leader(tablet).map(|leader| leader.node)
    }

    pub(crate) fn leads(&self, tablet: TabletId) -> bool {
        self.leader_of(tablet) == Some(self.node())
    }

    pub(crate) fn majority_is_up(&self, tablet: &Tablet) -> bool {
        let up = tablet.hosts.iter().filter(|&&host| self.is_up(host)).count();
        up >= majority_of(tablet.hosts.len())
    }

    /// The replica here as it is, which may be behind.
    pub(crate) fn view_here(&self, tablet: TabletId) -> Result<View> {
        self.store().local_view(tablet).ok_or_else(|| absent(tablet))
    }
}

/// The view must be a tablet's, and not the meta group's.
pub(crate) fn state(view: &View) -> &TabletState {
    view.state().expect("a tablet publishes its state")
}

pub(crate) fn absent(tablet: TabletId) -> Error {
    Code::UNAVAILABLE.error(format!("Tablet {tablet} is not on this node"))
}
