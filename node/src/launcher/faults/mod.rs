//! Faults for a local cluster, by hand and for the fault harness. They need no root, and no help
//! from the nodes, so they work on the normal binary.
//!
//! A pause is a signal. Everything else happens in the `proxy`, a process through which each
//! node reaches each other one. Clients connect directly, so they can talk to a node that is cut
//! off. The proxy also keeps the list of faults in force, which therefore ends with the cluster.
//!
//! Left out: loss and reordering within a connection, which TCP never shows to a program.

mod model;
mod pipe;
mod proxy;

use anyhow::{Context, Result, anyhow, ensure};
use cluster_config::NodeId;
use nix::sys::signal::Signal;

use super::{LocalCluster, Process};
use crate::signals;
pub use model::{Break, Fault, LAG_MS_MAX};
pub use pipe::Effects;
use proxy::{Order, Report};

impl LocalCluster {
    /// Freezes the node's process, with its connections open.
    pub async fn pause(&self, node: NodeId) -> Result<()> {
        let process = self.running(node)?;
        self.impose(Fault::Paused { node, pid: process.pid.as_raw() }).await?;
        process.signal(Signal::SIGSTOP)
    }

    pub async fn resume(&self, node: NodeId) -> Result<()> {
        self.running(node)?.signal(Signal::SIGCONT)?;
        self.order(Order::Resume(node)).await.map(drop)
    }

    /// Adds to the faults in force. It holds for the node's later processes too.
    pub async fn impose(&self, fault: Fault) -> Result<()> {
        fault.nodes().into_iter().try_for_each(|node| self.layout.entry(node).map(drop))?;
        self.order(Order::Impose(fault)).await.map(drop)
    }

    /// Ends every fault. A node that is down stays down.
    pub async fn heal(&self) -> Result<()> {
        self.order(Order::Heal).await?;
        self.wake_nodes()
    }

    /// The work of the proxy's process, until the launcher `parent` ends.
    pub(crate) async fn run_proxy(&self, parent: Option<u32>) -> Result<()> {
        tokio::select! {
            outcome = proxy::serve(&self.layout) => outcome,
            // A paused node would never notice that it has to stop too.
            () = signals::orphaned(parent) => self.wake_nodes(),
        }
    }

    fn wake_nodes(&self) -> Result<()> {
        let current = self.reloaded()?;
        for node in current.layout.nodes() {
            current.process(node)?.map_or(Ok(()), |process| process.signal(Signal::SIGCONT))?;
        }
        Ok(())
    }

    /// What the faults have done to traffic since the proxy started.
    pub async fn effects(&self) -> Result<Effects> {
        Ok(self.order(Order::Report).await?.effects)
    }

    /// Has a running proxy carry the traffic of the nodes that the saved layout lists.
    pub(super) async fn relink(&self) -> Result<()> {
        if self.layout.faults && self.proxy()?.is_some() {
            self.order(Order::Relink).await?;
        }
        Ok(())
    }

    /// None are in force without a proxy.
    pub(super) async fn faults(&self) -> Vec<Fault> {
        self.order(Order::Report).await.map(|report| report.faults).unwrap_or_default()
    }

    pub(super) fn proxy(&self) -> Result<Option<Process>> {
        Process::holding(proxy::lock_file(&self.layout))
    }

    fn running(&self, node: NodeId) -> Result<Process> {
        self.ensure_proxy()?;
        self.process(node)?.with_context(|| format!("node {node} is down"))
    }

    async fn order(&self, order: Order) -> Result<Report> {
        self.ensure_proxy()?;
        let answer = proxy::ask(&self.layout, order).await.context("the proxy does not answer")?;
        answer.map_err(|reason| anyhow!("the proxy {reason}"))
    }

    fn ensure_proxy(&self) -> Result<()> {
        let dir = self.layout.dir.display();
        ensure!(
            self.layout.faults,
            "the cluster in {dir} was started without --faults: \
             run `ebb cluster down`, then `ebb cluster up --faults`"
        );
        ensure!(
            self.proxy()?.is_some(),
            "the proxy of the cluster in {dir} is down: `ebb cluster up --faults` starts it"
        );
        Ok(())
    }
}
