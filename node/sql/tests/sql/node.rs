//! A cluster of one node, on a thread of its own.

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::thread::JoinHandle;
use std::time::Duration;

use cluster_config::NodeId;
use mysql_async::{Conn, Error, OptsBuilder};
use raftstore::{Config, Seams, Store};
use table::cluster::{Cluster, NodeInfo};
use tokio::sync::oneshot;

pub const MAX_CONNECTIONS: usize = 8;
/// How long a test waits for a condition.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Node {
    pub address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Node {
    /// A client that comes before the node is ready waits in the listener's queue.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || {
            let dir = tempfile::tempdir().unwrap();
            actix::System::new().block_on(serve(dir.path(), listener, stopped));
        });
        Self { address, running: Some((stop, thread)) }
    }

    pub fn options(&self, account: &str) -> OptsBuilder {
        let options = OptsBuilder::default().ip_or_hostname("127.0.0.1").prefer_socket(false);
        options.tcp_port(self.address.port()).user(Some(account))
    }

    /// Logs in to the database `test` of the tenant `test`.
    pub async fn connect(&self) -> Conn {
        Conn::new(self.options("root@test").db_name(Some("test"))).await.unwrap()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let (stop, thread) = self.running.take().unwrap();
        drop(stop);
        assert!(thread.join().is_ok() || std::thread::panicking(), "the node panicked");
    }
}

async fn serve(dir: &Path, listener: TcpListener, stopped: oneshot::Receiver<()>) {
    let peer_listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let peer_address = peer_listener.local_addr().unwrap().to_string();
    let peers = BTreeMap::from([(NodeId(1), peer_address.clone())]);
    let config = Config {
        node: NodeId(1),
        cluster: "test".into(),
        cluster_id: None,
        dir: dir.into(),
        peers: peers.clone(),
        worker_threads: 1,
        block_cache_bytes: 8 << 20,
        log_limit_bytes: 64 << 20,
        disk_reserve_bytes: 0,
        snapshot_bytes_per_second: 0,
        max_clock_offset: Duration::from_millis(500),
    };
    let logger = slog::Logger::root(slog::Discard, slog::o!());
    let store = Store::start(config, Seams::default(), peer_listener, logger.clone()).unwrap();
    let arbiters = store.arbiters().to_vec();
    let this_node = NodeInfo {
        peer_address,
        sql_address: listener.local_addr().unwrap().to_string(),
        ..NodeInfo::default()
    };
    let cluster = Cluster::start(store, Some(peers), this_node, logger.clone()).await.unwrap();
    cluster.ready().await;
    let limits =
        ports::Limits { connections: MAX_CONNECTIONS, strangers: 512, handshake: PATIENCE };
    tokio::select! {
        Err(error) = sql::serve(listener, cluster.clone(), arbiters, limits, None, logger) => {
            panic!("{error}");
        }
        _ = stopped => cluster.shutdown().await,
    }
}

/// The number of the error that the server answered with.
#[track_caller]
pub fn refusal<T>(result: Result<T, Error>) -> u16 {
    match result {
        Err(Error::Server(error)) => error.code,
        Err(other) => panic!("not the server's error: {other}"),
        Ok(_) => panic!("accepted"),
    }
}
