//! The steps of a flush, a compaction and a cut of the log, between a replica's actor and the
//! threads that do the disk work. Each replica does one flush and one compaction at a time.

use std::collections::HashMap;
use std::sync::Arc;

use cluster_config::TabletId;
use slog::warn;

use super::Tree;
use super::background::Lane;
use crate::StorageError;
use crate::error::fatal;
use crate::node::Node;
use crate::replica::{Laggards, Replica};

/// A log this many times over its limit is cut even for followers that are still catching up.
const LOG_OVERRUN_MAX: u64 = 4;
/// A group with less log than this is cheaper to copy aside than to flush.
const LOG_BYTES_COPIED: u64 = 32 << 10;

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

pub async fn flush(node: Arc<Node>, replica: Arc<Replica>) {
    let _alone = replica.flush_turn.lock().await;
    let Some(tree) = replica.tree() else { return };
    if tree.must_compact_before_flush() {
        compact(node.clone(), replica.clone(), Tree::compact).await;
    }
    let Some((tree, index)) = replica.seal().await else { return };
    if run(&node.forest.flushes, tree.clone(), Tree::flush).await {
        replica.flushed(tree.folder.number, index).await;
        collect(&node, tree).await;
    }
}

pub async fn compact(node: Arc<Node>, replica: Arc<Replica>, merge: Merge) {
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
        collect(&node, tree).await;
    }
}

/// Frees the memtables and files that the tree has replaced, unless they still have readers.
pub async fn collect(node: &Node, tree: Arc<Tree>) {
    run(&node.forest.flushes, tree, Tree::collect).await;
}

/// Leaves the replica as little disk as it can do with.
pub async fn squeeze(node: &Arc<Node>, replica: Arc<Replica>) {
    flush(node.clone(), replica.clone()).await;
    replica.cut_log(Laggards::Spare).await;
    compact(node.clone(), replica, Tree::compact_fully).await;
}

/// Wins back what deletes and the log hold. Returns the replicas that it only flushed.
pub async fn scavenge(node: &Arc<Node>) -> Vec<Arc<Replica>> {
    for replica in node.replicas() {
        if replica.tree().is_some_and(|tree| tree.has_space_to_give()) {
            squeeze(node, replica).await;
        }
    }
    shrink_log(node, 0).await
}

/// Deletes log files until `target_bytes` are left or no more can go. Returns the replicas that
/// it flushed for that.
pub async fn shrink_log(node: &Arc<Node>, target_bytes: u64) -> Vec<Arc<Replica>> {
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
