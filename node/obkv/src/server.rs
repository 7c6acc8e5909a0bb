//! Accepts connections, and holds what they share.

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix::{Arbiter, ArbiterHandle};
use parking_lot::Mutex;
use ports::{Limits, Port};
use slog::Logger;
use table::cluster::{Cluster, Deadline};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, interval, timeout_at};

use crate::call::Cursor;
use crate::cursors::Cursors;
use crate::wire::ResultCode;
use crate::{Answer, REQUEST_BYTES_MAX, connection};

const CURSOR_REVIEW: Duration = Duration::from_secs(1);
/// A request takes many times its size in memory once it is decoded.
const LARGE_REQUESTS_BYTES_MAX: usize = 2 * REQUEST_BYTES_MAX;

pub struct Server {
    pub cluster: Cluster,
    pub cursors: Mutex<Cursors<Cursor>>,
    pub max_connections: usize,
    /// A thread for large requests, where they hold up only each other.
    aside: Arbiter,
    room_aside: Semaphore,
}

/// Serves the OBKV-Table protocol on `listener`, and accepts connections until it is dropped.
///
/// # Panics
///
/// If there are no arbiters.
pub async fn serve(
    listener: TcpListener,
    cluster: Cluster,
    arbiters: &[ArbiterHandle],
    limits: Limits,
    logger: Logger,
) -> io::Result<Infallible> {
    let server = Arc::new(Server {
        cluster,
        cursors: Mutex::default(),
        max_connections: limits.connections,
        aside: Arbiter::new(),
        room_aside: Semaphore::new(LARGE_REQUESTS_BYTES_MAX),
    });
    let port = Port::new("OBKV", listener, limits, &logger)?;
    server.cluster.watch_port("obkv", port.counter());
    let shared = server.clone();
    let serve = |socket, pass| async move { connection::run(&shared, socket, &pass).await };
    tokio::select! {
        never = port.spread(arbiters, serve) => Ok(never),
        never = server.review_cursors() => Ok(never),
    }
}

impl Server {
    async fn review_cursors(&self) -> Infallible {
        let mut reviews = interval(CURSOR_REVIEW);
        loop {
            reviews.tick().await;
            let _dropped_once_unlocked = self.cursors.lock().take_abandoned(Instant::now());
        }
    }

    /// Runs the work of a large request, once there is room for its `bytes`.
    pub async fn run_aside<T: Send + 'static>(
        &self,
        bytes: usize,
        deadline: Deadline,
        work: impl AsyncFnOnce() -> T + Send + 'static,
    ) -> Answer<T> {
        let Ok(_place) = timeout_at(deadline, self.room_aside.acquire_many(bytes as u32)).await
        else {
            return Err(
                ResultCode::OVERLOADED.because("The node is busy with other large requests")
            );
        };
        let (done, result) = oneshot::channel();
        // The future is made on the arbiter, so it need not be `Send`.
        self.aside
            .spawn_fn(move || drop(actix::spawn(async move { drop(done.send(work().await)) })));
        result.await.map_err(|_| ResultCode::TIMEOUT.because("The node is shutting down"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.aside.stop();
    }
}
