//! A model cluster that carries out plans, and checks every step as it does.

mod examples;
mod properties;
mod scale;

use std::collections::{BTreeMap, BTreeSet};

use super::*;

const ZONES: [&str; 5] = ["a", "b", "c", "d", "e"];

#[derive(Clone, Default)]
struct Model {
    /// Node i is at i - 1.
    nodes: Vec<Node<'static>>,
    /// Tablet i is at i - 2.
    tablets: Vec<(TableId, Vec<NodeId>)>,
    moves: usize,
    leader_changes: usize,
}

impl Model {
    /// Each letter is a node in that zone, and `-` one without.
    fn of(zones: &str) -> Self {
        let mut model = Self::default();
        model.add(zones);
        model
    }

    fn add(&mut self, zones: &str) {
        for letter in zones.chars() {
            let zone = ZONES.into_iter().find(|zone| zone.starts_with(letter));
            let id = NodeId(self.nodes.len() as u32 + 1);
            self.nodes.push(Node { id, zone, state: State::Serving });
        }
    }

    fn node(&self, id: NodeId) -> Node<'static> {
        self.nodes[id.0 as usize - 1]
    }

    fn set(&mut self, node: usize, state: State) {
        self.nodes[node - 1].state = state;
    }

    fn view(&self) -> Vec<Tablet<'_>> {
        let numbered = self.tablets.iter().zip(2..);
        numbered
            .map(|((table, hosts), id)| Tablet {
                id: TabletId(id),
                table: *table,
                hosts,
                busy: false,
            })
            .collect()
    }

    fn create(&mut self, tablets: usize) {
        let table = TableId(self.tablets.len() as u64);
        let hosts = place(tablets, &self.nodes, &self.view());
        self.tablets.extend(hosts.into_iter().map(|hosts| (table, hosts)));
    }

    fn plan(&self) -> Vec<Step> {
        plan(&self.nodes, &self.view())
    }

    fn take(&mut self, step: Step) {
        let at = step.tablet.0 as usize - 2;
        let old = std::mem::replace(&mut self.tablets[at].1, step.hosts.clone());
        let coming: Vec<_> = step.hosts.iter().filter(|host| !old.contains(host)).collect();
        let going: Vec<_> = old.iter().filter(|host| !step.hosts.contains(host)).collect();
        assert_eq!(step.hosts.len() + going.len(), old.len() + coming.len(), "a host is twice");
        assert!(coming.len() <= 1 && going.len() <= 1 && step.hosts.len() <= REPLICAS);
        assert!(coming.iter().all(|host| self.node(**host).state == State::Serving));
        assert!(going.iter().all(|host| self.node(**host).state != State::Down));
        let up = step.hosts.iter().filter(|host| self.node(**host).state.is_up()).count();
        assert!(2 * up > step.hosts.len(), "{step:?} leaves no majority");
        if step.reason >= Reason::Zones {
            assert!(self.zones(&step.hosts) >= self.zones(&old), "{step:?} makes a clash");
        }
        if step.reason == Reason::Leaders {
            assert!(coming.is_empty() && going.is_empty() && old[0] != step.hosts[0]);
            self.leader_changes += 1;
        } else {
            assert!(coming.len() + going.len() > 0);
            self.moves += 1;
        }
    }

    /// Takes the steps that `choose` leaves of each plan, until there are none. Returns the moves.
    fn settle_by(&mut self, mut choose: impl FnMut(&mut Vec<Step>)) -> usize {
        (self.moves, self.leader_changes) = (0, 0);
        loop {
            let mut steps = self.plan();
            if steps.is_empty() {
                return self.moves;
            }
            assert!(steps.is_sorted_by_key(|step| step.reason));
            choose(&mut steps);
            steps.into_iter().for_each(|step| self.take(step));
            assert!(self.moves + self.leader_changes <= 8 * self.tablets.len(), "it wanders");
        }
    }

    fn settle(&mut self) -> usize {
        self.settle_by(|_| {})
    }

    fn zones(&self, hosts: &[NodeId]) -> usize {
        BTreeSet::from_iter(hosts.iter().map(|&host| self.node(host).zone.ok_or(host))).len()
    }

    fn serving(&self) -> Vec<NodeId> {
        self.nodes.iter().filter(|node| node.state == State::Serving).map(|node| node.id).collect()
    }

    /// For each of `nodes`, how many of `tablets` have it among their first `ranks` hosts.
    fn loads(
        &self,
        tablets: &[(TableId, Vec<NodeId>)],
        ranks: usize,
        nodes: &[NodeId],
    ) -> Vec<usize> {
        let mut loads = vec![0; self.nodes.len() + 1];
        for host in tablets.iter().flat_map(|(_, hosts)| hosts.iter().take(ranks)) {
            loads[host.0 as usize] += 1;
        }
        nodes.iter().map(|node| loads[node.0 as usize]).collect()
    }

    /// The widest gap between two of `nodes`, in any table or in all.
    fn gap(&self, ranks: usize, nodes: &[NodeId]) -> usize {
        let tables = self.tablets.chunk_by(|a, b| a.0 == b.0).filter(|table| table.len() > 1);
        let gaps = tables.chain([&self.tablets[..]]).map(|tablets| {
            let loads = self.loads(tablets, ranks, nodes);
            loads.iter().max().unwrap() - loads.iter().min().unwrap()
        });
        gaps.max().unwrap()
    }

    fn serving_by_zone(&self) -> Vec<Vec<NodeId>> {
        let mut zones = BTreeMap::<_, Vec<_>>::new();
        for node in self.serving() {
            zones.entry(self.node(node).zone).or_default().push(node);
        }
        zones.into_values().collect()
    }

    /// For a cluster in which each node either serves or is to be emptied.
    fn assert_meets_the_rules(&self) {
        let serving = self.serving();
        let (copies, zones) = (REPLICAS.min(serving.len()), REPLICAS.min(self.zones(&serving)));
        for (_, hosts) in &self.tablets {
            assert!(hosts.iter().all(|&host| self.node(host).state == State::Serving));
            assert_eq!((hosts.len(), self.zones(hosts)), (copies, zones), "{hosts:?}");
        }
        let zones = self.serving_by_zone();
        for zone in &zones {
            assert!(self.gap(REPLICAS, zone) <= 1, "replicas on {zone:?}");
        }
        let has_equal_zones = zones.iter().all(|zone| zone.len() == zones[0].len())
            && serving.iter().all(|&node| self.node(node).zone.is_some());
        if zones.len() == 1 || has_equal_zones {
            let gap = self.gap(REPLICAS, &serving);
            assert!(gap <= 2, "replicas differ by {gap}");
            assert!(self.gap(1, &serving) <= gap.max(1), "leaders");
        }
    }

    /// No plan has fewer moves, if it ends with the nodes of each of `groups` within one of each
    /// other, and each group holding what it does in `end`. A move takes one replica off one node
    /// and puts one on another, so the moves are at least what must leave, and what must arrive.
    fn fewest_moves(&self, end: &Self, groups: &[Vec<NodeId>]) -> usize {
        let all: Vec<_> = self.nodes.iter().map(|node| node.id).collect();
        let total = |model: &Self, nodes| model.loads(&model.tablets, REPLICAS, nodes).iter().sum();
        let (mut leave, mut arrive): (usize, usize) = (total(self, &all), 0);
        for group in groups {
            let held: usize = total(end, group);
            for load in self.loads(&self.tablets, REPLICAS, group) {
                leave -= load.min(held.div_ceil(group.len()));
                arrive += (held / group.len()).saturating_sub(load);
            }
        }
        leave.max(arrive)
    }
}
