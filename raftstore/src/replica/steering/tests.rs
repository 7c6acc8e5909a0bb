use cluster_config::NodeId;

use super::*;

/// Members such as `2`, `4-learner-behind` or `3-dead`. The first leads, and the epoch is 1.
pub fn group(members: &str) -> Group {
    let member = |text: &str| {
        let has = |word| text.split('-').any(|it| it == word);
        let paces = [("dead", Pace::Absent), ("damaged", Pace::Damaged), ("behind", Pace::Behind)];
        let fitnesses = [("draining", Fitness::Unfit), ("new", Fitness::Fit)];
        let pace = paces.into_iter().find(|it| has(it.0)).map_or(Pace::CaughtUp, |it| it.1);
        Member {
            id: id(text.split('-').next().unwrap()),
            is_voter: !has("learner"),
            pace,
            fitness: fitnesses.into_iter().find(|it| has(it.0)).map_or(Fitness::Proven, |it| it.1),
            has_whole_log: pace == Pace::CaughtUp,
            knows_members: !has("unaware"),
        }
    };
    let members: Vec<_> = members.split(' ').map(member).collect();
    Group { leader: members[0].id, epoch: 1, members, is_changing: false }
}

/// `3'` is a later generation of `3`.
fn id(text: &str) -> ReplicaId {
    let node = NodeId(text.trim_end_matches('\'').parse().unwrap());
    ReplicaId::new(node, text.matches('\'').count() as u32)
}

/// Voters, and then perhaps learners: `1 2 3 / 4`.
fn members(text: &str) -> Members {
    let (voters, learners) = text.split_once('/').unwrap_or((text, ""));
    let ids = |text: &str| text.split_whitespace().map(id).collect();
    Members { voters: ids(voters), learners: ids(learners) }
}

fn wanted(text: &str) -> Wanted {
    Wanted { epoch: 1, members: members(text) }
}

/// Each case is a group, what is wanted, and the step: new members, `to 2`, or `wait`.
fn check(cases: &[(&str, &str, &str)]) {
    for &(now, goal, step) in cases {
        let expected = match step.strip_prefix("to ") {
            Some(heir) => Some(Step::HandOver(id(heir))),
            None => (step != "wait").then(|| Step::Change(members(step))),
        };
        assert_eq!(group(now).next_step(Some(&wanted(goal))), expected, "{now} => {goal}");
    }
}

#[test]
fn a_move_adds_promotes_and_only_then_removes() {
    check(&[
        ("1 2 3", "1 2 4", "1 2 3 / 4"),
        ("1 2 3 4-learner-behind", "1 2 4", "wait"),
        ("1 2 3 4-learner", "1 2 4", "1 2 3 4"),
        ("1 2 3 4", "1 2 4", "1 2 4"),
        ("1 2 3 4", "1 2 4 / 3", "1 2 4 / 3"),
        ("1 2 4", "1 2 4", "wait"),
    ]);
}

#[test]
fn a_group_grows_from_one_voter_and_shrinks_back() {
    check(&[
        ("1 2-learner-behind", "1 2 3", "1 / 2 3"),
        ("1 2-learner-behind 3-learner", "1 2 3", "1 3 / 2"),
        ("1 2 3", "1", "1 3"),
        ("1 2 3-dead", "1", "1 2"),
        ("1 2", "1", "1"),
        ("1 2", "2", "to 2"),
    ]);
}

#[test]
fn no_step_leaves_the_live_voters_without_a_majority() {
    check(&[
        ("1 2-dead 3", "1 2", "wait"),
        ("1 2-behind 3", "1 2", "wait"),
        ("1 2-damaged 3", "1 2", "wait"),
        ("1 2-dead 3 4-dead 5", "1 2 4", "wait"),
        ("1 2 3-dead 4-learner", "1 2 4", "1 2 3 4"),
        ("1 2 3-dead 4", "1 2 4", "1 2 4"),
        ("1 2-behind 3-dead 4-learner", "1 2 4", "wait"),
    ]);
}

#[test]
fn what_an_abandoned_move_has_left_goes_first() {
    check(&[
        ("1 2 3 4-learner-dead", "1 2 5", "1 2 3"),
        ("1 2 3 4-dead", "1 2 5", "1 2 3"),
        ("1 2 3 4", "1 2 5", "1 2 3 4 / 5"),
        ("1 2 3-behind", "1 2 3'", "1 2"),
        ("1 2", "1 2 3'", "1 2 / 3'"),
    ]);
}

#[test]
fn leadership_goes_only_to_a_voter_that_is_ready_for_it() {
    check(&[
        ("1 2 3", "2 1 3", "to 2"),
        ("1 2-new 3", "2 1 3", "wait"),
        ("1 2-behind 3", "2 1 3", "wait"),
        ("1 2-draining 3", "2 1 3", "wait"),
        ("1 2 3 4-learner-behind", "2 1 4", "wait"),
        ("1 2 3 4-unaware", "4 3 2", "to 3"),
        ("1-draining 2-dead 3-new", "1 2 3", "to 3"),
        ("1-damaged 2-damaged 3", "1 2 3", "to 3"),
        ("1-draining 2-draining 3-learner", "1 2 / 3", "wait"),
    ]);
    assert_eq!(group("1-draining 2 3").next_step(None), Some(Step::HandOver(id("2"))));
}

#[test]
fn a_new_epoch_is_committed_first_and_an_old_one_is_ignored() {
    let (group, at) = (group("1 2 3"), |epoch, text| Wanted { epoch, members: members(text) });
    assert_eq!(group.next_step(Some(&at(0, "2 4"))), None);
    assert_eq!(group.next_step(Some(&at(2, "1 2"))), Some(Step::Change(members("1 2 3"))));
    assert_eq!([0, 1, 2].map(|it| group.is_settled(&at(it, "3 2 1"))), [false, true, false]);
    assert_eq!(Group { is_changing: true, ..group }.next_step(Some(&at(2, "1 2"))), None);
}

#[test]
fn a_group_is_settled_once_its_voters_know() {
    let is_settled = |now| group(now).is_settled(&wanted("1 2 3 / 4"));
    assert!(is_settled("1 2 3-dead-unaware 4-learner-behind-unaware"));
    assert!(!is_settled("1 2 3-unaware 4-learner"));
    assert!(!is_settled("1 2-dead-unaware 3-dead-unaware 4-learner"));
    assert!(!is_settled("1 2 3 4") && !is_settled("1 2 3"));
}

#[test]
fn any_group_with_a_live_majority_reaches_any_live_members_one_safe_step_at_a_time() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..3000 {
        let dead = [random.u64(2..12), random.u64(2..12)];
        let mut draw = |ids: &mut [u64]| {
            random.shuffle(ids);
            let mut voters: Vec<_> = ids.iter().copied().map(ReplicaId).collect();
            voters.truncate(random.usize(1..=ids.len()));
            let learners = voters.split_off(random.usize(1..=voters.len()));
            Members { voters, learners }
        };
        let mut now = draw(&mut [1, 2, 3, 4, 5, 6]);
        let members = draw(&mut Vec::from_iter((1..7).filter(|id| !dead.contains(id))));
        let (wanted, is_live) =
            (Wanted { epoch: 1, members }, |id: &ReplicaId| !dead.contains(&id.0));
        let has_live_majority =
            |it: &Members| 2 * it.voters.iter().filter(|id| is_live(id)).count() > it.voters.len();
        let Some(mut leader) = now.voters.iter().copied().find(is_live) else { continue };
        if !has_live_majority(&now) {
            continue;
        }
        let fewest_voters = now.voters.len().min(wanted.members.voters.len());
        for steps in 0.. {
            let describe = |id: ReplicaId| {
                let role = if now.voters.contains(&id) { "voter" } else { "learner" };
                format!("{}-{role}-{}", id.0, if is_live(&id) { "live" } else { "dead" })
            };
            let group =
                Group { leader, ..group(&Vec::from_iter(now.all().map(describe)).join(" ")) };
            match group.next_step(Some(&wanted)) {
                Some(Step::HandOver(heir)) => leader = heir,
                Some(Step::Change(next)) => {
                    let changed =
                        (1..7).map(ReplicaId).filter(|&id| role_in(&now, id) != role_in(&next, id));
                    assert_eq!(changed.count(), 1);
                    now = next;
                }
                None => {
                    assert!(group.is_settled(&wanted) && leader == wanted.members.voters[0]);
                    break;
                }
            }
            assert!(has_live_majority(&now) && now.voters.len() >= fewest_voters && steps < 20);
            assert!(now.voters.contains(&leader) && is_live(&leader));
        }
    }
}
