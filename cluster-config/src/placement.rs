//! Which nodes hold the replicas of a new table.
//!
//! A table is spread evenly first, since its tablets tend to be busy together. What the nodes
//! already hold breaks the ties, so that many small tables even out too.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::NodeId;

/// The copies of each tablet, and the voters of the meta group, given that many nodes.
pub const REPLICAS: usize = 3;

/// What a node holds. A preferred leader counts as a leader, whoever leads at the moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub replicas: usize,
    pub leaders: usize,
}

struct Candidate {
    node: NodeId,
    down: bool,
    of_table: Load,
    in_all: Load,
}

impl Load {
    fn add(&mut self, leads: bool) {
        self.replicas += 1;
        self.leaders += usize::from(leads);
    }
}

/// Adds up what each of `nodes` holds, given each tablet's hosts as [`place`] lists them.
pub fn loads<'a>(
    nodes: impl IntoIterator<Item = NodeId>,
    tablets: impl IntoIterator<Item = &'a [NodeId]>,
) -> BTreeMap<NodeId, Load> {
    let mut loads: BTreeMap<_, Load> = nodes.into_iter().map(|id| (id, Load::default())).collect();
    for (rank, host) in tablets.into_iter().flat_map(|hosts| hosts.iter().enumerate()) {
        loads.entry(*host).or_default().add(rank == 0);
    }
    loads
}

/// The hosts of each of a table's tablets, with the preferred leader first.
///
/// A node that is down is used only where there are too few others, so that the table has its
/// majorities at once.
pub fn place(
    tablets: usize,
    loads: &BTreeMap<NodeId, Load>,
    is_up: impl Fn(NodeId) -> bool,
) -> Vec<Vec<NodeId>> {
    let candidate = |(&node, &in_all)| Candidate {
        node,
        down: !is_up(node),
        of_table: Load::default(),
        in_all,
    };
    let mut candidates: Vec<_> = loads.iter().map(candidate).collect();
    (0..tablets).map(|_| place_one(&mut candidates)).collect()
}

fn place_one(candidates: &mut [Candidate]) -> Vec<NodeId> {
    let holds = |it: &Candidate| (it.of_table.replicas, it.in_all.replicas);
    let leads = |it: &Candidate| (it.of_table.leaders, it.in_all.leaders);
    candidates.sort_by_key(|it| (it.down, leads(it), holds(it), it.node));
    if let Some((_leader, others)) = candidates.split_first_mut() {
        // The nodes that are next in line to lead will get a replica by that.
        others.sort_by_key(|it| (it.down, holds(it), Reverse(leads(it)), it.node));
    }
    let copies = REPLICAS.min(candidates.len());
    let hosts = &mut candidates[..copies];
    for (rank, host) in hosts.iter_mut().enumerate() {
        host.of_table.add(rank == 0);
        host.in_all.add(rank == 0);
    }
    hosts.iter().map(|host| host.node).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn held(nodes: u32, tablets: &[Vec<NodeId>]) -> BTreeMap<NodeId, Load> {
        loads((1..=nodes).map(NodeId), tablets.iter().map(Vec::as_slice))
    }

    /// The gap between the most and the least loaded node.
    fn spread(nodes: u32, tablets: &[Vec<NodeId>], of: fn(&Load) -> usize) -> usize {
        let counts: BTreeSet<_> = held(nodes, tablets).values().map(of).collect();
        counts.last().unwrap() - counts.first().unwrap()
    }

    #[test]
    fn each_table_and_the_whole_cluster_are_spread_evenly() {
        for nodes in 1..=9 {
            let mut all = Vec::new();
            for tablets in [1, 1, 1, 3, 12, 2, 7, 1, 64, 5, 1, 1] {
                let table = place(tablets, &held(nodes, &all), |_| true);
                assert_eq!(table.len(), tablets);
                for hosts in &table {
                    assert_eq!(BTreeSet::from_iter(hosts).len(), REPLICAS.min(nodes as usize));
                }
                all.extend(table.clone());
                let slack = if nodes <= 5 { 1 } else { 2 };
                for tablets in [&table, &all] {
                    assert!(spread(nodes, tablets, |load| load.replicas) <= slack);
                    assert!(spread(nodes, tablets, |load| load.leaders) <= 1);
                }
            }
        }
    }

    #[test]
    fn a_node_that_is_down_is_a_last_resort_and_never_leads() {
        let down = NodeId(1);
        for hosts in place(6, &held(3, &[]), |node| node != down) {
            assert_eq!(hosts[2], down);
        }
        assert!(!place(6, &held(4, &[]), |node| node != down).concat().contains(&down));
    }
}
