//! Backups that cannot be made, and those that cannot be restored.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use integration::eventually;

use super::{Destination, Hold, Operator, create_large, files_in, refusal};
use crate::{FIRST, cluster_of};

fn name_of(file: &Path) -> Result<&str> {
    file.file_name().and_then(|name| name.to_str()).context("it has no name")
}

fn altered(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let at = bytes.len() - 3;
    bytes[at] ^= 1;
    bytes
}

#[tokio::test]
async fn a_damaged_backup_is_refused_by_its_files_name_and_leaves_no_tenant() -> Result<()> {
    let (cluster, destination) = (cluster_of(1, &[]).await?, Destination::new()?);
    create_large(&mut cluster.session(FIRST).await?, 1, 800).await?;
    let mut operator = Operator::at(&cluster, FIRST).await?;
    operator.back_up(&destination.uri).await?;

    let files = files_in(&destination.latest()?)?;
    assert_eq!(files.len(), 3, "the rows, the manifest and the image");
    for file in &files {
        let sound = fs::read(file)?;
        let truncated = sound[..sound.len() - 1].to_vec();
        for (bytes, fault) in
            [(Some(truncated), "truncated"), (Some(altered(&sound)), "altered"), (None, "missing")]
        {
            bytes.map_or_else(|| fs::remove_file(file), |bytes| fs::write(file, bytes))?;
            let (code, text) = refusal(operator.begin_restore("copy", &destination.uri).await)?;
            ensure!(
                code == 4103 && text.contains(name_of(file)?) && text.contains(fault),
                "{text}"
            );
            assert_eq!(operator.tenants().await?, [""; 0]);
        }
        fs::write(file, sound)?;
    }

    // As the damage of a large backup is: after the statement, with rows in the tenant already.
    let (hold, sound) = (Hold::on(&cluster).await?, fs::read(&files[0])?);
    operator.begin_restore("copy", &destination.uri).await?;
    hold.catches(FIRST).await?;
    fs::write(&files[0], altered(&sound))?;
    hold.lift()?;
    operator.restore_ending().await?.is("FAILED", name_of(&files[0])?)?;
    assert_eq!(operator.tenants().await?, [""; 0]);
    fs::write(&files[0], sound)?;

    let hold = Hold::on(&cluster).await?;
    operator.begin_restore("copy", &destination.uri).await?;
    hold.catches(FIRST).await?;
    operator.0.run("DROP TENANT copy").await?;
    hold.lift()?;
    operator.restore_ending().await?.is("FAILED", "DROP TENANT")?;
    eventually(async || {
        let replicas = cluster.status().await?.nodes[0].replicas;
        ensure!(replicas == 2, "{replicas:?} replicas, beyond the catalog's and the original's");
        Ok(())
    })
    .await?;

    operator.restore("copy", &destination.uri).await?;
    assert_eq!(cluster.session_in("copy", FIRST).await?.count("large").await?, 100);
    cluster.finish()
}

#[tokio::test]
async fn a_backup_that_cannot_go_on_says_why_and_is_not_passed_over() -> Result<()> {
    let (cluster, destination) = (cluster_of(1, &[]).await?, Destination::new()?);
    let mut session = cluster.session(FIRST).await?;
    create_large(&mut session, 3, 320).await?;
    let mut operator = Operator::at(&cluster, FIRST).await?;
    operator.back_up(&destination.uri).await?;
    let finished: String =
        operator.0.cell("SELECT PATH FROM oceanbase.CDB_OB_BACKUP_JOB_HISTORY").await?;
    session.run("DELETE FROM large WHERE id < 3").await?;

    operator.begin_backup(&format!("{finished}/manifest")).await?;
    operator.backup_ending().await?.is("FAILED", "Node 1: Cannot create")?;

    // So it is for a node that has another folder at that path.
    let hold = Hold::on(&cluster).await?;
    operator.begin_backup(&destination.uri).await?;
    let (_, text) = refusal(operator.begin_restore("copy", &destination.uri).await)?;
    ensure!(text.contains("unfinished"), "with or without its folder yet: {text}");
    hold.catches(FIRST).await?;
    let image = files_in(&destination.latest()?)?.pop().context("no image")?;
    fs::remove_file(image)?;
    hold.lift()?;
    operator.backup_ending().await?.is("FAILED", "Every node must see the same folder")?;

    let hold = Hold::on(&cluster).await?;
    operator.begin_backup(&destination.uri).await?;
    hold.catches(FIRST).await?;
    operator.alter("CANCEL BACKUP").await?;
    operator.backup_ending().await?.is("FAILED", "CANCEL BACKUP")?;
    hold.lift()?;

    let (_, text) = refusal(operator.begin_restore("copy", &destination.uri).await)?;
    ensure!(text.contains(name_of(&destination.latest()?)?) && text.contains(&finished), "{text}");
    operator.restore("copy", &finished).await?;
    assert_eq!(cluster.session_in("copy", FIRST).await?.count("large").await?, 120);
    cluster.finish()
}

#[tokio::test]
async fn a_backup_does_not_wait_for_a_tablet_that_nothing_can_repair() -> Result<()> {
    let (cluster, destination) = (cluster_of(1, &[]).await?, Destination::new()?);
    let mut session = cluster.session(FIRST).await?;
    create_large(&mut session, 1, 320).await?;
    let tablet: u64 =
        session.cell("SELECT TABLET_ID FROM oceanbase.DBA_OB_TABLE_LOCATIONS").await?;
    session.run("ALTER SYSTEM MINOR FREEZE").await?;
    let files = cluster.layout.data_dir(FIRST).join(format!("tablets/{tablet}-0/tables"));
    let file = eventually(async || {
        let file = files_in(&files)?.pop().context("nothing is flushed")?;
        ensure!(fs::metadata(&file)?.len() > 320 << 10, "it is being flushed");
        Ok(file)
    })
    .await?;
    cluster.stop(FIRST).await?;
    let mut bytes = fs::read(&file)?;
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&file, bytes)?;
    cluster.start(FIRST).await?;

    let mut operator = Operator::at(&cluster, FIRST).await?;
    operator.begin_backup(&destination.uri).await?;
    let cause = format!("Table 'test.large': The only replica of tablet {tablet} is damaged");
    operator.backup_ending().await?.is("FAILED", &cause)?;
    cluster.finish()
}
