//! The meta leader is killed while it is half way through a tablet, in each job.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};
use cluster_config::NodeId;
use integration::{Session, TestCluster, eventually};

use super::{Destination, Hold, Operator, create_large, files_in, refusal};
use crate::{FIRST, cluster_of};

const EVENT_PARTITIONS: u64 = 3;
const LARGE_PARTITIONS: u64 = 8;

#[tokio::test]
async fn a_backup_under_writes_restores_into_a_larger_cluster_with_a_node_killed_in_each_job()
-> Result<()> {
    let destination = Destination::new()?;
    let (acknowledged, pads) = back_up_under_writes(&destination).await?;

    let cluster = cluster_of(4, &[]).await?;
    let victim = cluster.meta_leader().await?;
    let mut operator = Operator::at(&cluster, cluster.neighbour(victim)).await?;
    let hold = Hold::on(&cluster).await?;
    operator.begin_restore("copy", &destination.uri).await?;
    hold.catches(victim).await?;
    assert_eq!(operator.tenants().await?, ["copy RESTORE"]);
    assert_eq!(refusal(operator.alter("TRIGGER TTL TENANT = copy").await)?.0, 10506);
    refusal(cluster.session_in("copy", victim).await)?;
    kill_leader(&cluster, victim, hold).await?;
    operator.restore_ending().await?.is("SUCCESS", "enable_kv_ttl off")?;
    assert_eq!(operator.tenants().await?, ["copy NORMAL"]);

    cluster.start(victim).await?;
    let mut copy = cluster.session_in("copy", victim).await?;
    assert_eq!(copy.column::<String>(PADS).await?, pads);
    for partition in 0..LARGE_PARTITIONS {
        let query = format!("SELECT DISTINCT n FROM large PARTITION (p{partition})");
        let rounds: Vec<u64> = copy.column(&query).await?;
        ensure!(matches!(rounds[..], [n] if n >= acknowledged), "{rounds:?} of {acknowledged}");
    }
    for partition in 0..EVENT_PARTITIONS {
        let query = format!("SELECT id FROM events PARTITION (p{partition}) ORDER BY id");
        let ids: Vec<u64> = copy.column(&query).await?;
        let mut written = (partition..).step_by(EVENT_PARTITIONS as usize);
        assert!(ids.iter().all(|&id| written.next() == Some(id)), "{ids:?} has a gap");
        assert!(written.next() >= Some(acknowledged), "{ids:?} of {acknowledged}");
    }
    for table in ["events", "large"] {
        copy.compare_replicas(table).await?;
    }
    cluster.finish()
}

const PADS: &str = "SELECT CONCAT(id, ' ', CRC32(pad)) FROM large ORDER BY id";

/// Returns how many rounds of writes were acknowledged before the backup, and the [`PADS`].
async fn back_up_under_writes(destination: &Destination) -> Result<(u64, Vec<String>)> {
    let cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    let events = "CREATE TABLE events (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS";
    session.run(&format!("{events} {EVENT_PARTITIONS}")).await?;
    create_large(&mut session, LARGE_PARTITIONS, 320).await?;
    let pads = session.column(PADS).await?;

    let victim = cluster.meta_leader().await?;
    let survivor = cluster.neighbour(victim);
    let (rounds, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let await_round = async || {
        let seen = rounds.load(Relaxed);
        eventually(async || {
            ensure!(rounds.load(Relaxed) > seen + 1, "the writer is stuck");
            Ok(())
        })
        .await
    };
    let back_up = async {
        let mut operator = Operator::at(&cluster, survivor).await?;
        let hold = Hold::on(&cluster).await?;
        await_round().await?;
        let acknowledged = rounds.load(Relaxed);
        operator.begin_backup(&destination.uri).await?;
        hold.catches(victim).await?;
        await_round().await?;
        let progress = "SELECT CONCAT(STATUS, ' ', TABLET_COUNT, ' ', FINISH_TABLET_COUNT <= 3) \
                        FROM oceanbase.CDB_OB_BACKUP_JOBS";
        assert_eq!(operator.0.cell::<String>(progress).await?, "DOING 11 1");
        assert!(
            refusal(operator.begin_restore("early", &destination.uri).await)?
                .1
                .contains("unfinished")
        );
        kill_leader(&cluster, victim, hold).await?;
        operator.backup_ending().await?.is("COMPLETED", "")?;
        is_over.store(true, Relaxed);
        Ok(acknowledged)
    };
    let writer = write(cluster.session(survivor).await?, &rounds, &is_over);
    let (acknowledged, ()) = tokio::try_join!(back_up, writer)?;
    // The image, the manifest and the tablets, and not what the victim left half written.
    assert_eq!(files_in(&destination.latest()?)?.len(), 2 + 11);
    cluster.finish().map(|()| (acknowledged, pads))
}

/// Each round adds an event, and changes all the rows of each large tablet at once.
async fn write(mut session: Session, rounds: &AtomicU64, is_over: &AtomicBool) -> Result<()> {
    session.run("SET ob_query_timeout = 100000000").await?;
    while !is_over.load(Relaxed) {
        session.run(&format!("INSERT INTO events VALUES ({})", rounds.load(Relaxed))).await?;
        session.run("UPDATE large SET n = n + 1").await?;
        rounds.fetch_add(1, Relaxed);
    }
    Ok(())
}

async fn kill_leader(cluster: &TestCluster, victim: NodeId, hold: Hold<'_>) -> Result<()> {
    ensure!(cluster.kill(victim).await?, "node {victim} was down already");
    hold.lift()
}
