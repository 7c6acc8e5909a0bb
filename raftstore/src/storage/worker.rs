//! The memstore and compaction worker: decides what goes to disk when, for the whole node.
//!
//! A memtable is flushed because its tenant is over the trigger, because its entries pin the
//! oldest files of a full Raft log, because it is mostly tombstones, or on request. The actor only
//! decides and waits. Each replica does one flush and one compaction at a time.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use cluster_config::TabletId;

use super::Tree;
use super::background::Lane;
use crate::StorageError;
use crate::error::fatal;
use crate::node::Node;
use crate::replica::{Laggards, Replica};

const REVIEW_INTERVAL: Duration = Duration::from_millis(500);
/// A log this many times over its limit is cut even for followers that are still catching up.
const LOG_OVERRUN_MAX: u64 = 4;
/// A group with less log than this is cheaper to copy aside than to flush.
const LOG_BYTES_COPIED: usize = 32 << 10;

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
}

impl Worker {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, flushing: HashSet::new(), compacting: HashMap::new(), housekeeping: false }
    }

    fn review(&mut self, ctx: &mut Context<Self>) {
        let mut by_tenant: HashMap<_, Vec<_>> = HashMap::new();
        for replica in self.node.replicas() {
            let bytes = replica.tree().active_bytes();
            if bytes > 0 && !self.flushing.contains(&replica.tablet) {
                by_tenant.entry(replica.tenant).or_default().push((replica, bytes));
            }
        }
        for (tenant, account) in self.node.accounts() {
            let memtables = by_tenant.remove(&tenant).unwrap_or_default();
            for replica in account.begin_review().choose(memtables) {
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
        for replica in self.node.replicas() {
            if replica.tree().is_littered() {
                self.start_flush(replica, ctx);
            }
        }
        if std::mem::replace(&mut self.housekeeping, true) {
            return;
        }
        let tidied = tidy(self.node.clone()).into_actor(self);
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
                    flush(node.clone(), replica.clone()).await;
                    replica.cut_log(Laggards::Spare).await;
                    compact(node, replica, Tree::compact_fully).await;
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

type TreeJob = fn(&Tree) -> Result<(), StorageError>;

async fn run(lane: &Lane, tree: Arc<Tree>, job: TreeJob) {
    let doing = format!("writing {}", tree.folder.path().display());
    lane.run(move || job(&tree)).await.unwrap_or_else(|error| fatal(doing, error));
}

async fn flush(node: Arc<Node>, replica: Arc<Replica>) {
    let _alone = replica.flush_turn.lock().await;
    if replica.tree().must_compact_before_flush() {
        compact(node.clone(), replica.clone(), Tree::compact).await;
    }
    let Some((tree, index)) = replica.seal().await else { return };
    run(&node.forest.flushes, tree.clone(), Tree::flush).await;
    replica.flushed(index).await;
    run(&node.forest.flushes, tree, Tree::collect).await;
}

async fn compact(node: Arc<Node>, replica: Arc<Replica>, how: TreeJob) {
    let _alone = replica.compaction_turn.lock().await;
    run(&node.forest.compactions, replica.tree(), how).await;
    replica.republish().await;
    run(&node.forest.flushes, replica.tree(), Tree::collect).await;
}

/// Frees what slow readers had pinned, and keeps the log within its limit. Returns the replicas
/// that it flushed.
async fn tidy(node: Arc<Node>) -> Vec<Arc<Replica>> {
    for replica in node.replicas() {
        if replica.tree().has_garbage() {
            run(&node.forest.flushes, replica.tree(), Tree::collect).await;
        }
    }
    shrink_log(&node, node.config.log_limit_bytes).await
}

/// Deletes log files until `target_bytes` are left or no more can go. Returns the replicas that
/// it flushed for that.
async fn shrink_log(node: &Arc<Node>, target_bytes: u64) -> Vec<Arc<Replica>> {
    let mut flushed: HashMap<TabletId, Arc<Replica>> = HashMap::new();
    // raft-engine copies a group's old entries aside if they are few, however large they are. So
    // the groups with many bytes are cut before it is asked.
    let mut pinning = node.replicas();
    pinning.retain(|replica| replica.status().log_bytes > LOG_BYTES_COPIED);
    while node.log.bytes() > target_bytes {
        let is_overrun = node.log.bytes() / LOG_OVERRUN_MAX > node.config.log_limit_bytes;
        for replica in pinning {
            flush(node.clone(), replica.clone()).await;
            replica.cut_log(if is_overrun { Laggards::Abandon } else { Laggards::Spare }).await;
            flushed.insert(replica.tablet, replica);
        }
        let (log, bytes_before) = (node.log.clone(), node.log.bytes());
        let named = node.forest.flushes.run(move || log.purge()).await;
        let named = named.unwrap_or_else(|error| fatal("purging the Raft log", error));
        let named = named.into_iter().filter(|tablet| !flushed.contains_key(tablet));
        pinning = named.filter_map(|tablet| node.replica(tablet)).collect();
        if pinning.is_empty() && node.log.bytes() >= bytes_before {
            break;
        }
    }
    flushed.into_values().collect()
}
