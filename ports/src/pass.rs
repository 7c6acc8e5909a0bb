//! One connection's standing at its port.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Waker;

use futures_util::task::AtomicWaker;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::lobby::Ticket;
use crate::port::Shared;

/// The connection holds its place at the port until the last clone is dropped.
#[derive(Clone)]
pub struct Pass(Arc<Visit>);

struct Visit {
    port: Arc<Shared>,
    ticket: Ticket,
    peer: SocketAddr,
    deadline: Instant,
    is_admitted: AtomicBool,
    displaced: Arc<Notify>,
    /// Has read all that a stranger may send.
    reader: AtomicWaker,
}

#[derive(Debug, thiserror::Error)]
#[error("Too many connections: this node's max_connections is {0}")]
pub struct NoSeat(pub usize);

impl Pass {
    /// The lobby must have room.
    pub(crate) fn new(port: Arc<Shared>, peer: SocketAddr) -> Self {
        let (now, displaced) = (Instant::now(), Arc::<Notify>::default());
        let ticket = port.lobby.lock().enter(displaced.clone(), now);
        let deadline = now + port.limits.handshake;
        let (is_admitted, reader) = Default::default();
        Self(Arc::new(Visit { port, ticket, peer, deadline, is_admitted, displaced, reader }))
    }

    pub fn peer(&self) -> SocketAddr {
        self.0.peer
    }

    /// Lifts the limits on a stranger, now that it is known. It may be called again.
    pub fn admit(&self) -> Result<(), NoSeat> {
        let Visit { port, ticket, is_admitted, reader, .. } = &*self.0;
        if !port.lobby.lock().seat(*ticket) {
            return Err(NoSeat(port.limits.connections));
        }
        is_admitted.store(true, Relaxed);
        reader.wake();
        port.vacancy.notify_one();
        Ok(())
    }

    /// What [`Self::admit`] would answer a stranger now.
    pub fn foresee_admission(&self) -> Result<(), NoSeat> {
        let port = &self.0.port;
        port.lobby.lock().has_seat().then_some(()).ok_or(NoSeat(port.limits.connections))
    }

    pub fn is_admitted(&self) -> bool {
        self.0.is_admitted.load(Relaxed)
    }

    /// When to stop waiting for a check of the login, so that a stranger still hears why it failed.
    pub fn verdict_deadline(&self) -> Instant {
        let patience = self.0.port.limits.handshake;
        let end = if self.is_admitted() { Instant::now() + patience } else { self.0.deadline };
        end - patience / 10
    }

    /// Logs why the connection was refused, unless that would flood the log.
    pub fn complain(&self, reason: &io::Error) {
        let from = self.0.peer.ip();
        self.0.port.complain(&format!("refused a connection from {from}: {reason}"));
    }

    pub(crate) fn wake_on_admission(&self, waker: &Waker) {
        self.0.reader.register(waker);
    }

    /// Never resolves for one that was admitted in time.
    pub(crate) async fn dismissal(&self) -> io::Error {
        let reason = tokio::select! {
            () = sleep_until(self.0.deadline) => "it did not authenticate in time",
            () = self.0.displaced.notified() => "it had not authenticated, and others were waiting",
        };
        if self.is_admitted() {
            std::future::pending::<()>().await;
        }
        io::Error::new(io::ErrorKind::TimedOut, reason)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.port.lobby.lock().leave(self.ticket);
        self.port.vacancy.notify_one();
    }
}
