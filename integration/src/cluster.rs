//! A throwaway cluster, on ports and in a folder of its own.

use std::net::SocketAddr;
use std::ops::Deref;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use cluster_config::NodeId;
use ebb::launcher::{Lifetime, LocalCluster, Port, PortBlock, Program, Shape, Status};
use futures_util::future::try_join_all;
use history::rest;
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::time::timeout;

use crate::{PATIENCE, Session, eventually, kv, last_lines, usage};

const LOG_LINES_SHOWN: usize = 30;

/// Dropping it kills the nodes and deletes their data. Unless [`Self::finish`] was called, it
/// first prints the end of each log, since a test has failed.
pub struct TestCluster {
    local: LocalCluster,
    program: Program,
    finished: bool,
    _dir: TempDir,
    _ports: PortBlock,
}

impl TestCluster {
    /// `settings` are node settings by name, such as `("raft_log_limit", "64K")`.
    pub async fn up(binary: &Path, nodes: u32, settings: &[(&str, &str)]) -> Result<Self> {
        Self::up_with_tls(binary, nodes, false, settings).await
    }

    pub async fn up_with_tls(
        binary: &Path,
        nodes: u32,
        tls: bool,
        settings: &[(&str, &str)],
    ) -> Result<Self> {
        let ports = PortBlock::reserve_for(nodes.try_into()?)?;
        let dir = tempfile::Builder::new().prefix("ebb-test-").tempdir()?;
        let mut program = Program::new(binary, Lifetime::WithLauncher);
        for (key, value) in settings {
            program.variables.push((format!("EBB_{}", key.to_uppercase()), (*value).to_owned()));
        }
        let shape = Shape {
            nodes: Some(nodes),
            base_port: Some(ports.base_port),
            faults: false,
            tls: Some(tls),
        };
        let local = LocalCluster::up(dir.path(), shape, program.clone()).await?;
        Ok(Self { local, program, finished: false, _dir: dir, _ports: ports })
    }

    /// Fails if a node has crashed by itself, which the others may have covered for.
    pub fn finish(mut self) -> Result<()> {
        for node in self.ever_started() {
            anyhow::ensure!(!self.log(node)?.contains("panicked at"), "node {node} panicked");
        }
        self.finished = true;
        Ok(())
    }

    /// Logs in to the tenant `test`.
    pub async fn session(&self, node: NodeId) -> Result<Session> {
        self.session_in("test", node).await
    }

    pub async fn session_in(&self, tenant: &str, node: NodeId) -> Result<Session> {
        Session::open(self.layout.address(node, Port::Sql), tenant).await
    }

    /// Logs in to the tenant `test`, on the OBKV port.
    pub async fn kv(&self, node: NodeId) -> Result<kv::Client> {
        kv::Client::open(self.layout.address(node, Port::Obkv), "test").await
    }

    /// Signs with the key of [`rest::key_statement`].
    pub async fn documents(&self, node: NodeId) -> Result<rest::Connection> {
        rest::Connection::open(self.layout.address(node, Port::Http)).await
    }

    /// Creates a tenant, and logs in to it.
    pub async fn new_tenant(&self, tenant: &str, node: NodeId) -> Result<Session> {
        self.session_in("sys", node).await?.run(&format!("CREATE TENANT {tenant}")).await?;
        self.session_in(tenant, node).await
    }

    /// Kills every node at the same moment, as a power cut would, and starts them again.
    pub async fn crash_and_restart(&self) -> Result<()> {
        try_join_all(self.layout.nodes().map(|node| self.kill(node))).await?;
        self.start_all().await
    }

    pub async fn start_all(&self) -> Result<()> {
        LocalCluster::up(&self.layout.dir, Shape::default(), self.program.clone()).await.map(drop)
    }

    /// Returns once the new node has its share.
    pub async fn add_node(&mut self, zone: Option<&str>) -> Result<NodeId> {
        timeout(PATIENCE, self.local.add(zone, &mut |_| {})).await.context("it is never still")?
    }

    pub async fn remove_node(&mut self, node: NodeId) -> Result<bool> {
        timeout(PATIENCE, self.local.remove(node, &mut |_| {}))
            .await
            .context("it is never still")?
    }

    /// Returns once no replica and no leader is to move.
    pub async fn await_stillness(&self) -> Result<Status> {
        eventually(async || {
            let status = self.status().await?;
            anyhow::ensure!(
                status.balanced,
                "not still:\n{}\n{}",
                status.grid(),
                status.moves_grid()
            );
            Ok(status)
        })
        .await
    }

    /// The node that runs the TTL coordinator.
    pub async fn meta_leader(&self) -> Result<NodeId> {
        eventually(async || self.status().await?.meta_leader.context("no meta leader")).await
    }

    /// The leader of each of a table's tablets.
    pub async fn tablet_leaders(&self, session: &mut Session, table: &str) -> Result<Vec<NodeId>> {
        let query = format!(
            "SELECT SVR_PORT FROM oceanbase.DBA_OB_TABLE_LOCATIONS \
             WHERE TABLE_NAME = '{table}' AND ROLE = 'LEADER' ORDER BY TABLET_ID"
        );
        let node_at = |port: &u16| {
            let is_there = |node: &NodeId| self.layout.address(*node, Port::Peer).port() == *port;
            self.layout.nodes().find(is_there).with_context(|| format!("no node has port {port}"))
        };
        session.column(&query).await?.iter().map(node_at).collect()
    }

    pub fn sql_addresses(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<SocketAddr> {
        nodes.into_iter().map(|node| self.layout.address(node, Port::Sql)).collect()
    }

    /// A node for each of so many clients, going round.
    pub fn seats(&self, clients: usize) -> Vec<NodeId> {
        Vec::from_iter(self.layout.nodes()).into_iter().cycle().take(clients).collect()
    }

    /// The node after this one, going round.
    pub fn neighbour(&self, node: NodeId) -> NodeId {
        self.layout.nodes().min_by_key(|&other| (other <= node, other)).unwrap_or(node)
    }

    pub fn log(&self, node: NodeId) -> io::Result<String> {
        fs::read_to_string(self.layout.log_file(node))
    }

    pub fn folder_bytes(&self, node: NodeId) -> io::Result<u64> {
        usage::bytes_under(&self.layout.data_dir(node))
    }

    pub fn resident_bytes(&self, node: NodeId) -> Result<u64> {
        usage::resident_bytes(self.pid(node)?)
    }

    pub fn cpu_time(&self, node: NodeId) -> Result<Duration> {
        usage::cpu_time(self.pid(node)?)
    }

    fn pid(&self, node: NodeId) -> Result<Pid> {
        Ok(self.process(node)?.with_context(|| format!("node {node} is down"))?.pid)
    }

    /// Those that were removed too.
    fn ever_started(&self) -> impl Iterator<Item = NodeId> + use<> {
        (1..self.layout.next_id().0).map(NodeId)
    }
}

impl Deref for TestCluster {
    type Target = LocalCluster;

    fn deref(&self) -> &LocalCluster {
        &self.local
    }
}

impl Drop for TestCluster {
    fn drop(&mut self) {
        for process in self.layout.nodes().filter_map(|node| self.process(node).ok()?) {
            _ = process.signal(Signal::SIGKILL);
        }
        for node in self.ever_started().filter(|_| !self.finished) {
            let tail = last_lines(&self.log(node).unwrap_or_default(), LOG_LINES_SHOWN);
            eprintln!("--- the end of node {node}'s log ---\n{tail}");
        }
    }
}
