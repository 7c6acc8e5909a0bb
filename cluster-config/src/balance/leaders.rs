//! Settles which of its hosts leads each tablet.
//!
//! A leadership can pass only between a tablet's hosts, and a heavy node may share no tablet with
//! a light one. So leaderships pass along chains, in which every node but the first and the last
//! gives one and gets one. A breadth-first search finds the shortest.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::draft::{Draft, Table};
use super::tally::Tally;

/// `others` is what each node leads apart from the draft's tablets.
pub(super) fn settle(draft: &mut Draft, others: &[usize]) {
    let leaders = draft.hosts.iter().map(|hosts| &hosts[..hosts.len().min(1)]);
    let tally = Tally::new(draft.nodes.len(), leaders, others);
    let serving: Vec<_> = draft.serving().collect();
    let mut passer = Passer { draft, tally, serving: serving.len(), seen: FxHashSet::default() };
    for tablet in 0..passer.draft.hosts.len() {
        passer.relieve(tablet);
    }
    for table in passer.draft.tables.clone() {
        let hosts = passer.draft.hosts[table.clone()].iter();
        let mut leaders: Vec<_> = hosts.filter_map(|hosts| hosts.first().copied()).collect();
        leaders.retain(|&node| passer.draft.serves(node));
        leaders.sort_unstable();
        leaders.dedup();
        passer.even(&leaders, Some(&table));
    }
    passer.even(&serving, None);
}

struct Passer<'a> {
    draft: &'a mut Draft,
    tally: Tally,
    serving: usize,
    /// The stops of the search under way, and of those that failed: nothing lies beyond these.
    seen: FxHashSet<Stop>,
}

/// A node that a chain has reached, and that has to pass a leadership on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Stop {
    node: usize,
    /// Binds the chain to a table, until it reaches a node that leads less of it than this number:
    /// what the node led that gave first. So the table stays as even as it was.
    bound: Option<(Table, usize)>,
}

struct Link {
    stop: Stop,
    /// The link before, and the tablet that it passes here.
    from: Option<(usize, usize)>,
}

impl Passer<'_> {
    /// Takes the lead from a host that will not be there.
    fn relieve(&mut self, tablet: usize) {
        let (draft, hosts) = (&*self.draft, &self.draft.hosts[tablet]);
        if hosts.first().is_none_or(|&leader| draft.state(leader).stays()) {
            return;
        }
        let loads = |&node: &usize| {
            [Some(draft.table_of(tablet)), None].map(|table| self.tally.load(node, table))
        };
        if let Some(to) = hosts.iter().copied().filter(|&it| draft.serves(it)).min_by_key(loads) {
            self.pass(tablet, to);
        }
    }

    /// Evens out a table, or all tables together. The serving nodes not in `leaders` lead none.
    fn even(&mut self, leaders: &[usize], table: Option<&Table>) {
        let mut loads: Vec<_> = leaders.iter().map(|&node| self.tally.load(node, table)).collect();
        if leaders.len() < self.serving {
            loads.push(0);
        }
        let (Some(&least), Some(&most)) = (loads.iter().min(), loads.iter().max()) else { return };
        if most < least + 2 {
            return;
        }
        // Those below the mean are served first, or others would get what they must pass on later.
        let mean = loads.iter().sum::<usize>() / self.serving;
        let mut leaders = leaders.to_vec();
        for ceiling in [mean, mean + 1, usize::MAX] {
            if ceiling <= least {
                continue;
            }
            self.seen.clear();
            let ranked = |&node: &usize| (self.tally.load(node, table), node);
            let mut givers: BinaryHeap<_> = leaders.iter().map(ranked).collect();
            while let Some((load, giver)) = givers.pop().filter(|(load, _)| *load >= least + 2) {
                if load != self.tally.load(giver, table) {
                    continue;
                }
                if let Some(taker) = self.pass_along_chain(giver, table, ceiling.min(load - 1)) {
                    givers.extend([giver, taker].map(|node| (self.tally.load(node, table), node)));
                    leaders.push(taker);
                }
            }
            leaders.sort_unstable();
            leaders.dedup();
        }
    }

    /// Relieves `giver` of a leadership, for a node that has fewer than `ceiling`. Returns it.
    fn pass_along_chain(
        &mut self,
        giver: usize,
        table: Option<&Table>,
        ceiling: usize,
    ) -> Option<usize> {
        let bound = table.map(|table| (table.clone(), 0));
        let links = self.search(Stop { node: giver, bound }, table, ceiling)?;
        for link in &links {
            self.seen.remove(&link.stop);
        }
        let chain: Vec<_> = passes(&links, links.len() - 1).collect();
        for &(tablet, to) in chain.iter().rev() {
            self.pass(tablet, to);
        }
        chain.first().map(|&(_, taker)| taker)
    }

    /// Every link that was tried, with the chain's end last.
    fn search(&mut self, start: Stop, scope: Option<&Table>, ceiling: usize) -> Option<Vec<Link>> {
        let Self { draft, tally, seen, .. } = self;
        if !seen.insert(start.clone()) {
            return None;
        }
        let mut links = vec![Link { stop: start, from: None }];
        let mut next = 0;
        while let Some(Stop { node, bound }) = links.get(next).map(|link| link.stop.clone()) {
            for tablet in tally.offers(node, bound.as_ref().map(|(table, _)| table)) {
                if draft.busy[tablet] || passes(&links, next).any(|(passed, _)| passed == tablet) {
                    continue;
                }
                let table = draft.table_of(tablet);
                let gave = bound.as_ref().map_or_else(|| tally.load(node, Some(table)), |it| it.1);
                for &to in draft.hosts[tablet][1..].iter().filter(|&&to| draft.serves(to)) {
                    let is_free = scope.is_none() && tally.load(to, Some(table)) < gave;
                    let from = Some((next, tablet));
                    let free = Stop { node: to, bound: None };
                    if (is_free || scope.is_some()) && tally.load(to, scope) < ceiling {
                        links.push(Link { stop: free, from });
                        return Some(links);
                    }
                    let bound = Stop { node: to, bound: Some((table.clone(), gave)) };
                    for stop in is_free.then_some(free).into_iter().chain([bound]) {
                        if seen.insert(stop.clone()) {
                            links.push(Link { stop, from });
                        }
                    }
                }
            }
            next += 1;
        }
        None
    }

    fn pass(&mut self, tablet: usize, to: usize) {
        let hosts = &mut self.draft.hosts[tablet];
        self.tally.remove(hosts[0], tablet);
        self.tally.add(to, tablet);
        hosts.sort_by_key(|&host| host != to);
        self.draft.changed.push(tablet);
    }
}

/// Each tablet of the chain that ends at the link `last`, with its new leader, from the end.
fn passes(links: &[Link], mut last: usize) -> impl Iterator<Item = (usize, usize)> {
    std::iter::from_fn(move || {
        let link = &links[last];
        let (before, tablet) = link.from?;
        last = before;
        Some((tablet, link.stop.node))
    })
}
