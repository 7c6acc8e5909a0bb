//! A TTL task ends, with exact counts, whatever happens in the middle of it.

use anyhow::{Context, Result};
use cluster_config::NodeId;
use integration::{Session, TestCluster, eventually};

use crate::expiring::{Events, HISTORY, LONG_AGO, TASKS, await_task, task_status};
use crate::{FIRST, cluster_of};

const ROWS: u64 = 6000;

/// Three times over: kills the chosen node, sees the task go on without it, and brings it back.
async fn counts_stay_exact(
    choose: impl AsyncFn(&TestCluster, &mut Session) -> Result<NodeId>,
) -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    let events = Events::load(&mut session, 3, ROWS).await?;
    events.start_slow_task(&mut session).await?;
    for _ in 0..3 {
        let victim = eventually(async || choose(&cluster, &mut session).await).await?;
        session = cluster.session(cluster.neighbour(victim)).await?;
        cluster.kill(victim).await?;
        events.await_deletions(&mut session).await?;
        cluster.start(victim).await?;
    }
    events.finish_exactly(&mut session).await?;
    cluster.finish()
}

#[tokio::test]
async fn killing_the_coordinator_keeps_counts_exact() -> Result<()> {
    counts_stay_exact(async |cluster, _| cluster.meta_leader().await).await
}

#[tokio::test]
async fn killing_a_tablets_leader_keeps_counts_exact() -> Result<()> {
    counts_stay_exact(async |cluster, session| {
        let coordinator = cluster.meta_leader().await?;
        let leaders = cluster.tablet_leaders(session, "events").await?;
        leaders.into_iter().min_by_key(|node| *node == coordinator).context("no leader")
    })
    .await
}

#[tokio::test]
async fn a_suspended_task_stays_suspended_over_a_full_restart() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    let events = Events::load(&mut session, 3, ROWS).await?;
    events.start_slow_task(&mut session).await?;
    session.run("ALTER SYSTEM SUSPEND TTL").await?;
    let left = session.count("events").await?;
    session.run("ALTER SYSTEM SET kv_ttl_delete_rate_limit = 0").await?;

    cluster.crash_and_restart().await?;
    let mut witness = cluster.new_tenant("witness", FIRST).await?;
    let witnessed = Events::load(&mut witness, 3, 100).await?;
    witness.run("ALTER SYSTEM TRIGGER TTL").await?;
    witnessed.finish_exactly(&mut witness).await?;

    let mut session = cluster.session(FIRST).await?;
    assert_eq!(task_status(&mut session).await?, "RS_SUSPENDING");
    assert_eq!(session.count("events").await?, left);
    session.run("ALTER SYSTEM RESUME TTL").await?;
    events.finish_exactly(&mut session).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_task_with_nothing_to_delete_reads_no_row_even_after_a_restart() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    let events = Events::load(&mut session, 3, ROWS).await?;
    session.run("ALTER SYSTEM TRIGGER TTL").await?;
    events.finish_exactly(&mut session).await?;
    assert_eq!(rows_read_and_deleted(&mut session, 2).await?, ["0", "0"]);

    cluster.crash_and_restart().await?;
    let mut session = cluster.session(FIRST).await?;
    assert_eq!(rows_read_and_deleted(&mut session, 3).await?, ["0", "0"]);
    session.run(&format!("UPDATE events SET at = '{LONG_AGO}' WHERE id = 0")).await?;
    assert_eq!(rows_read_and_deleted(&mut session, 4).await?, ["1", "1"]);
    cluster.finish()
}

/// Triggers the task of that number.
async fn rows_read_and_deleted(session: &mut Session, task: u64) -> Result<Vec<String>> {
    session.run("ALTER SYSTEM TRIGGER TTL").await?;
    await_task(session, task).await?;
    let sums =
        format!("SELECT SUM(SCAN_CNT), SUM(TTL_DEL_CNT) FROM {HISTORY} WHERE TASK_ID = {task}");
    session.query(&sums).await?.rows.pop().context("no sums")
}

#[tokio::test]
async fn lowering_the_thread_score_strands_no_tablet() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    let events = Events::load(&mut session, 12, ROWS).await?;
    session.run("ALTER SYSTEM SET ttl_thread_score = 10").await?;
    events.start_slow_task(&mut session).await?;
    session.run("ALTER SYSTEM SET ttl_thread_score = 1").await?;
    events.await_deletions(&mut session).await?;
    events.finish_exactly(&mut session).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_window_fires_once_across_a_failover_and_a_restart() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let coordinator = cluster.meta_leader().await?;
    let survivor = cluster.neighbour(coordinator);
    let mut session = cluster.session(survivor).await?;
    let events = Events::load(&mut session, 3, ROWS).await?;
    session.run("ALTER SYSTEM SET kv_ttl_delete_rate_limit = 10").await?;
    open_a_window(&mut session).await?;
    events.await_deletions(&mut session).await?;

    cluster.kill(coordinator).await?;
    events.finish_exactly(&mut session).await?;
    assert_fired_once(&cluster, survivor, "after_failover").await?;
    cluster.crash_and_restart().await?;
    assert_fired_once(&cluster, survivor, "after_restart").await?;
    cluster.finish()
}

/// A window that opened one to two hours ago, and closes in as long.
async fn open_a_window(session: &mut Session) -> Result<()> {
    let hour = session.cell::<u64>("SELECT UNIX_TIMESTAMP()").await? / 3600;
    let window = format!("[{:02}:00:00, {:02}:00:00]", (hour - 1) % 24, (hour + 2) % 24);
    session.run(&format!("ALTER SYSTEM SET kv_ttl_duty_duration = '{window}'")).await.map(drop)
}

/// A new tenant's window shows that the scheduler has looked at every tenant since.
async fn assert_fired_once(cluster: &TestCluster, node: NodeId, witness: &str) -> Result<()> {
    let mut witness = cluster.new_tenant(witness, node).await?;
    Events::load(&mut witness, 1, 10).await?;
    open_a_window(&mut witness).await?;
    await_task(&mut witness, 1).await?;

    let mut session = cluster.session(node).await?;
    assert_eq!(session.count(TASKS).await?, 0);
    let triggers = format!("SELECT TRIGGER_TYPE FROM {HISTORY} WHERE TABLET_ID = -1");
    assert_eq!(session.column::<String>(&triggers).await?, ["PERIODIC"]);
    Ok(())
}
