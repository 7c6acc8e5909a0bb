//! What the meta leader should do next about nodes and tablets, given how the nodes seem to it.
//!
//! The rules of balance are in [`cluster_config::balance`]. This file feeds them the catalog, and
//! adds the pace, the abandoning of moves, and the steps in a node's life that no statement takes.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use cluster_config::balance::{self, Refusal, State, Step};
use cluster_config::{NodeId, TableId, TenantId};
use raftstore::PeerStatus;

use super::{Catalog, Change, Goal, NodeChange, NodeState};
use crate::{Code, Result};

/// Each replica costs its node memory and a folder.
const REPLICAS_PER_NODE_MAX: usize = 16_384;
/// Enough to keep a node's snapshot streams busy while finished moves are reported.
const ARRIVALS_PER_NODE_MAX: usize = 32;
const GOALS_PER_CHANGE_MAX: usize = 512;
/// A move waits this long for its destination, which is enough for a restart.
const STALL: Duration = Duration::from_secs(15);

/// How a node seems from this one, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Well,
    Full,
    Down,
    /// Down for longer than a move waits.
    Stalled,
    /// Down for `server_permanent_offline_time`.
    Gone,
}

pub type Conditions = BTreeMap<NodeId, Condition>;

#[derive(Debug, Default)]
pub struct Agenda {
    pub changes: Vec<Change>,
    /// Moves that are called for, but must wait for their turn.
    pub moves_planned: usize,
    /// Nothing is under way, called for or expected.
    pub is_balanced: bool,
}

impl Condition {
    fn is_up(self) -> bool {
        self <= Self::Full
    }
}

impl Catalog {
    pub(crate) fn condition(&self, status: Option<PeerStatus>, silence: Duration) -> Condition {
        let sys = self.tenants.get(&TenantId::SYS);
        match status {
            Some(status) if status.disk_is_low => Condition::Full,
            Some(_) => Condition::Well,
            None if sys.is_some_and(|it| silence >= it.parameters.permanent_offline_time()) => {
                Condition::Gone
            }
            None if silence >= STALL => Condition::Stalled,
            None => Condition::Down,
        }
    }

    /// The hosts of each tablet of a new table.
    pub(crate) fn place(&self, tablets: usize, seen: &Conditions) -> Vec<Vec<NodeId>> {
        balance::place(tablets, &self.nodes_to_balance(seen), &self.tablets_to_balance())
    }

    /// Call once the new tables are in the catalog.
    pub(super) fn check_placement(&self, new: impl IntoIterator<Item = TableId>) -> Result<()> {
        let tablets = new.into_iter().flat_map(|id| &self.tables[&id].tablets);
        if tablets.flat_map(|it| &it.hosts).any(|&node| self.node(node).is_none()) {
            return Err(Code::SCHEMA_CHANGED.error("A node was removed while the statement ran"));
        }
        let mut held = BTreeMap::<NodeId, usize>::new();
        for &node in self.all_tables().flat_map(|it| &it.tablets).flat_map(|it| it.wanted()) {
            *held.entry(node).or_default() += 1;
        }
        if held.values().any(|&replicas| replicas > REPLICAS_PER_NODE_MAX) {
            return Err(Code::TOO_MANY_PARTITIONS.error(format!(
                "Too many partitions: a node holds at most {REPLICAS_PER_NODE_MAX}, over all tables"
            )));
        }
        Ok(())
    }

    /// Each of `leaving` is judged as if those before it were leaving already.
    pub(crate) fn check_removal(
        &self,
        leaving: &[NodeId],
        seen: &Conditions,
    ) -> Result<(), Refusal> {
        let (mut nodes, tablets) = (self.nodes_to_balance(seen), self.tablets_to_balance());
        for &id in leaving.iter().filter(|&&id| self.state_of(id) != Some(NodeState::Joining)) {
            balance::check_removal(id, &nodes, self.meta().wanted(), &tablets)?;
            for node in nodes.iter_mut().filter(|node| node.id == id) {
                node.state = State::Leaving { up: condition_of(seen, id).is_up() };
            }
        }
        Ok(())
    }

    pub(crate) fn agenda(&self, seen: &Conditions) -> Agenda {
        let mut changes: Vec<_> = self
            .members()
            .filter_map(|(id, _)| self.next_in_life(id, seen))
            .map(Change::Nodes)
            .collect();
        let nodes = self.nodes_to_balance(seen);
        let steps = balance::plan(&nodes, &self.tablets_to_balance());
        let meta = Some(self.meta()).filter(|meta| meta.under_way().is_none());
        let voters = meta.and_then(|meta| balance::next_voters(&nodes, meta.wanted()));
        let called_for = steps.len() + usize::from(voters.is_some());

        let is_passing = |state| matches!(state, NodeState::Joining | NodeState::Deleting);
        let is_balanced = changes.is_empty()
            && called_for == 0
            && self.groups().all(|tablet| tablet.under_way().is_none())
            && !self.members().any(|(_, member)| is_passing(member.state));

        let voters = voters.map(|voters| Goal::new(self.meta(), voters));
        let goals = voters.into_iter().chain(self.fallbacks(seen)).chain(self.paced(steps));
        let goals: Vec<_> = goals.take(GOALS_PER_CHANGE_MAX).collect();
        let moves_planned = called_for.saturating_sub(goals.len());
        changes.extend((!goals.is_empty()).then_some(Change::BeginMoves(goals)));
        Agenda { changes, moves_planned, is_balanced }
    }

    fn next_in_life(&self, node: NodeId, seen: &Conditions) -> Option<NodeChange> {
        let condition = condition_of(seen, node);
        match self.state_of(node)? {
            NodeState::Active if condition == Condition::Gone => {
                Some(NodeChange::SetOffline { node, is_offline: true })
            }
            NodeState::Offline if condition.is_up() => {
                Some(NodeChange::SetOffline { node, is_offline: false })
            }
            NodeState::Deleting if self.is_emptied(node) => Some(NodeChange::Remove(node)),
            _ => None,
        }
    }

    fn fallbacks(&self, seen: &Conditions) -> impl Iterator<Item = Goal> {
        let is_stalled =
            |node| !matches!(condition_of(seen, node), Condition::Well | Condition::Down);
        let may_stay = move |node| match self.state_of(node) {
            Some(NodeState::Active) => true,
            _ => condition_of(seen, node).is_up(),
        };
        self.groups().filter_map(move |it| Some(Goal::new(it, it.fallback(is_stalled, may_stay)?)))
    }

    /// The steps whose destinations have room for another arrival.
    fn paced(&self, steps: Vec<Step>) -> impl Iterator<Item = Goal> {
        let mut arrivals = BTreeMap::<NodeId, usize>::new();
        for &node in self.groups().filter_map(|it| it.under_way()).flat_map(|it| &it.arriving) {
            *arrivals.entry(node).or_default() += 1;
        }
        steps.into_iter().filter_map(move |Step { tablet, hosts, .. }| {
            let tablet = self.tablet(tablet)?;
            if let Some(&newcomer) = hosts.iter().find(|host| !tablet.hosts.contains(host)) {
                let arriving = arrivals.entry(newcomer).or_default();
                *arriving += 1;
                (*arriving <= ARRIVALS_PER_NODE_MAX).then_some(())?;
            }
            Some(Goal::new(tablet, hosts))
        })
    }

    fn nodes_to_balance(&self, seen: &Conditions) -> Vec<balance::Node<'_>> {
        let nodes = self.members().filter_map(|(id, member)| {
            let state = match (member.state, condition_of(seen, id)) {
                (NodeState::Joining, _) => return None,
                (NodeState::Deleting, condition) => State::Leaving { up: condition.is_up() },
                (NodeState::Offline, _) => State::Lost,
                (NodeState::Active, Condition::Well) => State::Serving,
                (NodeState::Active, Condition::Full) => State::Full,
                (NodeState::Active, _) => State::Down,
            };
            Some(balance::Node { id, zone: member.info.zone.as_deref(), state })
        });
        nodes.collect()
    }

    /// A table that is being created stays put, so that its replicas agree on who founded them.
    fn tablets_to_balance(&self) -> Vec<balance::Tablet<'_>> {
        let tablets = self.all_tables().flat_map(|table| {
            table.tablets.iter().map(|tablet| balance::Tablet {
                id: tablet.id,
                table: table.id,
                hosts: tablet.wanted(),
                busy: tablet.under_way().is_some() || !table.is_founded(),
            })
        });
        tablets.collect()
    }
}

fn condition_of(seen: &Conditions, node: NodeId) -> Condition {
    seen.get(&node).copied().unwrap_or(Condition::Down)
}
