//! What a store is started with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cluster_config::{ClusterId, NodeId};

use crate::{Disk, Network, SystemClock, SystemDisk, Tcp, WallClock};

#[derive(Clone, Debug)]
pub struct Config {
    pub node: NodeId,
    /// A peer that names another cluster is turned away.
    pub cluster: String,
    /// Known at the first start only to a node that has joined. Founders learn it from a roster.
    pub cluster_id: Option<ClusterId>,
    /// Gets the folders `log` and `tablets`.
    pub dir: PathBuf,
    /// Where this node listens, and where it looks for others. It stands in for the first roster.
    pub peers: BTreeMap<NodeId, String>,
    pub worker_threads: usize,
    pub block_cache_bytes: u64,
    /// Past this size, the replicas with the oldest entries flush and cut their logs.
    pub log_limit_bytes: u64,
    pub max_clock_offset: Duration,
    /// How fast the node sends snapshots, all together, and how fast it takes them. 0 is no limit.
    pub snapshot_bytes_per_second: u64,
    /// With less free disk than this, the node's groups take no new data.
    pub disk_reserve_bytes: u64,
}

/// The store's contact with the world, which a test can replace.
#[derive(Clone)]
pub struct Seams {
    pub clock: Arc<dyn WallClock>,
    pub disk: Arc<dyn Disk>,
    pub network: Arc<dyn Network>,
}

impl Default for Seams {
    fn default() -> Self {
        Self { clock: Arc::new(SystemClock), disk: Arc::new(SystemDisk), network: Arc::new(Tcp) }
    }
}
