//! Strong reads: read-index, with one quorum round for all the reads that wait on this node.
//!
//! A round sends each peer that it needs one probe that lists tablets. The peer answers from its
//! replicas' statuses, without waking them, and [`tally`] finds each tablet's read index in the
//! answers. A read then waits until the local replica has applied that far. It never joins a round
//! that is already under way, since those answers may be older than the read. No clock is involved.
//!
//! Reads that may be stale wait for no round. Each round also renews a replica's [`freshness`],
//! and [`refresh`] does so between reads, from the peers' [`journal`]s.

mod freshness;
mod journal;
mod refresh;
mod round;
mod tally;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use cluster_config::TabletId;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::failpoints::{self, BUG_SKIP_QUORUM};
use crate::node::Node;
use crate::replica::{Input, Replica};
use crate::{Deadline, ReadError, View};
pub use freshness::{Freshness, Staleness};
use journal::Journal;
pub use refresh::keep_fresh;
pub use round::answer;
use round::{Finding, round};
#[cfg(test)]
pub use tally::Tally;

/// A round that takes longer goes on by itself, so that one stuck tablet holds up no other.
const ROUND_PATIENCE: Duration = Duration::from_millis(5);
const ROUND_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(10);
/// A follower that needs longer than this to reach an index should pass the read on.
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(1);
/// The same for one whose group has changed its members, which it should hear of within a moment.
const OUTDATED_PATIENCE: Duration = Duration::from_millis(100);

/// Each is told its read index, or `None` if the replica is outdated. It is dropped if the round
/// finds neither.
type Readers = Vec<oneshot::Sender<Option<u64>>>;

#[derive(Default)]
pub struct ReadQueue {
    /// The reads for the next round. There is one for each request that a front door has admitted.
    waiting: Mutex<BTreeMap<TabletId, (Arc<Replica>, Readers)>>,
    has_reads: Notify,
    /// The replicas that [`keep_fresh`] has yet to hear of.
    opened: Mutex<BTreeSet<TabletId>>,
    pub journal: Journal,
}

impl ReadQueue {
    fn join(&self, replica: Arc<Replica>) -> oneshot::Receiver<Option<u64>> {
        let (reader, index) = oneshot::channel();
        let mut waiting = self.waiting.lock();
        if waiting.is_empty() {
            self.has_reads.notify_one();
        }
        let (_, readers) = waiting.entry(replica.tablet).or_insert((replica, Vec::new()));
        readers.push(reader);
        index
    }

    pub fn note_opened(&self, tablet: TabletId) {
        self.opened.lock().insert(tablet);
    }
}

pub async fn read_index(
    node: &Node,
    tablet: TabletId,
    deadline: Deadline,
) -> Result<u64, ReadError> {
    let mut outdated_since = None;
    loop {
        let replica = node.replica(tablet).ok_or(ReadError::NotHere)?;
        if replica.applied() == 0 {
            return Err(ReadError::Lagging);
        }
        if failpoints::hit(BUG_SKIP_QUORUM) {
            return Ok(replica.applied());
        }
        match timeout_at(deadline, node.reads.join(replica.clone())).await {
            Ok(Ok(Some(index))) => return Ok(index),
            Ok(Ok(None)) => {
                let since = *outdated_since.get_or_insert_with(Instant::now);
                if since.elapsed() >= OUTDATED_PATIENCE || Instant::now() >= deadline {
                    return Err(ReadError::Lagging);
                }
            }
            Ok(Err(_)) if has_left(&replica) => return Err(ReadError::Lagging),
            // It may be asleep under a leader that is no more.
            Ok(Err(_)) if Instant::now() < deadline => replica.send(Input::Rouse),
            _ => return Err(ReadError::NoQuorum),
        }
        sleep(RETRY_PAUSE).await;
    }
}

/// It is sent no more entries, unless it is taken back.
fn has_left(replica: &Replica) -> bool {
    !replica.status().configuration.members.contains(replica.id)
}

pub async fn view_from(
    node: &Node,
    tablet: TabletId,
    index: u64,
    deadline: Deadline,
) -> Result<View, ReadError> {
    let replica = node.replica(tablet).ok_or(ReadError::NotHere)?;
    let index = index.max(replica.announce_reader());
    let view = replica.view().ok_or(ReadError::Lagging)?;
    if view.at().index >= index {
        return Ok(view);
    }
    drop(view);
    if has_left(&replica) {
        return Err(ReadError::Lagging);
    }
    let leads = replica.leader().is_some_and(|leader| leader.node == node.id());
    let deadline = if leads { deadline } else { deadline.min(Instant::now() + CATCH_UP_PATIENCE) };
    Box::pin(timeout_at(deadline, replica.view_from(index)))
        .await
        .map_err(|_| ReadError::Lagging)?
}

/// Runs one round after another, for as long as the node runs.
pub async fn run_rounds(node: Arc<Node>) {
    loop {
        node.reads.has_reads.notified().await;
        let (waiting, node) = (std::mem::take(&mut *node.reads.waiting.lock()), node.clone());
        let mut round = Box::pin(async move {
            round(&node, waiting.into_values(), false, tell).await;
        });
        if timeout(ROUND_PATIENCE, &mut round).await.is_err() {
            tokio::spawn(timeout(ROUND_TIMEOUT, round));
        }
    }
}

fn tell(_: &Replica, readers: Readers, finding: Finding<'_>) {
    let index = match finding {
        Finding::Index(index, _) => Some(index),
        Finding::Outdated => None,
    };
    readers.into_iter().for_each(|reader| _ = reader.send(index));
}
