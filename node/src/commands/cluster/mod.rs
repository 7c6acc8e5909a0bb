//! `ebb cluster`

mod resize;

use std::path::{Path, PathBuf};
use std::pin::pin;

use anyhow::{Context, Result, bail};
use cluster_config::NodeId;
use mysql_async::prelude::Queryable;

use super::{say, say_how_to_connect, say_how_to_stop};
use crate::launcher::{
    Break, Fault, LAG_MS_MAX, Lifetime, LocalCluster, Port, Process, Program, Shape,
};
use crate::lock::Lock;
use crate::{client, signals};

pub const DEFAULT_DIR: &str = ".ebb";
/// Held by an `up` that waits in the foreground, so that `down` can end the wait.
const FOREGROUND_LOCK_FILE: &str = "foreground.lock";
const AUTO_TTL: &str = "ALTER SYSTEM SET enable_kv_ttl = true, kv_ttl_job_interval = '10s', \
    kv_ttl_reclaim_after_task = true TENANT = all_user";

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The folder for the cluster's data, settings and logs
    #[arg(long, global = true, default_value = DEFAULT_DIR)]
    dir: PathBuf,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Create or restart the cluster, and wait until it serves
    Up(Up),
    /// Show each node, and the moves under way
    Status {
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
    /// Add a node, and wait until it has its share of the data
    Add {
        /// A tablet's replicas are kept in different zones
        #[arg(long)]
        zone: Option<String>,
    },
    /// Move one node's data to the others, and then delete the node and its folder
    Remove { node: u32 },
    /// Stop one node cleanly
    Stop { node: u32 },
    /// Start one node again
    Start { node: u32 },
    /// Kill one node, as a crash would
    Kill { node: u32 },
    /// Stop every node, and keep the data
    Down,
    /// Freeze one node's process (needs `up --faults`)
    Pause { node: u32 },
    /// Let a paused node go on
    Resume { node: u32 },
    /// Cut one node off from the others, but not from clients (needs `up --faults`)
    Isolate { node: u32 },
    /// Delay all that the other nodes send to one node (needs `up --faults`)
    Lag {
        node: u32,
        /// The delay in milliseconds; 0 ends it
        #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(LAG_MS_MAX)))]
        ms: u32,
    },
    /// End every pause, isolation and lag
    Heal,
    /// For the launcher: run the proxy between the nodes
    #[command(hide = true)]
    Proxy {
        #[arg(long, value_name = "PID")]
        stop_with_parent: Option<u32>,
    },
}

#[derive(Debug, clap::Args)]
struct Up {
    #[command(flatten)]
    shape: Shape,
    /// Return once it serves, and leave it running
    #[arg(long)]
    detach: bool,
    /// Delete expired rows every 10 seconds, and give their disk space back
    #[arg(long)]
    auto_ttl: bool,
    /// The key of the tenant `test` for the document API, in base64
    #[arg(long, value_name = "KEY", value_parser = document_key)]
    document_key: Option<String>,
}

fn document_key(text: &str) -> table::Result<String> {
    table::cluster::parse_document_key(text).map(|_| text.to_owned())
}

pub async fn run(Arguments { dir, action }: Arguments) -> Result<()> {
    let open = || LocalCluster::open(&dir, Program::current(Lifetime::Detached)?);
    let report = |node, was_running, done| {
        say(format!("Node {node} {}.", if was_running { done } else { "was already down" }));
    };
    match action {
        Action::Up(options) => up(&dir, &options).await?,
        Action::Status { json: true } => say(serde_json::to_string(&open()?.status().await?)?),
        Action::Status { json: false } => status(&open()?).await?,
        Action::Add { zone } => resize::add(open()?, zone.as_deref()).await?,
        Action::Remove { node } => resize::remove(open()?, NodeId(node)).await?,
        Action::Stop { node } => report(node, open()?.stop(NodeId(node)).await?, "has stopped"),
        Action::Kill { node } => report(node, open()?.kill(NodeId(node)).await?, "was killed"),
        Action::Start { node } => start(&open()?, NodeId(node)).await?,
        Action::Down => {
            let cluster = open()?;
            if let Some(foreground) = Process::holding(dir.join(FOREGROUND_LOCK_FILE))? {
                foreground.stop().await?;
            }
            down(&cluster).await?;
        }
        Action::Pause { node } => {
            open()?.pause(NodeId(node)).await?;
            say(format!("Node {node} is paused."));
        }
        Action::Resume { node } => {
            open()?.resume(NodeId(node)).await?;
            say(format!("Node {node} is running."));
        }
        Action::Isolate { node } => {
            open()?.impose(Fault::Isolated { node: NodeId(node), by: Break::Stall }).await?;
            say(format!("Node {node} is cut off from the other nodes. Clients still reach it."));
        }
        Action::Lag { node, ms } => {
            open()?.impose(Fault::Lagging { node: NodeId(node), ms }).await?;
            say(format!("Node {node} hears from the other nodes {ms} ms late."));
        }
        Action::Heal => {
            open()?.heal().await?;
            say("No node is paused, isolated or lagging.");
        }
        Action::Proxy { stop_with_parent } => open()?.run_proxy(stop_with_parent).await?,
    }
    Ok(())
}

async fn up(dir: &Path, options: &Up) -> Result<()> {
    let mut stop_requested = pin!(signals::stop_requested()?);
    let lifetime = if options.detach { Lifetime::Detached } else { Lifetime::WithLauncher };
    let cluster = tokio::select! {
        cluster = LocalCluster::up(dir, options.shape, Program::current(lifetime)?) => cluster?,
        () = &mut stop_requested => bail!("interrupted before the cluster was ready"),
    };
    if let Err(error) = configure(&cluster, options).await {
        cluster.down().await?;
        return Err(error);
    }
    let lock_file = dir.join(FOREGROUND_LOCK_FILE);
    let _foreground = if options.detach { None } else { Lock::try_take(&lock_file)? };

    say(format!("The cluster in {} is ready.", dir.display()));
    status(&cluster).await?;
    say_how_to_connect(&cluster);
    if options.detach {
        say_how_to_stop(&cluster);
        return Ok(());
    }
    say("Press Ctrl-C to stop it.");
    stop_requested.await;
    down(&cluster).await
}

async fn configure(cluster: &LocalCluster, options: &Up) -> Result<()> {
    if options.auto_ttl {
        execute(cluster, "sys", AUTO_TTL).await.context("cannot turn on --auto-ttl")?;
    }
    if let Some(key) = &options.document_key {
        let statement = format!("ALTER SYSTEM SET DOCUMENT KEY = '{key}'");
        execute(cluster, "test", &statement).await.context("cannot set --document-key")?;
    }
    Ok(())
}

async fn execute(cluster: &LocalCluster, tenant: &str, statement: &str) -> Result<()> {
    let node = cluster.layout.nodes().next().context("the cluster has no node")?;
    let address = cluster.layout.address(node, Port::Sql);
    let mut connection = client::connect_as_root(address, tenant).await?;
    connection.query_drop(statement).await?;
    Ok(connection.disconnect().await?)
}

async fn status(cluster: &LocalCluster) -> Result<()> {
    let status = cluster.status().await?;
    say(status.grid());
    if !status.moves.is_empty() {
        say(status.moves_grid());
    }
    if status.moves.len() + status.moves_planned > 0 {
        say(resize::describe(&status));
    }
    if status.nodes.iter().any(|node| !node.faults.is_empty()) {
        say("`ebb cluster heal` ends the faults.");
    } else if !status.has_majority() {
        say("Too few nodes are up to serve: `ebb cluster up` starts the rest.");
    }
    Ok(())
}

async fn start(cluster: &LocalCluster, node: NodeId) -> Result<()> {
    let stop_requested = signals::stop_requested()?;
    let started = async {
        let status = cluster.start(node).await?;
        cluster.await_catch_up(&[node]).await.map(|()| status)
    };
    let status = tokio::select! {
        status = started => status?,
        () = stop_requested => bail!("interrupted before node {node} was ready"),
    };
    if status.has_majority() && status.node(node).is_some_and(|it| it.ready) {
        say(format!("Node {node} is serving on {}.", cluster.layout.address(node, Port::Sql)));
    } else {
        say(format!("Node {node} is up, and will serve once it reaches a majority."));
    }
    Ok(())
}

async fn down(cluster: &LocalCluster) -> Result<()> {
    cluster.down().await?;
    say(format!("The cluster is down. Its data stays in {}.", cluster.layout.dir.display()));
    Ok(())
}
