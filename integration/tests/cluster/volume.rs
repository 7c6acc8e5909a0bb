//! Data that does not fit in memory, and disk that comes back.

use std::ops::Range;

use anyhow::{Result, ensure};
use integration::{Session, TestCluster, eventually};
use mysql_async::prelude::Queryable;

use crate::expiring::{Events, LONG_AGO};
use crate::{FIRST, cluster_of};

const MB: u64 = 1_000_000;
const ROW_BYTES: u64 = 8000;
const BATCH_ROWS: u64 = 100;

/// Random, so that it does not compress, and the same for the same id.
fn payload(id: u64) -> Vec<u8> {
    let mut bytes = vec![0; ROW_BYTES as usize];
    fastrand::Rng::with_seed(id).fill(&mut bytes);
    bytes
}

fn batches(rows: u64) -> impl Iterator<Item = Range<u64>> {
    (0..rows / BATCH_ROWS).map(|batch| batch * BATCH_ROWS..(batch + 1) * BATCH_ROWS)
}

async fn create_blobs(session: &mut Session) -> Result<()> {
    let create = format!(
        "CREATE TABLE events (id BIGINT PRIMARY KEY, at TIMESTAMP NULL, body VARBINARY({ROW_BYTES})) \
         TTL (at + INTERVAL 1 DAY) PARTITION BY HASH(id) PARTITIONS 3"
    );
    session.run(&create).await.map(drop)
}

/// Nine rows in ten are expired.
async fn insert_blobs(session: &mut Session, ids: Range<u64>) -> Result<()> {
    let row = |id: u64| [id.into(), (!is_live(id)).then_some(LONG_AGO).into(), payload(id).into()];
    session.insert("events", &ids.map(row).collect::<Vec<_>>()).await
}

fn is_live(id: u64) -> bool {
    id.is_multiple_of(10)
}

/// Checks each row's bytes, and returns the ids in order.
async fn read_blobs(session: &mut Session, ids: Range<u64>) -> Result<Vec<u64>> {
    let query = "SELECT id, body FROM events WHERE id >= ? AND id < ? ORDER BY id";
    let rows: Vec<(u64, Vec<u8>)> = session.connection().exec(query, (ids.start, ids.end)).await?;
    for (id, body) in &rows {
        ensure!(*body == payload(*id), "row {id} came back changed");
    }
    Ok(rows.into_iter().map(|(id, _)| id).collect())
}

fn assert_memory_is_bounded(cluster: &TestCluster, limit_bytes: u64) -> Result<()> {
    for node in cluster.layout.nodes() {
        let resident = cluster.resident_bytes(node)?;
        assert!(resident < limit_bytes, "node {node} holds {} MB", resident / MB);
    }
    Ok(())
}

#[tokio::test]
async fn many_times_the_memstore_limit_loads_and_reads_back_in_bounded_memory() -> Result<()> {
    const DATA_BYTES: u64 = 256 * MB;
    const MEMORY_BYTES_MAX: u64 = 200 * MB;
    let cluster = cluster_of(3, &[("block_cache_size", "8M")]).await?;
    let mut session = cluster.session(FIRST).await?;
    session.run("ALTER SYSTEM SET memstore_limit = '16M'").await?;
    create_blobs(&mut session).await?;

    for ids in batches(DATA_BYTES / ROW_BYTES) {
        insert_blobs(&mut session, ids).await?;
        assert_memory_is_bounded(&cluster, MEMORY_BYTES_MAX)?;
    }
    let mut session = cluster.session(cluster.neighbour(FIRST)).await?;
    for ids in batches(DATA_BYTES / ROW_BYTES) {
        assert_eq!(read_blobs(&mut session, ids.clone()).await?, Vec::from_iter(ids));
        assert_memory_is_bounded(&cluster, MEMORY_BYTES_MAX)?;
    }
    assert_eq!(session.count("events").await?, DATA_BYTES / ROW_BYTES);
    assert_memory_is_bounded(&cluster, MEMORY_BYTES_MAX)?;
    cluster.finish()
}

#[tokio::test]
async fn a_task_and_a_major_freeze_give_the_disk_back() -> Result<()> {
    const ROWS: u64 = 300 * MB / ROW_BYTES;
    let cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    create_blobs(&mut session).await?;
    for ids in batches(ROWS) {
        insert_blobs(&mut session, ids).await?;
    }
    await_folders(&cluster, 300 * MB..u64::MAX).await?;

    session.run("ALTER SYSTEM SET enable_kv_ttl = true").await?;
    session.run("ALTER SYSTEM TRIGGER TTL").await?;
    Events { expired: ROWS / 10 * 9, live: ROWS / 10 }.finish_exactly(&mut session).await?;
    session.run("ALTER SYSTEM MAJOR FREEZE").await?;
    await_folders(&cluster, 0..120 * MB).await?;

    cluster.crash_and_restart().await?;
    let kept = read_blobs(&mut cluster.session(FIRST).await?, 0..ROWS).await?;
    assert_eq!(kept, Vec::from_iter((0..ROWS).filter(|id| is_live(*id))));
    cluster.finish()
}

async fn await_folders(cluster: &TestCluster, wanted_bytes: Range<u64>) -> Result<()> {
    eventually(async || {
        for node in cluster.layout.nodes() {
            let bytes = cluster.folder_bytes(node)?;
            ensure!(wanted_bytes.contains(&bytes), "node {node}'s folder holds {} MB", bytes / MB);
        }
        Ok(())
    })
    .await
}
