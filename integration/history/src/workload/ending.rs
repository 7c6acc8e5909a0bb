//! The inspection that ends a run.
//!
//! A healed cluster needs time to catch up, and an unknown write may still land. So each step is
//! repeated until it comes out well or its time is up, and only the last attempt is recorded.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::sleep;

use super::HEALTHY_QUERY_TIMEOUT;
use super::client::Client;
use super::expiry::has_task;
use crate::operation::{Action, Operation, Outcome};
use crate::{Level, Phase, Recorder, Workload};

const STEP_TIME_MAX: Duration = Duration::from_secs(30);
const RETRY_EVERY: Duration = Duration::from_millis(200);

/// Reads every table on every node, and compares the replicas' checksums. Call it when the clients
/// have stopped and every node is up. Whatever goes wrong is left in the history.
pub async fn finish(recorder: &Recorder) {
    recorder.enter(Phase::Final);
    join_all(recorder.plan().workloads.iter().map(|&workload| inspect(recorder, workload))).await;
}

async fn inspect(recorder: &Recorder, workload: Workload) {
    let mut client = Client::new(recorder, workload, 0);
    client.set_query_timeout(HEALTHY_QUERY_TIMEOUT);
    if workload == Workload::TtlCounters && run_last_task(&mut client).await {
        let deadline = Deadline::new();
        while !client.perform(Action::Tally).await.is_ok() && deadline.allows_retry().await {}
    }

    let deadline = Deadline::new();
    let scans = loop {
        let scans = scan_everywhere(recorder, &mut client).await;
        let agree = scans.iter().all(|it| it.is_ok() && it.outcome == scans[0].outcome);
        if agree || scans.iter().any(is_hopeless) || !deadline.allows_retry().await {
            break scans;
        }
    };
    scans.into_iter().for_each(|scan| recorder.record(scan));

    // An idle replica that differs goes on differing, so asking again hides nothing.
    let deadline = Deadline::new();
    recorder.record(loop {
        let it = client.attempt(Action::Compare).await;
        if it.outcome == Outcome::Done || is_hopeless(&it) || !deadline.allows_retry().await {
            break it;
        }
    });
}

/// Whether a task that began after the clients stopped has ended.
async fn run_last_task(client: &mut Client) -> bool {
    let (deadline, mut has_begun) = (Deadline::new(), false);
    while deadline.allows_retry().await {
        match has_task(client).await {
            Ok(false) if has_begun => return true,
            Ok(false) => has_begun = client.perform(Action::Trigger).await.is_ok(),
            Ok(true) | Err(_) => {}
        }
    }
    false
}

/// A strong scan, and then what each node's own replicas hold.
async fn scan_everywhere(recorder: &Recorder, client: &mut Client) -> Vec<Operation> {
    let mut scans = vec![client.attempt(Action::Scan { level: Level::Strong }).await];
    for seat in 0..recorder.node_count() {
        client.seat = seat;
        scans.push(client.attempt(Action::Scan { level: Level::Eventual }).await);
    }
    scans
}

fn is_hopeless(operation: &Operation) -> bool {
    matches!(operation.outcome, Outcome::Unexpected(_))
}

struct Deadline(Instant);

impl Deadline {
    fn new() -> Self {
        Self(Instant::now() + STEP_TIME_MAX)
    }

    async fn allows_retry(&self) -> bool {
        sleep(RETRY_EVERY).await;
        Instant::now() < self.0
    }
}
