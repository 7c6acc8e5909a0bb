//! Strong reads: read-index, with one quorum round for all the reads that wait on this node.
//!
//! A round sends each peer one probe that lists tablets. The peer answers from its replicas'
//! statuses, without waking them, and [`tally`] finds each tablet's read index in the answers.
//! A read then waits until the local replica has applied that far. It never joins a round that is
//! already under way, since those answers may be older than the read. No clock is involved.

mod tally;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use cluster_config::{NodeId, TabletId};
use futures_util::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::net::Kind;
use crate::node::Node;
use crate::proto::peer::{Probe, ProbeReply};
use crate::replica::Replica;
use crate::{Deadline, ReadError, View};
use tally::Tally;

/// A round that takes longer goes on by itself, so that one stuck tablet holds up no other.
const ROUND_PATIENCE: Duration = Duration::from_millis(5);
const ROUND_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(10);
/// A follower that needs longer than this to reach the read index should pass the read on.
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(1);

/// Each is told its read index, or dropped if the round finds none.
type Readers = Vec<oneshot::Sender<u64>>;
type Waiting = BTreeMap<TabletId, (Arc<Replica>, Readers)>;

/// The reads for the next round. There is one for each request that a front door has admitted.
#[derive(Default)]
pub struct ReadQueue {
    waiting: Mutex<Waiting>,
    has_reads: Notify,
}

impl ReadQueue {
    fn join(&self, replica: &Arc<Replica>) -> oneshot::Receiver<u64> {
        let (reader, index) = oneshot::channel();
        let mut waiting = self.waiting.lock();
        if waiting.is_empty() {
            self.has_reads.notify_one();
        }
        waiting
            .entry(replica.tablet)
            .or_insert_with(|| (replica.clone(), Vec::new()))
            .1
            .push(reader);
        index
    }
}

pub async fn read(node: &Node, tablet: TabletId, deadline: Deadline) -> Result<View, ReadError> {
    loop {
        let replica = node.replica(tablet).ok_or(ReadError::NotHere)?;
        match timeout_at(deadline, node.reads.join(&replica)).await {
            Ok(Ok(index)) => return catch_up(node, &replica, index, deadline).await,
            Ok(Err(_)) if Instant::now() < deadline => sleep(RETRY_PAUSE).await,
            _ => return Err(ReadError::NoQuorum),
        }
    }
}

async fn catch_up(
    node: &Node,
    replica: &Replica,
    index: u64,
    deadline: Deadline,
) -> Result<View, ReadError> {
    let view = replica.view();
    if view.at().index >= index {
        return Ok(view);
    }
    drop(view);
    let leads = replica.status().leader.is_some_and(|leader| leader.node == node.id());
    let deadline = if leads { deadline } else { deadline.min(Instant::now() + CATCH_UP_PATIENCE) };
    let view = timeout_at(deadline, replica.view_from(index)).await;
    view.map_err(|_| ReadError::Lagging)?.ok_or(ReadError::NotHere)
}

/// Runs one round after another, for as long as the node runs.
pub async fn run_rounds(node: Arc<Node>) {
    loop {
        node.reads.has_reads.notified().await;
        let waiting = std::mem::take(&mut *node.reads.waiting.lock());
        let mut round = Box::pin(round(node.clone(), waiting));
        if timeout(ROUND_PATIENCE, &mut round).await.is_err() {
            tokio::spawn(timeout(ROUND_TIMEOUT, round));
        }
    }
}

async fn round(node: Arc<Node>, waiting: Waiting) {
    let mut probes: BTreeMap<NodeId, Probe> = BTreeMap::new();
    let mut open: BTreeMap<u64, (Tally, Readers)> = BTreeMap::new();
    for (tablet, (replica, readers)) in waiting {
        for &voter in &replica.voters {
            probes.entry(voter).or_default().tablets.push(tablet.0);
        }
        open.insert(tablet.0, (Tally::new(replica.voters.len()), readers));
    }

    let mut replies = FuturesUnordered::new();
    for (&peer, probe) in &probes {
        if peer == node.id() {
            count(&mut open, probe, &answer(&node, probe));
        } else if let Ok(mut request) =
            node.link(peer).and_then(|link| link.request(Kind::Probe, probe))
        {
            replies.push(async move { (probe, request.reply::<ProbeReply>().await) });
        }
    }
    while !open.is_empty()
        && let Some((probe, reply)) = replies.next().await
    {
        reply.iter().for_each(|reply| count(&mut open, probe, reply));
    }
}

fn count(open: &mut BTreeMap<u64, (Tally, Readers)>, probe: &Probe, reply: &ProbeReply) {
    for (tablet, (&term, &commit)) in
        probe.tablets.iter().zip(reply.terms.iter().zip(&reply.commits))
    {
        let Some((tally, readers)) = open.get_mut(tablet).filter(|_| term != 0) else { continue };
        if let Some(index) = tally.count(term, (commit != 0).then_some(commit)) {
            readers.drain(..).for_each(|reader| _ = reader.send(index));
            open.remove(tablet);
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
