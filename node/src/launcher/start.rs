//! Starts the nodes that are down, and waits until they serve.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cluster_config::NodeId;
use tokio::time::{Instant, sleep};

use super::child::Child;
use super::{
    Fault, Layout, LocalCluster, NodeStatus, POLL_INTERVAL, Port, Program, START_TIMEOUT, Shape,
    State, Status, ports,
};

impl LocalCluster {
    /// Creates the cluster in `dir`, or starts those of its nodes that are down. Returns once
    /// every node serves.
    pub async fn up(dir: &Path, shape: Shape, program: Program) -> Result<Self> {
        let stored = Layout::load(dir)?;
        let layout = match stored.clone() {
            Some(layout) => {
                let mut cluster = Self { layout, program: program.clone() };
                cluster.forget_removed().await?;
                cluster.reshaped(shape)?
            }
            None => {
                let layout = Layout::new(dir, shape)?;
                layout.ensure_vacant().map(|()| layout)?
            }
        };
        let mut cluster = Self { layout, program };
        if !cluster.faults().await.is_empty() {
            let cut_off = cluster.status().await?.nodes.into_iter().find(NodeStatus::is_cut_off);
            if let Some(NodeStatus { id, .. }) = cut_off {
                bail!("node {id} is paused or isolated: run `ebb cluster heal` first");
            }
        }
        let nodes: Vec<_> = cluster.layout.nodes().collect();
        let stopped = cluster.startable(&nodes)?;
        if stored.as_ref() != Some(&cluster.layout) || !cluster.layout.settings_file().exists() {
            cluster.layout.save()?;
        }
        cluster.layout.provide_certificates()?;
        let serving = |status: &Status| {
            status.meta_leader.is_some() && status.nodes.iter().all(|node| node.ready)
        };
        cluster.spawn_until(&stopped, serving).await?;
        cluster.await_catch_up(&stopped).await?;
        cluster.forget_removed().await?;
        Ok(cluster)
    }

    /// Returns once the node serves or, if it cannot reach a majority, once it answers.
    pub async fn start(&self, node: NodeId) -> Result<Status> {
        if let Some(process) = self.process(node)?
            && self.faults().await.contains(&Fault::Paused { node, pid: process.pid.as_raw() })
        {
            bail!("node {node} is paused: `ebb cluster resume {node}` lets it go on");
        }
        let started = |status: &Status| {
            let is_done =
                |it: &NodeStatus| it.ready || !it.faults.is_empty() || !status.has_majority();
            status.node(node).is_none_or(|it| it.state == State::Up && is_done(it))
        };
        let status = self.spawn_until(&self.startable(&[node])?, started).await?;
        ensure!(
            status.node(node).is_some(),
            "node {node} was removed from the cluster: `ebb cluster add` adds a new one"
        );
        Ok(status)
    }

    /// Has no time limit, since it may take the copying of whole tablets.
    pub async fn await_catch_up(&self, nodes: &[NodeId]) -> Result<()> {
        let lags = |it: &NodeStatus| nodes.contains(&it.id) && it.replicas_behind > 0;
        while self.status().await?.nodes.iter().any(lags) {
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    fn reshaped(&self, shape: Shape) -> Result<Layout> {
        let mut is_running = self.proxy()?.is_some();
        for node in self.layout.nodes() {
            is_running |= self.process(node)?.is_some();
        }
        let faults = shape.faults || (is_running && self.layout.faults);
        let reshaped = self.layout.reshaped(Shape { faults, ..shape }, is_running)?;
        let difference = if reshaped.faults != self.layout.faults {
            "without --faults".to_owned()
        } else if reshaped.tls != self.layout.tls {
            if self.layout.tls { "with --tls" } else { "without --tls" }.to_owned()
        } else {
            format!("with base port {}", self.layout.base_port)
        };
        ensure!(
            reshaped == self.layout || !is_running,
            "the cluster in {} is running {difference}: run `ebb cluster down` first",
            self.layout.dir.display(),
        );
        Ok(reshaped)
    }

    /// Those of `nodes` that are down. Fails if a port of one is busy.
    pub(super) fn startable(&self, nodes: &[NodeId]) -> Result<Vec<NodeId>> {
        let mut stopped = Vec::new();
        for &node in nodes {
            if self.process(node)?.is_some() {
                continue;
            }
            for address in Port::ALL.map(|port| self.layout.address(node, port)) {
                match ports::check_free(address) {
                    Err(error) if error.kind() == io::ErrorKind::AddrInUse => bail!(
                        "node {node} needs port {}, which is already in use: \
                         free it, or choose other ports with `ebb cluster up --base-port`",
                        address.port()
                    ),
                    checked => checked
                        .with_context(|| format!("node {node} cannot listen on {address}"))?,
                }
            }
            stopped.push(node);
        }
        Ok(stopped)
    }

    async fn spawn_until(
        &self,
        nodes: &[NodeId],
        done: impl Fn(&Status) -> bool,
    ) -> Result<Status> {
        let leader = self.status().await?.meta_leader;
        let mut children = Vec::new();
        for &node in nodes {
            let sponsor = leader.or(self.layout.nodes().find(|&other| other != node));
            children.push((Some(node), Child::node(&self.program, &self.layout, node, sponsor)?));
        }
        if self.layout.faults && self.proxy()?.is_none() {
            children.push((None, Child::proxy(&self.program, &self.layout)?));
        }
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let status = self.status().await?;
            for (node, child) in &mut children {
                // One that was removed while it was down learns of it now.
                match child.ensure_running() {
                    Err(_) if node.is_some_and(|node| self.was_removed(node)) => {}
                    outcome => outcome?,
                }
            }
            if done(&status) && self.layout.faults == self.proxy()?.is_some() {
                children.into_iter().for_each(|(_, child)| child.release());
                return Ok(status);
            }
            ensure!(
                Instant::now() < deadline,
                "not ready after {START_TIMEOUT:?}; see the logs in {}\n{}",
                self.layout.dir.display(),
                status.grid(),
            );
            sleep(POLL_INTERVAL).await;
        }
    }
}
