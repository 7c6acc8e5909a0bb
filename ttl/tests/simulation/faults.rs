//! Seeded runs under crashes, lost and late requests, false leaders and random commands.
//!
//! `World` checks its invariants at every entry. A run then removes the faults, and the task must
//! end. `SEEDS=10000` tries more runs.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use ttl::{Command, Event, Standing, Status, Tasks};

use crate::node::{Action, Cluster, Fate, Side};
use crate::world::World;

const NODES: usize = 3;
const SIDES: [Side; 2] = [Side::Coordinator, Side::Pool];

/// Two small tables, and a rate limit that makes each tablet take several sweeps.
fn cluster() -> Cluster {
    let mut world = World::new();
    world.create_table("a", 3, 12, 5);
    world.create_table("b", 1, 8, 8);
    world.set("enable_kv_ttl", "true");
    world.set("kv_ttl_delete_rate_limit", "40");
    let mut cluster = Cluster::new(world, NODES);
    cluster.elect(|group| group.0 as usize % NODES);
    cluster
}

fn command(cluster: &mut Cluster, command: Command) -> bool {
    cluster.world.get_mut().apply_event(&Event::Command(command)).is_ok()
}

fn run_until_the_task_ends(cluster: &mut Cluster) {
    for _ in 0..2000 {
        if cluster.world.get_mut().catalog.tenant.tasks.current().is_none() {
            return;
        }
        cluster.round();
    }
    panic!("stuck: {:#?}", cluster.world.get_mut().catalog.tenant.tasks);
}

fn commit_stragglers(cluster: &mut Cluster) {
    let world = cluster.world.get_mut();
    for entry in std::mem::take(&mut world.stragglers) {
        world.apply(entry);
    }
}

#[test]
fn a_crash_of_either_side_at_any_step_changes_no_count() {
    for (side, is_performed) in SIDES.into_iter().flat_map(|side| [(side, false), (side, true)]) {
        for crash_round in 0.. {
            let mut cluster = cluster();
            for round in 0..crash_round {
                match round {
                    0 => assert!(command(&mut cluster, Command::Trigger)),
                    12 => assert!(command(&mut cluster, Command::Suspend)),
                    18 => assert!(command(&mut cluster, Command::Resume)),
                    _ => {}
                }
                cluster.round();
            }
            if crash_round > 0 && cluster.world.get_mut().catalog.tenant.tasks.current().is_none() {
                break;
            }
            for node in 0..NODES {
                if is_performed {
                    cluster.act(node, side, Action::Perform(Fate::Answered));
                }
                cluster.act(node, side, Action::Crash);
            }
            command(
                &mut cluster,
                if crash_round == 0 { Command::Trigger } else { Command::Resume },
            );
            (0..3).for_each(|_| cluster.round());
            commit_stragglers(&mut cluster);
            run_until_the_task_ends(&mut cluster);

            let history = &cluster.world.get_mut().history;
            let counts = history.iter().map(|it| (it.counters.expired, it.counters.scanned));
            let expected = [(8, 16), (12, 17), (12, 17), (12, 17), (0, 0)];
            assert_eq!(counts.collect::<Vec<_>>(), expected, "{side:?} at {crash_round}");
        }
    }
}

#[test]
fn every_task_ends_with_exact_counts_whatever_goes_wrong() {
    let seeds = std::env::var("SEEDS").map_or(100, |seeds| seeds.parse().unwrap());
    let mut endings = BTreeSet::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        let (mut cluster, mut random) = (cluster(), Rng::with_seed(seed));
        for _ in 0..4000 {
            match random.u32(0..100) {
                0 => operate(&mut cluster, &mut random),
                1..5 => disturb(&mut cluster, &mut random),
                _ => work(&mut cluster, &mut random),
            }
        }
        recover(&mut cluster);
        let history = &cluster.world.get_mut().history;
        endings.extend(history.iter().map(|it| format!("{} {}", it.trigger, it.status)));
    }
    assert_eq!(endings.len(), 4, "the runs are too tame: {endings:?}");
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn work(cluster: &mut Cluster, random: &mut Rng) {
    let action = match random.u32(0..100) {
        0..30 => Action::Poll,
        30..60 => Action::Deliver,
        60..92 => Action::Perform(Fate::Answered),
        92..99 => Action::Perform(pick(random, &[Fate::Lost, Fate::AnswerLost, Fate::Late])),
        _ => Action::Crash,
    };
    cluster.act(random.usize(..NODES), pick(random, &SIDES), action);
    cluster.world.get_mut().elapsed += Duration::from_millis(random.u64(0..8));
}

fn disturb(cluster: &mut Cluster, random: &mut Rng) {
    let (node, group) = (random.usize(..NODES), pick(random, &cluster.groups()));
    let (beliefs, world) = (&mut cluster.nodes[node].beliefs, cluster.world.get_mut());
    match random.u32(0..10) {
        0 => drop(beliefs.leads.insert(group)),
        1 => cluster.elect(|_| random.usize(..NODES)),
        2 => beliefs.memstore_is_full = random.u32(0..4) == 0,
        3 => cluster.unreachable = random.bool().then_some(group).into_iter().collect(),
        4..7 if !world.stragglers.is_empty() => {
            let entry = world.stragglers.swap_remove(random.usize(..world.stragglers.len()));
            world.apply(entry);
        }
        _ => {
            // Writes a new row, or refreshes one that a sweep may have found.
            let expiry = world.now().saturating_add(Duration::from_millis(random.u64(1..2000)));
            if let Some(tablet) = world.tablets.get_mut(&group) {
                tablet.rows.insert(random.u32(0..30).to_be_bytes().to_vec(), expiry);
            }
        }
    }
}

fn operate(cluster: &mut Cluster, random: &mut Rng) {
    use Command::{Cancel, Resume, Suspend, Trigger};
    let world = cluster.world.get_mut();
    match random.u32(0..20) {
        0..2 => world.set("enable_kv_ttl", pick(random, &["true", "true", "false"])),
        2 => world.set("ttl_thread_score", pick(random, &["1", "2", "8"])),
        3 => world.set("kv_ttl_job_interval", pick(random, &["", "1s"])),
        4 => {
            let windows = ["", "[00:00:00, 00:00:05]", "[00:00:08, 01:00:00]"];
            world.set("kv_ttl_duty_duration", pick(random, &windows));
        }
        5 => {
            use Standing::{Covered, Dropped, Exempt};
            let table = world.catalog.tables.values_mut().nth(random.usize(..2));
            if let Some((_, standing @ (Covered | Exempt))) = table {
                *standing = pick(random, &[Covered, Covered, Exempt, Exempt, Dropped]);
            }
        }
        6 => {
            let stored = serde_json::to_string(&world.catalog.tenant.tasks).expect("storable");
            let restored: Tasks = serde_json::from_str(&stored).expect("readable");
            assert_eq!(restored, world.catalog.tenant.tasks);
        }
        _ => drop(command(
            cluster,
            pick(random, &[Trigger, Trigger, Suspend, Resume, Resume, Cancel]),
        )),
    }
}

/// Ends the faults. The task under way must then end, and one more must leave no expired row.
fn recover(cluster: &mut Cluster) {
    cluster.unreachable.clear();
    cluster.elect(|group| group.0 as usize % NODES);
    let world = cluster.world.get_mut();
    world.set("enable_kv_ttl", "true");
    world.set("kv_ttl_job_interval", "");
    world.set("kv_ttl_duty_duration", "");
    command(cluster, Command::Resume);
    run_until_the_task_ends(cluster);

    cluster.world.get_mut().elapsed += Duration::from_secs(2);
    assert!(command(cluster, Command::Trigger));
    commit_stragglers(cluster);
    run_until_the_task_ends(cluster);
    let world = cluster.world.get_mut();
    assert_eq!(world.history.last().map(|record| record.status), Some(Status::Finished));
    assert!(!world.has_rows_due());
}
