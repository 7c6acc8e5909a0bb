//! Flushes and compactions give way to clients, for as long as they can afford to.
//!
//! A low priority is not enough: it counts for little between processes, and nothing for the disk.
//! So on a busy node they work in short stints and rest in between, until they fall behind.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use lsm_tree::compaction::filter::{CompactionFilter, Context, Factory, ItemAccessor, Verdict};

const BUSY_REQUESTS_PER_S: f64 = 500.0;
const LOAD_SAMPLE: Duration = Duration::from_millis(200);
const STINT_ITEMS: u32 = 512;
const REST_FACTOR: u32 = 9;
const REST_MAX: Duration = Duration::from_millis(50);

/// Whether clients keep the node busy.
pub struct Load {
    since: Instant,
    requests: u64,
    is_busy: bool,
}

impl Load {
    pub fn new(now: Instant) -> Self {
        Self { since: now, requests: 0, is_busy: false }
    }

    /// `requests` counts all that the node has had.
    pub fn is_busy(&mut self, requests: u64, now: Instant) -> bool {
        let elapsed = now - self.since;
        if elapsed >= LOAD_SAMPLE {
            let per_s = (requests - self.requests) as f64 / elapsed.as_secs_f64();
            *self = Self { since: now, requests, is_busy: per_s > BUSY_REQUESTS_PER_S };
        }
        self.is_busy
    }
}

/// Shared by a node's trees.
#[derive(Clone, Default)]
pub struct Courtesy(Arc<AtomicBool>);

impl Courtesy {
    pub fn set(&self, gives_way: bool) {
        self.0.store(gives_way, Relaxed);
    }

    pub fn begin_stint(&self) -> Stint {
        Stint { courtesy: self.clone(), began: Instant::now(), items: 0 }
    }
}

pub struct Stint {
    courtesy: Courtesy,
    began: Instant,
    items: u32,
}

impl Stint {
    /// May sleep, unless the work `is_urgent`.
    pub fn count_item(&mut self, is_urgent: impl FnOnce() -> bool) {
        self.items += 1;
        if self.items == STINT_ITEMS {
            if self.courtesy.0.load(Relaxed) && !is_urgent() {
                std::thread::sleep((self.began.elapsed() * REST_FACTOR).min(REST_MAX));
            }
            (self.began, self.items) = (Instant::now(), 0);
        }
    }
}

/// A filter is the only hook into lsm-tree's compactions. This one keeps everything.
impl Factory for Courtesy {
    fn name(&self) -> &'static str {
        "courtesy"
    }

    fn make_filter(&self, _: &Context) -> Box<dyn CompactionFilter> {
        Box::new(self.begin_stint())
    }
}

impl CompactionFilter for Stint {
    fn filter_item(&mut self, _: ItemAccessor<'_>, _: &Context) -> lsm_tree::Result<Verdict> {
        self.count_item(|| false);
        Ok(Verdict::Keep)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn load_is_judged_by_the_latest_whole_sample() {
        let start = Instant::now();
        let mut load = Load::new(start);
        let mut at = |ms, requests| load.is_busy(requests, start + Duration::from_millis(ms));
        assert_eq!(
            [at(1, 50), at(500, 900), at(501, 900), at(1000, 950)],
            [false, true, true, false]
        );
    }
}
