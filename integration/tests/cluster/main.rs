//! Clusters of real processes. These are one test binary, so that they link once.

mod accounts;
mod backups;
mod certificates;
mod clocks;
mod disks;
mod documents;
mod example;
mod expiring;
mod hosts;
mod membership;
mod obkv;
mod replication;
mod strangers;
mod tasks;
mod tenants;
mod volume;

use std::path::Path;

use anyhow::Result;
use cluster_config::NodeId;
use integration::TestCluster;

const BINARY: &str = env!("CARGO_BIN_EXE_ebb-faults");
const FIRST: NodeId = NodeId(1);

async fn cluster_of(nodes: u32, settings: &[(&str, &str)]) -> Result<TestCluster> {
    TestCluster::up(Path::new(BINARY), nodes, settings).await
}
