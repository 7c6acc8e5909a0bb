//! What a cluster costs while nobody uses it, and how long it takes to fill and to restart.
//!
//! Each size gets a cluster of its own. The difference between two rows is the cost of their
//! difference in tablets or in nodes.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use ebb::grid::Grid;
use integration::{TestCluster, eventually};
use tokio::time::{Instant, sleep};

/// For replicas to notice that they are idle.
const LULL: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "The idle load")]
pub struct Sizes {
    /// The sizes of cluster to measure
    #[arg(long, value_delimiter = ',', default_value = "3")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=64))]
    nodes: Vec<u32>,
    /// The numbers of tablets to measure on each
    #[arg(long, value_delimiter = ',', default_value = "3000")]
    tablets: Vec<u32>,
    /// The tablets of one table
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    partitions: u32,
}

/// CPU, memory and disk are those of the node that needs the most.
pub async fn measure(binary: &Path, sizes: &Sizes, period: Duration) -> Result<Grid> {
    let columns =
        ["nodes", "tablets", "create s", "% of a core", "memory MB", "disk MB", "restart s"];
    let mut grid = Grid { columns: columns.map(String::from).into(), rows: Vec::new() };
    for &nodes in &sizes.nodes {
        for &tablets in &sizes.tablets {
            eprintln!("  idle: {nodes} nodes, {tablets} tablets");
            let cluster = TestCluster::up(binary, nodes, &[]).await?;
            let tables = tables(tablets, sizes.partitions);
            let created = create(&cluster, &tables).await?;
            cluster.await_stillness().await?;
            sleep(LULL).await;
            let core_share = core_share(&cluster, period).await?;
            let (mut memory, mut disk) = (0, 0);
            for node in cluster.layout.nodes() {
                memory = memory.max(cluster.resident_bytes(node)?);
                disk = disk.max(cluster.folder_bytes(node)?);
            }
            let restarted = restart(&cluster, &tables).await?;
            cluster.finish()?;

            let figures = [
                created.as_secs_f64(),
                100.0 * core_share,
                memory as f64 / 1e6,
                disk as f64 / 1e6,
                restarted.as_secs_f64(),
            ];
            let size = [nodes, tablets].map(|count| count.to_string());
            grid.rows.push(size.into_iter().chain(figures.map(|it| format!("{it:.1}"))).collect());
        }
    }
    Ok(grid)
}

/// Each table's name and tablets.
fn tables(tablets: u32, partitions: u32) -> Vec<(String, u32)> {
    let firsts = (0..tablets).step_by(partitions as usize);
    firsts.map(|first| (format!("idle_{first}"), partitions.min(tablets - first))).collect()
}

/// Until each tablet holds a row.
async fn create(cluster: &TestCluster, tables: &[(String, u32)]) -> Result<Duration> {
    let mut session = cluster.session(cluster.meta_leader().await?).await?;
    session.run("SET ob_query_timeout = 600000000").await?;
    let began = Instant::now();
    for (table, tablets) in tables {
        let partitions = format!("PARTITION BY HASH (id) PARTITIONS {tablets}");
        session.run(&format!("CREATE TABLE {table} (id INT PRIMARY KEY) {partitions}")).await?;
        session.insert(table, &Vec::from_iter((0..*tablets).map(|id| [id.into()]))).await?;
    }
    Ok(began.elapsed())
}

async fn core_share(cluster: &TestCluster, period: Duration) -> Result<f64> {
    let times =
        || cluster.layout.nodes().map(|it| cluster.cpu_time(it)).collect::<Result<Vec<_>>>();
    let (before, began) = (times()?, Instant::now());
    sleep(period).await;
    let most = times()?.into_iter().zip(before).map(|(after, before)| after - before).max();
    Ok(most.unwrap_or_default().div_duration_f64(began.elapsed()))
}

/// From the start of the processes, until every tablet has answered a strong read.
async fn restart(cluster: &TestCluster, tables: &[(String, u32)]) -> Result<Duration> {
    cluster.down().await?;
    let began = Instant::now();
    cluster.start_all().await?;
    let mut session = cluster.session(cluster.meta_leader().await?).await?;
    for (table, tablets) in tables {
        let rows = eventually(async || session.count(table).await).await?;
        ensure!(rows == u64::from(*tablets), "{table} has {rows} of its {tablets} rows");
    }
    Ok(began.elapsed())
}
