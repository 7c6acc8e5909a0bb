//! Stores in one process, on loopback, replicating a small key-value machine.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cluster_config::{NodeId, ReplicaId, TabletId, TenantId};
use futures_util::future::join_all;
use raftstore::*;
use tokio::sync::watch;

use crate::seams::{Cuts, CuttableNetwork, GatedDisk, SkewedClock};

pub const NODES: [NodeId; 3] = [NodeId(1), NodeId(2), NodeId(3)];
pub const TABLET: TabletId = TabletId(10);
pub const TENANT: TenantId = TenantId(5);
pub const PATIENCE: Duration = Duration::from_secs(60);
/// For requests that must fail, however long they are given.
pub const BRIEFLY: Duration = Duration::from_millis(400);
pub const RESERVE_BYTES: u64 = 1 << 20;
pub const VALUE_BYTES: usize = 20_000;

/// `+key` counts up and replies with the count, `=key value` stores, and `-key` deletes.
/// `*N` stores the first N of a run of keys, and `/N` deletes them.
/// `?key` stores something else on each replica, as no real machine may.
struct Machine;

impl StateMachine for Machine {
    fn apply(
        &mut self,
        _: Position,
        command: &Bytes,
        batch: &mut Batch<'_>,
    ) -> Result<Vec<u8>, StorageError> {
        let mut words = command[1..].splitn(2, |&byte| byte == b' ');
        let key = words.next().unwrap().to_vec();
        match command[0] {
            b'=' => batch.put(key, words.next().unwrap()),
            b'-' => batch.delete(key),
            b'*' | b'/' => {
                for number in 0..str::from_utf8(&key).unwrap().parse::<u32>().unwrap() {
                    let key = [b"r", &number.to_be_bytes()[..]].concat();
                    if command[0] == b'*' { batch.put(key, "v") } else { batch.delete(key) }
                }
            }
            b'?' => batch.put(key, fastrand::u64(..).to_le_bytes()),
            _ => {
                let next = (try_count(batch, &key)? + 1).to_le_bytes();
                batch.put(key, next);
                return Ok(next.to_vec());
            }
        }
        Ok(Vec::new())
    }

    fn publish(&mut self) -> Published {
        Arc::new(())
    }
}

pub fn count(source: &dyn Source, key: &[u8]) -> u64 {
    try_count(source, key).unwrap()
}

fn try_count(source: &dyn Source, key: &[u8]) -> Result<u64, StorageError> {
    Ok(source.get(key)?.map_or(0, |bytes| u64::from_le_bytes(bytes[..].try_into().unwrap())))
}

pub fn contents(view: &View) -> Vec<(Slice, Slice)> {
    view.range(&KeyRange::default(), Direction::Forward).map(Result::unwrap).collect()
}

pub fn within(duration: Duration) -> Deadline {
    Deadline::now() + duration
}

pub async fn try_write(
    store: &Store,
    tablet: TabletId,
    bytes: impl Into<Bytes>,
    deadline: Deadline,
) -> Result<Applied, WriteError> {
    store.write(tablet, &NODES, command(bytes.into()), deadline).await
}

fn command(bytes: Bytes) -> Command {
    let adds_data = matches!(bytes.first(), Some(b'=' | b'*' | b'+'));
    Command { bytes, slow: false, priority: Priority::Foreground, adds_data }
}

pub async fn write(store: &Store, bytes: impl Into<Bytes>) -> Applied {
    write_among(store, &NODES, bytes.into()).await
}

/// Asks again if no reachable host has the tablet, as a caller must that knows it to exist.
pub async fn write_among(store: &Store, hosts: &[NodeId], bytes: Bytes) -> Applied {
    let deadline = within(PATIENCE);
    loop {
        match store.write(TABLET, hosts, command(bytes.clone()), deadline).await {
            Err(WriteError::Refused(Refusal::NoSuchTablet)) if Deadline::now() < deadline => {}
            result => return result.unwrap(),
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Stores values that do not compress, under the keys `k0`, `k1` and so on.
pub async fn load(store: &Store, values: u64) {
    let writer = async |first: u64| {
        for number in (first..values).step_by(4) {
            let mut value = vec![0; VALUE_BYTES];
            fastrand::Rng::with_seed(number).fill(&mut value);
            write(store, [format!("=k{number} ").into_bytes(), value].concat()).await;
        }
    };
    join_all((0..4).map(writer)).await;
}

pub async fn read(store: &Store) -> View {
    let deadline = within(PATIENCE);
    loop {
        match store.read(TABLET, deadline).await {
            Err(ReadError::Lagging) => assert!(Deadline::now() < deadline, "never caught up"),
            result => return result.unwrap(),
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub async fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = within(PATIENCE);
    while !condition() {
        assert!(Deadline::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub fn bytes_under(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_under(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

/// Of a replica of generation 0, in a group that was founded on [`NODES`].
pub fn spec(tablet: TabletId, node: NodeId) -> ReplicaSpec {
    ReplicaSpec {
        tablet,
        tenant: TENANT,
        id: ReplicaId::new(node, 0),
        founders: Some(Members {
            voters: NODES.map(|node| ReplicaId::new(node, 0)).into(),
            learners: Vec::new(),
        }),
        machine: Arc::new(|_| Ok(Box::new(Machine))),
    }
}

pub struct Host {
    listener: TcpListener,
    store: Option<Store>,
    pub disk: Arc<GatedDisk>,
    pub clock: Arc<SkewedClock>,
}

pub struct Cluster {
    pub hosts: BTreeMap<NodeId, Host>,
    pub name: &'static str,
    pub snapshot_bytes_per_second: u64,
    /// The nodes that should hold a replica of [`TABLET`] now, whether it is wanted or not yet
    /// destroyed.
    pub placed: BTreeMap<NodeId, ReplicaId>,
    pub wanted: Option<Wanted>,
    cuts: watch::Sender<Cuts>,
    dir: tempfile::TempDir,
}

impl Cluster {
    /// Runs `story` on three nodes whose one tablet has taken a first write.
    pub fn run(story: impl AsyncFnOnce(&mut Cluster)) {
        Self::run_on(3, 0, story);
    }

    /// The same, with nodes beyond the third that hold nothing yet.
    pub fn run_on(
        nodes: u32,
        snapshot_bytes_per_second: u64,
        story: impl AsyncFnOnce(&mut Cluster),
    ) {
        let nodes = (1..=nodes).map(NodeId);
        let host = |node| {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            (node, Host { listener, store: None, disk: Arc::default(), clock: Arc::default() })
        };
        let (hosts, dir) = (nodes.clone().map(host).collect(), tempfile::tempdir().unwrap());
        let mut cluster = Self {
            hosts,
            name: "test",
            snapshot_bytes_per_second,
            placed: NODES.map(|node| (node, ReplicaId::new(node, 0))).into(),
            wanted: None,
            cuts: watch::Sender::default(),
            dir,
        };
        actix::System::new().block_on(async {
            for node in nodes.clone() {
                cluster.start(node).await;
            }
            write(&cluster.store(NODES[0]), "").await;
            story(&mut cluster).await;
            for node in nodes {
                cluster.stop(node).await;
            }
        });
    }

    pub fn dir(&self, node: NodeId) -> PathBuf {
        self.dir.path().join(node.to_string())
    }

    pub async fn start(&mut self, node: NodeId) {
        self.try_start(node).await.unwrap();
    }

    pub async fn try_start(&mut self, node: NodeId) -> Result<(), StorageError> {
        let address = |host: &Host| host.listener.local_addr().unwrap().to_string();
        let config = Config {
            node,
            cluster: self.name.into(),
            cluster_id: None,
            dir: self.dir(node),
            peers: self.hosts.iter().map(|(&node, host)| (node, address(host))).collect(),
            worker_threads: node.0 as usize % 3 + 1,
            block_cache_bytes: 1 << 20,
            log_limit_bytes: 1 << 20,
            max_clock_offset: Duration::from_millis(500),
            snapshot_bytes_per_second: self.snapshot_bytes_per_second,
            disk_reserve_bytes: RESERVE_BYTES,
        };
        let host = self.hosts.get_mut(&node).unwrap();
        let network = Arc::new(CuttableNetwork { from: node, cuts: self.cuts.subscribe() });
        let seams = Seams { clock: host.clock.clone(), disk: host.disk.clone(), network };
        let logger = slog::Logger::root(slog::Discard, slog::o!());
        let store = Store::start(config, seams, host.listener.try_clone().unwrap(), logger)?;
        host.store = Some(store);
        self.reconcile(node).await
    }

    /// Loses the memtables, as a crash does.
    pub async fn stop(&mut self, node: NodeId) {
        let host = self.hosts.get_mut(&node).unwrap();
        if let Some(store) = host.store.take() {
            store.shutdown().await;
            store.until_files_rest().await;
        }
        until("the log is closed", || Arc::strong_count(&host.disk.gate) == 1).await;
    }

    pub fn store(&self, node: NodeId) -> Store {
        self.hosts[&node].store.clone().unwrap()
    }

    pub fn running(&self) -> impl Iterator<Item = Store> {
        self.hosts.values().filter_map(|host| host.store.clone())
    }

    pub fn mute(&self, links: &[(NodeId, NodeId)]) {
        self.cuts.send_modify(|cuts| cuts.muted = links.iter().copied().collect());
    }

    pub fn isolate(&self, nodes: &[NodeId]) {
        self.cuts.send_modify(|cuts| cuts.isolated = nodes.iter().copied().collect());
    }

    /// The leader that all agree on, and then the followers.
    pub async fn roles(&self) -> [NodeId; 3] {
        let mut leaders = [None; 3];
        until("all know the leader", || {
            leaders = NODES.map(|node| self.store(node).leader(TABLET));
            leaders.iter().all(|leader| leader.is_some() && *leader == leaders[0])
        })
        .await;
        let mut roles = NODES;
        roles.sort_by_key(|&node| node != leaders[0].unwrap().node);
        roles
    }
}
