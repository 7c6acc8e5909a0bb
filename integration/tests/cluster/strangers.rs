//! Connections that never say who they are, on every port.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use cluster_config::NodeId;
use ebb::launcher::Port;
use futures_util::future::try_join_all;
use history::rest::{self, Connection};
use integration::{TestCluster, eventually, kv};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use obkv::wire::{Call, Header};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::{BINARY, FIRST, cluster_of};

const STALLED: usize = 1000;
const GARBLED: usize = 200;
const OFFERED_BYTES: usize = 120_000;
/// Less than the stalled offer on one port alone.
const GROWTH_BYTES_MAX: u64 = 110 << 20;
const PATIENCE: Duration = Duration::from_secs(60);

/// As much of a first message as a stranger can send without being refused or finishing it.
fn endless_opening(port: Port, with_tls: bool) -> Vec<u8> {
    let padded = |start: &[u8], bytes| [start, &vec![b'a'; bytes - start.len()]].concat();
    let record = |start: &[u8]| [&b"\x16\x03\x01\x3a\x98"[..], &padded(start, 15_000)].concat();
    let client_hello = [record(b"\x01\0\xff\x00"), record(b""), record(b""), record(b"")].concat();
    match port {
        Port::Sql if with_tls => [&b"\x20\0\0\x01\0\x8a\0\0"[..], &[0; 28], &client_hello].concat(),
        Port::Http | Port::Peer if with_tls => client_hello,
        Port::Sql => padded(b"\0\x40\0\x01", 16_000),
        Port::Obkv => {
            let header = Header { call: Call::LOGIN, ..Header::default() };
            header.frame(|out| out.extend(vec![0; OFFERED_BYTES]))[..OFFERED_BYTES].to_vec()
        }
        Port::Http => padded(b"GET / HTTP/1.1\r\nx: ", OFFERED_BYTES),
        Port::Peer => padded(b"\0\x10\0\0\x01", 4000),
    }
}

async fn besiege(address: SocketAddr, opening: Vec<u8>) -> Result<Vec<TcpStream>> {
    let (mut strangers, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    for number in 0..STALLED + GARBLED {
        let stranger = TcpStream::connect(address).await?;
        let garbage: Vec<u8>;
        let bytes = if number < GARBLED {
            garbage = (0..number * 10).map(|_| random.u8(..)).collect();
            &garbage
        } else if number % 10 == 0 {
            &[][..]
        } else {
            &opening
        };
        // What the kernel does not take at once stays unsent, and the node may have hung up.
        stranger.writable().await?;
        _ = stranger.try_write(bytes);
        strangers.push(stranger);
    }
    Ok(strangers)
}

async fn withstands_a_siege(with_tls: bool) -> Result<()> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most.min(1 << 16), most)?;
    // So that nobody gets in merely because the strangers' time is up.
    let settings = [("handshake_timeout", "10m"), ("max_connections", "10")];
    let cluster = TestCluster::up_with_tls(Path::new(BINARY), 2, with_tls, &settings).await?;
    let address = |port| cluster.layout.address(FIRST, port);
    let clients = async || {
        let documents = async {
            let mut documents = Connection::open(address(Port::Http)).await?;
            documents.send("GET", "dbs", &[], &Value::Null).await?.success().map(|_| documents)
        };
        tokio::try_join!(cluster.session(FIRST), cluster.kv(FIRST), documents)
    };
    let mut admin = cluster.session(FIRST).await?;
    admin.run("CREATE TABLE t (k BIGINT PRIMARY KEY)").await?;
    admin.run(&rest::key_statement()).await?;
    let (mut sql, mut table, mut documents) = clients().await?;
    let before = cluster.resident_bytes(FIRST)?;

    let sieges = Port::ALL.map(|port| besiege(address(port), endless_opening(port, with_tls)));
    let _strangers = timeout(PATIENCE, try_join_all(sieges)).await??;
    sql.run("INSERT INTO t VALUES (1)").await?;
    ensure!(table.execute("t", kv::get([1.into()], &["k"])).await?.entity.properties.len() == 1);
    documents.send("POST", "dbs", &[], &json!({"id": "shop"})).await?.success()?;
    let besieged = cluster.resident_bytes(FIRST)?;

    // These queue behind all the strangers.
    cluster.kill(NodeId(2)).await?;
    cluster.start(NodeId(2)).await?;
    let (mut newcomer, ..) = timeout(PATIENCE, clients()).await??;
    newcomer.run("INSERT INTO t VALUES (2)").await?;
    cluster.await_stillness().await?;

    let growth = besieged.max(cluster.resident_bytes(FIRST)?).saturating_sub(before);
    ensure!(growth < GROWTH_BYTES_MAX, "the node grew by {} MiB", growth >> 20);
    let log = cluster.log(FIRST)?;
    ensure!(log.contains("closing the oldest") && log.lines().count() < 100, "{log}");
    cluster.finish()
}

#[tokio::test]
async fn a_thousand_on_each_port_cost_little_and_keep_nobody_out() -> Result<()> {
    withstands_a_siege(false).await?;
    withstands_a_siege(true).await
}

#[tokio::test]
async fn a_drip_does_not_keep_one_in() -> Result<()> {
    let settings = [("handshake_timeout", "1s")];
    let cluster = TestCluster::up_with_tls(Path::new(BINARY), 1, true, &settings).await?;
    let drip = async |port, with_tls| {
        let mut stranger = TcpStream::connect(cluster.layout.address(FIRST, port)).await?;
        let opening = endless_opening(port, with_tls);
        let (start, rest) = opening.split_at(50);
        stranger.write_all(start).await?;
        let (mut reader, mut writer) = stranger.split();
        let dripping = async {
            for byte in rest {
                _ = writer.write_u8(*byte).await;
                sleep(Duration::from_millis(100)).await;
            }
        };
        let closed = async { while reader.read_u8().await.is_ok() {} };
        let ended = timeout(PATIENCE, async {
            tokio::select! { () = dripping => {}, () = closed => {} }
        });
        ensure!(ended.await.is_ok(), "{port:?} lets it stay");
        Ok(())
    };
    let both = Port::ALL.into_iter().flat_map(|port| [drip(port, false), drip(port, true)]);
    try_join_all(both).await?;
    cluster.finish()
}

#[tokio::test]
async fn only_so_many_http_connections_stay_open_and_none_without_a_key() -> Result<()> {
    let cluster = cluster_of(1, &[("max_connections", "2")]).await?;
    // Gives the connection, and whether the node keeps it open.
    let get = async |path, status| {
        let mut connection = Connection::open(cluster.layout.address(FIRST, Port::Http)).await?;
        let response = connection.send("GET", path, &[], &Value::Null).await?;
        ensure!(response.status == status, "{response:?}");
        Ok((connection, response.header("connection").ok() != Some("close")))
    };
    assert!(!get("dbs", 401).await?.1);
    cluster.session(FIRST).await?.run(&rest::key_statement()).await?;
    let mut idle = Vec::new();
    for _ in 0..20 {
        idle.push(get("dbs", 200).await?);
    }
    assert_eq!(idle.iter().filter(|(_, is_kept)| *is_kept).count(), 2);
    assert!(!get("health", 200).await?.1 && !get("services", 200).await?.1);
    drop(idle);
    eventually(async || {
        ensure!(get("dbs", 200).await?.1, "the closed connections still count");
        Ok(())
    })
    .await?;
    cluster.finish()
}

#[tokio::test]
async fn a_first_request_may_be_larger_than_what_a_stranger_may_send() -> Result<()> {
    let cluster = cluster_of(1, &[]).await?;
    let post = async || {
        let mut connection = Connection::open(cluster.layout.address(FIRST, Port::Http)).await?;
        let database = json!({"id": "shop", "note": "a".repeat(ports::STRANGER_BYTES_MAX * 3 / 2)});
        anyhow::Ok(connection.send("POST", "dbs", &[], &database).await?.status)
    };
    assert_eq!(post().await?, 401);
    cluster.session(FIRST).await?.run(&rest::key_statement()).await?;
    assert_eq!(post().await?, 201);
    cluster.finish()
}
