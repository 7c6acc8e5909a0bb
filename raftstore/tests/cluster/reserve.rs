use cluster_config::NodeId;
use futures_util::future::join_all;
use raftstore::{Refusal, Stage};

use crate::harness::*;

async fn set_low(cluster: &Cluster, node: NodeId, is_low: bool) {
    let free_bytes = if is_low { RESERVE_BYTES - 1 } else { 2 * RESERVE_BYTES };
    *cluster.hosts[&node].disk.free_bytes.lock() = Some(free_bytes);
    let knows = |store: raftstore::Store| {
        store.peer_status(node).is_some_and(|status| status.disk_is_low == is_low)
    };
    until("all have heard", || cluster.running().all(knows)).await;
    assert_eq!(cluster.store(node).free_bytes(), free_bytes);
}

async fn until_answered(cluster: &Cluster, expected: Result<(), Refusal>) {
    let (store, deadline) = (cluster.store(NODES[1]), within(PATIENCE));
    while try_write(&store, TABLET, "+n", deadline).await.map(drop) != expected.map_err(Into::into)
    {
        assert!(raftstore::Deadline::now() < deadline, "never {expected:?}");
    }
}

#[test]
fn a_low_voter_stops_new_data_but_deletes_and_wins_its_disk_back() {
    Cluster::run(async |cluster| {
        const VALUES: u64 = 100;
        let [leader, follower, _] = cluster.roles().await;
        let store = cluster.store(leader);
        load(&store, VALUES).await;
        read(&cluster.store(follower)).await;
        cluster.store(follower).flush(TABLET).await;
        for low in [leader, follower] {
            set_low(cluster, low, true).await;
            until_answered(cluster, Err(Refusal::DiskFull(low))).await;
            if low == follower {
                join_all((1..VALUES).map(|number| write(&store, format!("-k{number}")))).await;
                until("the disk is back", || bytes_under(&cluster.dir(low)) < 600_000).await;
            }
            set_low(cluster, low, false).await;
            until_answered(cluster, Ok(())).await;
        }
    });
}

#[test]
fn a_low_node_takes_no_new_replica_and_stops_no_write_by_that() {
    Cluster::run_on(4, 0, async |cluster| {
        let low = NodeId(4);
        set_low(cluster, low, true).await;
        cluster.want(&[1, 2, 4], &[]).await;
        let offered = Some(Stage::Copying { to: low, bytes_sent: 0 });
        until("a copy is offered", || cluster.progress().any(|it| it.stage == offered)).await;
        let store = cluster.store(low);
        let offered_at = write(&store, "+n").await.at.stamp;
        while write(&store, "+n").await.at.stamp.since(offered_at) < 3 * BRIEFLY {}
        assert!(store.local_view(TABLET).is_none());
        set_low(cluster, low, false).await;
        cluster.settle().await;
    });
}
