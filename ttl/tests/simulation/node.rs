//! Nodes: the two roles, what each believes, and the requests that it has under way.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use cluster_config::{TableId, TabletId, TenantId, Timestamp};
use futures_util::FutureExt;
use ttl::{
    Coordinator, Event, Facts, Failed, Fence, Found, Pool, Progress, Role, Search, Standing,
    Storage, Sweep, Tenant,
};

use crate::world::{Catalog, Entry, World};

/// How long one hop of a request takes when nothing goes wrong.
pub const ROUND: Duration = Duration::from_millis(10);

pub struct Cluster {
    pub world: RefCell<World>,
    pub nodes: Vec<Node>,
    /// Tablets without a majority.
    pub unreachable: BTreeSet<TabletId>,
}

pub struct Node {
    pub beliefs: Beliefs,
    coordinator: Seat<Coordinator>,
    pool: Seat<Pool>,
}

pub struct Beliefs {
    pub catalog: Catalog,
    pub leads: BTreeSet<TabletId>,
    pub memstore_is_full: bool,
    pub requests_per_round: u64,
    requests: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Side {
    Coordinator,
    Pool,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Poll,
    /// Carries out the oldest duty.
    Perform(Fate),
    /// Delivers the oldest outcome.
    Deliver,
    Crash,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Answered,
    Lost,
    AnswerLost,
    /// Times out, and is committed at some later time.
    Late,
}

struct Seat<R: Role> {
    core: R,
    duties: VecDeque<R::Duty>,
    outcomes: VecDeque<R::Outcome>,
}

#[derive(Clone, Copy)]
struct Host<'a> {
    world: &'a RefCell<World>,
    beliefs: &'a Beliefs,
    unreachable: &'a BTreeSet<TabletId>,
    fate: Fate,
}

impl Cluster {
    /// The first node leads everything.
    pub fn new(world: World, nodes: usize) -> Self {
        let node = |_| Node {
            beliefs: Beliefs {
                catalog: world.catalog.clone(),
                leads: BTreeSet::new(),
                memstore_is_full: false,
                requests_per_round: 0,
                requests: 0,
            },
            coordinator: Seat::new(),
            pool: Seat::new(),
        };
        let nodes = (0..nodes).map(node).collect();
        let mut cluster = Self { world: world.into(), nodes, unreachable: BTreeSet::new() };
        cluster.elect(|_| 0);
        cluster
    }

    pub fn groups(&self) -> Vec<TabletId> {
        self.world.borrow().tablets.keys().copied().chain([TabletId::META]).collect()
    }

    /// Gives each group exactly one leader.
    pub fn elect(&mut self, mut leader: impl FnMut(TabletId) -> usize) {
        self.nodes.iter_mut().for_each(|node| node.beliefs.leads.clear());
        for group in self.groups() {
            self.nodes[leader(group)].beliefs.leads.insert(group);
        }
    }

    pub fn catch_up(&mut self, node: usize) {
        self.nodes[node].beliefs.catalog = self.world.get_mut().catalog.clone();
    }

    pub fn act(&mut self, node: usize, side: Side, action: Action) {
        if matches!(action, Action::Deliver) {
            // A commit returns only once the node's own catalog shows it.
            self.catch_up(node);
        }
        let Node { beliefs, coordinator, pool } = &mut self.nodes[node];
        let (world, unreachable) = (&self.world, &self.unreachable);
        let host = Host { world, beliefs, unreachable, fate: Fate::Answered };
        match side {
            Side::Coordinator => coordinator.act(action, host),
            Side::Pool => pool.act(action, host),
        }
    }

    /// Moves every request one hop, without faults.
    pub fn round(&mut self) {
        for index in 0..self.nodes.len() {
            let node = &mut self.nodes[index];
            node.beliefs.requests += node.beliefs.requests_per_round;
            let under_way = [
                (Side::Coordinator, node.coordinator.under_way()),
                (Side::Pool, node.pool.under_way()),
            ];
            for (side, requests) in under_way {
                for _ in 0..requests {
                    self.act(index, side, Action::Perform(Fate::Answered));
                    self.act(index, side, Action::Deliver);
                }
                self.catch_up(index);
                self.act(index, side, Action::Poll);
            }
        }
        self.world.get_mut().elapsed += ROUND;
    }
}

impl<R: Role> Seat<R> {
    fn new() -> Self {
        Self { core: R::default(), duties: VecDeque::new(), outcomes: VecDeque::new() }
    }

    fn under_way(&self) -> usize {
        self.duties.len() + self.outcomes.len()
    }

    fn act(&mut self, action: Action, host: Host<'_>) {
        let (tenant, now) = (&host.beliefs.catalog.tenant, host.world.borrow().instant());
        let perform = |duty, fate| {
            let host = Host { fate, ..host };
            R::perform(duty, tenant.id, &host).now_or_never().expect("the model never waits")
        };
        match action {
            Action::Poll => {
                let duties = self.core.poll(tenant, &host, now);
                assert!(duties.is_empty() || R::is_active(tenant), "had work, but set no timer");
                self.duties.extend(duties);
            }
            Action::Perform(fate) => {
                self.outcomes.extend(self.duties.pop_front().map(|duty| perform(duty, fate)));
            }
            Action::Deliver => {
                let outcome = self.outcomes.pop_front();
                let _failure_to_log = outcome.map(|outcome| self.core.absorb(outcome, now));
            }
            Action::Crash => {
                self.duties.drain(..).for_each(|duty| drop(perform(duty, Fate::Late)));
                *self = Self::new();
            }
        }
    }
}

impl Facts for Host<'_> {
    fn now(&self) -> Option<Timestamp> {
        Some(self.world.borrow().now())
    }

    fn tenants(&self) -> Vec<Tenant> {
        vec![self.beliefs.catalog.tenant.clone()]
    }

    fn standing(&self, table: TableId) -> Standing {
        self.beliefs.catalog.tables[&table].1
    }

    fn leads(&self, tablet: TabletId) -> bool {
        self.beliefs.leads.contains(&tablet)
    }

    fn memstore_is_full(&self, _: TenantId) -> bool {
        self.beliefs.memstore_is_full
    }

    fn foreground_requests(&self) -> u64 {
        self.beliefs.requests
    }
}

impl Host<'_> {
    fn reaches(&self, group: TabletId) -> bool {
        !self.unreachable.contains(&group) && !self.world.borrow().is_dropped(group)
    }

    fn read<T>(&self, group: TabletId, read: impl FnOnce(&World) -> T) -> Result<T, Failed> {
        if self.fate != Fate::Answered || !self.reaches(group) {
            return Err(Failed("timed out".to_owned()));
        }
        Ok(read(&self.world.borrow()))
    }

    fn propose(&self, group: TabletId, entry: Entry) {
        match if self.reaches(group) { self.fate } else { Fate::Lost } {
            Fate::Answered | Fate::AnswerLost => self.world.borrow_mut().apply(entry),
            Fate::Late => self.world.borrow_mut().stragglers.push(entry),
            Fate::Lost => {}
        }
    }
}

impl Storage for Host<'_> {
    async fn commit(&self, _: TenantId, event: Event) -> Result<(), Failed> {
        self.propose(TabletId::META, Entry::Event(event));
        self.read(TabletId::META, |_| ())
    }

    async fn progress(&self, tablet: TabletId) -> Result<Progress, Failed> {
        self.read(tablet, |world| world.tablets[&tablet].progress.clone())
    }

    async fn find(&self, tablet: TabletId, search: Search) -> Result<Found, Failed> {
        self.read(tablet, |world| world.find(tablet, search))
    }

    async fn sweep(&self, tablet: TabletId, sweep: Sweep) -> Result<Progress, Failed> {
        self.propose(tablet, Entry::Sweep(tablet, sweep));
        self.progress(tablet).await
    }

    async fn fence(&self, tablet: TabletId, fence: Fence) -> Result<Progress, Failed> {
        self.propose(tablet, Entry::Fence(tablet, fence));
        self.progress(tablet).await
    }

    async fn has_rows_due(&self, _: TenantId) -> Result<bool, Failed> {
        self.read(TabletId::META, World::has_rows_due)
    }
}
