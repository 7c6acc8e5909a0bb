use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cluster_config::TabletId;
use futures_util::future::join_all;
use raftstore::{CallError, ReadError, Refusal, SystemClock, WallClock, WriteError};

use crate::harness::*;

#[test]
fn every_node_reads_what_any_node_wrote() {
    Cluster::run(async |cluster| {
        for (round, writer) in (1..=30).zip(NODES.into_iter().cycle()) {
            let applied = write(&cluster.store(writer), "+n").await;
            assert_eq!(applied.reply[..], u64::to_le_bytes(round));
            for reader in NODES {
                assert_eq!(count(&read(&cluster.store(reader)).await, b"n"), round);
            }
        }
    });
}

#[test]
fn a_write_to_a_tablet_that_no_host_has_is_refused_without_waiting() {
    Cluster::run(async |cluster| {
        let (store, endless) = (cluster.store(NODES[0]), within(Duration::from_secs(86_400)));
        let refused = try_write(&store, TabletId(99), "+n", endless).await;
        assert_eq!(refused, Err(Refusal::NoSuchTablet.into()));
    });
}

#[test]
fn a_write_waits_for_a_majority_to_sync() {
    Cluster::run(async |cluster| {
        let [leader, first, second] = cluster.roles().await;
        let store = cluster.store(leader);
        let _first_held = cluster.hosts[&first].disk.gate.lock().await;
        write(&store, "+n").await;

        let second_held = cluster.hosts[&second].disk.gate.lock().await;
        assert_eq!(
            try_write(&store, TABLET, "+n", within(BRIEFLY)).await,
            Err(WriteError::Unknown)
        );
        assert_eq!(count(&store.local_view(TABLET).unwrap(), b"n"), 1);
        drop(second_held);
        write(&store, "+n").await;
    });
}

#[test]
fn the_writes_of_many_groups_share_syncs() {
    Cluster::run(async |cluster| {
        let tablets = (20..40).map(TabletId);
        let store = cluster.store(NODES[0]);
        for tablet in tablets.clone() {
            for node in NODES {
                cluster.store(node).open(spec(tablet, node)).await.unwrap();
            }
        }
        let write_all = || {
            let deadline = within(Duration::from_secs(60));
            join_all(tablets.clone().map(|tablet| try_write(&store, tablet, "+n", deadline)))
        };
        assert!(write_all().await.iter().all(Result::is_ok));

        let slow = cluster.hosts[&NODES[2]].disk.clone();
        let held = slow.gate.lock().await;
        let syncs_before = *slow.syncs.lock();
        assert!(write_all().await.iter().all(Result::is_ok));
        drop(held);
        let views = || tablets.clone().map(|tablet| cluster.store(NODES[2]).local_view(tablet));
        until("all are applied", || views().all(|view| count(&view.unwrap(), b"n") == 2)).await;
        assert!(*slow.syncs.lock() - syncs_before < 20);
    });
}

#[test]
fn a_cut_off_leader_neither_reads_nor_acknowledges() {
    Cluster::run(async |cluster| {
        let [leader, follower, _] = cluster.roles().await;
        let old = cluster.store(leader);
        cluster.isolate(&[leader]);
        assert!(try_write(&old, TABLET, "=lost 1", within(BRIEFLY)).await.is_err());
        write(&cluster.store(follower), "+n").await;
        assert_eq!(old.read(TABLET, within(BRIEFLY)).await.err(), Some(ReadError::NoQuorum));

        until("it steps down", || old.leader(TABLET).is_none()).await;
        let refused = try_write(&old, TABLET, "=refused 1", within(BRIEFLY)).await;
        assert_eq!(refused, Err(Refusal::NoLeader.into()));
        cluster.isolate(&[]);
        let keys: Vec<_> = contents(&read(&old).await).into_iter().map(|(key, _)| key).collect();
        assert_eq!(keys, [b"n"]);
    });
}

#[test]
fn writes_apply_once_while_leaders_are_cut_off() {
    Cluster::run(async |cluster| {
        let is_over = std::cell::Cell::new(false);
        let clients = NODES.into_iter().cycle().take(12).map(async |node| {
            let (store, mut counts) = (cluster.store(node), Vec::new());
            while !is_over.get() {
                let reply = write(&store, "+n").await.reply;
                counts.push(u64::from_le_bytes(reply[..].try_into().unwrap()));
            }
            counts
        });
        let faults = async {
            for _ in 0..3 {
                let [leader, follower, _] = cluster.roles().await;
                write(&cluster.store(leader), "").await;
                cluster.isolate(&[leader]);
                write(&cluster.store(follower), "").await;
                cluster.isolate(&[]);
            }
            is_over.set(true);
        };
        let (counts, ()) = tokio::join!(join_all(clients), faults);
        let mut counts = counts.concat();
        counts.sort();
        let total = count(&read(&cluster.store(NODES[0])).await, b"n");
        assert!(total > 0 && counts.into_iter().eq(1..=total));
    });
}

#[test]
fn a_wrong_wall_clock_stamps_nothing_wrong() {
    Cluster::run(async |cluster| {
        const YEAR_MICROS: i64 = 365 * 86_400 * 1_000_000;
        let [leader, ..] = cluster.roles().await;
        cluster.hosts[&leader].clock.skew_micros.store(YEAR_MICROS, Relaxed);
        for restarts in [false, true] {
            if restarts {
                cluster.stop(leader).await;
                cluster.start(leader).await;
            }
            let store = cluster.store(leader);
            let is_true = |time: i64| (time - SystemClock.now().0).abs() < YEAR_MICROS / 365;
            let begun = write(&store, "").await.at.stamp;
            let mut stamp = begun;
            // Long enough, in cluster time, for the clocks to have been compared many times.
            while stamp.since(begun) < Duration::from_secs(1) {
                stamp = write(&store, "").await.at.stamp;
                assert!(is_true(stamp.0) && store.now().is_none_or(|now| is_true(now.0)));
            }
            until("it has the time", || store.now().is_some()).await;
        }
    });
}

#[test]
fn a_node_of_another_cluster_is_never_heard() {
    Cluster::run(async |cluster| {
        let [ours, _, stranger] = NODES;
        cluster.stop(stranger).await;
        cluster.name = "other";
        cluster.start(stranger).await;
        let (ours, stranger) = (cluster.store(ours), cluster.store(stranger));
        ours.serve(|request| Box::pin(async { request }));
        write(&ours, "+n").await;

        let peer = cluster.store(NODES[1]);
        until("the peer is connected", || peer.is_reachable(ours.node())).await;
        let patiently = within(Duration::from_secs(60));
        assert_eq!(peer.call(ours.node(), "hi".into(), patiently).await, Ok("hi".into()));
        assert_eq!(
            stranger.call(ours.node(), "hi".into(), patiently).await,
            Err(CallError::NotSent)
        );
        assert_eq!(stranger.read(TABLET, within(BRIEFLY)).await.err(), Some(ReadError::NoQuorum));
    });
}

#[test]
fn an_audit_agrees_under_writes_and_notices_a_fork() {
    Cluster::run(async |cluster| {
        let store = cluster.store(NODES[1]);
        let distinct_checksums = async || {
            let audit = store.audit(TABLET, &NODES, within(Duration::from_secs(60))).await.unwrap();
            let checksums = audit.checksums.into_iter().map(|(_, checksum)| checksum.unwrap());
            checksums.collect::<std::collections::BTreeSet<_>>().len()
        };
        let writing = async {
            loop {
                write(&store, "+n").await;
            }
        };
        tokio::select! {
            distinct = distinct_checksums() => assert_eq!(distinct, 1),
            () = writing => {}
        }
        write(&store, "?fork").await;
        assert_eq!(distinct_checksums().await, 3);
    });
}

#[test]
fn a_replica_grows_stale_once_it_is_cut_off() {
    Cluster::run(async |cluster| {
        let store = cluster.store(NODES[2]);
        let age = |store: &raftstore::Store| {
            store.staleness(TABLET, &store.local_view(TABLET).unwrap()).map(|stale| stale.age)
        };
        until("it is fresh without any read", || age(&store).is_some()).await;
        cluster.isolate(&[NODES[2]]);
        until("it is stale", || age(&store) > Some(Duration::from_secs(1))).await;

        drop(store);
        cluster.stop(NODES[2]).await;
        cluster.start(NODES[2]).await;
        assert_eq!(age(&cluster.store(NODES[2])), None);
    });
}
