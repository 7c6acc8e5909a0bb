//! One round of probes: both ends of the wire.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use cluster_config::{NodeId, ReplicaId, TabletId, majority_of};
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::time::{Instant, timeout_at};

use super::tally::Tally;
use crate::net::Kind;
use crate::node::Node;
use crate::proto::peer::{Probe, ProbeReply};
use crate::replica::{Leader, Replica, Status, Testimony};

/// The fewest nodes that can settle a round have this long, and then the others are asked too.
const SPARES_AFTER: Duration = Duration::from_millis(4);

/// What a round has found for one tablet. If it finds neither, the tablet's `T` is only dropped.
pub enum Finding<'a> {
    /// A read index, and the nodes whose answers prove it.
    Index(u64, &'a [NodeId]),
    /// The replica here must catch up with its group's members first.
    Outdated,
}

struct Question<T> {
    tally: Tally,
    witnesses: Vec<NodeId>,
    replica: Arc<Replica>,
    asker: T,
}

/// With `watch`, each node that answers notes in its journal when its answer no longer holds.
pub async fn round<T>(
    node: &Node,
    replicas: impl Iterator<Item = (Arc<Replica>, T)>,
    watch: bool,
    mut found: impl FnMut(&Replica, T, Finding<'_>),
) {
    let asked = Instant::now();
    let (mut probes, mut open) = (BTreeMap::<NodeId, Probe>::new(), BTreeMap::new());
    let mut needed = vec![node.id()];
    for (replica, asker) in replicas {
        let (tablet, Status { configuration, leader, .. }) = (replica.tablet.0, replica.status());
        let voters = &configuration.members.voters;
        enlist(&mut needed, voters, leader.filter(|_| !watch), |it| node.is_reachable(it));
        for voter in voters {
            let probe = probes.entry(voter.node()).or_default();
            probe.tablets.push(tablet);
            probe.generations.push(voter.generation());
            probe.watch = watch;
        }
        let tally = Tally::new(&configuration);
        open.insert(tablet, Question { tally, witnesses: Vec::new(), replica, asker });
    }

    let (first, mut spares): (Vec<_>, _) = probes.keys().partition(|voter| needed.contains(voter));
    let send = |voter: NodeId| {
        let (probe, reply) = (&probes[&voter], ask(node, voter, &probes[&voter]));
        async move { (voter, probe, reply.await) }
    };
    let mut replies: FuturesUnordered<_> = first.into_iter().map(send).collect();
    while !open.is_empty() {
        let next = match spares.is_empty() {
            true => replies.next().await,
            false => timeout_at(asked + SPARES_AFTER, replies.next()).await.ok().flatten(),
        };
        let Some((voter, probe, reply)) = next else {
            if spares.is_empty() {
                return;
            }
            replies.extend(spares.drain(..).map(send));
            continue;
        };
        for (tablet, testimony) in probe.tablets.iter().zip(reply.iter().flat_map(testimonies)) {
            let Some(question) = open.get_mut(tablet).filter(|_| testimony.term != 0) else {
                continue;
            };
            question.witnesses.extend(watch.then_some(voter));
            let index = question.tally.count(testimony);
            if (index.is_some() || question.tally.is_outdated)
                && let Some(Question { witnesses, replica, asker, .. }) = open.remove(tablet)
            {
                if let Some(index) = index {
                    replica.freshness.lock().confirm(asked, index, replica.applied());
                }
                let finding = index.map_or(Finding::Outdated, |it| Finding::Index(it, &witnesses));
                found(&replica, asker, finding);
            }
        }
    }
}

/// Adds the leader to the nodes that are `needed`, and as few other voters as make a majority. All
/// are needed if the leader is not known.
fn enlist(
    needed: &mut Vec<NodeId>,
    voters: &[ReplicaId],
    leader: Option<Leader>,
    is_reachable: impl Fn(NodeId) -> bool,
) {
    let nodes = || voters.iter().map(|voter| voter.node());
    let wanted = if leader.is_some() { majority_of(voters.len()) } else { voters.len() };
    needed.extend(leader.map(|leader| leader.node).filter(|node| !needed.contains(node)));
    for node in nodes() {
        let has_enough = nodes().filter(|node| needed.contains(node)).count() >= wanted;
        if !has_enough && !needed.contains(&node) && (leader.is_none() || is_reachable(node)) {
            needed.push(node);
        }
    }
}

/// Sends the probe at once, to any node, this one included.
pub fn ask(
    node: &Node,
    to: NodeId,
    probe: &Probe,
) -> impl Future<Output = Option<ProbeReply>> + use<> {
    let own = (to == node.id()).then(|| answer(node, probe));
    let request = own.is_none().then(|| node.link(to)?.request(Kind::Probe, probe));
    async move {
        match request {
            Some(request) => request.ok()?.reply().await.ok(),
            None => own,
        }
    }
}

fn testimonies(reply: &ProbeReply) -> impl Iterator<Item = Testimony> {
    let answers = reply.terms.iter().zip(&reply.commits).zip(&reply.configurations);
    answers.map(|((&term, &commit), &configuration)| Testimony {
        term,
        leader_commit: (commit != 0).then_some(commit),
        configuration,
    })
}

pub fn answer(node: &Node, probe: &Probe) -> ProbeReply {
    let mut reply = match probe.changes_since.as_ref() {
        Some(bookmark) => node.reads.journal.since(node.identity.boot, bookmark),
        None => ProbeReply::default(),
    };
    for (&tablet, &generation) in probe.tablets.iter().zip(&probe.generations) {
        let replica = node.replica(TabletId(tablet)).filter(|it| it.id.generation() == generation);
        let testimony = replica.map(|it| it.testify(probe.watch)).unwrap_or_default();
        reply.terms.push(testimony.term);
        reply.commits.push(testimony.leader_commit.unwrap_or(0));
        reply.configurations.push(testimony.configuration);
    }
    reply
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a read on node 2, while node 1 is not heard.
    fn asked(voters: u64, leader: Option<u32>) -> Vec<u32> {
        let (mut needed, voters) = (vec![NodeId(2)], Vec::from_iter((1..=voters).map(ReplicaId)));
        let leader = leader.map(|node| Leader { node: NodeId(node), term: 1 });
        enlist(&mut needed, &voters, leader, |node| node != NodeId(1));
        needed.iter().map(|node| node.0).collect()
    }

    #[test]
    fn a_round_first_asks_the_leader_and_the_smallest_majority() {
        assert_eq!([asked(3, Some(3)), asked(3, Some(2))], [[2, 3], [2, 3]]);
        assert_eq!(asked(5, Some(5)), [2, 5, 3]);
        assert_eq!(asked(3, None), [2, 1, 3]);
    }
}
