//! One tenant's trouble does not hold up another.

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use integration::{Session, error_code, eventually};

use crate::expiring::{Events, task_status};
use crate::{FIRST, cluster_of};

const OVERLOADED: u16 = 4030;

async fn load_and_expire(session: &mut Session) -> Result<()> {
    let events = Events::load(session, 3, 2000).await?;
    session.run("ALTER SYSTEM TRIGGER TTL").await?;
    events.finish_exactly(session).await
}

#[tokio::test]
async fn a_backlog_holds_up_no_other_tenant() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let mut behind = cluster.new_tenant("behind", FIRST).await?;
    let backlog = Events::load(&mut behind, 12, 6000).await?;
    backlog.start_slow_task(&mut behind).await?;

    load_and_expire(&mut cluster.session(FIRST).await?).await?;

    assert_eq!(task_status(&mut behind).await?, "RS_TRIGGERING");
    backlog.await_deletions(&mut behind).await?;
    backlog.finish_exactly(&mut behind).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_full_memstore_holds_up_no_other_tenant() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let mut flooded = cluster.new_tenant("flooded", FIRST).await?;
    flooded.run("ALTER SYSTEM SET memstore_limit = '4M'").await?;
    flooded.run("CREATE TABLE t (id BIGINT PRIMARY KEY, filler VARCHAR(8000))").await?;

    let floods = cluster.layout.nodes().map(async |node| {
        flood(cluster.session_in("flooded", node).await?, u64::from(node.0) << 32).await
    });
    let bystander = async {
        let pressed = "oceanbase.GV$OB_MEMSTORE WHERE MEMSTORE_USED > FREEZE_TRIGGER";
        eventually(async || {
            ensure!(flooded.count(pressed).await? > 0, "the flood has not filled the memstore");
            Ok(())
        })
        .await?;
        let mut session = cluster.session(FIRST).await?;
        load_and_expire(&mut session).await?;
        let freezes = "SELECT SUM(FREEZE_CNT) FROM oceanbase.GV$OB_MEMSTORE";
        assert_eq!(session.cell::<u64>(freezes).await?, 0, "the bystander was flushed");
        assert!(flooded.cell::<u64>(freezes).await? > 0);
        anyhow::Ok(())
    };
    tokio::select! {
        done = bystander => done?,
        failed = try_join_all(floods) => drop(failed?),
    }
    cluster.finish()
}

/// Writes as fast as it is let, until it is dropped.
async fn flood(mut session: Session, first_id: u64) -> Result<()> {
    const BATCH_ROWS: usize = 64;
    for first in (first_id..).step_by(BATCH_ROWS) {
        let row = |id: u64| [id.into(), "x".repeat(8000).into()];
        let rows: Vec<_> = (first..).take(BATCH_ROWS).map(row).collect();
        match session.insert("t", &rows).await {
            Err(error) if error_code(&error) == Some(OVERLOADED) => {}
            inserted => inserted?,
        }
    }
    Ok(())
}
