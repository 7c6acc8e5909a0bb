//! How hard a node's executors may work: three brakes, none of which can stop a task for good.

use std::time::{Duration, Instant};

use crate::Budget;

/// On a quiet node, large sweeps spread the cost of a commit over many rows.
const QUIET: Budget = Budget { scanned_max: 32_768, deleted_max: 8192 };
/// On a busy one, a write that queues behind a sweep must not wait long.
const BUSY: Budget = Budget { scanned_max: 4096, deleted_max: 512 };

/// Someone who is only watching the task stays below this.
const QUIET_REQUESTS_PER_S: f64 = 250.0;
/// Under full load, an executor rests this many times as long as it worked.
const REST_FACTOR_MAX: f64 = 7.0;
const REST_MAX: Duration = Duration::from_millis(200);
const LOAD_SAMPLE: Duration = Duration::from_millis(50);
/// Load is not watched between tasks, and an average over such a gap says little about now.
const LOAD_SAMPLE_MAX: Duration = Duration::from_secs(1);

/// While writes keep the memstore full, one small sweep is let through this often.
const TRICKLE: Duration = Duration::from_millis(250);

/// The rate limit's allowance builds up for no longer than this.
const BURST: Duration = Duration::from_millis(100);

/// Yields to clients, in proportion to how many requests they make.
#[derive(Debug, Default)]
pub struct Foreground {
    sample: Option<(Instant, u64)>,
    /// `None` until it has been measured.
    requests_per_s: Option<f64>,
}

impl Foreground {
    pub fn observe(&mut self, requests: u64, now: Instant) {
        let (then, before) = *self.sample.get_or_insert((now, requests));
        let elapsed = now.duration_since(then);
        if elapsed >= LOAD_SAMPLE {
            let rate = requests.saturating_sub(before) as f64 / elapsed.as_secs_f64();
            self.requests_per_s = (elapsed <= LOAD_SAMPLE_MAX).then_some(rate);
            self.sample = Some((now, requests));
        }
    }

    /// Sweeps are large only once the node is known to be quiet.
    pub fn budget(&self) -> Budget {
        if self.requests_per_s.is_some_and(|it| it <= QUIET_REQUESTS_PER_S) { QUIET } else { BUSY }
    }

    pub fn rest_after(&self, worked: Duration) -> Duration {
        let factor = self.requests_per_s.unwrap_or(0.0) / QUIET_REQUESTS_PER_S - 1.0;
        worked.mul_f64(factor.clamp(0.0, REST_FACTOR_MAX)).min(REST_MAX)
    }
}

/// Waits while the memstore is full, since a delete is a write too.
#[derive(Debug, Default)]
pub struct Memstore {
    /// While it is full: when that began, or when the last sweep was let through.
    waiting_since: Option<Instant>,
}

impl Memstore {
    pub fn observe(&mut self, is_full: bool, now: Instant) {
        self.waiting_since = is_full.then(|| self.waiting_since.unwrap_or(now));
    }

    pub fn is_full(&self) -> bool {
        self.waiting_since.is_some()
    }

    pub fn allows(&self, now: Instant) -> bool {
        self.waiting_since.is_none_or(|since| now.duration_since(since) >= TRICKLE)
    }

    pub fn note_sweep(&mut self, now: Instant) {
        self.waiting_since = self.waiting_since.map(|_| now);
    }
}

/// `kv_ttl_delete_rate_limit`. A sweep takes its rows from the allowance before it looks for them,
/// and gives back those that it did not find, so the limit holds however many run at once.
#[derive(Debug, Default)]
pub struct RateLimit {
    rows_per_s: Option<u64>,
    allowance: f64,
    filled: Option<Instant>,
}

impl RateLimit {
    pub fn observe(&mut self, rows_per_s: Option<u64>, now: Instant) {
        let elapsed = self.filled.replace(now).map_or(Duration::MAX, |then| now - then);
        self.rows_per_s = rows_per_s;
        self.add(rows_per_s.unwrap_or(0) as f64 * elapsed.as_secs_f64());
    }

    /// Up to `wanted` rows, or `None` until enough have built up to be worth a commit.
    pub fn take(&mut self, wanted: u64) -> Option<u64> {
        if self.rows_per_s.is_none() {
            return Some(wanted);
        }
        let worthwhile = (self.burst() as u64 / 2).clamp(1, wanted);
        let granted = Some(wanted.min(self.allowance as u64)).filter(|&rows| rows >= worthwhile)?;
        self.allowance -= granted as f64;
        Some(granted)
    }

    pub fn give_back(&mut self, rows: u64) {
        self.add(rows as f64);
    }

    fn add(&mut self, rows: f64) {
        self.allowance = (self.allowance + rows).min(self.burst());
    }

    /// More than a row, or the fraction that builds up between two polls would be lost.
    fn burst(&self) -> f64 {
        self.rows_per_s.map_or(0.0, |rate| rate as f64 * BURST.as_secs_f64() + 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn the_rate_limit_is_neither_passed_nor_wasted() {
        for rate in [1, 7, 100, 5000, 300_000] {
            let (mut limit, start, mut rows) = (RateLimit::default(), Instant::now(), 0);
            for tick in 0..=1000 {
                limit.observe(Some(rate), start + 10 * tick * MS);
                rows += limit.take(QUIET.deleted_max).unwrap_or(0);
            }
            assert!(rows.abs_diff(10 * rate) <= rate / 10 + 1, "{rows} rows at {rate} a second");
        }
    }

    #[test]
    fn lowering_the_rate_limit_forfeits_what_had_built_up() {
        let (mut limit, now) = (RateLimit::default(), Instant::now());
        limit.observe(Some(1_000_000), now);
        limit.observe(Some(10), now);
        assert_eq!(limit.take(1000), Some(2));
    }

    #[test]
    fn sweeps_shrink_and_rest_only_under_load() {
        let (mut load, start) = (Foreground::default(), Instant::now());
        load.observe(0, start);
        load.observe(100, start + 1000 * MS);
        assert_eq!((load.budget(), load.rest_after(10 * MS)), (QUIET, Duration::ZERO));
        load.observe(50_000, start + 2000 * MS);
        assert_eq!((load.budget(), load.rest_after(10 * MS)), (BUSY, 70 * MS));
        assert_eq!(load.rest_after(5000 * MS), REST_MAX);
    }
}
