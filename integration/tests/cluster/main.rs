//! Clusters of real processes. These are one test binary, so that they link once.

mod clocks;
mod example;
mod expiring;
mod replication;
mod tasks;
mod tenants;
mod volume;

use std::path::Path;

use anyhow::Result;
use cluster_config::NodeId;
use integration::TestCluster;

const FIRST: NodeId = NodeId(1);

async fn cluster_of(nodes: u32, settings: &[(&str, &str)]) -> Result<TestCluster> {
    TestCluster::up(Path::new(env!("CARGO_BIN_EXE_ebb-faults")), nodes, settings).await
}
