//! Threads for work that may take seconds: queries, transactions and scripts.
//!
//! Such work is plain blocking code. It hands each read back to the server's runtime, and waits.

use std::sync::{Arc, mpsc};

use actix_web::http::StatusCode;
use table::cluster::Deadline;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::timeout_at;

use crate::error::{Error, Result};

const PLAIN_AT_ONCE: usize = 64;
/// Each takes a process, or two if a script calls user-defined functions.
const SCRIPTED_AT_ONCE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Plain,
    Scripted,
}

/// A connection makes one request at a time, so the limit on connections bounds those that wait.
pub struct Workers {
    plain: Arc<Semaphore>,
    scripted: Arc<Semaphore>,
}

/// A worker's way back to the runtime.
#[derive(Clone)]
pub struct Bridge(Handle);

impl Workers {
    pub fn new() -> Self {
        let [plain, scripted] = [PLAIN_AT_ONCE, SCRIPTED_AT_ONCE].map(Semaphore::new).map(Arc::new);
        Self { plain, scripted }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        deadline: Deadline,
        work: impl FnOnce(Bridge) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let lane = if lane == Lane::Scripted { &self.scripted } else { &self.plain };
        let Ok(Ok(permit)) = timeout_at(deadline, lane.clone().acquire_owned()).await else {
            let message = "The node is busy with other queries and scripts";
            return Err(Error::new(StatusCode::TOO_MANY_REQUESTS, message));
        };
        let bridge = Bridge(Handle::current());
        let ended = tokio::task::spawn_blocking(move || (work(bridge), permit)).await;
        ended.map_err(|_| stopping())?.0
    }
}

impl Bridge {
    /// The runtime runs it, since one that was polled here would panic if that shut down.
    pub fn wait<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = mpsc::sync_channel(1);
        self.0.spawn(async move { drop(sender.send(work.await)) });
        receiver.recv().map_err(|_| stopping())
    }
}

fn stopping() -> Error {
    Error::new(StatusCode::SERVICE_UNAVAILABLE, "The node is shutting down")
}
