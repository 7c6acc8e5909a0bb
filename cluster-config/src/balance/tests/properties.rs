use fastrand::Rng;

use super::*;

const SEEDS: u64 = 300;

/// Names the seed of a failure.
fn for_each_seed(test: impl Fn(&mut Rng) + std::panic::RefUnwindSafe) {
    for seed in 0..SEEDS {
        let outcome = std::panic::catch_unwind(|| test(&mut Rng::with_seed(seed)));
        assert!(outcome.is_ok(), "seed {seed}");
    }
}

/// The letters from which a cluster's zones are drawn.
fn alphabet(rng: &mut Rng) -> &'static str {
    rng.choice(["-", "-", "-", "a", "ab", "abc", "abcd", "aaabc", "abcde", "ab-"]).unwrap()
}

fn letters(rng: &mut Rng, alphabet: &str, count: usize) -> String {
    if rng.bool() {
        return alphabet.chars().cycle().take(count).collect();
    }
    (0..count).map(|_| char::from(*rng.choice(alphabet.as_bytes()).unwrap())).collect()
}

fn cluster(rng: &mut Rng, alphabet: &str) -> Model {
    let nodes = rng.usize(1..=10);
    let mut model = Model::of(&letters(rng, alphabet, nodes));
    for _ in 0..rng.usize(1..8) {
        model.create(rng.choice([1, 1, 1, 2, 3, 4, 8, 16]).unwrap());
    }
    model
}

fn change(rng: &mut Rng, model: &mut Model, alphabet: &str) {
    let serving = model.serving();
    let node = rng.choice(&serving).unwrap().0 as usize;
    match rng.usize(..4) {
        0 if serving.len() > 1 => model.set(node, State::Leaving { up: true }),
        1 if serving.len() > REPLICAS => model.set(node, State::Lost),
        _ => {
            let count = rng.usize(1..=3);
            model.add(&letters(rng, alphabet, count));
        }
    }
}

/// As a caller with limits does: the first move alone, or a few from anywhere.
fn take_some(rng: &mut Rng, alone: bool, steps: &mut Vec<Step>) {
    if steps[0].reason == Reason::Leaders {
        return;
    }
    if !alone {
        rng.shuffle(steps);
    }
    steps.truncate(if alone { 1 } else { rng.usize(1..6) });
}

#[test]
fn new_tables_are_placed_so_that_no_replica_has_to_move() {
    for_each_seed(|rng| {
        let alphabet = rng.choice(["-", "a", "abc"]).unwrap();
        let mut model = cluster(rng, alphabet);
        // Two zones can trade replicas, and an older tablet may be the one that fits.
        assert!(model.settle() == 0 || model.serving_by_zone().len() == 2);
        model.assert_meets_the_rules();
    });
}

#[test]
fn any_choice_of_steps_meets_the_rules_without_wandering() {
    for_each_seed(|rng| {
        let (alphabet, alone) = (alphabet(rng), rng.bool());
        let mut model = cluster(rng, alphabet);
        for _ in 0..3 {
            change(rng, &mut model, alphabet);
            let at_once = model.clone().settle();
            let moves = model.settle_by(|steps| take_some(rng, alone, steps));
            assert!(moves <= at_once + at_once / 5 + 2, "{moves} moves for {at_once}");
            model.assert_meets_the_rules();
        }
    });
}

#[test]
fn any_scatter_of_replicas_is_put_right() {
    for_each_seed(|rng| {
        let alphabet = alphabet(rng);
        let mut model = cluster(rng, alphabet);
        let mut nodes = model.serving();
        for (_, hosts) in &mut model.tablets {
            rng.shuffle(&mut nodes);
            *hosts = nodes.iter().copied().take(rng.usize(1..=REPLICAS)).collect();
        }
        model.settle_by(|steps| take_some(rng, false, steps));
        model.assert_meets_the_rules();
    });
}

#[test]
fn a_node_that_is_down_or_full_stirs_nothing() {
    for_each_seed(|rng| {
        let alphabet = alphabet(rng);
        let mut model = cluster(rng, alphabet);
        model.settle();
        for node in 1..=model.nodes.len() {
            model.set(node, rng.choice([State::Down, State::Full]).unwrap());
            assert_eq!(model.plan(), []);
            model.set(node, State::Serving);
        }
    });
}

#[test]
fn any_mix_of_states_comes_to_rest_by_safe_steps() {
    use State::*;
    let states = [Serving, Serving, Full, Down, Lost, Leaving { up: true }, Leaving { up: false }];
    for_each_seed(|rng| {
        let alphabet = alphabet(rng);
        let mut model = cluster(rng, alphabet);
        model.add(&letters(rng, alphabet, 2));
        for node in &mut model.nodes {
            node.state = rng.choice(states).unwrap();
        }
        model.create(3);
        assert!(model.tablets.iter().all(|(_, hosts)| !hosts.is_empty()));
        model.settle_by(|steps| take_some(rng, false, steps));
    });
}

#[test]
fn leaders_come_to_rest_around_a_move_that_never_ends() {
    for_each_seed(|rng| {
        let mut model = cluster(rng, "-");
        model.tablets.iter_mut().for_each(|(_, hosts)| hosts.sort());
        let stuck = rng.usize(..model.tablets.len());
        let plan_around = |model: &Model| {
            let mut tablets = model.view();
            tablets[stuck].busy = true;
            plan(&model.nodes, &tablets)
        };
        plan_around(&model).into_iter().for_each(|step| model.take(step));
        assert_eq!(plan_around(&model), []);
    });
}

#[test]
fn the_order_of_the_input_does_not_matter() {
    for_each_seed(|rng| {
        let alphabet = alphabet(rng);
        let mut model = cluster(rng, alphabet);
        change(rng, &mut model, alphabet);
        let (mut nodes, mut tablets) = (model.nodes.clone(), model.view());
        rng.shuffle(&mut nodes);
        rng.shuffle(&mut tablets);
        assert_eq!(plan(&nodes, &tablets), model.plan());
    });
}
