//! Where a tablet's replicas are, and where they are going.
//!
//! A move is recorded as its goal, not as steps. Each node tells its own replica the goal, the
//! group's leader gets there one safe step at a time, and then reports it. So a crash anywhere
//! resumes the move, and abandoning one is only a move to another goal.
//!
//! Invariant: a node stays among the hosts, and so keeps its files, until the group's own log says
//! that it is no member as of the current epoch.

use std::collections::BTreeMap;

use cluster_config::{NodeId, ReplicaId, TabletId};
use serde::{Deserialize, Serialize};

use crate::schema::is_default;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tablet {
    pub id: TabletId,
    /// The nodes that hold a replica: the preferred leader first, and those that are leaving last.
    pub hosts: Vec<NodeId>,
    /// Counts the changes of the wanted members.
    #[serde(default, skip_serializing_if = "is_default")]
    epoch: u32,
    /// The epoch at which each host that is not a founder got its replica.
    #[serde(default, skip_serializing_if = "is_default")]
    generations: BTreeMap<NodeId, u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    under_way: Option<Move>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub arriving: Vec<NodeId>,
    pub leaving: Vec<NodeId>,
}

impl Tablet {
    pub(crate) fn new(id: TabletId, hosts: Vec<NodeId>) -> Self {
        Self { id, hosts, epoch: 0, generations: BTreeMap::new(), under_way: None }
    }

    pub(crate) fn epoch(&self) -> u32 {
        self.epoch
    }

    pub(crate) fn under_way(&self) -> Option<&Move> {
        self.under_way.as_ref()
    }

    /// The hosts that there will be once the move under way has ended.
    pub(crate) fn wanted(&self) -> &[NodeId] {
        &self.hosts[..self.hosts.len() - self.under_way().map_or(0, |it| it.leaving.len())]
    }

    /// A node has one replica of the meta group for life, so those need no generations.
    pub(crate) fn replica_on(&self, node: NodeId) -> ReplicaId {
        let generation = self.generations.get(&node).filter(|_| self.id != TabletId::META);
        ReplicaId::new(node, generation.copied().unwrap_or_default())
    }

    pub(super) fn begin_epoch(&mut self) {
        self.epoch += 1;
    }

    /// Another order of the same nodes changes only the preferred leader, which is no move.
    pub(super) fn head_for(&mut self, wanted: Vec<NodeId>) {
        let (held, was_wanted) = (self.hosts.clone(), self.wanted());
        let leaving: Vec<_> = held.iter().copied().filter(|it| !wanted.contains(it)).collect();
        let is_same =
            wanted.len() == was_wanted.len() && wanted.iter().all(|it| was_wanted.contains(it));
        self.hosts = [&wanted[..], &leaving].concat();
        if is_same {
            return;
        }
        self.begin_epoch();
        let mut arriving = self.under_way.take().unwrap_or_default().arriving;
        arriving.retain(|node| wanted.contains(node));
        for node in wanted.into_iter().filter(|node| !held.contains(node)) {
            self.generations.insert(node, self.epoch);
            arriving.push(node);
        }
        self.under_way = Some(Move { arriving, leaving });
    }

    pub(super) fn arrive(&mut self) {
        self.hosts = self.wanted().to_vec();
        self.under_way = None;
        self.generations.retain(|node, _| self.hosts.contains(node));
    }

    /// Another goal for a move that cannot end, because a node that it waits for `is_stalled`.
    /// Those that were leaving stay instead, if they `may_stay`.
    pub(crate) fn fallback(
        &self,
        is_stalled: impl Fn(NodeId) -> bool,
        may_stay: impl Fn(NodeId) -> bool,
    ) -> Option<Vec<NodeId>> {
        let Move { arriving, leaving } = self.under_way()?;
        let is_given_up = |node| is_stalled(node) && (arriving.contains(&node) || !may_stay(node));
        let kept: Vec<_> = self.wanted().iter().copied().filter(|&it| !is_given_up(it)).collect();
        if kept.len() == self.wanted().len() {
            return None;
        }
        // With nothing kept, those that were leaving are the only copies.
        let returning = leaving.iter().copied().filter(|&it| may_stay(it) || kept.is_empty());
        let wanted: Vec<_> =
            kept.iter().copied().chain(returning).take(self.wanted().len()).collect();
        (!wanted.is_empty()).then_some(wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nodes(ids: &[u32]) -> Vec<NodeId> {
        ids.iter().copied().map(NodeId).collect()
    }

    fn moving_from_3_to_4() -> Tablet {
        let mut tablet = Tablet::new(TabletId(7), nodes(&[1, 2, 3]));
        tablet.head_for(nodes(&[4, 1, 2]));
        tablet
    }

    #[test]
    fn a_host_keeps_its_replica_until_the_move_ends_and_returns_as_a_new_one() {
        let mut tablet = moving_from_3_to_4();
        assert_eq!(
            (&tablet.hosts, tablet.wanted()),
            (&nodes(&[4, 1, 2, 3]), &nodes(&[4, 1, 2])[..])
        );
        tablet.arrive();
        assert_eq!((&tablet.hosts, tablet.under_way()), (&nodes(&[4, 1, 2]), None));
        tablet.head_for(nodes(&[4, 1, 3]));
        assert_eq!(tablet.replica_on(NodeId(3)), ReplicaId::new(NodeId(3), 2));
        assert_eq!(tablet.replica_on(NodeId(4)), ReplicaId::new(NodeId(4), 1));
    }

    #[test]
    fn a_new_leader_is_no_move_and_disturbs_none() {
        let mut tablet = moving_from_3_to_4();
        let before = tablet.clone();
        tablet.head_for(nodes(&[2, 4, 1]));
        assert_eq!((tablet.epoch(), tablet.under_way()), (before.epoch(), before.under_way()));
        assert_eq!(tablet.hosts, nodes(&[2, 4, 1, 3]));
    }

    #[test]
    fn a_move_to_a_stalled_node_turns_back_to_the_same_replica() {
        let mut tablet = moving_from_3_to_4();
        let is = |id| move |node: NodeId| node.0 == id;
        assert_eq!(tablet.fallback(is(1), |_| true), None);
        assert_eq!(tablet.fallback(is(4), |node| node.0 != 3), Some(nodes(&[1, 2])));
        tablet.head_for(tablet.fallback(is(4), |_| true).unwrap());
        assert_eq!(tablet.under_way(), Some(&Move { arriving: vec![], leaving: nodes(&[4]) }));
        assert_eq!(tablet.replica_on(NodeId(3)), ReplicaId::new(NodeId(3), 0));
    }
}
