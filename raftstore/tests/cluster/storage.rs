use std::time::Duration;

use futures_util::future::join_all;
use raftstore::{Budget, Direction, KeyRange, ReadError, Source, StorageError};

use crate::harness::*;

#[test]
fn a_full_restart_keeps_flushed_and_unflushed_writes() {
    Cluster::run(async |cluster| {
        for round in 1..=3 {
            write(&cluster.store(NODES[0]), "+n").await;
            cluster.store(NODES[round - 1]).flush(TABLET).await;
            let before = write(&cluster.store(NODES[1]), "+n").await.at;
            for node in NODES {
                cluster.stop(node).await;
            }
            for node in NODES {
                cluster.start(node).await;
            }
            for node in NODES {
                let view = read(&cluster.store(node)).await;
                assert_eq!((count(&view, b"n"), view.at().stamp), (2 * round as u64, before.stamp));
            }
        }
    });
}

#[test]
fn a_replica_that_restarts_alone_has_the_last_entry_of_an_idle_group() {
    Cluster::run(async |cluster| {
        let node = NODES[2];
        write(&cluster.store(node), "+n").await;
        let index = read(&cluster.store(node)).await.at().index;
        let disk = cluster.hosts[&node].disk.clone();
        until("the commit is written", || disk.synced_commit(TABLET) >= index).await;
        cluster.isolate(&[node]);
        cluster.stop(node).await;
        cluster.start(node).await;
        let view = || cluster.store(node).local_view(TABLET).unwrap();
        until("it has replayed the write", || count(&view(), b"n") == 1).await;
    });
}

#[test]
fn a_replica_that_missed_a_cut_log_gets_a_snapshot_and_keeps_it() {
    Cluster::run(async |cluster| {
        let [leader, follower, absent] = cluster.roles().await;
        read(&cluster.store(absent)).await;
        cluster.store(absent).flush(TABLET).await;
        cluster.stop(absent).await;
        until("it is missed", || {
            NODES.iter().all(|&node| node == absent || !cluster.store(node).is_reachable(absent))
        })
        .await;
        load(&cluster.store(leader), 200).await;
        for node in [leader, follower] {
            read(&cluster.store(node)).await;
            cluster.store(node).compact(TABLET).await;
        }
        let expected = contents(&read(&cluster.store(leader)).await);
        assert_eq!(expected.len(), 200);

        let founding_tree = cluster.dir(absent).join(format!("tablets/{TABLET}-0"));
        assert!(founding_tree.exists());
        for increments in 1..=2 {
            cluster.start(absent).await;
            write(&cluster.store(absent), "+n").await;
            let view = read(&cluster.store(absent)).await;
            assert_eq!((&contents(&view)[..200], count(&view, b"n")), (&expected[..], increments));
            drop(view);
            until("the old tree is deleted", || !founding_tree.exists()).await;
            cluster.stop(absent).await;
        }
    });
}

#[test]
fn memory_and_log_stay_bounded_and_deleted_keys_give_the_disk_back() {
    Cluster::run(async |cluster| {
        const VALUES: u64 = 500;
        let budget = Budget { limit_bytes: 1 << 20, trigger_bytes: 256 << 10 };
        NODES.iter().for_each(|&node| cluster.store(node).set_memstore_budget(TENANT, budget));
        let store = cluster.store(NODES[0]);
        let watching = async {
            loop {
                let used = NODES.map(|node| cluster.store(node).memstore(TENANT).used_bytes);
                assert!(used.iter().all(|&used| used < 4 * budget.limit_bytes), "{used:?}");
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::select! {
            () = load(&store, VALUES) => {}
            () = watching => {}
        }
        let log = cluster.dir(NODES[0]).join("log");
        until("the log is near its limit", || bytes_under(&log) < 2 << 20).await;

        let pinned = read(&store).await;
        join_all((1..VALUES).map(|number| write(&store, format!("-k{number}")))).await;
        store.compact(TABLET).await;
        assert_eq!(contents(&pinned).len() as u64, VALUES);
        drop(pinned);
        for node in NODES {
            assert_eq!(contents(&read(&cluster.store(node)).await).len(), 1);
            cluster.store(node).compact(TABLET).await;
            cluster.store(node).reclaim_log().await;
            until("the disk is back", || bytes_under(&cluster.dir(node)) < 1 << 20).await;
            assert_eq!(cluster.store(node).memstore(TENANT).used_bytes, 0);
        }
    });
}

#[test]
fn a_destroyed_replica_leaves_no_files_and_never_returns() {
    Cluster::run(async |cluster| {
        let node = NODES[2];
        write(&cluster.store(node), "+n").await;
        cluster.store(node).flush(TABLET).await;
        cluster.store(node).destroy(TABLET, 0).await.unwrap();
        until("its files are gone", || bytes_under(&cluster.dir(node).join("tablets")) == 0).await;
        cluster.stop(node).await;
        cluster.start(node).await;
        let store = cluster.store(node);
        assert_eq!(store.stored_tablets(), []);
        let here = store.read(TABLET, within(Duration::from_secs(60))).await;
        assert_eq!(here.err(), Some(ReadError::NotHere));
        assert_eq!(write(&store, "+n").await.reply[..], 2u64.to_le_bytes());
    });
}

#[test]
fn no_key_or_bound_is_too_long_to_look_for() {
    Cluster::run(async |cluster| {
        let store = cluster.store(NODES[0]);
        write(&store, "=b 1").await;
        let view = read(&store).await;
        assert_eq!(view.get(&[b'b'; 70_000]).unwrap(), None);
        let range = KeyRange { start: vec![b'a'; 70_000], end: Some(vec![b'b'; 70_000]) };
        assert_eq!(view.range(&range, Direction::Backward).count(), 1);
    });
}

#[test]
fn scans_that_crawl_over_a_run_of_tombstones_get_it_merged_away() {
    Cluster::run(async |cluster| {
        let store = cluster.store(NODES[0]);
        write(&store, "*50000").await;
        read(&store).await;
        store.compact(TABLET).await;
        let before = store.footprint(TABLET).unwrap().disk_bytes;
        write(&store, "/11000").await;
        until("the deleted keys are gone from the files", || {
            let view = store.local_view(TABLET).unwrap();
            view.range(&KeyRange::default(), Direction::Forward).next().unwrap().unwrap();
            store.footprint(TABLET).unwrap().disk_bytes < before * 9 / 10
        })
        .await;
    });
}

#[test]
fn a_node_that_lost_its_log_is_refused_and_cannot_help_to_lose_a_write() {
    Cluster::run(async |cluster| {
        let [holder, wiped, behind] = NODES;
        until("they have met", || cluster.store(behind).is_reachable(wiped)).await;
        cluster.stop(behind).await;
        write(&cluster.store(holder), "+n").await;
        read(&cluster.store(wiped)).await;
        cluster.store(wiped).flush(TABLET).await;
        cluster.stop(wiped).await;
        cluster.stop(holder).await;

        let tablets = cluster.dir(wiped).join("tablets");
        let tablet_bytes = bytes_under(&tablets);
        std::fs::remove_dir_all(cluster.dir(wiped).join("log")).unwrap();
        assert!(matches!(cluster.try_start(wiped).await, Err(StorageError::LogMissing)));
        assert_eq!(bytes_under(&tablets), tablet_bytes);

        std::fs::remove_dir_all(cluster.dir(wiped)).unwrap();
        cluster.start(wiped).await;
        cluster.start(behind).await;
        assert!(cluster.store(wiped).expelled().await.reason.contains("emptied"));
        let store = cluster.store(behind);
        assert!(
            try_write(&store, TABLET, "=lost 1", within(Duration::from_secs(2))).await.is_err()
        );
        cluster.start(holder).await;
        assert_eq!(count(&read(&store).await, b"n"), 1);
    });
}
