//! What the actors and tasks of one store share.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use actix::{Addr, ArbiterHandle};
use bytes::Bytes;
use cluster_config::{NodeId, TabletId, TenantId};
use futures_util::future::BoxFuture;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use slog::Logger;
use tokio::sync::watch;

use crate::clock::Clock;
use crate::log::{Identity, Ledger, Log, LogWriter};
use crate::net::Peers;
use crate::proto::peer::Pong;
use crate::read::ReadQueue;
use crate::replica::{Replica, Ticker};
use crate::snapshot::Throttle;
use crate::storage::{Account, Forest, Reserve, Review, Worker};
use crate::vigil::Vigil;
use crate::write::Routes;
use crate::{
    Config, Expulsion, Leader, Network, PeerStatus, Priority, Roster, Seams, StorageError,
};

pub type CallHandler = Box<dyn Fn(Bytes) -> BoxFuture<'static, Bytes> + Send + Sync>;

pub struct Node {
    pub config: Config,
    pub identity: Identity,
    /// Set once a peer has said why this node must stop.
    pub expulsion: watch::Sender<Option<Expulsion>>,
    /// The node is about to stop, and wants to lead nothing.
    pub draining: AtomicBool,
    pub logger: Logger,
    pub arbiters: Vec<ArbiterHandle>,
    /// One for each arbiter.
    pub tickers: Vec<Arc<Ticker>>,
    pub clock: Clock,
    pub vigil: Vigil,
    /// Changes whenever a group that is led here has reached its wanted members.
    pub settled: watch::Sender<()>,

    pub log: Log,
    pub writer: LogWriter,
    pub forest: Forest,
    pub reserve: Reserve,
    pub worker: OnceLock<Addr<Worker>>,

    pub network: Arc<dyn Network>,
    pub peers: Peers,
    /// Answers the calls of members, as `doorman` does those of others.
    pub handler: RwLock<Option<CallHandler>>,
    pub doorman: RwLock<Option<CallHandler>>,
    pub snapshots_in: Throttle,
    pub snapshots_out: Throttle,

    pub reads: ReadQueue,
    pub routes: Routes,
    pub open_replicas: RwLock<FxHashMap<TabletId, Arc<Replica>>>,
    accounts: RwLock<BTreeMap<TenantId, Arc<Account>>>,
    foreground_requests: AtomicU64,
    last_number: AtomicU64,
}

impl Node {
    pub fn open(
        config: Config,
        seams: Seams,
        arbiters: Vec<ArbiterHandle>,
        logger: Logger,
    ) -> Result<Self, StorageError> {
        fs::create_dir_all(&config.dir)?;
        let log_dir = config.dir.join("log");
        let log = Log::open(&*seams.disk, &log_dir, config.log_limit_bytes)?;
        let ledger = Ledger::open(&log, &log_dir)?;
        let tablets_dir = config.dir.join("tablets");
        if !Identity::is_in(&log)
            && fs::read_dir(&tablets_dir).is_ok_and(|mut it| it.next().is_some())
        {
            return Err(StorageError::LogMissing);
        }
        let mut trees = Vec::new();
        for tablet in log.tablets() {
            trees.extend(log.state(tablet)?.map(|state| (tablet, state.tree)));
        }
        let forest = Forest::open(tablets_dir, config.block_cache_bytes, &trees)?;
        File::open(&config.dir)?.sync_all()?;

        let identity = Identity::boot(log.clone())?;
        let boot = identity.boot;
        let roster = identity.roster().unwrap_or_else(|| Roster {
            cluster: config.cluster_id,
            addresses: config.peers.clone(),
            ..Roster::default()
        });
        Ok(Self {
            expulsion: watch::Sender::default(),
            identity,
            draining: AtomicBool::new(false),
            logger,
            tickers: arbiters.iter().map(|_| Arc::default()).collect(),
            arbiters,
            vigil: Vigil::default(),
            settled: watch::Sender::default(),
            clock: Clock::new(
                seams.clock,
                roster.timekeepers(config.node),
                config.max_clock_offset,
            ),
            writer: LogWriter::start(log.clone(), ledger)?,
            log,
            forest,
            reserve: Reserve::new(seams.disk),
            worker: OnceLock::new(),
            network: seams.network,
            peers: Peers::new(roster),
            handler: RwLock::default(),
            doorman: RwLock::default(),
            snapshots_in: Throttle::new(config.snapshot_bytes_per_second),
            snapshots_out: Throttle::new(config.snapshot_bytes_per_second),
            reads: ReadQueue::default(),
            routes: Routes::default(),
            open_replicas: RwLock::default(),
            accounts: RwLock::default(),
            foreground_requests: AtomicU64::new(0),
            last_number: AtomicU64::new(boot << 32),
            config,
        })
    }

    pub fn id(&self) -> NodeId {
        self.config.node
    }

    /// Never the same twice on this node, across restarts too.
    pub fn unique_number(&self) -> u64 {
        self.last_number.fetch_add(1, Relaxed)
    }

    pub fn status(&self) -> PeerStatus {
        PeerStatus {
            boot: self.identity.boot,
            draining: self.draining.load(Relaxed),
            disk_is_low: self.reserve.is_low(),
            lacks_time: self.clock.now().is_none(),
            stretch: self.tickers.iter().map(|ticker| ticker.stretch()).fold(1, u32::max),
        }
    }

    pub fn pong(&self) -> Pong {
        let PeerStatus { boot, draining, disk_is_low, stretch, .. } = self.status();
        Pong { boot, draining, disk_is_low, stretch, ..self.clock.pong() }
    }

    pub fn expel(&self, reason: String, is_removal: bool) {
        self.expulsion.send_modify(|it| _ = it.get_or_insert(Expulsion { reason, is_removal }));
    }

    pub fn arbiter_of(&self, tablet: TabletId) -> usize {
        tablet.0 as usize % self.arbiters.len()
    }

    pub fn ticker(&self, tablet: TabletId) -> &Ticker {
        &self.tickers[self.arbiter_of(tablet)]
    }

    pub fn replica(&self, tablet: TabletId) -> Option<Arc<Replica>> {
        self.open_replicas.read().get(&tablet).cloned()
    }

    pub fn replicas(&self) -> Vec<Arc<Replica>> {
        self.open_replicas.read().values().cloned().collect()
    }

    pub fn leader(&self, tablet: TabletId) -> Option<Leader> {
        self.open_replicas.read().get(&tablet)?.leader()
    }

    pub fn account(&self, tenant: TenantId) -> Arc<Account> {
        let known = self.accounts.read().get(&tenant).cloned();
        known.unwrap_or_else(|| self.accounts.write().entry(tenant).or_default().clone())
    }

    pub fn accounts(&self) -> BTreeMap<TenantId, Arc<Account>> {
        self.accounts.read().clone()
    }

    pub fn worker(&self) -> &Addr<Worker> {
        self.worker.get().expect("the worker starts before any replica")
    }

    pub fn review_memstores(&self) {
        self.worker().do_send(Review);
    }

    pub fn count_request(&self, priority: Priority) {
        self.foreground_requests.fetch_add(u64::from(priority == Priority::Foreground), Relaxed);
    }

    pub fn foreground_requests(&self) -> u64 {
        self.foreground_requests.load(Relaxed)
    }
}
