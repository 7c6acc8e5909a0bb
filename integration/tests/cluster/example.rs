//! The six-step example from OceanBase's TTL manual.

use anyhow::{Result, ensure};
use ebb::grid::Grid;
use integration::eventually;

use crate::expiring::{HISTORY, TASKS, await_task};
use crate::{FIRST, cluster_of};

const COLUMNS: &str = "TABLE_NAME TABLE_ID TABLET_ID TASK_ID START_TIME END_TIME TRIGGER_TYPE \
    STATUS TTL_DEL_CNT MAX_VERSION_DEL_CNT SCAN_CNT RET_CODE";

#[tokio::test]
async fn the_manuals_example_gives_the_manuals_results() -> Result<()> {
    let cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    let create = "create table ttl_table(a varchar(1024) primary key,
        b varchar(1024),
        c timestamp)
        TTL(c + INTERVAL 10 SECOND) partition by key(a) partitions 3";
    session.run(create).await?;
    for key in ["k1", "k2", "k3"] {
        let insert = format!(r#"insert into ttl_table values("{key}", "hello obkv", now())"#);
        assert_eq!(session.run(&insert).await?, 1);
    }
    eventually(async || {
        let expired = session.count("ttl_table WHERE c + INTERVAL 11 SECOND <= NOW()").await?;
        ensure!(expired == 3, "{expired} rows have expired");
        Ok(())
    })
    .await?;

    session.run("ALTER SYSTEM SET enable_kv_ttl= true").await?;
    session.run("ALTER SYSTEM TRIGGER TTL").await?;
    let tasks = session.query(&format!("SELECT * FROM {TASKS}")).await?;
    assert_eq!(tasks.columns.join(" "), COLUMNS);

    await_task(&mut session, 1).await?;
    let history =
        session.query(&format!("SELECT * FROM {HISTORY} ORDER BY TABLET_ID DESC")).await?;
    assert_eq!(history.columns.join(" "), COLUMNS);
    assert_eq!(
        without_ids_and_times(&history),
        [
            "ttl_table 1 USER FINISHED 2 0 2 OB_SUCCESS",
            "ttl_table 1 USER FINISHED 1 0 1 OB_SUCCESS",
            "ttl_table 1 USER FINISHED 0 0 0 OB_SUCCESS",
            "NULL 1 USER FINISHED 0 0 0 OB_SUCCESS",
        ]
    );
    assert_eq!(session.count(TASKS).await?, 0);
    for node in cluster.layout.nodes() {
        assert_eq!(cluster.session(node).await?.count("ttl_table").await?, 0);
    }
    cluster.finish()
}

fn without_ids_and_times(tasks: &Grid) -> Vec<String> {
    tasks.rows.iter().map(|row| [&row[..1], &row[3..4], &row[6..]].concat().join(" ")).collect()
}
