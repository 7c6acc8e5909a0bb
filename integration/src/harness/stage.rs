//! The cluster of a run: steering its nodes, reading their logs, and putting it right again.
//!
//! Invariant: a node that is found down was either ended by a fault, or goes into the history as
//! an unplanned exit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use cluster_config::NodeId;
use ebb::launcher::{Lifetime, LocalCluster, Port, PortBlock, Program, Shape};
use futures_util::future::{join_all, try_join_all};
use history::Recorder;
use raftstore::failpoints::BUG_SKIP_SYNC;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::steering::{DYING, Steering};
use crate::{Session, eventually};

/// Small, so that logs are cut and memstores flushed every few seconds, and a node that was away
/// needs snapshots.
const SMALL_LOG: (&str, &str) = ("EBB_RAFT_LOG_LIMIT", "256K");
const SMALL_MEMSTORE: &str =
    "ALTER SYSTEM SET memstore_limit = '4M', freeze_trigger_percentage = 5";
const FREEZE_TIMEOUT: Duration = Duration::from_secs(2);
/// Those of removed nodes included.
const NODE_IDS: u16 = 30;
const LAST_WORDS_LINES: usize = 6;

pub struct Stage {
    pub cluster: LocalCluster,
    /// How the nodes are steered between faults.
    pub calm: Steering,
    has_small_buffers: bool,
    /// The length of each node's log when the cluster was last whole.
    bookmarks: BTreeMap<NodeId, u64>,
    /// The nodes that the current fault has ended.
    ended: BTreeSet<NodeId>,
    ports: PortBlock,
}

impl Stage {
    pub async fn up(binary: &Path, dir: &Path, nodes: u32, bug: Option<&str>) -> Result<Self> {
        // Without syncs, a flush would get ahead of the log and a new log file would sync the old.
        // The first stops the node and the second hides the bug, which is there to lose writes.
        let has_small_buffers = bug != Some(BUG_SKIP_SYNC);
        let mut program = Program::new(binary, Lifetime::WithLauncher);
        // Elections are counted from the log.
        program.variables.push(("EBB_LOG_LEVEL".into(), "debug".into()));
        program
            .variables
            .extend(has_small_buffers.then(|| (SMALL_LOG.0.into(), SMALL_LOG.1.into())));

        let calm = Steering { volatile_disk: true, ..Steering::default() };
        let ports = PortBlock::reserve_for(NODE_IDS)?;
        let shape =
            Shape { nodes: Some(nodes), base_port: Some(ports.base_port), faults: true, tls: None };
        let layout = ebb::launcher::Layout::new(dir, shape)?;
        layout.nodes().try_for_each(|node| calm.save(&layout.data_dir(node)))?;
        let cluster = LocalCluster::up(dir, shape, program).await?;
        let (bookmarks, ended) = Default::default();
        Ok(Self { cluster, calm, has_small_buffers, bookmarks, ended, ports })
    }

    pub async fn shrink_memstores(&self) -> Result<()> {
        if self.has_small_buffers {
            self.session(NodeId(1), "test").await?.run(SMALL_MEMSTORE).await?;
        }
        Ok(())
    }

    pub fn nodes(&self) -> Vec<NodeId> {
        self.cluster.layout.nodes().collect()
    }

    pub fn has_ports_for_another(&self) -> bool {
        self.cluster.layout.next_id() <= self.ports.last_node
    }

    /// Returns once each node has taken the order, or is down and will take it when it starts.
    pub async fn steer(&self, nodes: &[NodeId], steering: &Steering) -> Result<()> {
        let steer = async |&node: &NodeId| {
            let (data_dir, from) = (self.cluster.layout.data_dir(node), self.log_bytes(node)?);
            if Steering::load(&data_dir).as_ref() == Some(steering) {
                return Ok(());
            }
            steering.save(&data_dir)?;
            eventually(async || {
                let is_taken = self.log_from(node, from)?.contains(&steering.receipt());
                ensure!(is_taken || self.is_down(node)?, "node {node} takes no steering");
                Ok(())
            })
            .await
        };
        try_join_all(nodes.iter().map(steer)).await.map(drop)
    }

    /// Kills the nodes at one moment, and returns those that were running.
    pub async fn kill(&mut self, nodes: &[NodeId]) -> Result<Vec<NodeId>> {
        let were_running = try_join_all(nodes.iter().map(|&node| self.cluster.kill(node))).await?;
        let killed = nodes.iter().zip(were_running).filter_map(|(&node, was)| was.then_some(node));
        let killed: Vec<_> = killed.collect();
        self.ended.extend(&killed);
        Ok(killed)
    }

    /// Says that the current fault gave this node a reason to stop.
    pub fn excuse(&mut self, node: NodeId) {
        self.ended.insert(node);
    }

    /// Asks every node to flush and to cut its log. A fault may well make that fail.
    pub async fn freeze(&self, through: NodeId) {
        let freeze =
            async { self.session(through, "sys").await?.run("ALTER SYSTEM MAJOR FREEZE").await };
        _ = timeout(FREEZE_TIMEOUT, freeze).await;
    }

    /// Ends every fault, and starts the nodes that are down. False if one of them does not start.
    pub async fn restore(&mut self, recorder: &Recorder) -> Result<bool> {
        self.cluster.heal().await?;
        self.steer(&self.nodes(), &self.calm).await?;
        let down = self.call_roll(recorder)?;
        for &node in &down {
            self.await_closed_ports(node).await?;
        }
        let starts = join_all(down.iter().map(|&node| self.cluster.start(node))).await;
        for (node, start) in down.iter().zip(&starts) {
            if let Err(error) = start {
                recorder.note_exit(node.0, format!("{error:#}\n{}", last_words(&self.log(*node)?)));
            }
        }
        Ok(starts.iter().all(Result::is_ok))
    }

    /// Returns the nodes that are down, and records those that stopped unasked.
    pub fn call_roll(&self, recorder: &Recorder) -> Result<Vec<NodeId>> {
        let mut down = Vec::new();
        for node in self.nodes() {
            if self.is_down(node)? {
                let log = self.log(node)?;
                let had_cause = self.ended.contains(&node) || log.contains(DYING);
                if !had_cause && !self.cluster.was_removed(node) {
                    recorder.note_exit(node.0, last_words(&log));
                }
                down.push(node);
            }
        }
        Ok(down)
    }

    /// What was logged and who was ended until now belongs to no later fault.
    pub fn turn_page(&mut self) -> Result<()> {
        self.ended.clear();
        for node in self.nodes() {
            self.bookmarks.insert(node, self.log_bytes(node)?);
        }
        Ok(())
    }

    /// What the node has logged since [`Self::turn_page`].
    pub fn log(&self, node: NodeId) -> Result<String> {
        self.log_from(node, self.bookmarks.get(&node).copied().unwrap_or(0))
    }

    /// How often the nodes have logged `text` since [`Self::turn_page`].
    pub fn count_in_logs(&self, text: &str) -> Result<usize> {
        self.nodes().into_iter().map(|node| Ok(self.log(node)?.matches(text).count())).sum()
    }

    /// A dying process lets go of its lock a moment before its ports.
    pub async fn await_closed_ports(&self, node: NodeId) -> Result<()> {
        eventually(async || {
            for address in Port::ALL.map(|port| self.cluster.layout.address(node, port)) {
                ensure!(TcpStream::connect(address).await.is_err(), "{address} is in use");
            }
            Ok(())
        })
        .await
    }

    fn log_from(&self, node: NodeId, offset: u64) -> Result<String> {
        let (mut file, mut bytes) = (File::open(self.cluster.layout.log_file(node))?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn log_bytes(&self, node: NodeId) -> Result<u64> {
        Ok(fs::metadata(self.cluster.layout.log_file(node))?.len())
    }

    fn is_down(&self, node: NodeId) -> Result<bool> {
        Ok(self.cluster.process(node)?.is_none())
    }

    async fn session(&self, node: NodeId, tenant: &str) -> Result<Session> {
        Session::open(self.cluster.layout.address(node, Port::Sql), tenant).await
    }
}

fn last_words(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    let last = lines.len().saturating_sub(LAST_WORDS_LINES);
    let from = lines.iter().position(|line| line.contains("panicked at")).unwrap_or(last);
    lines.into_iter().skip(from).take(LAST_WORDS_LINES).collect::<Vec<_>>().join("\n")
}
