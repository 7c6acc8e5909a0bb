//! A replica set of three MongoDB nodes on loopback, whose TTL index deletes the expired rows.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use bson::{Bson, DateTime, Document, doc};
use ebb::launcher::PortBlock;
use integration::eventually;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use crate::Size;
use crate::dataset::{Dataset, Row};
use crate::readings::{Measure, Readings, Scale};
use crate::servers::System;
use crate::table::{DRAIN_MAX, POLL_INTERVAL};

const ROWS_PER_INSERT: u64 = 10_000;

/// The TTL monitor starts once the rows are in, and then hardly rests.
const SETTINGS: &[&str] = &[
    "--replSet=peer",
    "--bind_ip=127.0.0.1",
    "--nounixsocket",
    "--wiredTigerCacheSizeGB=2",
    "--setParameter=ttlMonitorEnabled=false",
    "--setParameter=ttlMonitorSleepSecs=1",
];

pub async fn drain_half(mongod: &Path, size: Size, readings: &mut Readings) -> Result<()> {
    let (ports, dir) = (PortBlock::reserve()?, tempfile::tempdir()?);
    let addresses =
        [0, 1, 2].map(|node| SocketAddr::from(([127, 0, 0, 1], ports.base_port + node)));
    let mut servers = Vec::new();
    for address in addresses {
        servers.push(start(mongod, address, dir.path()).await?);
    }
    let mut primary = elect_first(addresses).await?;
    let dataset = Dataset { rows: size.drain_rows, expired_percent: 50 };
    load(&mut primary, dataset).await?;
    let rows_per_second = drain(&mut primary, dataset).await?;
    readings.note(System::MongoDb, Measure::DrainOfHalf(Scale::Base), rows_per_second);
    for server in &mut servers {
        server.kill().await?;
    }
    Ok(())
}

async fn start(mongod: &Path, address: SocketAddr, dir: &Path) -> Result<Child> {
    let data = dir.join(address.port().to_string());
    std::fs::create_dir(&data)?;
    let mut command = Command::new(mongod);
    command.args(SETTINGS).arg(format!("--port={}", address.port())).arg("--dbpath").arg(data);
    let server = command.stdout(Stdio::null()).kill_on_drop(true).spawn()?;
    eventually(async || Connection::open(address).await?.admin(doc! { "ping": 1 }).await).await?;
    Ok(server)
}

async fn elect_first(addresses: [SocketAddr; 3]) -> Result<Connection> {
    let member = |(id, address): (i32, SocketAddr)| {
        doc! { "_id": id, "host": address.to_string(), "priority": i32::from(id == 0) }
    };
    let members: Vec<_> = (0..).zip(addresses).map(member).collect();
    let mut first = Connection::open(addresses[0]).await?;
    first.admin(doc! { "replSetInitiate": { "_id": "peer", "members": members } }).await?;
    eventually(async || {
        let hello = first.admin(doc! { "hello": 1 }).await?;
        ensure!(hello.get_bool("isWritablePrimary")?, "MongoDB has no primary");
        Ok(())
    })
    .await?;
    Ok(first)
}

async fn load(primary: &mut Connection, dataset: Dataset) -> Result<()> {
    let index = doc! { "key": { "c": 1 }, "name": "ttl", "expireAfterSeconds": 3600 };
    primary.run(doc! { "createIndexes": "drain", "indexes": [index] }).await?;
    let [expired, live] =
        ["2020-01-01T00:00:00Z", "2037-01-01T00:00:00Z"].map(DateTime::parse_rfc3339_str);
    let (expired, live) = (expired?, live?);
    for rows in dataset.batches(ROWS_PER_INSERT) {
        let document = |Row { key, text, is_expired }| {
            doc! { "_id": key, "b": text, "c": if is_expired { expired } else { live } }
        };
        let documents: Vec<_> = rows.into_iter().map(document).collect();
        let insert = doc! { "insert": "drain", "documents": documents, "writeConcern": { "w": 3 } };
        primary.run(insert).await?;
    }
    Ok(())
}

/// Returns the rows a second, from the first delete until a majority has committed the last.
async fn drain(primary: &mut Connection, dataset: Dataset) -> Result<f64> {
    ensure!(primary.rows().await? == dataset.rows, "MongoDB did not take every row");
    primary.admin(doc! { "setParameter": 1, "ttlMonitorEnabled": true }).await?;
    primary.await_rows_at_most(dataset.rows - 1).await?;
    let began = Instant::now();
    primary.await_rows_at_most(dataset.live()).await?;
    let majority = doc! { "w": "majority" };
    primary.run(doc! { "insert": "fence", "documents": [{}], "writeConcern": majority }).await?;
    let seconds = began.elapsed().as_secs_f64();
    ensure!(primary.rows().await? == dataset.live(), "MongoDB deleted live rows");
    Ok(dataset.expired() as f64 / seconds)
}

/// Sends commands as OP_MSG. A driver would bring a hundred crates for these few.
struct Connection(TcpStream);

impl Connection {
    async fn open(address: SocketAddr) -> Result<Self> {
        Ok(Self(TcpStream::connect(address).await?))
    }

    async fn rows(&mut self) -> Result<u64> {
        let reply = self.run(doc! { "count": "drain" }).await?;
        let count = reply.get("n").and_then(|n| n.as_i64().or(n.as_i32().map(i64::from)));
        Ok(count.context("no count")?.try_into()?)
    }

    async fn await_rows_at_most(&mut self, rows: u64) -> Result<()> {
        let began = Instant::now();
        while self.rows().await? > rows {
            ensure!(began.elapsed() < DRAIN_MAX, "MongoDB did not finish");
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    async fn admin(&mut self, command: Document) -> Result<Document> {
        self.run_in("admin", command).await
    }

    async fn run(&mut self, command: Document) -> Result<Document> {
        self.run_in("bench", command).await
    }

    async fn run_in(&mut self, database: &str, mut command: Document) -> Result<Document> {
        const OP_MSG: u32 = 2013;
        // The length, two request ids, the operation, its flags, and the kind of its one section.
        const HEAD_BYTES: usize = 21;
        command.insert("$db", database);
        let body = command.to_vec()?;
        let head = [u32::try_from(HEAD_BYTES + body.len())?, 0, 0, OP_MSG, 0].map(u32::to_le_bytes);
        self.0.write_all(&[head.as_flattened(), &[0], &body].concat()).await?;

        let mut head = [0; HEAD_BYTES];
        self.0.read_exact(&mut head).await?;
        let length = u32::from_le_bytes(head[..4].try_into()?) as usize;
        let mut body = vec![0; length.saturating_sub(HEAD_BYTES)];
        self.0.read_exact(&mut body).await?;
        let reply = Document::from_reader(&body[..])?;
        let has_failed = reply.get("ok") != Some(&Bson::Double(1.0))
            || ["writeErrors", "writeConcernError"].iter().any(|key| reply.contains_key(key));
        ensure!(!has_failed, "MongoDB answered {reply}");
        Ok(reply)
    }
}
