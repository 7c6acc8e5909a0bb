//! The cluster as the rules work on it. Nodes, zones and tablets are known by their positions, and
//! each table's tablets are adjacent.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Node, REPLICAS, State, Tablet};
use crate::{NodeId, majority_of};

/// The positions of a table's tablets.
pub(super) type Table = Range<usize>;

/// Where the nodes without a zone are counted. They never clash.
const NO_ZONE: usize = 0;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub id: NodeId,
    pub zone: usize,
    pub state: State,
}

#[derive(Clone)]
pub(super) struct Draft {
    /// In the order of their ids.
    pub nodes: Vec<Member>,
    pub zones: usize,
    /// The replicas that a tablet should have.
    pub copies: usize,
    pub tables: Vec<Table>,
    /// For each tablet, with the preferred leader first.
    pub hosts: Vec<Vec<usize>>,
    pub busy: Vec<bool>,
    /// The tablets that were changed, in that order, and as often.
    pub changed: Vec<usize>,
    table_of: Vec<usize>,
}

impl Draft {
    /// A host that is not among `nodes` is taken to have been removed.
    pub fn new(nodes: &[Node<'_>], tablets: &[Tablet<'_>]) -> Self {
        let mut zones = BTreeMap::from([(None, NO_ZONE)]);
        let mut member = |node: &Node<'_>| {
            let next = zones.len();
            let zone = *zones.entry(node.zone.map(str::to_owned)).or_insert(next);
            Member { id: node.id, zone, state: node.state }
        };
        let mut sorted = nodes.to_vec();
        sorted.sort_unstable_by_key(|node| node.id);
        let mut nodes: Vec<_> = sorted.iter().map(&mut member).collect();
        let hosts = loop {
            match positions(&nodes, tablets) {
                Ok(hosts) => break hosts,
                Err((at, id)) => {
                    let state = State::Leaving { up: false };
                    nodes.insert(at, Member { id, zone: NO_ZONE, state });
                }
            }
        };
        let (mut tables, mut table_of) = (Vec::new(), Vec::new());
        for table in tablets.chunk_by(|a, b| a.table == b.table) {
            let range = table_of.len()..table_of.len() + table.len();
            table_of.resize(range.end, tables.len());
            tables.push(range);
        }
        let copies = REPLICAS.min(nodes.iter().filter(|node| node.state.stays()).count());
        let (zones, busy) = (zones.len(), tablets.iter().map(|tablet| tablet.busy).collect());
        Self { nodes, zones, copies, tables, hosts, busy, changed: Vec::new(), table_of }
    }

    pub fn ids(&self, hosts: &[usize]) -> Vec<NodeId> {
        hosts.iter().map(|&host| self.nodes[host].id).collect()
    }

    /// How often each node is among `ids`.
    pub fn count_by_node<'a>(&self, ids: impl Iterator<Item = &'a NodeId>) -> Vec<usize> {
        let mut counts = vec![0; self.nodes.len()];
        for node in ids.filter_map(|&id| position(&self.nodes, id).ok()) {
            counts[node] += 1;
        }
        counts
    }

    pub fn table_of(&self, tablet: usize) -> &Table {
        &self.tables[self.table_of[tablet]]
    }

    pub fn state(&self, node: usize) -> State {
        self.nodes[node].state
    }

    pub fn serves(&self, node: usize) -> bool {
        matches!(self.nodes[node].state, State::Serving)
    }

    pub fn serving(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&node| self.serves(node))
    }

    /// With how many of the tablet's hosts, `except` one, a replica in `zone` would clash.
    pub fn clashes(&self, tablet: usize, zone: usize, except: Option<usize>) -> usize {
        if zone == NO_ZONE {
            return 0;
        }
        let clash = |&&host: &&usize| self.nodes[host].zone == zone && Some(host) != except;
        self.hosts[tablet].iter().filter(clash).count()
    }

    /// How many more clashes the tablet would have if its replica on `from` were in `zone`.
    pub fn added_clashes(&self, tablet: usize, from: usize, zone: usize) -> isize {
        let clashes = |zone| self.clashes(tablet, zone, Some(from)).cast_signed();
        clashes(zone) - clashes(self.nodes[from].zone)
    }

    pub fn has_majority(&self, hosts: &[usize]) -> bool {
        hosts.iter().filter(|&&host| self.state(host).is_up()).count() >= majority_of(hosts.len())
    }
}

/// A node's position, or where it would be.
fn position(nodes: &[Member], id: NodeId) -> Result<usize, usize> {
    // Ids count from 1, and most clusters have few gaps.
    let guess = (id.0 as usize).wrapping_sub(1);
    match nodes.get(guess) {
        Some(node) if node.id == id => Ok(guess),
        _ => nodes.binary_search_by_key(&id, |node| node.id),
    }
}

fn positions(nodes: &[Member], tablets: &[Tablet<'_>]) -> Result<Vec<Vec<usize>>, (usize, NodeId)> {
    let host = |&id: &NodeId| position(nodes, id).map_err(|at| (at, id));
    tablets.iter().map(|tablet| tablet.hosts.iter().map(host).collect()).collect()
}
