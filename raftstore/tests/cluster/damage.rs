use std::fs;
use std::path::{Path, PathBuf};

use cluster_config::NodeId;
use raftstore::{Direction, KeyRange, ReadError, Refusal, Source, StorageError};

use crate::harness::*;

const VALUES: u64 = 20;

/// Leaves each replica with one table, a log that is cut, and nothing in its cache.
async fn store_values(cluster: &Cluster) {
    load(&cluster.store(NODES[0]), VALUES).await;
    for &node in cluster.placed.keys() {
        read(&cluster.store(node)).await;
    }
    for &node in cluster.placed.keys() {
        cluster.store(node).compact(TABLET).await;
        let tables = tree(cluster, node).join("tables");
        until("one table is left", || fs::read_dir(&tables).unwrap().count() == 1).await;
    }
}

fn only_entry(dir: &Path) -> PathBuf {
    fs::read_dir(dir).unwrap().next().unwrap().unwrap().path()
}

fn tree(cluster: &Cluster, node: NodeId) -> PathBuf {
    only_entry(&cluster.dir(node).join("tablets"))
}

fn table(cluster: &Cluster, node: NodeId) -> PathBuf {
    only_entry(&tree(cluster, node).join("tables"))
}

/// A second call undoes it.
fn flip_byte(path: &Path, place: impl FnOnce(&[u8]) -> usize) {
    let mut bytes = fs::read(path).unwrap();
    let at = place(&bytes);
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
}

fn spoil_rows(cluster: &Cluster, node: NodeId) {
    flip_byte(&table(cluster, node), |bytes| bytes.len() / 2);
}

fn scan_fails(cluster: &Cluster, node: NodeId) {
    let view = cluster.store(node).local_view(TABLET).unwrap();
    let last = view.range(&KeyRange::default(), Direction::Forward).last();
    assert!(matches!(last, Some(Err(StorageError::Damaged(_)))));
    assert!(cluster.store(node).local_view(TABLET).is_none());
}

async fn until_rebuilt(cluster: &Cluster, node: NodeId, old_tree: &Path) {
    let is_sound = || cluster.store(node).local_view(TABLET).is_some();
    until("it is rebuilt", || !old_tree.exists() && is_sound()).await;
    cluster.audit().await;
}

#[test]
fn damage_that_a_read_a_compaction_or_an_apply_finds_is_made_good() {
    for way in 0..3 {
        Cluster::run(async |cluster| {
            store_values(cluster).await;
            let [leader, follower, _] = cluster.roles().await;
            let victim = if way == 1 { follower } else { leader };
            let (store, old_tree) = (cluster.store(victim), tree(cluster, victim));
            if way == 2 {
                write(&store, "+a").await;
                store.flush(TABLET).await;
                for table in fs::read_dir(old_tree.join("tables")).unwrap() {
                    fs::write(table.unwrap().path(), "").unwrap();
                }
                assert_eq!(write(&store, "+a").await.reply[..], 2u64.to_le_bytes());
            } else {
                spoil_rows(cluster, victim);
                if way == 0 { scan_fails(cluster, victim) } else { store.compact(TABLET).await }
            }
            until_rebuilt(cluster, victim, &old_tree).await;
        });
    }
}

#[test]
fn a_leader_that_finds_damage_while_it_copies_leaves_the_move_to_another() {
    Cluster::run_on(4, 0, async |cluster| {
        store_values(cluster).await;
        let [leader, ..] = cluster.roles().await;
        let old_tree = tree(cluster, leader);
        spoil_rows(cluster, leader);
        cluster.move_to(&[leader.0, leader.0 % 3 + 1, 4]).await;
        until_rebuilt(cluster, leader, &old_tree).await;
    });
}

#[test]
fn a_replica_that_starts_without_its_files_still_makes_a_majority() {
    Cluster::run_on(3, 200_000, async |cluster| {
        store_values(cluster).await;
        let [holder, victim, absent] = cluster.roles().await;
        let (old_tree, table) = (tree(cluster, victim), table(cluster, victim));
        for node in NODES {
            cluster.stop(node).await;
        }
        fs::remove_file(table).unwrap();
        cluster.start(victim).await;
        let store = cluster.store(victim);
        assert!(store.is_damaged(TABLET));
        assert_eq!(store.read(TABLET, within(PATIENCE)).await.err(), Some(ReadError::Lagging));
        cluster.start(holder).await;
        write(&store, "+n").await;
        assert_eq!(count(&read(&store).await, b"n"), 1);

        drop(store);
        cluster.stop(victim).await;
        cluster.start(victim).await;
        assert!(!cluster.store(victim).is_damaged(TABLET));
        cluster.start(absent).await;
        until_rebuilt(cluster, victim, &old_tree).await;
    });
}

#[test]
fn an_only_replica_stays_refused_until_its_files_are_put_back() {
    Cluster::run(async |cluster| {
        let node = NODES[0];
        cluster.move_to(&[node.0]).await;
        store_values(cluster).await;
        spoil_rows(cluster, node);
        scan_fails(cluster, node);
        let (disk, store) = (cluster.hosts[&node].disk.clone(), cluster.store(node));
        let syncs = *disk.syncs.lock();
        until("it is noted", || store.is_damaged(TABLET) && *disk.syncs.lock() > syncs).await;
        until("it is at rest", || store.awake_replicas() == 0).await;
        drop(store);

        cluster.stop(node).await;
        cluster.start(node).await;
        cluster.until_led_by(node).await;
        assert!(cluster.store(node).local_view(TABLET).is_none());
        let store = cluster.store(node);
        let command = raftstore::Command::control("+n".into());
        let refused = store.write(TABLET, &[node], command, within(5 * BRIEFLY)).await;
        assert_eq!(refused, Err(Refusal::Damaged.into()));
        drop(store);

        cluster.stop(node).await;
        spoil_rows(cluster, node);
        cluster.start(node).await;
        assert_eq!(contents(&read(&cluster.store(node)).await).len() as u64, VALUES);
    });
}

#[test]
fn damage_in_the_middle_of_the_log_is_not_taken_for_a_torn_tail() {
    Cluster::run(async |cluster| {
        let node = NODES[2];
        for command in ["=landmark 1", "+n", "+n"] {
            write(&cluster.store(node), command).await;
            read(&cluster.store(node)).await;
        }
        cluster.stop(node).await;
        let files =
            fs::read_dir(cluster.dir(node).join("log")).unwrap().map(|it| it.unwrap().path());
        let last =
            files.filter(|it| it.extension().is_some_and(|it| it == "raftlog")).max().unwrap();

        fs::write(&last, [fs::read(&last).unwrap(), b"half a batch".into()].concat()).unwrap();
        cluster.start(node).await;
        assert_eq!(count(&read(&cluster.store(node)).await, b"n"), 2);
        cluster.stop(node).await;

        flip_byte(&last, |bytes| {
            let find = |from: usize, text: &[u8]| {
                from + bytes[from..].windows(text.len()).position(|it| it == text).unwrap()
            };
            find(find(0, b"landmark"), b"state")
        });
        for _ in 0..2 {
            let error = cluster.try_start(node).await.unwrap_err();
            assert!(error.to_string().contains("Remove this node"), "{error}");
        }
    });
}
