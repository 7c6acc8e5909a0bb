//! Ebb as its users meet it: real processes, real files, and their ports.
//!
//! This library is what the tests in `tests/`, `bench` and the fault [`harness`] share. It starts
//! clusters with the product's own launcher, and learns about them only from what an operator
//! could see: SQL, `cluster status`, logs and the file system.
//!
//! A test waits for a condition, never for a time, and asserts no speed, so it passes on a loaded
//! machine. To show that something does *not* happen, it waits for a witness: other work that goes
//! through the same machinery and is known to finish.

mod cluster;
pub mod harness;
mod host;
pub mod kv;
pub mod ledger;
pub mod node;
mod session;
pub mod steering;
pub mod turns;
mod usage;

use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::{Instant, sleep};

pub use cluster::TestCluster;
pub use host::Host;
pub use session::{Session, error_code};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Only ever spent by a test that fails.
const PATIENCE: Duration = Duration::from_secs(120);

/// Repeats `attempt` until it succeeds. The last failure says what was seen instead.
pub async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(error) if Instant::now() > deadline => {
                bail!("still, after {PATIENCE:?}: {error:#}")
            }
            Err(_) => sleep(POLL_INTERVAL).await,
        }
    }
}

pub fn last_lines(log: &str, count: usize) -> String {
    let lines = Vec::from_iter(log.lines());
    lines[lines.len().saturating_sub(count)..].join("\n")
}
