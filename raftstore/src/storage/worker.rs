//! The memstore and compaction worker: decides what goes to disk when, for the whole node.
//!
//! A memtable is flushed because its tenant is over the trigger, because its entries pin the
//! oldest files of a full Raft log, because it is mostly tombstones, or on request. The actor only
//! decides and waits. Each replica does one flush and one compaction at a time. A tree asks for
//! attention when it needs any, so that idle ones cost nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use actix::prelude::*;
use cluster_config::TabletId;
use slog::warn;

use super::Tree;
use super::background::Lane;
use super::courtesy::Load;
use crate::StorageError;
use crate::error::fatal;
use crate::node::Node;
use crate::replica::{Input, Laggards, Replica};

const REVIEW_INTERVAL: Duration = Duration::from_millis(500);
/// A log this many times over its limit is cut even for followers that are still catching up.
const LOG_OVERRUN_MAX: u64 = 4;
/// A group with less log than this is cheaper to copy aside than to flush.
const LOG_BYTES_COPIED: u64 = 32 << 10;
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
        node.disk_is_low.load(Relaxed)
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
        for replica in
            watched.into_iter().filter_map(|tablet| self.node.replica(tablet)).collect::<Vec<_>>()
        {
            let Some(tree) = replica.tree() else {
                replica.send(Input::Rouse);
                continue;
            };
            if tree.has_garbage() {
                // What a slow reader had pinned.
                let node = self.node.clone();
                let collected = async move { run(&node.forest.flushes, tree, Tree::collect).await };
                ctx.spawn(collected.into_actor(self).map(|_, _, _| ()));
            }
            if replica.tree().is_some_and(|tree| tree.is_littered()) {
                self.start_flush(replica, ctx);
            }
        }
        if std::mem::replace(&mut self.housekeeping, true) {
            return;
        }
        let node = self.node.clone();
        let scavenges = node.disk_is_low.load(Relaxed) && Instant::now() >= self.next_scavenge;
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

type Merge = fn(&Tree, u64) -> Result<(), StorageError>;

/// False if the tree turned out to be damaged, which its replica then learns from the tree.
async fn run(
    lane: &Lane,
    tree: Arc<Tree>,
    job: impl FnOnce(&Tree) -> Result<(), StorageError> + Send + 'static,
) -> bool {
    let doing = format!("writing {}", tree.folder.path().display());
    match lane.run(move || job(&tree)).await {
        Ok(()) => true,
        Err(StorageError::Damaged(_)) => false,
        Err(error) => fatal(doing, error),
    }
}

async fn flush(node: Arc<Node>, replica: Arc<Replica>) {
    let _alone = replica.flush_turn.lock().await;
    let Some(tree) = replica.tree() else { return };
    if tree.must_compact_before_flush() {
        compact(node.clone(), replica.clone(), Tree::compact).await;
    }
    let Some((tree, index)) = replica.seal().await else { return };
    if run(&node.forest.flushes, tree.clone(), Tree::flush).await {
        replica.flushed(tree.folder.number, index).await;
        run(&node.forest.flushes, tree, Tree::collect).await;
    }
}

async fn compact(node: Arc<Node>, replica: Arc<Replica>, merge: Merge) {
    let _alone = replica.compaction_turn.lock().await;
    let Some(tree) = replica.tree() else { return };
    let (free_bytes, logger) = (node.reserve.free_bytes(), node.logger.clone());
    let merge = move |tree: &Tree| match merge(tree, free_bytes) {
        // The files that it would have replaced are whole.
        Err(StorageError::Tree(lsm_tree::Error::Io(error)))
            if error.kind() == std::io::ErrorKind::StorageFull =>
        {
            warn!(logger, "no room to compact"; "folder" => tree.folder.path().display());
            Ok(())
        }
        merged => merged,
    };
    if run(&node.forest.compactions, tree.clone(), merge).await {
        replica.republish().await;
        run(&node.forest.flushes, tree, Tree::collect).await;
    }
}

/// Leaves the replica as little disk as it can do with.
async fn squeeze(node: &Arc<Node>, replica: Arc<Replica>) {
    flush(node.clone(), replica.clone()).await;
    replica.cut_log(Laggards::Spare).await;
    compact(node.clone(), replica, Tree::compact_fully).await;
}

/// Wins back what deletes and the log hold. Returns the replicas that it only flushed.
async fn scavenge(node: &Arc<Node>) -> Vec<Arc<Replica>> {
    for replica in node.replicas() {
        if replica.tree().is_some_and(|tree| tree.has_space_to_give()) {
            squeeze(node, replica).await;
        }
    }
    shrink_log(node, 0).await
}

/// Deletes log files until `target_bytes` are left or no more can go. Returns the replicas that
/// it flushed for that.
async fn shrink_log(node: &Arc<Node>, target_bytes: u64) -> Vec<Arc<Replica>> {
    if node.log.bytes() <= target_bytes {
        return Vec::new();
    }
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
