//! What the index of a container saves a query, and what each indexing mode costs a write. Figures
//! compare only within one run.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use ebb::grid::Grid;
use futures_util::future::try_join_all;
use history::rest::{self, Connection, Response};
use integration::TestCluster;
use integration::turns::{Stopwatch, Turns};
use serde_json::{Value, json};

const CONTAINERS: &str = "dbs/bench/colls";
const PARTITION_KEY: &str = "x-ms-documentdb-partitionkey";
const BATCH: u64 = 100;
const MODES: [&str; 3] = ["consistent", "lazy", "none"];
/// How many documents a query matches, and whether the index covers its filter.
const QUERIES: [(u64, bool); 4] = [(1, true), (10, true), (100, true), (10, false)];
const TIME_PER_QUERY: Duration = Duration::from_secs(1);

/// Measures the document API's queries and writes on three nodes. The data goes in TMPDIR.
#[derive(Debug, Parser)]
struct Arguments {
    /// The binary to measure, such as target/release/ebb
    #[arg(long, value_name = "PATH")]
    ebb: PathBuf,
    /// The sizes of the queried containers, in hundreds of documents
    #[arg(long, value_delimiter = ',', default_value = "10,100,1000", value_parser = 1..=100_000)]
    hundreds: Vec<i64>,
    /// Connections that write, spread over the nodes. Each has one request in flight.
    #[arg(long, default_value_t = 32, value_parser = 1..=1000)]
    clients: i64,
    /// The length of each turn of writes
    #[arg(long, default_value_t = 3, value_parser = 1..=3600)]
    seconds: i64,
    /// How many turns each mode has
    #[arg(long, default_value_t = 3, value_parser = 1..=100)]
    turns: i64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let cluster = TestCluster::up(&arguments.ebb, 3, &[]).await?;
    let node = cluster.layout.nodes().next().context("the cluster has no node")?;
    cluster.session(node).await?.run(&rest::key_statement()).await?;
    let mut admin = cluster.documents(node).await?;
    admin.send("POST", "dbs", &[], &json!({"id": "bench"})).await?.success()?;

    println!("{}", measure_queries(&mut admin, &arguments).await?);
    println!("{}", measure_writes(&cluster, &mut admin, &arguments).await?);
    cluster.finish()
}

/// Twenty values and about 400 bytes. Those of `by1`, `by10` and `by100` are each that many
/// documents', spread over the partition keys.
fn document(number: u64, key: u64, size: u64) -> Value {
    let word = || String::from_iter((0..12).map(|_| fastrand::lowercase()));
    let share = |matches| number % (size / matches);
    json!({
        "id": number.to_string(), "pk": key, "by1": share(1), "by10": share(10),
        "by100": share(100), "unindexed": share(10), "name": word(), "email": word(),
        "active": fastrand::bool(),
        "address": {"street": word(), "city": word(), "zip": fastrand::u32(..100_000)},
        "tags": [word(), word(), word()], "scores": [fastrand::f64(), fastrand::f64()],
        "visits": fastrand::u16(..), "agent": word(), "referrer": word(),
    })
}

async fn create(admin: &mut Connection, mode: &str) -> Result<String> {
    let policy = json!({"indexingMode": mode, "excludedPaths": [{"path": "/unindexed/?"}]});
    let definition =
        json!({"id": mode, "partitionKey": {"paths": ["/pk"]}, "indexingPolicy": policy});
    admin.send("POST", CONTAINERS, &[], &definition).await?.success()?;
    Ok(format!("{CONTAINERS}/{mode}"))
}

async fn measure_queries(admin: &mut Connection, arguments: &Arguments) -> Result<Grid> {
    let mut rows = Vec::new();
    for size in arguments.hundreds.iter().map(|&hundreds| hundreds as u64 * BATCH) {
        let link = create(admin, "consistent").await?;
        for key in 0..size / BATCH {
            let body = |at| document(key * BATCH + at, key, size);
            let create = |at| json!({"operationType": "Create", "resourceBody": body(at)});
            let (batch, key) = (Value::from_iter((0..BATCH).map(create)), format!("[{key}]"));
            let flags =
                ["x-ms-cosmos-is-batch-request", "x-ms-cosmos-batch-atomic"].map(|it| (it, "true"));
            let headers = [flags[0], flags[1], (PARTITION_KEY, &key), ("prefer", "return=minimal")];
            admin.send("POST", &format!("{link}/docs"), &headers, &batch).await?.success()?;
        }
        for (matches, is_indexed) in QUERIES {
            let path = if is_indexed { format!("by{matches}") } else { "unindexed".to_owned() };
            let mut stopwatch = Stopwatch::until(Instant::now() + TIME_PER_QUERY);
            let mut charge = String::new();
            while stopwatch.lap() {
                let last =
                    query(admin, &link, &path, fastrand::u64(..size / matches), matches).await?;
                charge = last.header("x-ms-request-charge")?.to_owned();
            }
            let by = if is_indexed { "index" } else { "scan" };
            rows.push(vec![
                size.to_string(),
                matches.to_string(),
                by.into(),
                stopwatch.percentile_ms(50),
                charge,
            ]);
        }
        admin.send("DELETE", &link, &[], &Value::Null).await?.success()?;
    }
    Ok(Grid {
        columns: ["documents", "matches", "by", "p50 ms", "charge"].map(String::from).into(),
        rows,
    })
}

/// An aggregate, so that one page is all of it.
async fn query(
    admin: &mut Connection,
    link: &str,
    path: &str,
    value: u64,
    matches: u64,
) -> Result<Response> {
    let query = json!({"query": format!("SELECT VALUE COUNT(1) FROM c WHERE c.{path} = {value}")});
    let headers = [("content-type", "application/query+json")];
    let response =
        admin.send("POST", &format!("{link}/docs"), &headers, &query).await?.success()?;
    ensure!(response.body["Documents"] == json!([matches]), "{query} gave {}", response.body);
    Ok(response)
}

/// Each turn has a new container, so no mode pays for the indexing that another has put off.
async fn measure_writes(
    cluster: &TestCluster,
    admin: &mut Connection,
    arguments: &Arguments,
) -> Result<Grid> {
    let mut sides = MODES.map(|mode| (mode, Turns::default()));
    for _ in 0..arguments.turns {
        for (mode, writes) in &mut sides {
            let link = create(admin, mode).await?;
            cluster.await_stillness().await?;
            take_turn(cluster, arguments, &format!("{link}/docs"), writes).await?;
            admin.send("DELETE", &link, &[], &Value::Null).await?.success()?;
        }
    }
    let row = |(mode, mut writes): (&str, Turns)| {
        vec![
            mode.to_owned(),
            format!("{:.0}", writes.per_second()),
            writes.percentile_ms(50),
            writes.percentile_ms(99),
            format!("{:.0}", writes.node_cpu_us_per_request()),
        ]
    };
    let columns = ["mode", "creates/s", "p50 ms", "p99 ms", "node CPU µs/create"];
    Ok(Grid { columns: columns.map(String::from).into(), rows: sides.map(row).into() })
}

async fn take_turn(
    cluster: &TestCluster,
    arguments: &Arguments,
    feed: &str,
    writes: &mut Turns,
) -> Result<()> {
    let seats = cluster.seats(arguments.clients as usize).into_iter();
    let connections = try_join_all(seats.map(|node| cluster.documents(node))).await?;
    let write = |mut connection: Connection, mut stopwatch: Stopwatch| {
        let feed = feed.to_owned();
        async move {
            while stopwatch.lap() {
                let key = fastrand::u64(..1000);
                let (document, key) =
                    (document(fastrand::u64(..), key, 1 << 20), format!("[{key}]"));
                let headers = [(PARTITION_KEY, &*key), ("prefer", "return=minimal")];
                connection.send("POST", &feed, &headers, &document).await?.success()?;
            }
            Ok(stopwatch)
        }
    };
    writes.take(cluster, Duration::from_secs(arguments.seconds as u64), connections, write).await
}
