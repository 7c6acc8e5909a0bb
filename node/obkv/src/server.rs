//! Accepts connections, and holds what they share.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use actix::{Arbiter, ArbiterHandle};
use parking_lot::Mutex;
use slog::{Logger, debug, warn};
use table::cluster::{Cluster, Deadline};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, interval, sleep, timeout_at};

use crate::call::Cursor;
use crate::cursors::Cursors;
use crate::wire::ResultCode;
use crate::{Answer, REQUEST_BYTES_MAX, connection};

const ACCEPT_RETRY: Duration = Duration::from_millis(100);
const CURSOR_REVIEW: Duration = Duration::from_secs(1);
/// A request takes many times its size in memory once it is decoded.
const LARGE_REQUESTS_BYTES_MAX: usize = 2 * REQUEST_BYTES_MAX;

pub struct Server {
    pub cluster: Cluster,
    pub cursors: Mutex<Cursors<Cursor>>,
    pub max_connections: usize,
    pub seats: Semaphore,
    /// A thread for large requests, where they hold up only each other.
    aside: Arbiter,
    room_aside: Semaphore,
    logger: Logger,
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
    max_connections: usize,
    logger: Logger,
) -> Infallible {
    let server = Arc::new(Server {
        cluster,
        cursors: Mutex::default(),
        max_connections,
        seats: Semaphore::new(max_connections),
        aside: Arbiter::new(),
        room_aside: Semaphore::new(LARGE_REQUESTS_BYTES_MAX),
        logger,
    });
    let (mut arbiters, mut reviews) = (arbiters.iter().cycle(), interval(CURSOR_REVIEW));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = reviews.tick() => {
                let _dropped_once_unlocked = server.cursors.lock().take_abandoned(Instant::now());
                continue;
            }
        };
        let arbiter = arbiters.next().expect("a node has an arbiter");
        if let Err(error) = accepted.and_then(|client| server.clone().hand_over(client, arbiter)) {
            warn!(server.logger, "cannot accept an OBKV connection"; "error" => %error);
            sleep(ACCEPT_RETRY).await;
        }
    }
}

impl Server {
    fn hand_over(
        self: Arc<Self>,
        (socket, peer): (TcpStream, SocketAddr),
        arbiter: &ArbiterHandle,
    ) -> io::Result<()> {
        let unregistered = socket.into_std()?;
        run_on(arbiter, async move || {
            let attend =
                async { connection::run(&self, TcpStream::from_std(unregistered)?, peer).await };
            if let Err(why) = attend.await {
                debug!(self.logger, "OBKV connection ended"; "peer" => %peer, "why" => %why);
            }
        });
        Ok(())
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
        run_on(&self.aside.handle(), async move || drop(done.send(work().await)));
        result.await.map_err(|_| ResultCode::TIMEOUT.because("The node is shutting down"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.aside.stop();
    }
}

/// The future is made on the arbiter, so it need not be `Send`.
fn run_on(arbiter: &ArbiterHandle, work: impl AsyncFnOnce() + Send + 'static) {
    arbiter.spawn_fn(move || drop(actix::spawn(work())));
}
