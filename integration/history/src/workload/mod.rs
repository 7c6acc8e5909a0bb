//! The clients that make a history.
//!
//! Each workload is a few scripts, each played by one [`Player`]. A script is written together
//! with its checker, and keeps to what that assumes: values are never reused, and no write is
//! repeated unless repeating it is harmless.
//!
//! Clients stay with a node that is cut off, since a minority is where wrong answers come from.
//! Each waits for its answer and then rests, so a slow cluster gets less load, not a backlog.

mod bank;
mod client;
mod connection;
mod documents;
mod door;
mod ending;
mod expiry;
mod levels;
mod player;
mod rows;
mod statements;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

pub use self::bank::BANK_TOTAL;
use self::client::Client;
pub use self::door::{Door, Errand, RowClient};
pub use self::ending::finish;
use self::player::Cast;
use crate::{Recorder, Workload};

/// For the statements before and after the clients run, when the cluster should be healthy.
const HEALTHY_QUERY_TIMEOUT: Duration = Duration::from_secs(15);

/// Creates the plan's tables as `root@test`, and sets that tenant's parameters.
pub async fn set_up(recorder: &Recorder) -> Result<()> {
    let plan = recorder.plan();
    ensure!(!plan.nodes.is_empty(), "the plan has no nodes");
    for &workload in &plan.workloads {
        let mut client = Client::new(recorder, workload, 0);
        client.set_query_timeout(HEALTHY_QUERY_TIMEOUT);
        for statement in statements::set_up(plan, workload) {
            let failed = |failure| anyhow!("cannot set up {workload}: {statement}: {failure}");
            client.run(&statement).await.map_err(failed)?;
        }
        if workload.uses_documents() {
            let created = documents::set_up(workload, plan.nodes[0]).await;
            created.with_context(|| format!("cannot set up {workload}"))?;
        }
    }
    Ok(())
}

/// Runs the clients until `stop` resolves, and then until each has recorded its last operation.
pub async fn drive(recorder: &Recorder, door: Option<Door>, stop: impl Future<Output = ()>) {
    let mut cast = Cast::new(recorder, door);
    for &workload in &recorder.plan().workloads {
        match workload {
            Workload::Register => rows::register(&mut cast),
            Workload::Set => rows::set(&mut cast),
            Workload::Counter => rows::counter(&mut cast),
            Workload::Convergence => rows::convergence(&mut cast),
            Workload::Staleness | Workload::DocumentStaleness => {
                levels::staleness(&mut cast, workload)
            }
            Workload::Session | Workload::DocumentSession => levels::session(&mut cast, workload),
            Workload::Prefix => levels::prefix(&mut cast),
            Workload::Bank => bank::bank(&mut cast),
            Workload::Ttl => expiry::ttl(&mut cast),
            Workload::TtlCounters => expiry::ttl_counters(&mut cast),
        }
    }
    stop.await;
    cast.stop().await;
}
