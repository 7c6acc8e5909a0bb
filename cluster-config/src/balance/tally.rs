//! The tablets that each node holds, or those that it leads.

use super::draft::Table;

pub(super) struct Tally {
    /// Ascending, so that a table's tablets are a slice.
    tablets: Vec<Vec<usize>>,
    /// What each node has apart from the draft's tablets.
    others: Vec<usize>,
}

impl Tally {
    /// `holders` lists the nodes of each tablet. `others` may be empty.
    pub fn new<'a>(
        nodes: usize,
        holders: impl Iterator<Item = &'a [usize]>,
        others: &[usize],
    ) -> Self {
        let mut tablets = vec![Vec::new(); nodes];
        for (tablet, holders) in holders.enumerate() {
            for &node in holders {
                tablets[node].push(tablet);
            }
        }
        let mut others = others.to_vec();
        others.resize(nodes, 0);
        Self { tablets, others }
    }

    /// What the node has of a table, or in all.
    pub fn load(&self, node: usize, table: Option<&Table>) -> usize {
        match table {
            Some(_) => self.slice(node, table).len(),
            None => self.others[node] + self.tablets[node].len(),
        }
    }

    /// Looks random, and changes with the node's load. If ties were broken in a fixed order, the
    /// same nodes would always share their tablets, and a lost one's could go to few others.
    pub fn lot(&self, node: usize) -> u64 {
        let mut bits = (node as u64) << 32 | self.load(node, None) as u64;
        for _ in 0..2 {
            bits = (bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
        bits ^ bits >> 32
    }

    /// The node's tablets in a scattered order, so that a search for one to give away does not
    /// pass the same unfit ones each time.
    pub fn offers(&self, node: usize, table: Option<&Table>) -> impl Iterator<Item = usize> {
        const PRIME: u64 = 2_654_435_761;
        let (tablets, first) = (self.slice(node, table), self.lot(node) >> 32);
        let count = tablets.len() as u64;
        (0..count).map(move |step| tablets[((first + step * PRIME) % count) as usize])
    }

    pub fn add(&mut self, node: usize, tablet: usize) {
        let at = self.tablets[node].binary_search(&tablet).expect_err("a node has a tablet once");
        self.tablets[node].insert(at, tablet);
    }

    pub fn remove(&mut self, node: usize, tablet: usize) {
        let at = self.tablets[node].binary_search(&tablet).expect("the node has the tablet");
        self.tablets[node].remove(at);
    }

    fn slice(&self, node: usize, table: Option<&Table>) -> &[usize] {
        let all = &self.tablets[node];
        let Some(table) = table else { return all };
        let rest = &all[all.partition_point(|&tablet| tablet < table.start)..];
        let rest = &rest[..table.len().min(rest.len())];
        &rest[..rest.partition_point(|&tablet| tablet < table.end)]
    }
}
