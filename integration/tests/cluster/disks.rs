//! Files that are no longer needed, files that are damaged, and a disk that fills up.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cluster_config::{NodeId, TabletId};
use ebb::launcher::Port;
use integration::steering::Steering;
use integration::{Session, TestCluster, error_code, eventually};

use crate::expiring::{Events, await_task};
use crate::{FIRST, cluster_of};

const DISK_FULL: u16 = 1021;
const THIRD: NodeId = NodeId(3);

/// Each tree's folder on a node, with its tablet. The meta group's is left out.
fn trees(cluster: &TestCluster, node: NodeId) -> Result<Vec<(u64, PathBuf)>> {
    let mut trees = Vec::new();
    for entry in fs::read_dir(cluster.layout.data_dir(node).join("tablets"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        trees.push((name.split_once('-').context("an odd name")?.0.parse()?, entry.path()));
    }
    trees.retain(|(tablet, _)| *tablet != TabletId::META.0);
    Ok(trees)
}

/// Returns once each node has one tree for each tablet that it should hold, and no other.
async fn await_tidy_folders(cluster: &TestCluster, replicas: usize) -> Result<()> {
    let mut sys = cluster.session_in("sys", FIRST).await?;
    eventually(async || {
        let mut in_all = 0;
        for node in cluster.layout.nodes() {
            let port = cluster.layout.address(node, Port::Peer).port();
            let query = format!(
                "SELECT TABLET_ID FROM oceanbase.CDB_OB_TABLE_LOCATIONS \
                 WHERE SVR_PORT = {port} ORDER BY TABLET_ID"
            );
            let wanted: Vec<u64> = sys.column(&query).await?;
            let mut found = Vec::from_iter(trees(cluster, node)?.into_iter().map(|tree| tree.0));
            found.sort_unstable();
            ensure!(found == wanted, "node {node} has the trees {found:?}, and not {wanted:?}");
            in_all += found.len();
        }
        ensure!(in_all == replicas, "there are {in_all} trees, and not {replicas}");
        Ok(())
    })
    .await
}

/// With rows in every tablet.
async fn create(session: &mut Session, table: &str, tablets: u32) -> Result<()> {
    let partitions = format!("PARTITION BY HASH (id) PARTITIONS {tablets}");
    session.run(&format!("CREATE TABLE {table} (id INT PRIMARY KEY) {partitions}")).await?;
    session.insert(table, &Vec::from_iter((0..tablets).map(|id| [id.into()]))).await
}

async fn flush(cluster: &TestCluster) -> Result<()> {
    let mut sys = cluster.session_in("sys", FIRST).await?;
    sys.run("ALTER SYSTEM MINOR FREEZE TENANT = all_user").await.map(drop)
}

#[tokio::test]
async fn the_files_of_what_was_moved_or_dropped_go_even_on_a_node_that_was_down() -> Result<()> {
    let mut cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    create(&mut session, "kept", 4).await?;
    create(&mut session, "dropped", 2).await?;
    create(&mut cluster.new_tenant("gone", FIRST).await?, "t", 2).await?;
    flush(&cluster).await?;
    await_tidy_folders(&cluster, 24).await?;
    cluster.add_node(None).await?;
    await_tidy_folders(&cluster, 24).await?;

    cluster.stop(THIRD).await?;
    session.run("DROP TABLE dropped").await?;
    let mut sys = cluster.session_in("sys", FIRST).await?;
    sys.run("DROP TENANT gone").await?;
    sys.run("ALTER SYSTEM SET server_permanent_offline_time = '2s'").await?;
    let port = cluster.layout.address(THIRD, Port::Peer).port();
    eventually(async || {
        let left = format!("oceanbase.CDB_OB_TABLE_LOCATIONS WHERE SVR_PORT = {port}");
        ensure!(sys.count(&left).await? == 0, "the third node's replicas have not moved");
        Ok(())
    })
    .await?;
    sys.run("ALTER SYSTEM SET server_permanent_offline_time = '1h'").await?;
    assert_eq!(trees(&cluster, THIRD)?.len(), 6);

    cluster.start(THIRD).await?;
    eventually(async || {
        let replicas = cluster.await_stillness().await?.node(THIRD).map(|it| it.replicas);
        ensure!(replicas == Some(4), "it has {replicas:?} replicas");
        Ok(())
    })
    .await?;
    await_tidy_folders(&cluster, 12).await?;
    assert_eq!(cluster.session(THIRD).await?.count("kept").await?, 4);
    cluster.finish()
}

#[tokio::test]
async fn a_damaged_replica_is_never_served_and_is_rebuilt() -> Result<()> {
    const ROWS: u64 = 2000;
    let text = |id| {
        let mut rng = fastrand::Rng::with_seed(id);
        String::from_iter((0..100).map(|_| rng.alphanumeric()))
    };
    let cluster = cluster_of(3, &[]).await?;
    let mut session = cluster.session(FIRST).await?;
    session.run("CREATE TABLE t (id INT PRIMARY KEY, body VARCHAR(100))").await?;
    session.insert("t", &Vec::from_iter((0..ROWS).map(|id| [id.into(), text(id).into()]))).await?;
    eventually(async || session.compare_replicas("t").await).await?;
    let victim = *cluster.tablet_leaders(&mut session, "t").await?.first().context("no leader")?;
    flush(&cluster).await?;

    let large_files = || -> Result<BTreeSet<PathBuf>> {
        let mut files = BTreeSet::new();
        for (_, tree) in trees(&cluster, victim)? {
            files.extend(fs::read_dir(tree.join("tables"))?.flatten().map(|entry| entry.path()));
        }
        files.retain(|file| fs::metadata(file).is_ok_and(|it| it.len() > 100 * ROWS));
        Ok(files)
    };
    eventually(async || large_files()?.pop_first().context("nothing is flushed")).await?;
    cluster.stop(victim).await?;
    let file = large_files()?.pop_first().context("the file has gone")?;
    let mut bytes = fs::read(&file)?;
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&file, bytes)?;
    cluster.start(victim).await?;

    // A read may fail or go to another replica, but what it returns is right.
    let expected = Vec::from_iter((0..ROWS).map(text));
    let mut session = cluster.session(victim).await?;
    eventually(async || {
        let scan = "SELECT /*+ READ_CONSISTENCY(EVENTUAL) */ body FROM t ORDER BY id";
        assert!(session.column::<String>(scan).await? == expected, "wrong rows were served");
        let replica = session.query("SHOW STATUS LIKE 'Last_read_node'").await?;
        ensure!(replica.rows[0][1] == victim.to_string(), "its own replica does not serve");
        ensure!(!file.exists(), "the damaged file is still there");
        Ok(())
    })
    .await?;
    assert!(cluster.log(victim)?.contains("damaged"));
    eventually(async || session.compare_replicas("t").await).await?;
    cluster.finish()
}

#[tokio::test]
async fn below_the_reserve_only_new_data_is_refused_until_there_is_room() -> Result<()> {
    const INSERT: &str = "REPLACE INTO events VALUES (0, NOW())";
    let cluster = cluster_of(3, &[("disk_reserve", "1M")]).await?;
    let mut session = cluster.session(FIRST).await?;
    let events = Events::load(&mut session, 3, 400).await?;
    let leave_free = |free_bytes| {
        Steering { free_bytes, ..Steering::default() }.save(&cluster.layout.data_dir(THIRD))
    };

    leave_free(Some(1000))?;
    let refusal =
        eventually(async || session.run(INSERT).await.err().context("it is taken")).await?;
    assert_eq!(error_code(&refusal), Some(DISK_FULL), "{refusal:#}");
    assert!(format!("{refusal:#}").contains("ode 3 is nearly out of disk"), "{refusal:#}");
    assert!(cluster.status().await?.grid().to_string().contains("disk low"));

    session.run("ALTER SYSTEM TRIGGER TTL").await?;
    await_task(&mut session, 1).await?;
    assert_eq!(session.run("DELETE FROM events WHERE id = 4").await?, 1);
    assert_eq!(session.count("events").await?, events.live - 1);
    session.run("ALTER SYSTEM MAJOR FREEZE").await?;
    eventually(async || {
        let compaction = session.query("SELECT * FROM oceanbase.DBA_OB_MAJOR_COMPACTION").await?;
        ensure!(compaction.column("STATUS") == ["IDLE"], "{compaction}");
        Ok(())
    })
    .await?;

    leave_free(None)?;
    eventually(async || session.run(INSERT).await).await?;
    cluster.finish()
}
