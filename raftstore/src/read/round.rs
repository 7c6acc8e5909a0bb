//! One round of probes: both ends of the wire.

use std::collections::BTreeMap;
use std::sync::Arc;

use cluster_config::{NodeId, TabletId};
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::tally::Tally;
use crate::net::Kind;
use crate::node::Node;
use crate::proto::peer::{Probe, ProbeReply};
use crate::replica::Replica;

/// Each is told its read index, or dropped if the round finds none.
type Readers = Vec<oneshot::Sender<u64>>;
pub type Waiting = BTreeMap<TabletId, (Arc<Replica>, Readers)>;

struct Round {
    asked: Instant,
    open: BTreeMap<u64, (Tally, Arc<Replica>, Readers)>,
}

pub async fn round(node: Arc<Node>, waiting: Waiting) {
    let mut probes: BTreeMap<NodeId, Probe> = BTreeMap::new();
    let mut round = Round { asked: Instant::now(), open: BTreeMap::new() };
    for (tablet, (replica, readers)) in waiting {
        for &voter in &replica.voters {
            probes.entry(voter).or_default().tablets.push(tablet.0);
        }
        round.open.insert(tablet.0, (Tally::new(replica.voters.len()), replica, readers));
    }

    let mut replies = FuturesUnordered::new();
    for (&voter, probe) in &probes {
        match node.link(voter).and_then(|link| link.request(Kind::Probe, probe)) {
            Ok(mut request) => replies.push(async move { (probe, request.reply().await) }),
            Err(_) if voter == node.id() => round.count(probe, &answer(&node, probe)),
            Err(_) => {}
        }
    }
    while !round.open.is_empty()
        && let Some((probe, reply)) = replies.next().await
    {
        reply.iter().for_each(|reply| round.count(probe, reply));
    }
}

impl Round {
    fn count(&mut self, probe: &Probe, reply: &ProbeReply) {
        let answers = probe.tablets.iter().zip(reply.terms.iter().zip(&reply.commits));
        for (tablet, (&term, &commit)) in answers.filter(|&(_, (&term, _))| term != 0) {
            if let Some((tally, ..)) = self.open.get_mut(tablet)
                && let Some(index) = tally.count(term, (commit != 0).then_some(commit))
                && let Some((_, replica, readers)) = self.open.remove(tablet)
            {
                let applied = replica.view().at().index;
                replica.freshness.lock().confirm(self.asked, index, applied);
                readers.into_iter().for_each(|reader| _ = reader.send(index));
            }
        }
    }
}

pub fn answer(node: &Node, probe: &Probe) -> ProbeReply {
    let statuses = probe.tablets.iter().map(|&tablet| {
        let status = node.replica(TabletId(tablet)).map(|replica| replica.status());
        status.map_or((0, 0), |status| (status.term, status.leader_commit.unwrap_or(0)))
    });
    let (terms, commits) = statuses.unzip();
    ProbeReply { terms, commits, ..Default::default() }
}
