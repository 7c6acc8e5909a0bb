//! Runs a cluster on one machine, each node as a process of its own. `ebb cluster`, the demo, the
//! tests and the benchmark all go through [`LocalCluster`].
//!
//! There is no record of what runs. The folder holds only the list of nodes, the lock on a node's
//! data folder names its process, and the node itself reports the rest. So any command works from
//! any terminal, after any crash or reboot.
//!
//! Invariants: a method returns when its job is done; a start that fails or is cancelled kills the
//! processes that it spawned, and no others.

mod child;
mod faults;
mod grids;
mod layout;
mod membership;
mod ports;
mod process;
mod start;
mod status;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use cluster_config::NodeId;
use futures_util::future::try_join_all;

use crate::{folder, health};
pub use child::{Lifetime, Program};
pub use faults::{Break, Effects, Fault, LAG_MS_MAX};
pub use layout::{Layout, Shape};
pub use ports::{PROXIED_NODES_MAX, Port, PortBlock};
pub use process::Process;
use status::Probe;
pub use status::{NodeStatus, State, Status};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const START_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub struct LocalCluster {
    pub layout: Layout,
    program: Program,
}

impl LocalCluster {
    pub fn open(dir: &Path, program: Program) -> Result<Self> {
        let layout = Layout::load(dir)?.with_context(|| {
            format!("there is no cluster in {}: `ebb cluster up` creates one", dir.display())
        })?;
        Ok(Self { layout, program })
    }

    /// Returns whether the node was running.
    pub async fn stop(&self, node: NodeId) -> Result<bool> {
        let Some(process) = self.process(node)? else { return Ok(false) };
        process.stop().await.map(|()| true)
    }

    /// `kill -9`. Returns whether the node was running.
    pub async fn kill(&self, node: NodeId) -> Result<bool> {
        let Some(process) = self.process(node)? else { return Ok(false) };
        process.kill().await.map(|()| true)
    }

    /// Stops every node and the proxy, and keeps the data.
    pub async fn down(&self) -> Result<()> {
        let current = self.reloaded()?;
        try_join_all(current.layout.nodes().map(|node| current.stop(node))).await?;
        let Some(proxy) = self.proxy()? else { return Ok(()) };
        proxy.stop().await
    }

    pub async fn status(&self) -> Result<Status> {
        let mut probes = try_join_all(self.layout.nodes().map(|node| self.probe(node))).await?;
        probes.retain(|probe| probe.pid.is_some() || !self.was_removed(probe.id));
        Ok(Status::from_probes(&probes, &self.faults().await))
    }

    /// `None` if the node is down.
    pub fn process(&self, node: NodeId) -> Result<Option<Process>> {
        self.layout.entry(node)?;
        Process::holding(folder::lock_file(&self.layout.data_dir(node)))
    }

    fn reloaded(&self) -> Result<Self> {
        Ok(Self { layout: self.layout.reloaded()?, program: self.program.clone() })
    }

    async fn probe(&self, id: NodeId) -> Result<Probe> {
        let pid = self.process(id)?.map(|process| process.pid.as_raw());
        let health = match pid {
            Some(_) => health::ask(self.layout.address(id, Port::Http)).await,
            None => None,
        };
        let health = health.filter(|it| it.cluster == self.layout.cluster_name);
        let report = health.map(|health| health.status).filter(|report| report.node == id);
        let zone = self.layout.entry(id)?.zone.clone();
        Ok(Probe { id, zone, sql: self.layout.address(id, Port::Sql), pid, report })
    }
}
