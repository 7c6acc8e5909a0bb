//! `ebb demo`: the example from OceanBase's TTL manual, then a failover, on real processes and
//! through the MySQL port.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use cluster_config::NodeId;
use indicatif::{ProgressBar, ProgressStyle};
use mysql_async::Conn;
use tokio::time::{Instant, sleep};

use super::{own_name, say, say_how_to_connect, say_how_to_stop};
use crate::grid::Grid;
use crate::launcher::{Lifetime, LocalCluster, Port, PortBlock, Program, Shape, Status};
use crate::terminal::counted;
use crate::{client, signals};

const CREATE_TABLE: &str = "\
create table ttl_table(a varchar(1024) primary key,
  b varchar(1024),
  c timestamp)
  TTL(c + INTERVAL 10 SECOND) partition by key(a) partitions 3";
/// The table's ten seconds, and one more because its column holds whole seconds.
const EXPIRY_WAIT: Duration = Duration::from_secs(11);
const TASKS: &str = "SELECT * FROM OCEANBASE.DBA_OB_KV_TTL_TASKS";
const HISTORY: &str = "SELECT * FROM OCEANBASE.DBA_OB_KV_TTL_TASK_HISTORY";
const ROWS: &str = "SELECT * FROM ttl_table";
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Leave the cluster running afterwards, to try things on
    #[arg(long)]
    keep: bool,
}

pub async fn run(Arguments { keep }: Arguments) -> Result<()> {
    let stop_requested = signals::stop_requested()?;
    let ports = PortBlock::reserve()?;
    let dir = tempfile::Builder::new().prefix("ebb-demo-").tempdir()?;
    let program = Program::current(if keep { Lifetime::Detached } else { Lifetime::WithLauncher })?;

    let shown = tokio::select! {
        shown = show(dir.path(), &ports, program.clone(), keep) => shown,
        () = stop_requested => Err(anyhow::anyhow!("interrupted")),
    };
    if keep && shown.is_ok() {
        drop(dir.keep());
    } else if let Ok(cluster) = LocalCluster::open(dir.path(), program) {
        cluster.down().await?;
    }
    shown
}

async fn show(dir: &Path, ports: &PortBlock, program: Program, keep: bool) -> Result<()> {
    say(bold(&format!("Starting three nodes in {}", dir.display())));
    let shape = Shape { nodes: Some(3), base_port: Some(ports.base_port), ..Shape::default() };
    let cluster = LocalCluster::up(dir, shape, program).await?;
    say(cluster.status().await?.grid());

    expire_rows(&mut Session::open(&cluster, NodeId(1)).await?).await?;
    let killed = lose_the_leader(&cluster).await?;

    if keep {
        cluster.start(killed).await?;
        heading(&format!("Node {killed} is back, and the cluster keeps running."));
        say_how_to_connect(&cluster);
        say_how_to_stop(&cluster);
    } else {
        heading("That is Ebb. For a cluster of your own:");
        say(format!("  {} cluster up", own_name()));
    }
    Ok(())
}

async fn expire_rows(session: &mut Session) -> Result<()> {
    heading("1. Create a table of three tablets, whose rows expire 10 seconds after column c.");
    session.show(CREATE_TABLE).await?;

    heading("2. Insert three rows.");
    for key in ["k1", "k2", "k3"] {
        session
            .show(&format!(r#"insert into ttl_table values("{key}", "hello obkv", now())"#))
            .await?;
    }
    session.show(ROWS).await?;

    heading("3. Wait until they expire, then start a task to delete them.");
    wait_with_progress(EXPIRY_WAIT).await?;
    session.show("ALTER SYSTEM SET enable_kv_ttl= true").await?;
    session.show("ALTER SYSTEM TRIGGER TTL").await?;

    heading("4. The task has a row for each tablet, with exact counts, and one for the tenant.");
    let at_work = ["PREPARED", "RUNNING", "PENDING"];
    let tablets_done = |tasks: &Grid| {
        let statuses = tasks.column("STATUS");
        statuses.len() != 1 && !statuses.iter().any(|status| at_work.contains(status))
    };
    session.show_when(TASKS, tablets_done).await?;

    heading("5. A finished task moves to the history.");
    session.show_when(HISTORY, |history| history.column("TABLE_ID").contains(&"-1")).await?;

    heading("6. The expired rows are gone.");
    let left = session.show(ROWS).await?.rows.len();
    ensure!(left == 0, "{left} expired rows are still there");
    Ok(())
}

/// Returns the node that was killed.
async fn lose_the_leader(cluster: &LocalCluster) -> Result<NodeId> {
    let leader = status_with_a_leader(cluster).await?.meta_leader.context("no leader")?;
    let survivor = cluster.layout.nodes().find(|node| *node != leader).context("one node")?;

    heading(&format!("7. Write a row through node {leader}, the leader, then kill -9 that node."));
    let insert = r#"insert into ttl_table values("k4", "still here", now() + INTERVAL 1 DAY)"#;
    Session::open(cluster, leader).await?.show(insert).await?;
    cluster.kill(leader).await?;
    say(format!("Node {leader} was killed."));

    heading(&format!("8. Read from node {survivor}. The other two carry on, and nothing is lost."));
    let found = Session::open(cluster, survivor).await?.show(ROWS).await?;
    ensure!(found.column("a") == ["k4"], "the row k4 is missing");
    say(status_with_a_leader(cluster).await?.grid());
    Ok(leader)
}

async fn status_with_a_leader(cluster: &LocalCluster) -> Result<Status> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let status = cluster.status().await?;
        if status.meta_leader.is_some() {
            return Ok(status);
        }
        ensure!(Instant::now() < deadline, "no leader was elected in {PATIENCE:?}");
        sleep(POLL_INTERVAL).await;
    }
}

/// A connection that prints as the MySQL client does.
struct Session(Conn);

impl Session {
    async fn open(cluster: &LocalCluster, node: NodeId) -> Result<Self> {
        let address = cluster.layout.address(node, Port::Sql);
        Ok(Self(client::connect(address, "root@test", Some("test")).await?))
    }

    async fn show(&mut self, statement: &str) -> Result<Grid> {
        self.show_when(statement, |_| true).await
    }

    /// Repeats the statement until its result is `wanted`, and shows that one.
    async fn show_when(&mut self, statement: &str, wanted: impl Fn(&Grid) -> bool) -> Result<Grid> {
        say(format!("ebb> {};", statement.replace('\n', "\n  -> ")));
        let deadline = Instant::now() + PATIENCE;
        loop {
            let began = Instant::now();
            let grid = client::query(&mut self.0, statement).await?;
            if wanted(&grid) {
                say(format!("{} ({:.3} sec)", self.describe(&grid), began.elapsed().as_secs_f64()));
                return Ok(grid);
            }
            if Instant::now() > deadline {
                bail!("the task did not finish in {PATIENCE:?}:\n{grid}");
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    fn describe(&self, grid: &Grid) -> String {
        match grid.rows.len() {
            _ if grid.columns.is_empty() => {
                format!("Query OK, {} affected", counted(self.0.affected_rows(), "row"))
            }
            0 => "Empty set".to_owned(),
            count => format!("{grid}\n{} in set", counted(count as u64, "row")),
        }
    }
}

async fn wait_with_progress(wait: Duration) -> Result<()> {
    let style = ProgressStyle::with_template("{bar:50} {elapsed} of {msg}")?;
    let seconds = format!("{}s", wait.as_secs());
    let bar = ProgressBar::new(wait.as_millis() as u64).with_style(style).with_message(seconds);
    let began = Instant::now();
    while began.elapsed() < wait {
        bar.set_position(began.elapsed().as_millis() as u64);
        sleep(POLL_INTERVAL).await;
    }
    bar.finish_and_clear();
    say(format!("(waited {} seconds)", wait.as_secs()));
    Ok(())
}

fn heading(text: &str) {
    say(format!("\n{}", bold(text)));
}

fn bold(text: &str) -> String {
    if io::stdout().is_terminal() { format!("\x1b[1m{text}\x1b[0m") } else { text.to_owned() }
}
