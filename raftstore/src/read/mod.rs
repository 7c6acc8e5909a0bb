//! Strong reads: read-index, with one quorum round for all the reads that wait on this node.
//!
//! A round sends each peer one probe that lists tablets. The peer answers from its replicas'
//! statuses, without waking them, and [`tally`] finds each tablet's read index in the answers.
//! A read then waits until the local replica has applied that far. It never joins a round that is
//! already under way, since those answers may be older than the read. No clock is involved.

mod freshness;
mod round;
mod tally;

use std::sync::Arc;
use std::time::Duration;

use cluster_config::TabletId;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::failpoints::{self, BUG_SKIP_QUORUM};
use crate::node::Node;
use crate::replica::Replica;
use crate::{Deadline, ReadError, View};
pub use freshness::{Freshness, Staleness};
pub use round::answer;
use round::{Waiting, round};

/// A round that takes longer goes on by itself, so that one stuck tablet holds up no other.
const ROUND_PATIENCE: Duration = Duration::from_millis(5);
const ROUND_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(10);
/// A follower that needs longer than this to reach an index should pass the read on.
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(1);
const REFRESH_INTERVAL: Duration = Duration::from_millis(500);

/// The reads for the next round. There is one for each request that a front door has admitted.
#[derive(Default)]
pub struct ReadQueue {
    waiting: Mutex<Waiting>,
    has_reads: Notify,
}

impl ReadQueue {
    fn join(&self, replica: Arc<Replica>) -> oneshot::Receiver<u64> {
        let (reader, index) = oneshot::channel();
        let mut waiting = self.waiting.lock();
        if waiting.is_empty() {
            self.has_reads.notify_one();
        }
        let (_, readers) = waiting.entry(replica.tablet).or_insert((replica, Vec::new()));
        readers.push(reader);
        index
    }
}

pub async fn read_index(
    node: &Node,
    tablet: TabletId,
    deadline: Deadline,
) -> Result<u64, ReadError> {
    loop {
        let replica = node.replica(tablet).ok_or(ReadError::NotHere)?;
        if failpoints::hit(BUG_SKIP_QUORUM) {
            return Ok(replica.view().at().index);
        }
        match timeout_at(deadline, node.reads.join(replica)).await {
            Ok(Ok(index)) => return Ok(index),
            Ok(Err(_)) if Instant::now() < deadline => sleep(RETRY_PAUSE).await,
            _ => return Err(ReadError::NoQuorum),
        }
    }
}

pub async fn view_from(
    node: &Node,
    tablet: TabletId,
    index: u64,
    deadline: Deadline,
) -> Result<View, ReadError> {
    let replica = node.replica(tablet).ok_or(ReadError::NotHere)?;
    if let Some(view) = Some(replica.view()).filter(|view| view.at().index >= index) {
        return Ok(view);
    }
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

/// Renews every replica's freshness, so that a node that is cut off can serve bounded reads for
/// nearly their whole bound, even of a tablet that nobody was reading.
pub async fn keep_fresh(node: Arc<Node>) {
    loop {
        sleep(REFRESH_INTERVAL).await;
        node.replicas().into_iter().for_each(|replica| drop(node.reads.join(replica)));
    }
}
