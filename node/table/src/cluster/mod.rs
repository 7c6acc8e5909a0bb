//! The whole cluster, as seen from one node: the API that the front doors call.
//!
//! Any node takes any request. It finds the table in its own copy of the catalog (`lookup`), and
//! takes a write to each tablet's leader (`write`) or a read to a replica that is fresh enough
//! (`read`). Both are made for a [`Client`], which remembers what it has seen. Statements that
//! change the catalog go through the meta group (`statements`, `tables`, `meta`). The key-value API
//! is in `key_value`, and the routes that its clients ask for in `directory`. The document API has
//! `documents`, `resources` and `document_keys`. Before any of this, a door has its caller checked
//! by `access`.
//!
//! What only one node knows is asked of it through `peers`: its `status`, its `connections`, and a
//! `survey` of its replica's rows.
//!
//! # Stale catalogs
//!
//! A node's catalog may be behind, and correctness never rests on its being current. Each request
//! carries the schema version that it was planned with, and the tablet refuses any other, or all
//! of them once it is retired. The node then refreshes its catalog and tells the door to plan
//! again (`routing`). To keep that rare, a statement returns only once every reachable node has
//! acted on it, and a node that has not heard from the meta group for ten seconds stops trusting
//! its copy, except for logins and relaxed reads.
//!
//! # In the background
//!
//! Nothing is commanded. Each loop compares the catalog with the world, and closes the gap, so a
//! restart or a failover needs no recovery of its own:
//!
//! - every node opens, steers and destroys its replicas (`replicas`), and compacts them (`freeze`);
//! - each tablet's leader has its lazy indexes catch up (`lazy`), and backs it up or loads it
//!   (`transfers`);
//! - the meta leader carries DDL into the tablets (`jobs`), begins moves (`balancer`), starts the
//!   daily freeze, and recycles the TTL history (`duties`).
//!
//! # Outcomes
//!
//! A write is applied, refused, or unknown ([`Code::OUTCOME_UNKNOWN`]). Unknown is never reported
//! as refused, and a statement that changed some tablets and failed in others says so.

mod access;
mod balancer;
mod check;
mod claims;
mod client;
mod connections;
mod crew;
mod cursors;
mod directory;
mod document_keys;
mod documents;
mod duties;
mod freeze;
mod jobs;
mod key_value;
mod lazy;
mod local;
mod local_read;
mod lookup;
mod membership;
mod meta;
mod peers;
mod read;
mod remote_read;
mod replicas;
mod resources;
mod routing;
mod sequences;
mod slow;
mod startup;
mod statements;
mod status;
pub(crate) mod survey;
mod tables;
mod time;
mod transfers;
mod write;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use cluster_config::settings::Members;
use cluster_config::{NodeId, Timestamp};
use parking_lot::Mutex;
pub use raftstore::Deadline;
use raftstore::{StorageError, Store};
use slog::Logger;
use tokio::sync::watch;
use tokio::time::Instant;

pub use self::access::Claim;
use self::balancer::Review;
use self::client::Shares;
pub use self::client::{Client, Reader};
use self::connections::Connections;
pub use self::connections::{Kill, Presence, Process, Work};
use self::cursors::Cursors;
pub use self::directory::{Directory, Endpoint, OBKV_VERSION, RouteId};
pub use self::document_keys::parse_document_key;
pub use self::documents::{Committed, DocumentPage, DocumentReader};
pub use self::key_value::{Mutation, RangeQuery, RangeRows, RowCall};
pub(crate) use self::local::{absent, state};
pub use self::membership::{JoinRequest, Welcome};
use self::meta::Contact;
pub(crate) use self::peers::Question;
pub use self::read::Scan;
use self::sequences::Sequences;
pub(crate) use self::status::{Leaderships, MemstoreUse};
pub use self::status::{MemberStatus, MoveStatus, NodeStatus};
use crate::catalog::Catalog;
pub use crate::catalog::NodeInfo;
use crate::monitor::Monitor;
use crate::{Code, Error, Result};

/// Something that a statement's author should know, though the statement succeeded.
pub type Warning = Error;

/// How often the background loops look at what does not announce its changes: time and leaders.
const TICK: Duration = Duration::from_millis(100);
/// How long background work waits for a majority before it tries again.
const ATTEMPT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// Cheap to clone, and usable from any tokio runtime.
#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

struct Shared {
    store: Store,
    logger: Logger,
    this_node: NodeInfo,
    catalog: watch::Sender<Arc<Catalog>>,
    contact: Contact,
    review: Mutex<Option<Arc<Review>>>,
    monitor: Monitor,
    shares: Shares,
    sequences: Sequences,
    cursors: Cursors,
    connections: Connections,
    slow_lines: Mutex<slow::Ration>,
    last_confirmed_time: Mutex<Option<(Timestamp, Instant)>>,
    /// The version of the catalog that this node's replicas and budgets reflect.
    reconciled: watch::Sender<u64>,
    ready: watch::Sender<bool>,
    replicas_behind: AtomicUsize,
    stopping: watch::Sender<bool>,
}

impl Cluster {
    /// Opens this node's replica of the meta group and starts the background work, without
    /// waiting for other nodes. Only a founder is given `founders`, each with its peer address.
    pub async fn start(
        store: Store,
        founders: Option<Members>,
        this_node: NodeInfo,
        logger: Logger,
    ) -> Result<Self, StorageError> {
        let catalog = watch::Sender::default();
        store.open(meta::replica(store.node(), founders.as_ref(), catalog.clone())).await?;
        let this_node = NodeInfo { disk: Some(store.disk()), ..this_node };
        let cluster = Self(Arc::new(Shared {
            store,
            logger,
            this_node,
            catalog,
            contact: Contact::new(),
            review: Mutex::default(),
            monitor: Monitor::default(),
            shares: Shares::default(),
            sequences: Sequences::default(),
            cursors: Cursors::default(),
            connections: Connections::default(),
            slow_lines: Mutex::default(),
            last_confirmed_time: Mutex::default(),
            reconciled: watch::Sender::default(),
            ready: watch::Sender::default(),
            replicas_behind: AtomicUsize::default(),
            stopping: watch::Sender::default(),
        }));
        cluster.answer_peers();
        cluster.answer_strangers();
        cluster.start_monitoring();
        cluster.spawn(cluster.clone().start_up(founders));
        cluster.spawn(cluster.clone().keep_in_touch());
        cluster.spawn(cluster.clone().remember_time());
        cluster.spawn(cluster.clone().reconcile_replicas());
        cluster.spawn(cluster.clone().balance());
        cluster.spawn(cluster.clone().report_moves());
        cluster.spawn(cluster.clone().compact_when_owed());
        cluster.spawn(cluster.clone().run_jobs());
        cluster.spawn(cluster.clone().run_transfers());
        cluster.spawn(cluster.clone().keep_up_lazy_indexes());
        cluster.spawn(cluster.clone().oversee_freezes());
        cluster.spawn(cluster.clone().recycle_history());
        cluster.spawn(crate::expiry::start(cluster.clone()));
        Ok(cluster)
    }

    /// Waits until this node has caught up with the catalog, has a confirmed clock, and has
    /// opened its replicas.
    pub async fn ready(&self) {
        until(&self.0.ready, |ready| *ready).await;
    }

    /// Stops the background work, and then the store.
    pub async fn shutdown(&self) {
        self.0.stopping.send_replace(true);
        self.0.stopping.closed().await;
        self.store().shutdown().await;
    }

    pub fn node(&self) -> NodeId {
        self.store().node()
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn monitor(&self) -> &Monitor {
        &self.0.monitor
    }

    pub(crate) fn logger(&self) -> &Logger {
        &self.0.logger
    }

    /// Resolves when the node shuts down.
    pub(crate) async fn stopped(&self) {
        until(&self.0.stopping, |stopping| *stopping).await;
    }

    /// Runs `work` until it ends or the node shuts down.
    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let cluster = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = cluster.stopped() => {}
                () = work => {}
            }
        });
    }
}

async fn until<T>(value: &watch::Sender<T>, holds: impl FnMut(&T) -> bool) {
    value.subscribe().wait_for(holds).await.expect("the sender is borrowed, so it is alive");
}

/// Runs something slow where it cannot stall the Raft actors.
pub(crate) async fn off_arbiter<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(_) => Err(shutting_down()),
    }
}

fn shutting_down() -> Error {
    Code::UNAVAILABLE.error("The node is shutting down")
}

fn after(wait: Duration) -> Deadline {
    Deadline::now() + wait
}
