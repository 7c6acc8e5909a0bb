//! The memstore and compaction worker: decides what goes to disk when, for the whole node.
//!
//! A memtable is flushed because its tenant is over the trigger, because its entries pin the
//! oldest files of a full Raft log, because it is mostly tombstones, or on request. The actor only
//! decides, and waits for the [`chores`](super::chores). A tree asks for attention when it needs
//! any, so that idle ones cost nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use cluster_config::TabletId;

use super::Tree;
use super::chores::{collect, compact, flush, scavenge, shrink_log, squeeze};
use super::courtesy::Load;
use crate::node::Node;
use crate::replica::{Input, Replica};

const REVIEW_INTERVAL: Duration = Duration::from_millis(500);
/// How often a node that is short of disk looks for space to win back.
const SCAVENGE_INTERVAL: Duration = Duration::from_secs(3);

/// Asks the worker to look at the memstores now.
#[derive(Message)]
#[rtype("()")]
pub struct Review;

#[derive(Message)]
#[rtype("()")]
pub enum Chore {
    Flush(Arc<Replica>),
    Compact(Arc<Replica>),
    ReclaimLog,
}

pub struct Worker {
    node: Arc<Node>,
    flushing: HashSet<TabletId>,
    /// Holds whether another flush has finished since the compaction began.
    compacting: HashMap<TabletId, bool>,
    housekeeping: bool,
    next_scavenge: Instant,
    load: Load,
}

impl Worker {
    pub fn new(node: Arc<Node>) -> Self {
        let (flushing, compacting) = Default::default();
        let (next_scavenge, load) = (Instant::now(), Load::new(Instant::now()));
        Self { node, flushing, compacting, housekeeping: false, next_scavenge, load }
    }

    fn is_behind(&self) -> bool {
        let node = &self.node;
        let mut merging = self.compacting.keys().filter_map(|&tablet| node.replica(tablet)?.tree());
        node.reserve.is_low()
            || node.log.bytes() / 2 > node.config.log_limit_bytes
            || merging.any(|tree| tree.is_behind_with_merging())
    }

    fn review(&mut self, ctx: &mut Context<Self>) {
        let is_busy = self.load.is_busy(self.node.foreground_requests(), Instant::now());
        self.node.forest.courtesy.set(is_busy && !self.is_behind());
        for (tenant, account) in self.node.accounts() {
            let memstore = account.begin_review();
            if !memstore.needs_flush() {
                continue;
            }
            let mut replicas = self.node.replicas();
            replicas.retain(|it| it.tenant == tenant && !self.flushing.contains(&it.tablet));
            let sized = replicas.into_iter().filter_map(|replica| {
                let bytes = replica.tree()?.active_bytes();
                (bytes > 0).then_some((replica, bytes))
            });
            for replica in memstore.choose(sized.collect()) {
                self.start_flush(replica, ctx);
            }
        }
    }

    fn start_flush(&mut self, replica: Arc<Replica>, ctx: &mut Context<Self>) {
        if !self.flushing.insert(replica.tablet) {
            return;
        }
        let flushed = flush(self.node.clone(), replica.clone()).into_actor(self);
        ctx.spawn(flushed.map(|(), worker, ctx| {
            worker.flushing.remove(&replica.tablet);
            if replica.account.request_review() {
                ctx.notify(Review);
            }
            worker.start_compaction(replica, ctx);
        }));
    }

    fn start_compaction(&mut self, replica: Arc<Replica>, ctx: &mut Context<Self>) {
        if let Some(again) = self.compacting.get_mut(&replica.tablet) {
            *again = true;
            return;
        }
        self.compacting.insert(replica.tablet, false);
        let compacted = compact(self.node.clone(), replica.clone(), Tree::compact).into_actor(self);
        ctx.spawn(compacted.map(|(), worker, ctx| {
            if worker.compacting.remove(&replica.tablet) == Some(true) {
                worker.start_compaction(replica, ctx);
            }
        }));
    }

    fn keep_house(&mut self, ctx: &mut Context<Self>) {
        self.review(ctx);
        let watched = std::mem::take(&mut *self.node.forest.watchlist.lock());
        for tablet in watched {
            let Some(replica) = self.node.replica(tablet) else { continue };
            let Some(tree) = replica.tree() else {
                replica.send(Input::Rouse);
                continue;
            };
            if tree.has_garbage() {
                // What a slow reader had pinned.
                let node = self.node.clone();
                ctx.spawn(async move { collect(&node, tree).await }.into_actor(self));
            }
            if replica.tree().is_some_and(|tree| tree.is_littered()) {
                self.start_flush(replica, ctx);
            }
        }
        if std::mem::replace(&mut self.housekeeping, true) {
            return;
        }
        let node = self.node.clone();
        let scavenges = node.reserve.is_low() && Instant::now() >= self.next_scavenge;
        if scavenges {
            self.next_scavenge = Instant::now() + SCAVENGE_INTERVAL;
        }
        let tidied = async move {
            match scavenges {
                true => scavenge(&node).await,
                false => shrink_log(&node, node.config.log_limit_bytes).await,
            }
        };
        let tidied = tidied.into_actor(self);
        ctx.spawn(tidied.map(|flushed, worker, ctx| {
            worker.housekeeping = false;
            flushed.into_iter().for_each(|replica| worker.start_compaction(replica, ctx));
        }));
    }
}

impl Actor for Worker {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.run_interval(REVIEW_INTERVAL, Self::keep_house);
    }
}

impl Handler<Review> for Worker {
    type Result = ();

    fn handle(&mut self, _: Review, ctx: &mut Context<Self>) {
        self.review(ctx);
    }
}

impl Handler<Chore> for Worker {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, chore: Chore, _: &mut Context<Self>) -> Self::Result {
        let node = self.node.clone();
        let flushed = async move {
            match chore {
                Chore::Flush(replica) => {
                    flush(node, replica.clone()).await;
                    vec![replica]
                }
                Chore::Compact(replica) => {
                    squeeze(&node, replica).await;
                    Vec::new()
                }
                Chore::ReclaimLog => shrink_log(&node, 0).await,
            }
        };
        Box::pin(flushed.into_actor(self).map(|flushed, worker, ctx| {
            flushed.into_iter().for_each(|replica| worker.start_compaction(replica, ctx));
        }))
    }
}
