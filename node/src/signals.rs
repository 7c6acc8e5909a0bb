//! The ways in which a process is asked to stop.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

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
