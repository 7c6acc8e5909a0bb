//! One round of probes: both ends of the wire.

use std::collections::BTreeMap;
use std::sync::Arc;

use cluster_config::{NodeId, TabletId};
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::time::Instant;

use super::tally::Tally;
use crate::net::Kind;
use crate::node::Node;
use crate::proto::peer::{Probe, ProbeReply};
use crate::replica::{Replica, Testimony};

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
    for (replica, asker) in replicas {
        let (tablet, configuration) = (replica.tablet.0, replica.status().configuration);
        for voter in &configuration.members.voters {
            let probe = probes.entry(voter.node()).or_default();
            probe.tablets.push(tablet);
            probe.generations.push(voter.generation());
            probe.watch = watch;
        }
        let tally = Tally::new(&configuration);
        open.insert(tablet, Question { tally, witnesses: Vec::new(), replica, asker });
    }

    let asking = probes.iter().map(|(&voter, probe)| (voter, probe, ask(node, voter, probe)));
    let mut replies: FuturesUnordered<_> =
        asking.map(|(voter, probe, reply)| async move { (voter, probe, reply.await) }).collect();
    while !open.is_empty()
        && let Some((voter, probe, reply)) = replies.next().await
    {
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
