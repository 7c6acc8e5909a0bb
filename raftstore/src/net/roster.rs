//! Who belongs to the cluster.
//!
//! The layer above keeps the true list. This copy is stored, because a node needs its peers before
//! it can read that list, and it may be old.

use std::collections::{BTreeMap, BTreeSet};

use cluster_config::{ClusterId, NodeId};

use crate::proto::stored;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roster {
    /// A roster replaces only one with a lower version.
    pub version: u64,
    /// `None` until this node has seen the cluster founded.
    pub cluster: Option<ClusterId>,
    /// Where each member says that it listens.
    pub addresses: BTreeMap<NodeId, String>,
    /// The disk that each member first registered with.
    pub disks: BTreeMap<NodeId, u64>,
    /// The members that are not expected to be up, and so count towards no majority of clocks.
    pub absent: BTreeSet<NodeId>,
    pub removed: BTreeSet<NodeId>,
}

impl Roster {
    /// How many clocks vote on the time of `node`. Its own always does, so that a newcomer cannot
    /// make a majority with fewer others than a member needs.
    pub fn timekeepers(&self, node: NodeId) -> usize {
        let others = self.addresses.keys().filter(|&&it| it != node && !self.absent.contains(&it));
        1 + others.count()
    }

    pub(crate) fn to_stored(&self) -> stored::Roster {
        let numbers = |nodes: &BTreeSet<NodeId>| nodes.iter().map(|node| node.0).collect();
        stored::Roster {
            version: self.version,
            cluster_id: self.cluster.map_or(0, |id| id.0),
            addresses: self.addresses.iter().map(|(node, it)| (node.0, it.clone())).collect(),
            disks: self.disks.iter().map(|(node, &disk)| (node.0, disk)).collect(),
            absent: numbers(&self.absent),
            removed: numbers(&self.removed),
            ..Default::default()
        }
    }

    pub(crate) fn from_stored(stored: &stored::Roster) -> Self {
        let nodes = |numbers: &[u32]| numbers.iter().copied().map(NodeId).collect();
        Self {
            version: stored.version,
            cluster: ClusterId::new(stored.cluster_id),
            addresses: stored.addresses.iter().map(|(&id, it)| (NodeId(id), it.clone())).collect(),
            disks: stored.disks.iter().map(|(&id, &disk)| (NodeId(id), disk)).collect(),
            absent: nodes(&stored.absent),
            removed: nodes(&stored.removed),
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn roster() -> Roster {
        Roster {
            version: 9,
            cluster: Some(ClusterId(70)),
            addresses: [1, 2, 4].map(|id| (NodeId(id), format!("host{id}:1"))).into(),
            disks: [(NodeId(1), 5)].into(),
            absent: [NodeId(4)].into(),
            removed: [NodeId(3)].into(),
        }
    }

    #[test]
    fn an_absent_node_needs_as_many_clocks_beside_its_own_as_the_others() {
        assert_eq!([1, 4].map(|id| roster().timekeepers(NodeId(id))), [2, 3]);
        assert_eq!(Roster::from_stored(&roster().to_stored()), roster());
    }
}
