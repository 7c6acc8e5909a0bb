//! One node, from its settings to a clean stop.
//!
//! Whatever can be refused is checked before anything is written: the folder, then the ports. So a
//! start that fails founds nothing, and can be repeated with other settings.
//!
//! A clean stop is a courtesy. What was acknowledged is on disk already, and `kill -9` loses
//! nothing.

mod listeners;
mod process;
mod routes;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cluster_config::settings::Settings;
use raftstore::{Seams, Store};
use slog::{Logger, info};
use table::cluster::Cluster;

use crate::folder::{DataFolder, Identity};
use crate::health::{self, Health};
use crate::signals;
use listeners::Listeners;
use routes::Routed;

/// How long clients of a node that is not ready wait in the listen queue. After that it lets them
/// in, so that they get errors which say what is wrong.
const READY_PATIENCE: Duration = Duration::from_secs(5);

/// Runs until a signal asks it to stop, or until `parent` ends.
pub fn run(settings: &Settings, mut seams: Seams, parent: Option<u32>) -> Result<()> {
    seams.network =
        Arc::new(Routed { routes: settings.peer_routes.clone(), network: seams.network });
    let in_folder = || format!("cannot use the data folder {}", settings.data_dir.display());
    let folder = DataFolder::inspect(settings).with_context(in_folder)?;
    let identity = &folder.identity;
    let listeners = Listeners::bind(settings, identity)?;
    // Storage threads may outlive this function, so only the end of the process unlocks.
    std::mem::forget(folder.claim().with_context(in_folder)?);

    let log = process::logger(settings.log_level);
    let open_files = process::raise_open_file_limit()?;
    info!(log, "starting"; "version" => env!("CARGO_PKG_VERSION"), "node" => %identity.node_id,
        "cluster" => &identity.cluster_name, "data_dir" => %settings.data_dir.display(),
        "worker_threads" => settings.worker_threads, "open_files" => open_files);

    let node = Node { settings, identity, log };
    actix::System::new().block_on(node.run(listeners, seams, parent))
}

struct Node<'a> {
    settings: &'a Settings,
    identity: &'a Identity,
    log: Logger,
}

impl Node<'_> {
    async fn run(&self, listeners: Listeners, seams: Seams, parent: Option<u32>) -> Result<()> {
        let stop_requested = signals::stop_requested()?;
        let advertised = listeners.advertised(self.identity)?;
        let http = tokio::net::TcpListener::from_std(listeners.http)?;

        let in_folder = || format!("cannot open the data in {}", self.settings.data_dir.display());
        let store = Store::start(self.store_config(), seams, listeners.peer, self.log.clone())
            .with_context(in_folder)?;
        let arbiters = store.arbiters().to_vec();
        let cluster = Cluster::start(
            store.clone(),
            self.identity.members.clone(),
            advertised,
            self.log.clone(),
        );
        let cluster = cluster.await.with_context(in_folder)?;

        let serve_sql = async {
            _ = tokio::time::timeout(READY_PATIENCE, cluster.ready()).await;
            let connections = self.settings.max_connections;
            sql::serve(listeners.sql, cluster.clone(), arbiters, connections, self.log.clone())
                .await
        };
        let announce = async {
            cluster.ready().await;
            info!(self.log, "ready"; "sql" => &self.settings.sql_address);
        };
        let serve_health = health::serve(http, || self.health(&cluster));
        tokio::select! {
            Err(error) = serve_sql => return Err(error).context("cannot accept SQL connections"),
            _ = async { tokio::join!(serve_health, announce) } => {}
            reason = store.expelled() => bail!(reason),
            () = stop_requested => info!(self.log, "stopping on a signal"),
            () = signals::orphaned(parent) => info!(self.log, "stopping: the launcher has ended"),
        }
        cluster.shutdown().await;
        info!(self.log, "stopped");
        Ok(())
    }

    fn store_config(&self) -> raftstore::Config {
        raftstore::Config {
            node: self.identity.node_id,
            cluster: self.identity.cluster_name.clone(),
            cluster_id: None,
            dir: self.settings.data_dir.clone(),
            peers: self.identity.members.clone(),
            worker_threads: self.settings.worker_threads,
            block_cache_bytes: self.settings.block_cache_bytes,
            log_limit_bytes: self.settings.raft_log_limit_bytes,
            max_clock_offset: self.settings.max_clock_offset,
        }
    }

    fn health(&self, cluster: &Cluster) -> Health {
        let status = cluster.status();
        Health {
            cluster: self.identity.cluster_name.clone(),
            node: status.node,
            ready: status.ready,
            meta_leader: status.meta_leader,
            replicas: status.replicas,
            leaders: status.leaders,
        }
    }
}
