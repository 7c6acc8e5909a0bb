//! A link to each node of the roster, and to each newer member that has dialled in.

use std::collections::BTreeMap;
use std::sync::Arc;

use cluster_config::NodeId;
use parking_lot::{Mutex, RwLock};

use super::{Link, Roster};
use crate::node::Node;
use crate::{CallError, StorageError};

pub struct Peers {
    roster: RwLock<Arc<Roster>>,
    links: RwLock<BTreeMap<NodeId, Arc<Link>>>,
    /// Held while the roster is replaced.
    updating: Mutex<()>,
}

/// What a peer said of itself in its last answer to a ping.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PeerStatus {
    /// Rises with each start of the node.
    pub boot: u64,
    /// It is about to stop, and wants to lead nothing.
    pub draining: bool,
    pub disk_is_low: bool,
    /// No majority has confirmed its clock, so it can stamp no write.
    pub lacks_time: bool,
    /// Its replicas' ticks, and so their heartbeats, are this many times as far apart as usual.
    pub stretch: u32,
}

impl Peers {
    pub fn new(roster: Roster) -> Self {
        let roster = RwLock::new(Arc::new(roster));
        Self { roster, links: RwLock::default(), updating: Mutex::default() }
    }

    pub fn roster(&self) -> Arc<Roster> {
        self.roster.read().clone()
    }
}

impl Node {
    pub fn link(&self, peer: NodeId) -> Result<Arc<Link>, CallError> {
        self.peers.links.read().get(&peer).cloned().ok_or(CallError::NotSent)
    }

    pub fn links(&self) -> Vec<Arc<Link>> {
        self.peers.links.read().values().cloned().collect()
    }

    /// `None` unless the node, which may be this one, is reachable.
    pub fn peer(&self, node: NodeId) -> Option<PeerStatus> {
        if node == self.id() {
            return Some(self.status());
        }
        self.peers.links.read().get(&node)?.status()
    }

    pub fn is_reachable(&self, node: NodeId) -> bool {
        self.peer(node).is_some()
    }

    /// Blocks on a sync, if anything but the version is new.
    pub fn adopt_roster(self: &Arc<Self>, roster: Roster) -> Result<(), StorageError> {
        let _alone = self.peers.updating.lock();
        let old = self.peers.roster();
        if roster.version > old.version
            && roster != (Roster { version: roster.version, ..(*old).clone() })
        {
            self.identity.keep_roster(&roster)?;
            *self.peers.roster.write() = Arc::new(roster);
            self.follow_roster();
        }
        Ok(())
    }

    pub fn follow_roster(self: &Arc<Self>) {
        let roster = self.peers.roster();
        self.clock.count_on(roster.timekeepers(self.id()));
        for &peer in roster.addresses.keys() {
            self.link_to(peer);
        }
        for peer in &roster.removed {
            if let Some(link) = self.peers.links.write().remove(peer) {
                link.retire();
            }
        }
    }

    /// The link to `peer`, which is made if it may have one.
    pub(super) fn link_to(self: &Arc<Self>, peer: NodeId) -> Option<Arc<Link>> {
        let mut links = self.peers.links.write();
        if peer == self.id() || self.peers.roster().removed.contains(&peer) {
            return None;
        }
        let link = links.entry(peer).or_insert_with(|| {
            let link = Arc::new(Link::new(peer, self.identity.boot));
            let arbiter = &self.arbiters[peer.0 as usize % self.arbiters.len()];
            arbiter.spawn(link.clone().maintain(self.clone()));
            link
        });
        Some(link.clone())
    }

    /// Everywhere that `peer` may be. After a move any of the three can be the only one to know.
    pub(super) fn addresses_of(&self, peer: NodeId) -> Vec<String> {
        let heard = self.link(peer).ok().and_then(|link| link.announced_address());
        let configured = self.config.peers.get(&peer).cloned();
        let listed = self.peers.roster().addresses.get(&peer).cloned();
        let mut addresses: Vec<_> = [heard, configured, listed].into_iter().flatten().collect();
        addresses.sort_unstable();
        addresses.dedup();
        addresses
    }
}
