//! One node, from its settings to a clean stop.
//!
//! Whatever can be refused is checked before anything is written: the folder, the ports and the
//! certificates. So a start that fails founds nothing, and can be repeated with other settings.
//!
//! A clean stop is a courtesy. What was acknowledged is on disk already, and `kill -9` loses
//! nothing.

mod http;
mod join;
mod listeners;
mod log;
mod peer_routes;
mod process;
mod root_password;
mod security;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cluster_config::settings::Settings;
use ports::Limits;
use raftstore::{Expulsion, Seams, Secured, Store};
use slog::{Logger, info, warn};
use table::catalog::NodeInfo;
use table::cluster::{Cluster, Deadline, JoinRequest};

use crate::folder::{DataFolder, Identity};
use crate::signals;
use listeners::Listeners;
use peer_routes::Routed;
use security::Security;

/// How long clients of a node that is not ready wait in the listen queue. After that it lets them
/// in, so that they get errors which say what is wrong.
const READY_PATIENCE: Duration = Duration::from_secs(5);
/// After this, the groups that a stopping node still leads elect a leader by themselves.
const HAND_OVER_PATIENCE: Duration = Duration::from_secs(10);

/// Runs until a signal asks it to stop, until `parent` ends, or until it leaves the cluster.
pub fn run(settings: &Settings, mut seams: Seams, parent: Option<u32>) -> Result<()> {
    process::avoid_huge_pages();
    let in_folder = || format!("cannot use the data folder {}", settings.data_dir.display());
    let folder = DataFolder::inspect(settings).with_context(in_folder)?;
    let listeners = Listeners::bind(settings, &folder)?;
    let info = listeners.advertised(settings, &folder)?;
    let security = Security::load(settings, &listeners, &info)?;
    // Storage threads may outlive this function, so only the end of the process unlocks.
    std::mem::forget(folder.claim().with_context(in_folder)?);

    let log = log::open(settings.log_level, settings.log_format);
    let open_files = process::raise_open_file_limit()?;
    info!(log, "starting"; "version" => env!("CARGO_PKG_VERSION"),
        "data_dir" => %settings.data_dir.display(),
        "worker_threads" => settings.worker_threads, "open_files" => open_files,
        "peer_tls" => security.peers.is_some(), "client_tls" => security.service.is_some());
    if open_files < process::open_files_needed(settings.max_connections) {
        warn!(
            log,
            "clients could use up the open files that storage needs: raise the hard limit, or lower max_connections"
        );
    }

    let routes = settings.peer_routes.clone();
    seams.network = Arc::new(Routed { routes, network: seams.network });
    if let Some(tls) = security.peers.clone() {
        seams.network = Arc::new(Secured { tls, network: seams.network });
    }
    let node = Node { settings, info, security, folder, seams, log };
    actix::System::new().block_on(node.run(listeners, parent))
}

struct Node<'a> {
    settings: &'a Settings,
    folder: DataFolder,
    info: NodeInfo,
    security: Security,
    seams: Seams,
    log: Logger,
}

impl Node<'_> {
    async fn run(mut self, listeners: Listeners, parent: Option<u32>) -> Result<()> {
        let (signalled, log) = (signals::stop_requested()?, self.log.clone());
        let mut stop_requested = Box::pin(async {
            tokio::select! {
                () = signalled => info!(log, "stopping on a signal"),
                () = signals::orphaned(parent) => info!(log, "stopping: the launcher has ended"),
            }
        });
        let identity = tokio::select! {
            identity = self.identity() => identity?,
            () = &mut stop_requested => return Ok(()),
        };
        let (store, cluster) = self.open(&identity, listeners.peer).await.with_context(|| {
            format!("cannot open the data in {}", self.settings.data_dir.display())
        })?;

        let (settings, tls) = (self.settings, &self.security.service);
        let limits = client_limits(settings);
        let serve_sql = async {
            _ = tokio::time::timeout(READY_PATIENCE, cluster.ready()).await;
            let arbiters = store.arbiters().to_vec();
            sql::serve(listeners.sql, cluster.clone(), arbiters, limits, tls.clone(), log.clone())
                .await
        };
        let serve_obkv = serve_obkv(listeners.obkv, &cluster, &store, limits, &log);
        let announce = async {
            cluster.ready().await;
            if let Some(password) = &self.security.root_password {
                password.impose(&cluster, &log).await;
            }
            info!(log, "ready"; "sql" => &self.settings.sql_address, "node" => %identity.node_id,
                "cluster" => &identity.cluster_name);
            process::allow_huge_pages_when_filled(&store).await;
        };
        let name = identity.cluster_name.clone();
        let serve_http =
            http::serve(listeners.http, cluster.clone(), name, settings, tls.clone(), &log);
        tokio::select! {
            Err(error) = serve_sql => return Err(error).context("cannot accept SQL connections"),
            Err(error) = serve_http => return Err(error).context("cannot serve HTTP"),
            _ = async { tokio::join!(self.security.keep_warning(&log), serve_obkv, announce) } => {}
            expulsion = store.expelled() => self.leave(&expulsion, &cluster)?,
            () = stop_requested => store.hand_over(Deadline::now() + HAND_OVER_PATIENCE).await,
        }
        cluster.shutdown().await;
        info!(log, "stopped");
        Ok(())
    }

    /// The folder's, or else one that the cluster at `join` gives.
    async fn identity(&mut self) -> Result<Identity> {
        let Settings { join, cluster_name, node_id, .. } = self.settings.clone();
        let (None, Some(address)) = (&self.folder.identity, join) else {
            return Ok(self.folder.identity.clone().expect("a node that does not join founds"));
        };
        let token = self.folder.join_token()?;
        let request = JoinRequest { token, cluster_name, node: node_id, info: self.info.clone() };
        let welcome = join::ask(&request, &*self.seams.network, &address, &self.log).await?;
        Ok(self.folder.settle(welcome)?)
    }

    async fn open(
        &self,
        identity: &Identity,
        peer: std::net::TcpListener,
    ) -> Result<(Store, Cluster)> {
        let Self { settings, seams, log, .. } = self;
        let config = raftstore::Config {
            node: identity.node_id,
            cluster: identity.cluster_name.clone(),
            cluster_id: identity.joined,
            dir: settings.data_dir.clone(),
            peers: identity.members.clone(),
            worker_threads: settings.worker_threads,
            block_cache_bytes: settings.block_cache_bytes,
            log_limit_bytes: settings.raft_log_limit_bytes,
            disk_reserve_bytes: settings.disk_reserve_bytes,
            snapshot_bytes_per_second: settings.snapshot_bytes_per_second,
            max_clock_offset: settings.max_clock_offset,
        };
        let store = Store::start(config, seams.clone(), peer, log.clone())?;
        if let Some(address) = &settings.join {
            store.meet(address.clone());
        }
        let (founders, info) = (identity.founders(), self.info.clone());
        Ok((store.clone(), Cluster::start(store, founders, info, log.clone()).await?))
    }

    /// A node that serves until it is removed has done as it was asked. Any other has failed.
    fn leave(&self, expulsion: &Expulsion, cluster: &Cluster) -> Result<()> {
        self.folder.note(expulsion)?;
        if !(expulsion.is_removal && cluster.status().ready) {
            bail!("{}", expulsion.reason);
        }
        info!(self.log, "stopping: {}", expulsion.reason);
        Ok(())
    }
}

fn client_limits(settings: &Settings) -> Limits {
    Limits {
        connections: settings.max_connections,
        strangers: settings.max_handshakes,
        handshake: settings.handshake_timeout,
    }
}

/// Returns only if there is no port to serve.
async fn serve_obkv(
    listener: Result<std::net::TcpListener>,
    cluster: &Cluster,
    store: &Store,
    limits: Limits,
    log: &Logger,
) {
    let serve = async {
        let listener = listener?;
        _ = tokio::time::timeout(READY_PATIENCE, cluster.ready()).await;
        anyhow::Ok(
            obkv::serve(listener, cluster.clone(), store.arbiters(), limits, log.clone()).await?,
        )
    };
    let Err(error) = serve.await;
    warn!(log, "not serving OBKV: {error:#}");
}
