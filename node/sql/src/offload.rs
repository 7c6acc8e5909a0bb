//! Keeps slow work off the arbiters, where it would hold up Raft.

use std::sync::Arc;

use tokio::sync::Semaphore;

/// Parsing a large statement takes many times its size in memory, so only a few run at once.
const JOBS_MAX: usize = 4;

/// Whether work is worth the trip to another thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Light,
    Heavy,
}

impl Weight {
    /// The weight of parsing, planning or binding a statement of this size.
    pub fn of_statement(bytes: usize) -> Self {
        if bytes > 8 << 10 { Self::Heavy } else { Self::Light }
    }

    /// The weight of grouping or sorting this many rows.
    pub fn of_rows(rows: usize) -> Self {
        if rows > 1024 { Self::Heavy } else { Self::Light }
    }
}

pub struct Offload {
    turns: Arc<Semaphore>,
}

impl Default for Offload {
    fn default() -> Self {
        Self { turns: Arc::new(Semaphore::new(JOBS_MAX)) }
    }
}

impl Offload {
    pub async fn run<T: Send + 'static>(
        &self,
        weight: Weight,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        if weight == Weight::Light {
            return job();
        }
        // The job has the turn, since it runs on when its statement is killed.
        let turn = Arc::clone(&self.turns).acquire_owned().await;
        let job = move || {
            let _turn = turn;
            job()
        };
        match tokio::task::spawn_blocking(job).await.map_err(|error| error.try_into_panic()) {
            Ok(result) => result,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this task too.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}
