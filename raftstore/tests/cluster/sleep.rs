use std::time::{Duration, Instant};

use cluster_config::{NodeId, TabletId};
use futures_util::StreamExt;
use futures_util::stream::iter;

use crate::harness::*;

async fn until_asleep(cluster: &Cluster) {
    until("all sleep", || cluster.running().all(|store| store.awake_replicas() == 0)).await;
}

/// Nothing is asked of the group meanwhile, so only the nodes' own pings can wake it.
async fn until_replaced(cluster: &Cluster, leader: NodeId, witness: NodeId) {
    let known = || cluster.store(witness).leader(TABLET);
    until("there is a new leader", || known().is_some_and(|it| it.node != leader)).await;
}

#[test]
fn a_sleeping_group_stays_fresh_and_readable_and_wakes_for_a_write() {
    Cluster::run(async |cluster| {
        let [_, follower, other] = cluster.roles().await;
        let store = cluster.store(follower);
        for round in 1..=2 {
            write(&cluster.store(other), "+n").await;
            until_asleep(cluster).await;
            let asleep = Instant::now();
            until("it is fresher than its sleep", || {
                let (slept, view) = (asleep.elapsed(), store.local_view(TABLET).unwrap());
                let age = store.staleness(TABLET, &view).map(|it| it.age + Duration::from_secs(1));
                age.is_some_and(|age| age < slept)
            })
            .await;
            assert_eq!(count(&read(&store).await, b"n"), round);
        }
    });
}

#[test]
fn a_sleeper_that_misses_a_write_is_never_taken_for_fresh() {
    Cluster::run(async |cluster| {
        let [leader, follower, _] = cluster.roles().await;
        until_asleep(cluster).await;
        let (store, disk) = (cluster.store(follower), cluster.hosts[&follower].disk.clone());
        let _held = disk.gate.lock().await;
        write(&cluster.store(leader), "+n").await;
        let written = Instant::now();
        until("it knows that it is behind", || {
            let (since, view) = (written.elapsed(), store.local_view(TABLET).unwrap());
            let staleness = store.staleness(TABLET, &view);
            assert!(staleness.is_none_or(|it| it.age >= since));
            since > Duration::from_millis(1500) && staleness.is_none_or(|it| it.entries > 0)
        })
        .await;
    });
}

#[test]
fn a_sleeping_leader_is_replaced_however_it_is_lost() {
    Cluster::run(async |cluster| {
        for way in 0..4 {
            until_asleep(cluster).await;
            let [leader, first, second] = cluster.roles().await;
            match way {
                0 => cluster.stop(leader).await,
                1 => cluster.mute(&[(leader, first), (leader, second)]),
                2 => cluster.mute(&[(first, leader), (second, leader)]),
                _ => cluster.store(leader).destroy(TABLET, 0).await.unwrap(),
            }
            until_replaced(cluster, leader, first).await;
            cluster.mute(&[]);
            if way == 0 {
                cluster.start(leader).await;
            }
        }
    });
}

#[test]
fn a_dead_follower_keeps_nobody_awake_and_is_caught_up_when_it_returns() {
    Cluster::run(async |cluster| {
        cluster.want(&[1, 2], &[3]).await;
        cluster.settle().await;
        cluster.stop(NODES[2]).await;
        write(&cluster.store(NODES[0]), "+n").await;
        until_asleep(cluster).await;
        cluster.start(NODES[2]).await;
        let view = || cluster.store(NODES[2]).local_view(TABLET).unwrap();
        until("it has the write", || count(&view(), b"n") == 1).await;
        until_asleep(cluster).await;
    });
}

#[test]
fn nodes_that_all_lack_the_time_do_not_pass_the_leadership_around() {
    Cluster::run_on(6, 0, async |cluster| {
        for node in (4..=6).map(NodeId) {
            cluster.stop(node).await;
        }
        until("none has the time", || cluster.running().all(|store| store.now().is_none())).await;
        until_asleep(cluster).await;
    });
}

#[test]
fn many_small_tablets_need_no_files_and_all_return_from_a_restart() {
    Cluster::run(async |cluster| {
        let tablets = || iter((100..200).map(TabletId));
        for round in 1..=2u64 {
            for store in cluster.running() {
                let open = async |tablet| store.open(spec(tablet, store.node())).await.unwrap();
                tablets().for_each_concurrent(64, open).await;
            }
            let count_up = async |tablet| {
                let written =
                    try_write(&cluster.store(NODES[1]), tablet, "+n", within(PATIENCE)).await;
                assert_eq!(written.unwrap().reply[..], round.to_le_bytes());
            };
            tablets().for_each_concurrent(64, count_up).await;
            until_asleep(cluster).await;
            for node in NODES {
                assert_eq!(bytes_under(&cluster.dir(node).join("tablets")), 0);
                cluster.stop(node).await;
            }
            for node in NODES {
                cluster.start(node).await;
            }
        }
    });
}
