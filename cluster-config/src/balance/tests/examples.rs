use super::*;

const LEAVING: State = State::Leaving { up: true };

fn ids(numbers: &[u32]) -> Vec<NodeId> {
    numbers.iter().copied().map(NodeId).collect()
}

fn with_table(zones: &str, tablets: usize) -> Model {
    let mut model = Model::of(zones);
    model.create(tablets);
    model
}

#[test]
fn one_node_grows_to_three_and_shrinks_back() {
    let mut model = with_table("-", 12);
    model.add("--");
    assert_eq!((model.settle(), model.leader_changes), (24, 8));
    model.assert_meets_the_rules();
    for node in [1, 2] {
        model.set(node, LEAVING);
        assert_eq!(model.settle(), 12);
        model.assert_meets_the_rules();
    }
    model.set(3, LEAVING);
    assert_eq!(model.plan(), []);
}

#[test]
fn three_nodes_grow_to_five_and_shrink_to_four() {
    let mut model = with_table("---", 20);
    model.add("--");
    assert_eq!(model.settle(), 24);
    model.set(2, LEAVING);
    // Each of its 12 replicas can go to two nodes only, so others may have to make room.
    assert!((12..=14).contains(&model.settle()));
    model.assert_meets_the_rules();
}

#[test]
fn a_lost_replica_stays_until_there_is_somewhere_else() {
    let mut model = with_table("---", 6);
    model.set(3, State::Lost);
    assert_eq!((model.settle(), model.leader_changes), (0, 2));
    model.add("-");
    assert!(model.plan().iter().all(|step| step.reason == Reason::Rebuild));
    assert_eq!(model.settle(), 6);
    model.assert_meets_the_rules();
}

#[test]
fn a_leaving_replica_waits_for_a_node_that_is_down_or_full() {
    for state in [State::Down, State::Full] {
        let mut model = with_table("---", 6);
        model.add("-");
        model.set(4, state);
        model.set(1, LEAVING);
        assert_eq!(model.settle(), 0);
    }
}

#[test]
fn new_nodes_relieve_a_full_one() {
    let mut model = with_table("---", 10);
    model.set(3, State::Full);
    model.add("--");
    assert_eq!(model.settle(), 12);
    assert_eq!(model.tablets.iter().filter(|(_, hosts)| hosts.contains(&NodeId(3))).count(), 6);
}

#[test]
fn no_step_costs_a_majority() {
    let mut model = with_table("---", 6);
    model.set(1, LEAVING);
    model.set(2, State::Down);
    assert_eq!(model.settle(), 0);
    model.set(2, State::Leaving { up: false });
    assert!(model.plan().iter().all(|step| step.hosts.contains(&NodeId(1))));
    assert_eq!(model.settle(), 12);
}

#[test]
fn a_tablet_that_is_busy_or_has_no_majority_gets_no_step() {
    let mut model = with_table("---", 2);
    model.add("-");
    model.set(1, State::Lost);
    let mut tablets = model.view();
    tablets[0].busy = true;
    let steps = plan(&model.nodes, &tablets);
    assert_eq!(Vec::from_iter(steps.iter().map(|step| step.tablet)), [tablets[1].id]);
    model.set(2, State::Down);
    assert_eq!(model.plan(), []);
}

#[test]
fn a_host_that_is_no_member_is_replaced() {
    let nodes = Model::of("---").nodes;
    assert_eq!(next_voters(&nodes, &ids(&[1, 9, 2])), Some(ids(&[1, 3, 2])));
}

#[test]
fn urgent_steps_come_first() {
    let mut model = Model::of("aabcdd");
    let hosts = [&[1, 2, 3][..], &[1, 3, 5], &[1, 3], &[1, 3, 6]];
    model.tablets = hosts.iter().zip(0..).map(|(hosts, id)| (TableId(id), ids(hosts))).collect();
    model.set(5, LEAVING);
    model.set(6, State::Lost);
    let reasons: Vec<_> = model.plan().iter().map(|step| step.reason).collect();
    assert_eq!(reasons, [Reason::Rebuild, Reason::Replicate, Reason::Empty, Reason::Zones]);
}

#[test]
fn a_new_table_uses_an_unfit_node_last_and_not_to_lead() {
    for state in [State::Down, State::Full] {
        let mut model = Model::of("---");
        model.set(1, state);
        assert!(place(6, &model.nodes, &[]).iter().all(|hosts| hosts[2] == NodeId(1)));
        model.add("-");
        assert!(!place(6, &model.nodes, &[]).concat().contains(&NodeId(1)));
    }
    let mut model = Model::of("--");
    model.set(1, LEAVING);
    assert_eq!(place(1, &model.nodes, &[]), [ids(&[2])]);
}

#[test]
fn voters_change_one_at_a_time_and_only_for_cause() {
    let mut model = Model::of("aab");
    assert_eq!(next_voters(&model.nodes, &ids(&[1])), Some(ids(&[1, 3])));
    assert_eq!(next_voters(&model.nodes, &ids(&[1, 3])), Some(ids(&[1, 3, 2])));
    model.add("b");
    assert_eq!(next_voters(&model.nodes, &ids(&[1, 2, 3])), None);
    model.add("c");
    let voters = next_voters(&model.nodes, &ids(&[1, 2, 3])).unwrap();
    assert_eq!(model.zones(&voters), 3);
    model.set(3, State::Down);
    assert_eq!(next_voters(&model.nodes, &ids(&[3, 1, 5])), None);
    model.set(3, State::Lost);
    assert_eq!(next_voters(&model.nodes, &ids(&[3, 1, 5])), Some(ids(&[4, 1, 5])));
}

#[test]
fn a_removal_is_refused_if_it_would_cost_a_majority() {
    let check = |model: &Model, node| {
        let voters = &model.tablets[0].1;
        check_removal(NodeId(node), &model.nodes, voters, &model.view())
            .map_err(|it| it.to_string())
    };
    let mut model = with_table("---", 3);
    assert_eq!(check(&model, 1), Ok(()));
    assert_eq!(check(&model, 4).unwrap_err(), "the cluster has no node 4");
    model.set(2, State::Down);
    assert_eq!(check(&model, 2), Ok(()));
    assert_eq!(
        check(&model, 1).unwrap_err(),
        "node 1 cannot be removed while node 2 is down: the meta group would have no majority. \
         Start node 2 first, or add a node"
    );
    model.add("-");
    assert_eq!(check(&model, 1), Ok(()));

    let mut model = with_table("--", 1);
    model.set(2, LEAVING);
    assert_eq!(check(&model, 2), Ok(()));
    assert!(check(&model, 1).unwrap_err().contains("the last node"));
}
