//! The free disk that a node keeps for deletes, flushes and compactions.
//!
//! Below it the node says that it is low, and the leaders of its groups refuse new data.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use slog::{info, warn};

use crate::Disk;
use crate::node::Node;

const MEASURE_INTERVAL: Duration = Duration::from_millis(250);

pub struct Reserve {
    disk: Arc<dyn Disk>,
    free_bytes: AtomicU64,
    is_low: AtomicBool,
}

impl Reserve {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        Self { disk, free_bytes: AtomicU64::new(u64::MAX), is_low: AtomicBool::new(false) }
    }

    /// As last measured.
    pub fn free_bytes(&self) -> u64 {
        self.free_bytes.load(Relaxed)
    }

    pub fn is_low(&self) -> bool {
        self.is_low.load(Relaxed)
    }

    /// Blocks on the disk. If that gives no answer, the last one stands.
    pub fn measure(&self, node: &Node) {
        let Ok(free_bytes) = self.disk.free_bytes(&node.config.dir) else { return };
        self.free_bytes.store(free_bytes, Relaxed);
        let (reserve_bytes, was_low) = (node.config.disk_reserve_bytes, self.is_low());
        let is_low = is_low(free_bytes, reserve_bytes, was_low);
        self.is_low.store(is_low, Relaxed);
        if is_low && !was_low {
            warn!(node.logger, "free disk is below the reserve, so new data is refused";
                "free_bytes" => free_bytes, "reserve_bytes" => reserve_bytes);
        } else if was_low && !is_low {
            info!(node.logger, "there is disk for new data again"; "free_bytes" => free_bytes);
        }
    }
}

/// A node that is low needs a little more than the reserve, so that it does not flap.
fn is_low(free_bytes: u64, reserve_bytes: u64, was_low: bool) -> bool {
    free_bytes < reserve_bytes.saturating_add(if was_low { reserve_bytes / 16 } else { 0 })
}

pub async fn watch_disk(node: Arc<Node>) {
    loop {
        tokio::time::sleep(MEASURE_INTERVAL).await;
        let node = node.clone();
        tokio::task::spawn_blocking(move || node.reserve.measure(&node)).await.ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_low_disk_recovers_a_little_above_the_reserve() {
        assert_eq!([159, 160].map(|free| is_low(free, 160, false)), [true, false]);
        assert_eq!([169, 170].map(|free| is_low(free, 160, true)), [true, false]);
        assert!(!is_low(0, 0, true));
    }
}
