//! Tables that change, and tablets that move, while a job runs.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, ensure};
use integration::eventually;

use super::{Destination, Hold, Operator, create_large};
use crate::{FIRST, cluster_of};

#[tokio::test]
async fn a_drop_that_follows_a_backup_waits_and_takes_nothing_out_of_it() -> Result<()> {
    let (cluster, destination) = (cluster_of(1, &[]).await?, Destination::new()?);
    let mut session = cluster.session(FIRST).await?;
    create_large(&mut session, 3, 320).await?;
    let mut operator = Operator::at(&cluster, FIRST).await?;
    let hold = Hold::on(&cluster).await?;
    operator.begin_backup(&destination.uri).await?;
    hold.catches(FIRST).await?;
    let lift = async {
        eventually(async || {
            let processes = cluster.session(FIRST).await?.query("SHOW PROCESSLIST").await?;
            ensure!(processes.column("Info").contains(&"DROP TABLE large"), "{processes}");
            Ok(())
        })
        .await?;
        // Later DDL overtakes it.
        let mut other = cluster.session(FIRST).await?;
        other.run("CREATE TABLE later (id INT)").await?;
        assert_eq!(other.count("large").await?, 120);
        hold.lift()
    };
    tokio::try_join!(session.run("DROP TABLE large"), lift)?;
    operator.backup_ending().await?.is("COMPLETED", "")?;

    operator.restore("copy", &destination.uri).await?;
    let mut copy = cluster.session_in("copy", FIRST).await?;
    assert_eq!(copy.column::<String>("SHOW TABLES").await?, ["large"]);
    assert_eq!(copy.count("large").await?, 120);
    cluster.finish()
}

#[tokio::test]
async fn backups_that_begin_in_the_middle_of_ddl_restore_whole() -> Result<()> {
    let (cluster, destination) = (cluster_of(1, &[]).await?, Destination::new()?);
    let mut session = cluster.session(FIRST).await?;
    create_large(&mut session, 2, 160).await?;
    session.run("ALTER TABLE large ADD m INT DEFAULT 5").await?;
    session.run("CREATE TABLE scratch (id INT)").await?;
    let is_over = AtomicBool::new(false);
    let alter = async {
        while !is_over.load(Relaxed) {
            for statement in [
                "ALTER TABLE large ADD extra INT DEFAULT 1, ADD UNIQUE u (id, extra)",
                "ALTER TABLE large MODIFY m VARCHAR(9)",
                "TRUNCATE scratch",
                "ALTER TABLE large DROP INDEX u, DROP extra",
                "RENAME TABLE scratch TO other, other TO scratch",
                "ALTER TABLE large MODIFY m INT",
            ] {
                session.run(statement).await?;
            }
        }
        Ok(())
    };
    let back_up = async {
        let mut operator = Operator::at(&cluster, FIRST).await?;
        for tenant in ["a", "b", "c", "d"] {
            operator.back_up(&destination.uri).await?;
            operator.restore(tenant, &destination.uri).await?;
            let mut copy = cluster.session_in(tenant, FIRST).await?;
            assert_eq!(
                (copy.count("large WHERE m = '5'").await?, copy.count("scratch").await?),
                (40, 0)
            );
            copy.compare_replicas("large").await?;
        }
        is_over.store(true, Relaxed);
        anyhow::Ok(())
    };
    tokio::try_join!(alter, back_up)?;
    cluster.finish()
}

#[tokio::test]
async fn both_jobs_follow_their_tablets_to_another_node() -> Result<()> {
    let (mut cluster, destination) = (cluster_of(1, &[]).await?, Destination::new()?);
    create_large(&mut cluster.session(FIRST).await?, 1, 800).await?;
    let mut operator = Operator::at(&cluster, FIRST).await?;
    operator.back_up(&destination.uri).await?;
    let hold = Hold::on(&cluster).await?;
    operator.begin_restore("copy", &destination.uri).await?;
    hold.catches(FIRST).await?;
    operator.begin_backup(&destination.uri).await?;
    let running = "SELECT STATUS FROM oceanbase.CDB_OB_BACKUP_JOBS";
    assert_eq!(operator.0.column::<String>(running).await?.len(), 1);

    let heir = cluster.add_node(None).await?;
    cluster.remove_node(FIRST).await?;
    let mut operator = Operator::at(&cluster, heir).await?;
    operator.restore_ending().await?.is("SUCCESS", "")?;
    operator.backup_ending().await?.is("COMPLETED", "")?;
    operator.restore("later", &destination.uri).await?;
    for tenant in ["copy", "later"] {
        let mut session = cluster.session_in(tenant, heir).await?;
        assert_eq!(session.count("large").await?, 100);
        session.compare_replicas("large").await?;
    }
    cluster.finish()
}
