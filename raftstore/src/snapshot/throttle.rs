//! Limits all of a node's snapshots in one direction, so that clients keep their share.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};

/// A node sends this many at once, and receives as many.
const TRANSFERS_MAX: usize = 2;
const CHUNK_BYTES_MAX: u64 = 1 << 20;
const CHUNKS_PER_SECOND_MIN: u64 = 8;
/// However large a value, the other side must not take the connection for dead.
const PAUSE_MAX: Duration = Duration::from_secs(10);

pub struct Throttle {
    pub(super) turns: Semaphore,
    bytes_per_second: u64,
    /// When the bytes that have passed so far will have been paid for.
    paid_at: Mutex<Instant>,
}

impl Throttle {
    pub fn new(bytes_per_second: u64) -> Self {
        let bytes_per_second = if bytes_per_second == 0 { u64::MAX } else { bytes_per_second };
        let paid_at = Mutex::new(Instant::now());
        Self { turns: Semaphore::new(TRANSFERS_MAX), bytes_per_second, paid_at }
    }

    pub(super) fn chunk_bytes(&self) -> u64 {
        (self.bytes_per_second / CHUNKS_PER_SECOND_MIN).clamp(1, CHUNK_BYTES_MAX)
    }

    /// When `bytes` that are ready at `now` may pass.
    fn book(&self, bytes: u64, now: Instant) -> Instant {
        let cost = Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64);
        let mut paid_at = self.paid_at.lock();
        let start = now.max(*paid_at);
        *paid_at = start + cost.min(PAUSE_MAX);
        start
    }

    pub(super) async fn pass(&self, bytes: u64) {
        sleep_until(self.book(bytes, Instant::now())).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_queue_behind_each_other_and_idle_time_is_not_saved_up() {
        let (throttle, start) = (Throttle::new(1000), Instant::now());
        let book = |bytes, ms| throttle.book(bytes, start + Duration::from_millis(ms)) - start;
        let starts = [book(500, 0), book(250, 0), book(1000, 100), book(500, 9000), book(1, 9000)];
        assert_eq!(starts, [0, 500, 750, 9000, 9500].map(Duration::from_millis));
    }
}
