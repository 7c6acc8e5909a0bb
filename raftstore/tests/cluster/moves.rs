use std::time::{Duration, Instant};

use cluster_config::{NodeId, ReplicaId, TabletId};
use raftstore::{ReadError, ReplicaSpec, Stage};

use crate::harness::*;

/// At which [`SLOW_VALUES`] take two seconds to copy.
const SLOW_RATE: u64 = 200_000;
const SLOW_VALUES: u64 = 20;

fn trees(cluster: &Cluster, node: u32) -> usize {
    std::fs::read_dir(cluster.dir(NodeId(node)).join("tablets")).unwrap().count()
}

#[test]
fn a_group_leaves_all_its_nodes_and_shrinks_to_one_and_back_under_writes() {
    Cluster::run_on(5, 0, async |cluster| {
        load(&cluster.store(NODES[0]), 10).await;
        let settled = cluster.store(NODES[0]).settled();
        let moves = async |cluster: &mut Cluster| {
            for voters in [&[1, 2, 4][..], &[4, 5], &[5], &[3], &[3, 1], &[2, 3, 1]] {
                cluster.move_to(voters).await;
                cluster.until_led_by(NodeId(voters[0])).await;
                cluster.audit().await;
            }
        };
        cluster.under_writes(&[1, 3, 5], moves).await;
        assert!(settled.has_changed().unwrap());
        assert_eq!(contents(&read(&cluster.store(NODES[1])).await).len(), 11);
        until("the old files are gone", || trees(cluster, 4) + trees(cluster, 5) == 0).await;
    });
}

#[test]
fn members_outlive_a_restart_and_a_demoted_voter_goes_on_reading() {
    Cluster::run_on(4, 0, async |cluster| {
        cluster.want(&[4, 2], &[1, 3]).await;
        cluster.settle().await;
        let wanted = cluster.wanted.take().unwrap();
        for node in (1..=4).map(NodeId) {
            cluster.stop(node).await;
        }
        for node in [1, 2, 4].map(NodeId) {
            cluster.start(node).await;
        }
        let learner = cluster.store(NODES[0]);
        write(&learner, "+n").await;
        assert_eq!(count(&read(&learner).await, b"n"), 1);
        let progress = cluster.running().find_map(|store| store.progress(TABLET)).unwrap();
        assert_eq!((progress.epoch, progress.members.voters.len()), (wanted.epoch, 2));

        cluster.stop(NodeId(4)).await;
        assert!(try_write(&learner, TABLET, "+n", within(BRIEFLY)).await.is_err());
    });
}

#[test]
fn a_dead_voter_is_replaced_and_serves_no_strong_read_when_it_returns() {
    Cluster::run_on(4, 0, async |cluster| {
        cluster.stop(NODES[0]).await;
        cluster.want(&[2, 3, 4], &[]).await;
        until("it is replaced", || cluster.progress().any(|it| it.is_settled)).await;
        write(&cluster.store(NODES[1]), "+n").await;

        cluster.start(NODES[0]).await;
        let returned = cluster.store(NODES[0]);
        assert_eq!(returned.read(TABLET, within(PATIENCE)).await.err(), Some(ReadError::Lagging));
        assert_eq!(write(&returned, "+n").await.reply[..], 2u64.to_le_bytes());

        cluster.move_to(&[1, 2, 3]).await;
        assert_eq!(count(&read(&returned).await, b"n"), 2);
    });
}

#[test]
fn a_copy_is_throttled_and_survives_the_death_of_either_side() {
    Cluster::run_on(5, SLOW_RATE, async |cluster| {
        let [leader, follower, _] = cluster.roles().await;
        load(&cluster.store(leader), SLOW_VALUES).await;
        cluster.want(&[1, 2, 3, 4], &[]).await;
        cluster.until_copying(4).await;
        let blank = cluster.store(NodeId(4));
        assert!(blank.local_view(TABLET).is_none());
        assert_eq!(blank.read(TABLET, within(PATIENCE)).await.err(), Some(ReadError::Lagging));
        drop(blank);
        cluster.stop(NodeId(4)).await;
        let waiting = Some(Stage::Waiting(NodeId(4)));
        until("it waits", || cluster.progress().any(|it| it.stage == waiting)).await;

        let began = Instant::now();
        cluster.want(&[follower.0, 5], &[]).await;
        cluster.until_copying(5).await;
        cluster.stop(leader).await;
        cluster.settle().await;
        assert!(began.elapsed() > Duration::from_millis(1500));
        cluster.audit().await;
        cluster.start(NodeId(4)).await;
        until("one tree is left", || (trees(cluster, 4), trees(cluster, 5)) == (0, 1)).await;
    });
}

#[test]
fn a_copy_goes_on_while_its_receiver_misses_a_few_pings() {
    Cluster::run_on(4, SLOW_RATE, async |cluster| {
        let (receiver, [leader, ..]) = (NodeId(4), cluster.roles().await);
        let store = cluster.store(leader);
        load(&store, 3 * SLOW_VALUES).await;
        cluster.want(&[leader.0, receiver.0], &[]).await;
        cluster.until_copying(receiver.0).await;
        let sent = || match store.progress(TABLET)?.stage? {
            Stage::Copying { bytes_sent, .. } => Some(bytes_sent),
            _ => None,
        };
        cluster.mute(&[(receiver, leader)]);
        until("it is missed", || !store.is_reachable(receiver)).await;
        let sent_then = sent().expect("the copy was given up");
        until("more is sent", || sent().expect("the copy was given up") > sent_then).await;
        cluster.mute(&[]);
        cluster.settle().await;
    });
}

#[test]
fn a_generation_gives_way_only_to_a_newer_one() {
    Cluster::run(async |cluster| {
        let node = NODES[2];
        write(&cluster.store(node), "+n").await;
        read(&cluster.store(node)).await;
        let open = async |cluster: &Cluster, generation| {
            let (id, store) = (ReplicaId::new(node, generation), cluster.store(node));
            store.open(ReplicaSpec { id, ..spec(TABLET, node) }).await.unwrap();
            store.replica_id(TABLET).map(ReplicaId::generation)
        };
        assert_eq!(open(cluster, 1).await, Some(1));
        assert!(cluster.store(node).local_view(TABLET).is_none());
        cluster.placed.remove(&node);
        cluster.move_to(&[1, 2, 3]).await;

        cluster.stop(node).await;
        cluster.placed.insert(node, ReplicaId::new(node, 0));
        cluster.start(node).await;
        let store = cluster.store(node);
        store.destroy(TABLET, 0).await.unwrap();
        assert_eq!(store.replica_id(TABLET), Some(ReplicaId::new(node, 1)));
        assert_eq!(count(&read(&store).await, b"n"), 1);

        store.destroy(TABLET, 3).await.unwrap();
        for (generation, opened) in [(0, None), (3, None), (4, Some(4))] {
            assert_eq!(open(cluster, generation).await, opened);
        }
    });
}

#[test]
fn a_rolling_restart_hands_every_leadership_over_first() {
    Cluster::run_on(4, 0, async |cluster| {
        let sleeper = TabletId(11);
        let restarts = async |cluster: &mut Cluster| {
            for node in NODES {
                for node in NODES {
                    cluster.store(node).open(spec(sleeper, node)).await.unwrap();
                }
                try_write(&cluster.store(node), sleeper, "+n", within(PATIENCE)).await.unwrap();
                let store = cluster.store(node);
                until("it sleeps", || store.awake_replicas() == 1).await;
                store.hand_over(within(PATIENCE)).await;
                for tablet in [TABLET, sleeper] {
                    assert_ne!(store.leader(tablet).unwrap().node, node);
                }
                drop(store);
                cluster.stop(node).await;
                cluster.start(node).await;
            }
        };
        cluster.under_writes(&[4], restarts).await;
    });
}

#[test]
fn a_node_with_nobody_to_take_over_does_not_wait() {
    Cluster::run(async |cluster| {
        cluster.move_to(&[2]).await;
        let store = cluster.store(NODES[1]);
        let endless = within(Duration::from_secs(86_400));
        tokio::time::timeout(PATIENCE, store.hand_over(endless)).await.unwrap();
        write(&store, "+n").await;
    });
}

/// `EBB_SEED` runs another story than the usual one.
#[test]
fn random_moves_kills_and_changes_of_mind_lose_and_repeat_nothing() {
    let seed = std::env::var("EBB_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    Cluster::run_on(5, 0, async |cluster| {
        let story = async |cluster: &mut Cluster| {
            for _ in 0..16 {
                let mut nodes = [1, 2, 3, 4, 5];
                random.shuffle(&mut nodes);
                cluster.want(&nodes[..random.usize(1..=4)], &[]).await;
                // To strike at different moments of the move.
                tokio::time::sleep(Duration::from_millis(random.u64(..400))).await;
                let victim = NodeId(random.u32(1..=5));
                match random.u8(..3) {
                    0 if victim.0 <= 3 => cluster.stop(victim).await,
                    0 | 1 => cluster.isolate(&[victim]),
                    _ => _ = cluster.store(victim).compact(TABLET).await,
                }
                tokio::time::sleep(Duration::from_millis(random.u64(..1500))).await;
                cluster.isolate(&[]);
                if cluster.running().all(|store| store.node() != victim) {
                    cluster.start(victim).await;
                }
                if random.bool() {
                    cluster.settle().await;
                }
            }
            cluster.settle().await;
            cluster.audit().await;
        };
        cluster.under_writes(&[4, 5], story).await;
    });
}
