//! What a task costs clients, counted in work: how many rows a write can find itself queued
//! behind, and how often.

use std::time::Duration;

use cluster_config::TabletId;
use ttl::{Command, Event};

use crate::node::Cluster;
use crate::world::World;

const TABLET: TabletId = TabletId(11);
const ROWS: u32 = 40_000;
const ROUNDS: usize = 200;
/// One to find a sweep and one to commit it.
const ROUNDS_PER_SWEEP: usize = 2;
const BUSY_REQUESTS_PER_ROUND: u64 = 100;

fn node_with_backlog() -> Cluster {
    let mut world = World::new();
    world.create_table("t", 1, ROWS, 0);
    world.set("enable_kv_ttl", "true");
    world.set("ttl_thread_score", "1");
    Cluster::new(world, 1)
}

fn command(cluster: &mut Cluster, command: Command) {
    cluster.world.get_mut().apply_event(&Event::Command(command)).expect("an allowed command");
}

/// The rows that each sweep deletes while clients make so many requests.
fn sweeps(cluster: &mut Cluster, requests_per_round: u64, rounds: usize) -> Vec<usize> {
    cluster.nodes[0].beliefs.requests_per_round = requests_per_round;
    let rows = |cluster: &Cluster| cluster.world.borrow().tablets[&TABLET].rows.len();
    let deleted_in_a_round = |_| {
        let before = rows(cluster);
        cluster.round();
        before - rows(cluster)
    };
    (0..rounds).map(deleted_in_a_round).filter(|&deleted| deleted > 0).collect()
}

#[test]
fn under_load_sweeps_are_small_from_the_first_and_leave_most_of_the_time_to_clients() {
    let mut cluster = node_with_backlog();
    command(&mut cluster, Command::Trigger);
    let sweeps = sweeps(&mut cluster, BUSY_REQUESTS_PER_ROUND, ROUNDS);
    assert_eq!(sweeps.iter().max(), Some(&512));
    let rounds_at_work = sweeps.len() * ROUNDS_PER_SWEEP;
    assert!((ROUNDS / 10..ROUNDS / 6).contains(&rounds_at_work), "{rounds_at_work} of {ROUNDS}");
}

#[test]
fn a_quiet_past_is_no_excuse_for_large_sweeps() {
    let mut cluster = node_with_backlog();
    command(&mut cluster, Command::Trigger);
    assert_eq!(sweeps(&mut cluster, 0, 10).last(), Some(&8192));
    command(&mut cluster, Command::Suspend);
    sweeps(&mut cluster, 0, 10);

    cluster.world.get_mut().elapsed += Duration::from_secs(3600);
    command(&mut cluster, Command::Resume);
    assert_eq!(sweeps(&mut cluster, BUSY_REQUESTS_PER_ROUND, 20).iter().max(), Some(&512));
}
