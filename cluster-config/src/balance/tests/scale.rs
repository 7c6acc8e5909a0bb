//! 1,000 nodes and 100,000 tablets. With `--nocapture`, each change prints what it took.

use std::time::Instant;

use super::*;

const TABLETS: usize = 100_000;

/// Tables of many sizes, laid round the nodes of each zone in turn and then left to settle.
fn cluster(zones: &str) -> Model {
    let mut model = Model::of(zones);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut zones = model.serving_by_zone();
    let mut turns = vec![0; zones.len()];
    zones.iter_mut().for_each(|zone| rng.shuffle(zone));
    let mut order = (0..zones.len()).cycle();
    for (table, size) in (0..).zip([1, 1, 1, 1, 4, 16, 16, 64, 256, 2048].into_iter().cycle()) {
        for _ in 0..size.min(TABLETS - model.tablets.len()) {
            let mut hosts = Vec::new();
            for zone in order.by_ref().take(REPLICAS) {
                hosts.push(zones[zone][turns[zone] % zones[zone].len()]);
                turns[zone] += 1;
            }
            rng.shuffle(&mut hosts);
            model.tablets.push((TableId(table), hosts));
        }
        if model.tablets.len() == TABLETS {
            break;
        }
    }
    model.settle();
    model
}

/// Takes the front of a plan and plans again, as the cluster does, before it takes the rest.
fn assert_settles_cheaply(what: &str, model: &mut Model, groups: &[Vec<NodeId>]) {
    let (start, began, mut plans) = (model.clone(), Instant::now(), 1);
    let moves = model.settle_by(|steps| {
        if plans == 1 {
            steps.truncate(steps.len().div_ceil(2));
        }
        plans += 1;
    });
    let (fewest, each) = (start.fewest_moves(model, groups), began.elapsed() / plans);
    let leaders = model.leader_changes;
    println!(
        "{what}: {moves} moves, at least {fewest}; {leaders} leaders; {plans} plans of {each:?}"
    );
    model.assert_meets_the_rules();
    assert!(fewest > 0 && moves * 5 <= fewest * 6, "{what}: {moves} moves for {fewest}");
}

#[test]
fn growth_and_loss_without_zones() {
    let mut model = cluster(&"-".repeat(900));
    model.add(&"-".repeat(100));
    let all = [model.serving()];
    assert_settles_cheaply("900 nodes grow to 1,000", &mut model, &all);
    (1..=10).for_each(|node| model.set(node * 97, State::Leaving { up: true }));
    model.set(5, State::Lost);
    let all = [model.serving()];
    assert_settles_cheaply("one is lost and ten leave", &mut model, &all);
}

#[test]
fn three_zones_grow_unequally_and_lose_nodes() {
    let mut model = cluster(&"abc".repeat(300));
    model.add(&"aaab".repeat(25));
    (1..=20).for_each(|node| model.set(node * 3, State::Lost));
    let zones = model.serving_by_zone();
    assert_settles_cheaply("two zones grow and the third loses 20", &mut model, &zones);
}

#[test]
fn a_fourth_zone_takes_its_share() {
    let mut model = cluster(&"abc".repeat(250));
    model.add(&"d".repeat(250));
    let all = [model.serving()];
    assert_settles_cheaply("a fourth zone is added", &mut model, &all);
}
