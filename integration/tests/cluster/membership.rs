//! Nodes come, go and are lost while the cluster serves.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use cluster_config::NodeId;
use integration::ledger::Ledger;
use integration::{Session, TestCluster, eventually};
use nix::sys::signal::Signal;

use crate::expiring::Events;
use crate::{FIRST, cluster_of};

const LOCATIONS: &str = "oceanbase.DBA_OB_TABLE_LOCATIONS";

/// The gap between the nodes with the most and the fewest.
fn gap(counts: &[usize]) -> usize {
    counts.iter().max().zip(counts.iter().min()).map_or(0, |(most, fewest)| most - fewest)
}

/// By what the nodes have open, and not by what the catalog wants.
async fn await_evenness(cluster: &TestCluster, tablets: usize) -> Result<()> {
    eventually(async || {
        let status = cluster.status().await?;
        let nodes = status.nodes.len();
        let replicas = Vec::from_iter(status.nodes.iter().map(|node| node.replicas));
        let leaders = Vec::from_iter(status.nodes.iter().map(|node| node.leaders));
        // Every node has a replica of the meta group, and one leads it.
        let is_complete = replicas.iter().sum::<usize>() == tablets * nodes.min(3) + nodes
            && leaders.iter().sum::<usize>() == tablets + 1;
        let is_even = gap(&replicas) <= 1 && gap(&leaders) <= 2;
        ensure!(is_complete && is_even, "{tablets} tablets are not even:\n{}", status.grid());
        Ok(())
    })
    .await
}

async fn audit_everywhere(cluster: &TestCluster, ledger: &Ledger) -> Result<()> {
    for node in cluster.layout.nodes() {
        let mut session = cluster.session(node).await?;
        ledger.audit(&mut session).await?;
        eventually(async || session.compare_replicas("ledger").await).await?;
    }
    Ok(())
}

async fn server_status(sys: &mut Session, node: NodeId) -> Result<String> {
    sys.cell(&format!("SELECT STATUS FROM oceanbase.DBA_OB_SERVERS WHERE ID = {node}")).await
}

#[tokio::test]
async fn one_node_grows_to_three_that_can_lose_it() -> Result<()> {
    let mut cluster = cluster_of(1, &[]).await?;
    let ledger = Ledger::create(&mut cluster.session(FIRST).await?, 4).await?;
    let first = cluster.sql_addresses([FIRST]);
    let grow = async {
        cluster.add_node(None).await?;
        cluster.add_node(None).await
    };
    let third = ledger.without_errors(&first, grow).await?;
    await_evenness(&cluster, 4).await?;
    assert_eq!(cluster.status().await?.meta_voters.len(), 3);

    cluster.kill(FIRST).await?;
    let mut session = cluster.session(third).await?;
    eventually(async || session.run("CREATE TABLE IF NOT EXISTS later (id INT PRIMARY KEY)").await)
        .await?;
    eventually(async || ledger.audit(&mut session).await).await?;
    cluster.finish()
}

#[tokio::test]
async fn three_five_four_costs_no_error_no_row_and_no_count() -> Result<()> {
    let mut cluster = cluster_of(3, &[]).await?;
    // The node that leaves is the one with the most to hand over.
    let leaver = cluster.meta_leader().await?;
    let mut session = cluster.session(cluster.neighbour(leaver)).await?;
    let ledger = Ledger::create(&mut session, 7).await?;
    let events = Events::load(&mut session, 6, 8000).await?;
    events.start_slow_task(&mut session).await?;

    for _ in 0..2 {
        let nodes = cluster.sql_addresses(cluster.layout.nodes());
        ledger.without_errors(&nodes, cluster.add_node(None)).await?;
    }
    await_evenness(&cluster, 13).await?;
    let stayers = cluster.sql_addresses(cluster.layout.nodes().filter(|&node| node != leaver));
    ledger.without_errors(&stayers, cluster.remove_node(leaver)).await?;
    await_evenness(&cluster, 13).await?;

    events.await_deletions(&mut session).await?;
    events.finish_exactly(&mut session).await?;
    audit_everywhere(&cluster, &ledger).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_rolling_restart_costs_clients_of_the_other_nodes_no_error() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let ledger = Ledger::create(&mut cluster.session(FIRST).await?, 6).await?;
    for node in cluster.layout.nodes() {
        await_evenness(&cluster, 6).await?;
        let others = cluster.sql_addresses(cluster.layout.nodes().filter(|&other| other != node));
        let restart = async {
            cluster.stop(node).await?;
            ledger.advance(30).await?;
            cluster.start(node).await
        };
        ledger.without_errors(&others, restart).await?;
    }
    audit_everywhere(&cluster, &ledger).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_lost_nodes_replicas_are_rebuilt_and_it_gets_a_share_when_it_returns() -> Result<()> {
    let cluster = cluster_of(4, &[]).await?;
    let (lost, survivors) = (FIRST, [2, 3, 4].map(NodeId));
    let mut sys = cluster.session_in("sys", survivors[2]).await?;
    let mut session = cluster.session(survivors[2]).await?;
    let ledger = Ledger::create(&mut session, 4).await?;
    ledger.without_errors(&cluster.sql_addresses(survivors), async { Ok(()) }).await?;

    cluster.kill(lost).await?;
    eventually(async || sys.run("ALTER SYSTEM SET server_permanent_offline_time = '2s'").await)
        .await?;
    eventually(async || {
        let status = cluster.status().await?;
        let is_rebuilt = survivors.iter().all(|&node| {
            status.meta_voters.contains(&node)
                && status.node(node).is_some_and(|it| it.replicas == 5)
        });
        ensure!(is_rebuilt && status.balanced, "not rebuilt:\n{}", status.grid());
        Ok(())
    })
    .await?;
    assert_eq!(server_status(&mut sys, lost).await?, "OFFLINE");
    sys.run("ALTER SYSTEM SET server_permanent_offline_time = '1h'").await?;

    // Without the rebuild, this would take the majority of the meta group and of some tablets.
    cluster.kill(survivors[0]).await?;
    eventually(async || ledger.audit(&mut session).await).await?;

    cluster.start_all().await?;
    await_evenness(&cluster, 4).await?;
    assert_eq!(server_status(&mut sys, lost).await?, "ACTIVE");
    audit_everywhere(&cluster, &ledger).await?;
    cluster.finish()
}

#[tokio::test]
async fn no_tablet_keeps_two_replicas_in_a_zone() -> Result<()> {
    let mut cluster = cluster_of(2, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    Ledger::create(&mut session, 4).await?;
    for _ in 0..2 {
        cluster.add_node(Some("east")).await?;
    }
    session
        .run("CREATE TABLE later (id INT PRIMARY KEY) PARTITION BY KEY (id) PARTITIONS 2")
        .await?;

    let in_east = format!("SELECT TABLET_ID FROM {LOCATIONS} WHERE ZONE = 'east'");
    let tablets: Vec<u64> = session.column(&in_east).await?;
    assert_eq!((tablets.len(), BTreeSet::from_iter(&tablets).len()), (6, 6));
    let replicas = Vec::from_iter(cluster.status().await?.nodes.iter().map(|node| node.replicas));
    assert_eq!(replicas, [7, 7, 4, 4]);
    cluster.finish()
}

#[tokio::test]
async fn a_cancelled_removal_leaves_the_node_its_share() -> Result<()> {
    let cluster = cluster_of(4, &[]).await?;
    let ledger = Ledger::create(&mut cluster.session(FIRST).await?, 8).await?;
    let mut sys = cluster.session_in("sys", FIRST).await?;
    // The removal cannot end while the only node that could take some of the replicas is down.
    cluster.stop(NodeId(3)).await?;
    eventually(async || sys.run("ALTER SYSTEM DELETE SERVER 4").await).await?;
    assert_eq!(server_status(&mut sys, NodeId(4)).await?, "DELETING");
    sys.run("ALTER SYSTEM CANCEL DELETE SERVER 4").await?;
    cluster.start(NodeId(3)).await?;
    ledger.without_errors(&cluster.sql_addresses([FIRST]), await_evenness(&cluster, 8)).await?;
    audit_everywhere(&cluster, &ledger).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_removal_is_refused_for_a_node_that_stays_silent_and_not_for_one_that_returns()
-> Result<()> {
    const REMOVAL: &str = "ALTER SYSTEM DELETE SERVER 3";
    let (cluster, absent) = (cluster_of(3, &[]).await?, NodeId(2));
    let mut sys = cluster.session_in("sys", FIRST).await?;
    let mut watcher = cluster.session_in("sys", FIRST).await?;
    let process = cluster.process(absent)?.unwrap();
    process.signal(Signal::SIGSTOP)?;
    eventually(async || {
        ensure!(server_status(&mut sys, absent).await? == "INACTIVE", "it is not missed");
        Ok(())
    })
    .await?;
    let refusal = format!("{:#}", sys.run(REMOVAL).await.unwrap_err());
    assert!(refusal.contains("node 3 cannot be removed while node 2 is down"), "{refusal}");

    let resume = eventually(async || {
        let waiting = format!("information_schema.PROCESSLIST WHERE INFO = '{REMOVAL}'");
        ensure!(watcher.count(&waiting).await? == 1, "the removal is not waiting");
        process.signal(Signal::SIGCONT)
    });
    tokio::try_join!(sys.run(REMOVAL), resume)?;
    cluster.finish()
}
