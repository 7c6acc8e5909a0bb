//! One wrong clock deletes nothing and hides nothing.

use std::time::Duration;

use anyhow::Result;
use cluster_config::NodeId;
use integration::TestCluster;
use integration::steering::Steering;

use crate::expiring::{Events, LONG_AGO, await_task};
use crate::{FIRST, cluster_of};

const YEAR: Duration = Duration::from_secs(365 * 86_400);

#[tokio::test]
async fn a_clock_that_jumps_a_year_ahead_expires_nothing() -> Result<()> {
    expires_nothing(async |cluster, node| set_clock_ahead(cluster, node, YEAR)).await
}

#[tokio::test]
async fn a_node_that_starts_a_year_ahead_expires_nothing() -> Result<()> {
    expires_nothing(async |cluster, node| {
        cluster.kill(node).await?;
        set_clock_ahead(cluster, node, YEAR)?;
        cluster.start(node).await.map(drop)
    })
    .await
}

/// The fault hits the node that runs the coordinator, which also leads a tablet.
async fn expires_nothing(fault: impl AsyncFn(&TestCluster, NodeId) -> Result<()>) -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let wrong = cluster.meta_leader().await?;
    let mut session = cluster.session(cluster.neighbour(wrong)).await?;
    let events = Events::load(&mut session, 3, 400).await?;
    session.run("SET GLOBAL hide_expired_rows = ON").await?;

    fault(&cluster, wrong).await?;
    for task in 1..=3 {
        let stale = (1..=9).map(|n| format!("(-{task}{n}, '{LONG_AGO}')")).collect::<Vec<_>>();
        session.run(&format!("INSERT INTO events VALUES {}", stale.join(","))).await?;
        session.run("ALTER SYSTEM TRIGGER TTL").await?;
        await_task(&mut session, task).await?;
        assert_eq!(session.count("events").await?, events.live, "rows stored after task {task}");
    }
    for node in cluster.layout.nodes() {
        assert_eq!(visible_rows(&cluster, node).await?, events.live, "through node {node}");
    }

    // A tablet's time never goes back, so a wrong stamp would still show now.
    set_clock_ahead(&cluster, wrong, Duration::ZERO)?;
    cluster.crash_and_restart().await?;
    assert_eq!(visible_rows(&cluster, FIRST).await?, events.live);
    cluster.finish()
}

/// Shows that the two tests above can fail: the steered clock is the one that expiry follows.
#[tokio::test]
async fn rows_do_expire_when_every_clock_is_a_year_ahead() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    Events::load(&mut session, 3, 400).await?;
    session.run("SET GLOBAL hide_expired_rows = ON").await?;
    for node in cluster.layout.nodes() {
        set_clock_ahead(&cluster, node, YEAR)?;
    }
    cluster.crash_and_restart().await?;
    assert_eq!(visible_rows(&cluster, FIRST).await?, 0);
    cluster.finish()
}

fn set_clock_ahead(cluster: &TestCluster, node: NodeId, ahead: Duration) -> Result<()> {
    let steering =
        Steering { clock_offset_ms: ahead.as_millis().try_into()?, ..Steering::default() };
    Ok(steering.save(&cluster.layout.data_dir(node))?)
}

/// A new session takes the global `hide_expired_rows`.
async fn visible_rows(cluster: &TestCluster, node: NodeId) -> Result<u64> {
    cluster.session(node).await?.count("events").await
}
