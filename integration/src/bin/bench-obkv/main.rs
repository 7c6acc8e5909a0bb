//! OBKV beside prepared SQL: the same work on the same three-node cluster, in turns. Figures compare
//! only within one run.

mod load;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use ebb::grid::Grid;
use futures_util::future::try_join_all;
use integration::TestCluster;
use integration::harness::Protocol;
use integration::turns::{Stopwatch, Turns};

use load::{Connection, Load};

/// Measures OBKV and prepared SQL statements under the same loads. The data goes in TMPDIR.
#[derive(Debug, Parser)]
struct Arguments {
    /// The binary to measure, such as target/release/ebb
    #[arg(long, value_name = "PATH")]
    ebb: PathBuf,
    /// The loads to run [default: all]
    #[arg(long = "load", value_delimiter = ',')]
    loads: Vec<Load>,
    /// Connections, spread over the nodes. Each has one request in flight.
    #[arg(long, default_value_t = 64, value_parser = 1..=1000)]
    clients: i64,
    /// The size of the table
    #[arg(long, default_value_t = 100_000, value_parser = 1000..=100_000_000)]
    rows: i64,
    /// The length of each turn
    #[arg(long, default_value_t = 3, value_parser = 1..=3600)]
    seconds: i64,
    /// How many turns each protocol has at each load. If it is odd, SQL goes first more often.
    #[arg(long, default_value_t = 4, value_parser = 1..=100)]
    turns: i64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let cluster = TestCluster::up(&arguments.ebb, 3, &[]).await?;
    load::fill(&cluster, arguments.rows).await?;
    cluster.await_stillness().await?;

    let mut rows = Vec::new();
    for &load in if arguments.loads.is_empty() { Load::value_variants() } else { &arguments.loads }
    {
        let mut sides =
            [Protocol::Sql, Protocol::Obkv].map(|protocol| (protocol, Turns::default()));
        for _ in 0..arguments.turns {
            for (protocol, figures) in &mut sides {
                take_turn(&cluster, &arguments, load, *protocol, figures).await?;
            }
            // Whoever goes second meets the other's compactions.
            sides.reverse();
        }
        sides.sort_by_key(|(protocol, _)| *protocol == Protocol::Obkv);
        rows.extend(sides.map(|(protocol, figures)| row(load, protocol, figures)));
    }
    let columns = ["load", "protocol", "requests/s", "p50 ms", "p99 ms", "node CPU µs/request"];
    println!("{}", Grid { columns: columns.map(String::from).into(), rows });
    cluster.finish()
}

async fn take_turn(
    cluster: &TestCluster,
    arguments: &Arguments,
    load: Load,
    protocol: Protocol,
    figures: &mut Turns,
) -> Result<()> {
    let seats = cluster.seats(arguments.clients as usize).into_iter();
    let connections =
        try_join_all(seats.map(|node| Connection::open(cluster, node, protocol, load))).await?;
    let (length, rows) = (Duration::from_secs(arguments.seconds as u64), arguments.rows);
    let client = |mut connection: Connection, mut stopwatch: Stopwatch| async move {
        while stopwatch.lap() {
            connection.request(load, rows).await?;
        }
        Ok(stopwatch)
    };
    figures.take(cluster, length, connections, client).await
}

fn row(load: Load, protocol: Protocol, mut figures: Turns) -> Vec<String> {
    vec![
        format!("{load:?}").to_lowercase(),
        format!("{protocol:?}").to_uppercase(),
        format!("{:.0}", figures.per_second()),
        figures.percentile_ms(50),
        figures.percentile_ms(99),
        format!("{:.1}", figures.node_cpu_us_per_request()),
    ]
}
