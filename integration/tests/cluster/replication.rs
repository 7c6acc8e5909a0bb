//! What a client was told stays true when nodes die.

use anyhow::{Result, ensure};
use cluster_config::NodeId;
use ebb::launcher::Port;
use futures_util::future::{join_all, select_all};
use integration::ledger::{Ledger, Outcome};
use integration::{TestCluster, eventually};

use crate::{FIRST, cluster_of};

const CLIENTS_PER_NODE: usize = 4;
const ROWS_PER_PHASE: u64 = 150;

/// Runs `faults` while clients write through every node, then audits through every node.
async fn under_writes(
    cluster: &TestCluster,
    tablets: u32,
    faults: impl AsyncFnOnce(&Ledger) -> Result<()>,
) -> Result<()> {
    let ledger = Ledger::create(&mut cluster.session(FIRST).await?, tablets).await?;
    let addresses = cluster.layout.nodes().map(|node| cluster.layout.address(node, Port::Sql));
    let clients = addresses.flat_map(|address| [address; CLIENTS_PER_NODE]);
    let clients = select_all(clients.map(|address| Box::pin(ledger.write_through(address))));
    let faults = async {
        ledger.advance(ROWS_PER_PHASE).await?;
        faults(&ledger).await?;
        ledger.advance(ROWS_PER_PHASE).await
    };
    tokio::select! {
        done = faults => done?,
        (never, ..) = clients => match never {},
    }
    for node in cluster.layout.nodes() {
        ledger.audit(&mut cluster.session(node).await?).await?;
    }
    Ok(())
}

async fn kill_each_in_turn(cluster: &TestCluster, ledger: &Ledger) -> Result<()> {
    for node in cluster.layout.nodes() {
        assert!(cluster.kill(node).await?, "node {node} had died by itself");
        ledger.advance(ROWS_PER_PHASE).await?;
        cluster.start(node).await?;
        ledger.advance(ROWS_PER_PHASE).await?;
    }
    Ok(())
}

#[tokio::test]
async fn killing_each_node_in_turn_loses_and_doubles_nothing() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    under_writes(&cluster, 6, async |ledger| kill_each_in_turn(&cluster, ledger).await).await?;
    cluster.finish()
}

#[tokio::test]
async fn killing_all_nodes_at_once_loses_and_doubles_nothing() -> Result<()> {
    // The small log makes the crashes land among flushes and truncations.
    let cluster = cluster_of(3, &[("raft_log_limit", "64K")]).await?;
    under_writes(&cluster, 2, async |ledger| {
        for _ in 0..3 {
            cluster.crash_and_restart().await?;
            ledger.advance(3 * ROWS_PER_PHASE).await?;
        }
        Ok(())
    })
    .await?;
    cluster.finish()
}

#[tokio::test]
async fn five_nodes_share_the_tablets_and_survive_the_loss_of_any() -> Result<()> {
    let cluster = cluster_of(5, &[]).await?;
    under_writes(&cluster, 10, async |ledger| kill_each_in_turn(&cluster, ledger).await).await?;
    let replicas: Vec<_> = cluster.status().await?.nodes.iter().map(|node| node.replicas).collect();
    assert_eq!(replicas, [7; 5], "a fifth of the table's 30 replicas, and the meta group's");
    cluster.finish()
}

#[tokio::test]
async fn without_a_majority_no_write_is_acknowledged_and_no_refused_one_is_stored() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let mut sessions = Vec::new();
    for _ in 0..6 {
        sessions.push(cluster.session(FIRST).await?);
    }
    let ledger = Ledger::create(&mut sessions[0], 3).await?;
    cluster.kill(NodeId(2)).await?;
    cluster.kill(NodeId(3)).await?;

    let mut outcomes = Vec::new();
    while !outcomes.contains(&Outcome::Refused) {
        assert!(outcomes.len() < 20, "a lone node never learns to refuse: {outcomes:?}");
        outcomes.extend(join_all(sessions.iter_mut().map(|it| ledger.write_row(it))).await);
        assert!(!outcomes.contains(&Outcome::Acknowledged), "{outcomes:?}");
    }

    cluster.start(NodeId(2)).await?;
    // A write to each tablet commits whatever the lone node had left in its log.
    for _ in 0..3 {
        assert_eq!(ledger.write_row(&mut sessions[0]).await, Outcome::Acknowledged);
    }
    ledger.audit(&mut sessions[0]).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_replica_that_missed_a_truncated_log_catches_up_by_snapshot() -> Result<()> {
    const ROWS: u64 = 4000;
    let cluster = cluster_of(3, &[("raft_log_limit", "64K"), ("snapshot_rate", "1M")]).await?;
    let (laggard, mut session) = (NodeId(3), cluster.session(FIRST).await?);
    session.run("CREATE TABLE t (id BIGINT PRIMARY KEY, filler VARCHAR(1000))").await?;
    session.run("INSERT INTO t VALUES (-1, 'deleted while the laggard is away')").await?;
    assert_eq!(cluster.session(laggard).await?.count("t").await?, 1);

    cluster.kill(laggard).await?;
    session.run("DELETE FROM t WHERE id = -1").await?;
    let rows: Vec<_> = (0..ROWS).map(|id| [id.into(), "x".repeat(1000).into()]).collect();
    for batch in rows.chunks(20) {
        session.insert("t", batch).await?;
    }
    cluster.start(laggard).await?;
    cluster.await_catch_up(&[laggard]).await?;
    let count = "SELECT /*+ READ_CONSISTENCY(EVENTUAL) */ COUNT(*) FROM t";
    assert_eq!(cluster.session(laggard).await?.column::<u64>(count).await?, [ROWS]);
    eventually(async || {
        ensure!(cluster.log(laggard)?.contains("installed a snapshot"), "no snapshot came");
        Ok(())
    })
    .await?;

    // Now the laggard is needed for a majority, and must keep the snapshot through a crash.
    cluster.kill(FIRST).await?;
    cluster.session(laggard).await?.run(&format!("INSERT INTO t VALUES ({ROWS}, '')")).await?;
    cluster.kill(laggard).await?;
    cluster.start(laggard).await?;
    let ids: Vec<u64> =
        cluster.session(laggard).await?.column("SELECT id FROM t ORDER BY id").await?;
    assert_eq!(ids, Vec::from_iter(0..=ROWS));
    cluster.finish()
}
