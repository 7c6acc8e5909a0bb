//! Nodes on loopback that can be stopped, restarted and cut off, with a clock that can be set.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use cluster_config::{NodeId, Timestamp};
use futures_util::future::BoxFuture;
use raftstore::{Config, Connection, Network, Seams, Store, SystemClock, Tcp, WallClock};
use table::access::Proof;
use table::cluster::{Claim, Cluster, Deadline, NodeInfo};
use tokio::sync::watch;

use crate::session::Session;

/// For what must succeed, however loaded the machine.
pub fn root_of(tenant: &str) -> Claim<'_> {
    Claim { tenant, user: "root", proof: Proof::Password(b""), peer: [127, 0, 0, 1].into() }
}

pub fn patiently() -> Deadline {
    Deadline::now() + Duration::from_secs(60)
}

/// For what cannot succeed, however long it waits.
pub fn briefly() -> Deadline {
    Deadline::now() + Duration::from_secs(1)
}

pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = patiently();
    while !condition().await {
        assert!(Deadline::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub struct Nodes {
    /// For the nodes that are started from now on.
    pub disk_reserve_bytes: u64,
    listeners: BTreeMap<NodeId, TcpListener>,
    running: BTreeMap<NodeId, Cluster>,
    stores: BTreeMap<NodeId, Store>,
    isolated: watch::Sender<BTreeSet<NodeId>>,
    clock: Arc<SkewedClock>,
    dir: tempfile::TempDir,
}

impl Nodes {
    /// Runs `story` on a new cluster, at noon UTC, far from the daily freeze.
    pub fn run(count: u32, story: impl AsyncFnOnce(&mut Nodes)) {
        let listener = |id| (NodeId(id), TcpListener::bind("127.0.0.1:0").unwrap());
        let noon = "2030-01-01T12:00:00Z".parse::<jiff::Timestamp>().unwrap().as_microsecond();
        let mut nodes = Self {
            disk_reserve_bytes: 0,
            listeners: (1..=count).map(listener).collect(),
            running: BTreeMap::new(),
            stores: BTreeMap::new(),
            isolated: watch::Sender::default(),
            clock: Arc::new(SkewedClock { skew_us: (noon - SystemClock.now().0).into() }),
            dir: tempfile::tempdir().unwrap(),
        };
        actix::System::new().block_on(async {
            nodes.start(1..=count).await;
            nodes.all_see_each_other().await;
            story(&mut nodes).await;
            nodes.stop(1..=count).await;
        });
    }

    /// Returns when they are ready.
    pub async fn start(&mut self, ids: impl IntoIterator<Item = u32> + Clone) {
        for id in ids.clone() {
            self.start_unready(id).await;
        }
        for id in ids {
            tokio::time::timeout_at(patiently(), self.node(id).ready()).await.unwrap();
        }
    }

    pub async fn start_unready(&mut self, id: u32) {
        let address = |listener: &TcpListener| listener.local_addr().unwrap().to_string();
        let peers: BTreeMap<_, _> =
            self.listeners.iter().map(|(&id, it)| (id, address(it))).collect();
        let (node, logger) = (NodeId(id), slog::Logger::root(slog::Discard, slog::o!()));
        let config = Config {
            node,
            cluster: "test".into(),
            cluster_id: None,
            dir: self.dir(id),
            peers: peers.clone(),
            worker_threads: 1,
            block_cache_bytes: 1 << 20,
            log_limit_bytes: 16 << 20,
            disk_reserve_bytes: self.disk_reserve_bytes,
            snapshot_bytes_per_second: 0,
            max_clock_offset: Duration::from_millis(500),
        };
        let network = Arc::new(CuttableNetwork { from: node, isolated: self.isolated.subscribe() });
        let seams = Seams { clock: self.clock.clone(), network, ..Seams::default() };
        let mut store = None;
        until("the node's last run has let go of its files", async || {
            let listener = self.listeners[&node].try_clone().unwrap();
            store = Store::start(config.clone(), seams.clone(), listener, logger.clone()).ok();
            store.is_some()
        })
        .await;
        let (peer_address, sql_address) = (peers[&node].clone(), format!("127.0.0.1:{id}"));
        let info = NodeInfo { peer_address, sql_address, ..NodeInfo::default() };
        let store = store.unwrap();
        let cluster = Cluster::start(store.clone(), Some(peers), info, logger).await.unwrap();
        self.stores.insert(node, store);
        self.running.insert(node, cluster);
    }

    /// Loses the memtables, as a crash does. A node cannot start again while a session holds it.
    pub async fn stop(&mut self, ids: impl IntoIterator<Item = u32>) {
        for cluster in ids.into_iter().filter_map(|id| self.running.remove(&NodeId(id))) {
            cluster.shutdown().await;
            self.stores.remove(&cluster.node()).unwrap().until_files_rest().await;
        }
    }

    pub fn node(&self, id: u32) -> &Cluster {
        &self.running[&NodeId(id)]
    }

    /// For going behind the cluster's back.
    pub fn store(&self, id: u32) -> &Store {
        &self.stores[&NodeId(id)]
    }

    /// As `root@test`.
    pub fn session(&self, id: u32) -> Session {
        self.session_of(id, "test")
    }

    pub fn session_of(&self, id: u32, tenant: &str) -> Session {
        let cluster = self.node(id).clone();
        let tenant = cluster.catalog().tenant_named(tenant).unwrap().id;
        Session::new(cluster, tenant)
    }

    pub async fn meta_leader(&self) -> u32 {
        let mut leader = None;
        until("the meta group has a leader", async || {
            let leads = |it: &&Cluster| it.status().meta_leader == Some(it.node());
            leader = self.running.values().find(leads).map(|cluster| cluster.node().0);
            leader.is_some()
        })
        .await;
        leader.unwrap()
    }

    pub async fn all_see_each_other(&self) {
        for id in self.running.keys() {
            until("the nodes see each other", async || {
                let statuses = self.session(id.0).column("dba_ob_servers", "STATUS").await;
                statuses.iter().filter(|it| *it == "ACTIVE").count() == self.running.len()
            })
            .await;
        }
    }

    /// Cuts each of `ids` off from every other node, and heals the rest.
    pub fn isolate(&self, ids: &[u32]) {
        self.isolated.send_replace(ids.iter().copied().map(NodeId).collect());
    }

    /// Moves every node's clock, and waits until they all go by it.
    pub async fn pass(&self, time: Duration) {
        self.clock.skew_us.fetch_add(time.as_micros() as i64, Relaxed);
        let then = self.clock.now();
        let has_moved = |node: &Cluster| node.now().is_ok_and(|now| now >= then);
        until("the clocks have moved", async || self.running.values().all(has_moved)).await;
    }

    pub fn dir(&self, id: u32) -> PathBuf {
        self.dir.path().join(id.to_string())
    }
}

pub fn bytes_under(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_under(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

struct SkewedClock {
    skew_us: AtomicI64,
}

impl WallClock for SkewedClock {
    fn now(&self) -> Timestamp {
        Timestamp(SystemClock.now().0 + self.skew_us.load(Relaxed))
    }
}

struct CuttableNetwork {
    from: NodeId,
    isolated: watch::Receiver<BTreeSet<NodeId>>,
}

impl Network for CuttableNetwork {
    fn connect<'a>(
        &'a self,
        to: NodeId,
        address: &'a str,
    ) -> BoxFuture<'a, io::Result<Box<dyn Connection>>> {
        let (ends, mut isolated) = ([self.from, to], self.isolated.clone());
        let is_cut = move |nodes: &BTreeSet<NodeId>| ends.iter().any(|end| nodes.contains(end));
        Box::pin(async move {
            if is_cut(&isolated.borrow()) {
                return Err(io::ErrorKind::HostUnreachable.into());
            }
            let mut socket = Tcp.connect(to, address).await?;
            let (ours, mut relayed) = tokio::io::duplex(64 << 10);
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = isolated.wait_for(is_cut) => {}
                    _ = tokio::io::copy_bidirectional(&mut socket, &mut relayed) => {}
                }
            });
            Ok(Box::new(ours) as Box<dyn Connection>)
        })
    }
}
