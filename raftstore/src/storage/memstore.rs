//! One tenant's memtables on this node, and the rules that keep them within its budget.
//!
//! Above the trigger, the largest are flushed. Nearing the limit, writes are paced, and at the
//! limit leaders refuse them. A follower cannot refuse, so far above the limit it leaves new
//! entries in the log until its flushes have caught up.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

const PACE_MAX: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub limit_bytes: u64,
    pub trigger_bytes: u64,
}

/// Holds until the layer above has read the tenant's parameters.
impl Default for Budget {
    fn default() -> Self {
        Self { limit_bytes: 128 << 20, trigger_bytes: 32 << 20 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memstore {
    /// In memtables that still take writes.
    pub active_bytes: u64,
    /// Those, and the frozen ones that are being flushed.
    pub used_bytes: u64,
    pub freezes: u64,
    pub budget: Budget,
}

impl Memstore {
    fn flush_above(&self) -> u64 {
        self.budget.trigger_bytes.min(self.budget.limit_bytes)
    }

    /// Whether flushes must hurry. TTL tasks wait while this holds.
    pub fn is_pressed(&self) -> bool {
        self.used_bytes > self.flush_above()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.used_bytes > self.budget.limit_bytes
    }

    pub(crate) fn is_overflowing(&self) -> bool {
        self.used_bytes / 2 > self.budget.limit_bytes
    }

    /// How long a write waits first: not at all up to three quarters of the limit, then ever more.
    pub(crate) fn pace(&self) -> Option<Duration> {
        let quarter = (self.budget.limit_bytes / 4).max(1);
        let excess = self.used_bytes.checked_sub(3 * quarter)?;
        Some(PACE_MAX.mul_f64(excess.min(quarter) as f64 / quarter as f64))
    }

    pub(super) fn needs_flush(&self) -> bool {
        self.active_bytes > self.flush_above()
    }

    /// Picks the memtables to freeze, largest first, until half the trigger is left.
    pub(super) fn choose<T>(&self, mut memtables: Vec<(T, u64)>) -> Vec<T> {
        if !self.needs_flush() {
            return Vec::new();
        }
        memtables.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
        let mut left: u64 = memtables.iter().map(|(_, bytes)| bytes).sum();
        let chosen = memtables.into_iter().take_while(|&(_, bytes)| {
            let is_needed = left > self.flush_above() / 2;
            left -= bytes;
            is_needed
        });
        chosen.map(|(memtable, _)| memtable).collect()
    }
}

#[derive(Default)]
pub struct Account {
    memstore: Mutex<Memstore>,
    review_requested: AtomicBool,
}

impl Account {
    pub fn memstore(&self) -> Memstore {
        *self.memstore.lock()
    }

    pub fn set_budget(&self, budget: Budget) {
        self.memstore.lock().budget = budget;
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Memstore)) {
        change(&mut self.memstore.lock());
    }

    /// True once between two reviews, if there is something to flush.
    pub fn request_review(&self) -> bool {
        self.memstore().needs_flush() && !self.review_requested.swap(true, Relaxed)
    }

    pub(super) fn begin_review(&self) -> Memstore {
        self.review_requested.store(false, Relaxed);
        self.memstore()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(bytes: u64) -> Memstore {
        let budget = Budget { limit_bytes: 400, trigger_bytes: 100 };
        Memstore { active_bytes: bytes, used_bytes: bytes, freezes: 0, budget }
    }

    #[test]
    fn the_largest_memtables_are_frozen_once_the_trigger_is_passed() {
        assert!(holding(100).choose(vec![('a', 60), ('b', 40)]).is_empty());
        let memtables = vec![('a', 10), ('b', 50), ('c', 20), ('d', 30)];
        assert_eq!(holding(110).choose(memtables), ['b', 'd']);
    }

    #[test]
    fn writes_slow_down_and_then_stop() {
        assert_eq!(holding(299).pace(), None);
        assert_eq!(holding(350).pace(), Some(PACE_MAX / 2));
        assert_eq!(holding(9000).pace(), Some(PACE_MAX));
        assert!(!holding(400).is_full() && holding(401).is_full());
    }
}
