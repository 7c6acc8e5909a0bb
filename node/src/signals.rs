//! The ways in which a process is asked to stop.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

const PARENT_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Resolves on SIGINT or SIGTERM. The handlers are in place once this returns, so a signal that
/// comes before the first poll is not lost.
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Resolves once `parent` is no longer this process's parent, and never for `None`.
pub async fn orphaned(parent: Option<u32>) {
    let Some(parent) = parent else { return std::future::pending().await };
    while std::os::unix::process::parent_id() == parent {
        tokio::time::sleep(PARENT_POLL_INTERVAL).await;
    }
}
