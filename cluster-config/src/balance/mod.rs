//! Which nodes hold each tablet, and which of them leads it.
//!
//! The rules, of which none gives way to a later one:
//!
//! 1. A tablet has [`REPLICAS`] replicas, or one on every node, and none on a node that is leaving
//!    or lost while another could take it.
//! 2. Its replicas are in as many zones as possible. A node without a zone is a zone of its own.
//! 3. Each table is even over the nodes, since its tablets tend to be busy together.
//! 4. The nodes are even in all that they hold.
//! 5. The same two hold for leaders, which move no data and so are settled last.
//!
//! "Even" is within one, among the nodes of a zone and among nodes without any. Between zones, no
//! single move that rule 2 allows would narrow a gap.
//!
//! [`plan`] keeps no state. It makes every move in a draft, where a replica that moves twice
//! costs one move, and returns how the draft differs from the present. Each move in the draft
//! improves on a rule and harms no earlier one, so planning again goes on in the same direction,
//! and a cluster that meets the rules stays still. So does one in which a node is merely down.
//!
//! Left out: tablets count alike whatever their size or traffic, and so do nodes.

mod draft;
mod leaders;
mod ranking;
mod removal;
mod replicas;
mod steps;
mod tally;
#[cfg(test)]
mod tests;

use draft::Draft;
pub use removal::{Refusal, check_removal};

use crate::{NodeId, TableId, TabletId};

/// The copies of each tablet, and the voters of the meta group, given that many nodes.
pub const REPLICAS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node<'a> {
    pub id: NodeId,
    pub zone: Option<&'a str>,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Serving,
    /// Up, but short of disk. It gives up what is above its share, and gets no more.
    Full,
    /// Expected back. It keeps what it has, and gets no more.
    Down,
    /// Silent for too long. Its replicas are rebuilt elsewhere, if there is anywhere else.
    Lost,
    /// Being removed. Its replicas move, or are dropped if every other node has one.
    Leaving {
        up: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tablet<'a> {
    pub id: TabletId,
    pub table: TableId,
    /// As they will be once a move under way has ended, with the preferred leader first.
    pub hosts: &'a [NodeId],
    /// A move is under way, so the next must wait.
    pub busy: bool,
}

/// Adds a host, drops one, puts one in another's place, or only changes the preferred leader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub tablet: TabletId,
    pub hosts: Vec<NodeId>,
    pub reason: Reason,
}

/// Why a step is taken, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// A host is gone for good.
    Rebuild,
    /// The tablet has too few replicas.
    Replicate,
    /// A host is leaving.
    Empty,
    /// Two hosts share a zone.
    Zones,
    Replicas,
    Leaders,
}

impl State {
    fn is_up(self) -> bool {
        matches!(self, Self::Serving | Self::Full | Self::Leaving { up: true })
    }

    fn stays(self) -> bool {
        matches!(self, Self::Serving | Self::Full | Self::Down)
    }
}

/// The next step of each tablet that has to change and can, the most urgent first. Any of the
/// moves may be started without the others. Changes of leader come in plans of their own, and
/// belong together: a node may be given one leadership only because it gives up another.
pub fn plan(nodes: &[Node<'_>], tablets: &[Tablet<'_>]) -> Vec<Step> {
    let mut tablets = tablets.to_vec();
    tablets.sort_unstable_by_key(|tablet| (tablet.table, tablet.id));
    let present = Draft::new(nodes, &tablets);

    let mut draft = present.clone();
    replicas::settle(&mut draft, &[]);
    let mut steps = steps::of_replicas(&present, &draft);
    if steps.is_empty() {
        draft = present.clone();
        leaders::settle(&mut draft, &[]);
        steps = steps::of_leaders(&present, &draft);
    }
    let ready = steps.into_iter().filter(|step| !present.busy[step.tablet]);
    let named = |step: steps::Step| Step {
        tablet: tablets[step.tablet].id,
        hosts: present.ids(&step.hosts),
        reason: step.reason,
    };
    ready.map(named).collect()
}

/// The hosts of each of a new table's `count` tablets, with the preferred leader first.
///
/// A node that is down or full is used only where there are too few others.
pub fn place(count: usize, nodes: &[Node<'_>], existing: &[Tablet<'_>]) -> Vec<Vec<NodeId>> {
    let new = Tablet { id: TabletId(0), table: TableId(0), hosts: &[], busy: false };
    let mut draft = Draft::new(nodes, &vec![new; count]);
    let replicas = draft.count_by_node(existing.iter().flat_map(|tablet| tablet.hosts));
    let leaders = draft.count_by_node(existing.iter().filter_map(|tablet| tablet.hosts.first()));
    replicas::settle(&mut draft, &replicas);
    replicas::fill_with_unfit(&mut draft, &replicas);
    leaders::settle(&mut draft, &leaders);
    draft.hosts.iter().map(|hosts| draft.ids(hosts)).collect()
}

/// The meta group's voters after their next change, if they need one. Rules 1 and 2 apply.
pub fn next_voters(nodes: &[Node<'_>], voters: &[NodeId]) -> Option<Vec<NodeId>> {
    let meta = Tablet { id: TabletId::META, table: TableId(0), hosts: voters, busy: false };
    let step = plan(nodes, &[meta]).pop()?;
    (step.reason != Reason::Leaders).then_some(step.hosts)
}
