//! Bounds the large statements that a node holds at once.
//!
//! A statement takes many times its size in memory: a 16 MiB INSERT of tiny rows, about a gigabyte.
//! So a large one takes room by its size before it is read, and keeps it until it has been
//! answered. Those that find none wait in order of arrival, with their bytes still in the socket.

use std::sync::Arc;

use table::{Code, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::STATEMENT_BYTES_MAX;

/// Smaller statements never wait. `max_connections` bounds them.
const LARGE_BYTES: usize = 256 << 10;
/// Two of the largest, and some to spare for the others.
const RUNNING_BYTES_MAX: usize = STATEMENT_BYTES_MAX * 5 / 2;
const PREPARED_BYTES_MAX: usize = STATEMENT_BYTES_MAX * 2;

pub type Place = OwnedSemaphorePermit;

pub struct Room {
    running: Arc<Semaphore>,
    prepared: Arc<Semaphore>,
}

impl Default for Room {
    fn default() -> Self {
        let room = |bytes| Arc::new(Semaphore::new(bytes));
        Self { running: room(RUNNING_BYTES_MAX), prepared: room(PREPARED_BYTES_MAX) }
    }
}

pub fn is_large(bytes: usize) -> bool {
    bytes > LARGE_BYTES
}

impl Room {
    /// A caller must hold no other place from here, or two could wait for each other.
    pub async fn enter(&self, bytes: usize) -> Place {
        let place =
            Arc::clone(&self.running).acquire_many_owned(bytes.min(RUNNING_BYTES_MAX) as u32);
        place.await.expect("the semaphore is never closed")
    }

    /// A prepared statement stays for as long as its client likes, so nobody waits for its place.
    pub fn keep(&self, bytes: usize) -> Result<Option<Place>> {
        let take = || Arc::clone(&self.prepared).try_acquire_many_owned(bytes as u32);
        is_large(bytes).then(take).transpose().map_err(|_| {
            Code::TOO_MANY_STATEMENTS.error(format!(
                "A node keeps {} MiB of prepared statements that are over {} KiB each: close some",
                PREPARED_BYTES_MAX >> 20,
                LARGE_BYTES >> 10
            ))
        })
    }
}
