//! Settles which nodes hold each tablet.
//!
//! Within a zone, single moves are enough. A node with two more of a table than another has a
//! tablet that the other lacks. And once the tables are even, a node with two more in all has one
//! more of some table, so that giving up a tablet of it leaves that table as even as it was.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::State;
use super::draft::{Draft, Table};
use super::ranking::{Rank, Ranking};
use super::tally::Tally;

/// `others` is what each node holds apart from the draft's tablets.
pub(super) fn settle(draft: &mut Draft, others: &[usize]) {
    let tally = Tally::new(draft.nodes.len(), draft.hosts.iter().map(Vec::as_slice), others);
    let ranking = Ranking::new(draft, &tally, None);
    let arrivals = vec![Vec::new(); draft.nodes.len()];
    let mut mover = Mover { draft, tally, ranking, arrivals };
    for tablet in 0..mover.draft.hosts.len() {
        mover.replenish(tablet);
        mover.part_zones(tablet);
    }
    loop {
        let changes = mover.draft.changed.len();
        for table in mover.draft.tables.clone() {
            mover.even_table(&table);
        }
        mover.even_nodes();
        if mover.draft.changed.len() == changes {
            return;
        }
    }
}

/// Completes new tablets that the serving nodes were too few for.
pub(super) fn fill_with_unfit(draft: &mut Draft, others: &[usize]) {
    let mut loads = others.to_vec();
    for tablet in 0..draft.hosts.len() {
        while draft.hosts[tablet].len() < draft.copies.max(1) {
            let free = (0..draft.nodes.len()).filter(|node| !draft.hosts[tablet].contains(node));
            let best = free.min_by_key(|&node| {
                let (state, zone) = (draft.state(node), draft.nodes[node].zone);
                (!state.stays(), !state.is_up(), draft.clashes(tablet, zone, None), loads[node])
            });
            let Some(node) = best else { return };
            draft.hosts[tablet].push(node);
            loads[node] += 1;
        }
    }
}

struct Mover<'a> {
    draft: &'a mut Draft,
    tally: Tally,
    ranking: Ranking,
    /// The tablets that each node has got in this draft. To send one of them on costs nothing.
    arrivals: Vec<Vec<usize>>,
}

impl Mover<'_> {
    /// Replaces the hosts that do not stay, and adds those that are missing.
    fn replenish(&mut self, tablet: usize) {
        let mut going = self.draft.hosts[tablet].clone();
        going.retain(|&host| !self.draft.state(host).stays());
        let mut staying = self.draft.hosts[tablet].len() - going.len();
        // Out of the way first, since their zones are free for those that follow them.
        for &host in &going {
            self.shift(tablet, Some(host), None);
        }
        going.sort_by_key(|&host| !self.draft.state(host).is_up());
        while staying < self.draft.copies {
            let Some(to) = self.best_newcomer(tablet, None) else { break };
            self.shift(tablet, None, Some(to));
            going.pop();
            staying += 1;
        }
        // A node that is down or full may yet take a leaving one's replica.
        let waits = staying < self.draft.copies.max(1);
        for host in going {
            if waits || self.draft.state(host) == State::Lost {
                self.shift(tablet, None, Some(host));
            }
        }
    }

    fn part_zones(&mut self, tablet: usize) {
        loop {
            let draft = &*self.draft;
            let clashing = draft.hosts[tablet].iter().copied().filter(|&host| {
                draft.clashes(tablet, draft.nodes[host].zone, Some(host)) > 0 && draft.serves(host)
            });
            let rank = |&host: &usize| Rank::of(host, &self.tally, Some(draft.table_of(tablet)));
            let Some(from) = clashing.max_by_key(rank) else { return };
            let Some(to) = self.best_newcomer(tablet, Some(from)) else { return };
            self.shift(tablet, Some(from), Some(to));
        }
    }

    /// The node to get a further replica, or to take that of `from` and so lessen the clashes.
    fn best_newcomer(&mut self, tablet: usize, from: Option<usize>) -> Option<usize> {
        let draft = &*self.draft;
        let free = |rank: &Rank| !draft.hosts[tablet].contains(&rank.node);
        let mut zones: Vec<_> = (0..draft.zones).collect();
        zones.retain(|&zone| {
            from.is_none_or(|from| draft.added_clashes(tablet, from, zone) < 0)
                && self.ranking.zone(zone).any(|rank| free(&rank))
        });
        if !zones.is_empty() {
            self.ranking.turn_to(draft.table_of(tablet), draft, &self.tally);
        }
        let lightest = zones.into_iter().filter_map(|zone| {
            Some((draft.clashes(tablet, zone, from), self.ranking.zone(zone).find(free)?))
        });
        lightest.min().map(|(_, rank)| rank.node)
    }

    fn even_table(&mut self, table: &Table) {
        let mut hosts = self.draft.hosts[table.clone()].concat();
        hosts.sort_unstable();
        let several = hosts.chunk_by(|a, b| a == b).filter(|replicas| replicas.len() > 1);
        let givers: Vec<_> = several.map(|replicas| replicas[0]).collect();
        if !givers.is_empty() {
            self.ranking.turn_to(table, self.draft, &self.tally);
            self.even(givers);
        }
    }

    fn even_nodes(&mut self) {
        self.ranking = Ranking::new(self.draft, &self.tally, None);
        self.even((0..self.draft.nodes.len()).collect());
    }

    /// Moves replicas from the heaviest by the ranking to the lightest that can take them.
    fn even(&mut self, mut givers: Vec<usize>) {
        givers.retain(|&node| matches!(self.draft.state(node), State::Serving | State::Full));
        let mut givers: BinaryHeap<_> = givers.iter().map(|&it| self.ranking.rank(it)).collect();
        let mut barred = FxHashSet::default();
        while let Some(giver) = givers.pop() {
            if giver != self.ranking.rank(giver.node) {
                continue;
            }
            if let Some((tablet, to)) = self.best_move(giver, &mut barred) {
                self.shift(tablet, Some(giver.node), Some(to));
                givers.extend([giver.node, to].map(|node| self.ranking.rank(node)));
            }
        }
    }

    /// `barred` remembers the zones to which a node has had nothing to give.
    fn best_move(
        &self,
        giver: Rank,
        barred: &mut FxHashSet<(usize, usize)>,
    ) -> Option<(usize, usize)> {
        let (draft, from, table) = (&*self.draft, giver.node, self.ranking.table());
        let takers = |zone| self.ranking.zone(zone).take_while(|it| it.load + 2 <= giver.load);
        let lightest = (0..draft.zones).filter_map(|zone| Some((takers(zone).next()?, zone)));
        let mut zones: Vec<_> = lightest.collect();
        zones.sort_unstable();
        for (_, zone) in zones {
            if barred.contains(&(from, zone)) {
                continue;
            }
            let allowed = |&tablet: &usize| draft.added_clashes(tablet, from, zone) <= 0;
            let fitting = |tablets: &mut dyn Iterator<Item = usize>, taker: Rank| {
                let fit = tablets.filter(allowed).find(|&it| self.fits(it, from, taker.node))?;
                Some((fit, taker.node))
            };
            let arrivals = || {
                let arrivals = self.arrivals[from].iter().rev().copied();
                arrivals.take_while(|it| table.is_none_or(|table| table.contains(it)))
            };
            let offers = || self.tally.offers(from, table);
            if offers().any(|tablet| allowed(&tablet)) {
                let found = takers(zone).find_map(|taker| {
                    fitting(&mut arrivals(), taker).or_else(|| fitting(&mut offers(), taker))
                });
                if found.is_some() {
                    return found;
                }
            }
            barred.insert((from, zone));
        }
        None
    }

    /// Whether `to` lacks the tablet, and the move would leave its table as even as it is.
    fn fits(&self, tablet: usize, from: usize, to: usize) -> bool {
        let load = |node| self.tally.load(node, Some(self.draft.table_of(tablet)));
        !self.draft.hosts[tablet].contains(&to) && load(from) > load(to)
    }

    fn shift(&mut self, tablet: usize, from: Option<usize>, to: Option<usize>) {
        if let Some(from) = from {
            self.draft.hosts[tablet].retain(|&host| host != from);
            self.tally.remove(from, tablet);
            if let Some(at) = self.arrivals[from].iter().rposition(|&it| it == tablet) {
                self.arrivals[from].remove(at);
            }
        }
        if let Some(to) = to {
            self.draft.hosts[tablet].push(to);
            self.tally.add(to, tablet);
            self.arrivals[to].push(tablet);
        }
        for node in from.into_iter().chain(to) {
            self.ranking.update(node, self.draft, &self.tally);
        }
        self.draft.changed.push(tablet);
    }
}
