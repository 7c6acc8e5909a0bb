//! What an expression may know besides its row, and where its warnings go.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cluster_config::Timestamp;
use parking_lot::Mutex;
use ttl::Zone;

use crate::Error;
use crate::value::{Fsp, Value, temporal};

/// As MySQL's `max_error_count`. Further warnings are only counted.
pub const WARNINGS_MAX: usize = 64;

/// What a statement knows of its session. Clones share their warnings and their random numbers.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub zone: Zone,
    pub now: Timestamp,
    seed: Option<u128>,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    draws: AtomicU64,
    /// The first few, and how many there were.
    warnings: Mutex<(Vec<Error>, u64)>,
}

impl Context {
    pub fn new(zone: Zone, now: Timestamp) -> Self {
        Self { zone, now, seed: None, shared: Arc::default() }
    }

    /// For a statement that calls `RAND` or `UUID`.
    pub fn with_seed(self, seed: u128) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// The same, for work whose warnings nobody is to see.
    pub fn detached(&self) -> Self {
        Self { seed: self.next_seed(), ..Self::new(self.zone.clone(), self.now) }
    }

    /// `NOW(fsp)`. It stays an instant, so that it means one thing in an hour that repeats.
    pub(crate) fn current_timestamp(&self, fsp: Fsp) -> Value {
        Value::Timestamp(temporal::truncate(self.now.0, fsp), fsp)
    }

    pub fn warn(&self, warning: Error) {
        self.add_warnings([warning], 1);
    }

    /// Takes in what [`take_warnings`](Self::take_warnings) gave on another node.
    pub fn add_warnings(&self, warnings: impl IntoIterator<Item = Error>, count: u64) {
        let (kept, total) = &mut *self.shared.warnings.lock();
        kept.extend(warnings.into_iter().take(WARNINGS_MAX - kept.len()));
        *total += count;
    }

    /// The first warnings, and the count of all.
    pub fn take_warnings(&self) -> (Vec<Error>, u64) {
        std::mem::take(&mut self.shared.warnings.lock())
    }

    /// The next of the numbers that follow from the seed: two streams of SplitMix64.
    pub(super) fn random(&self) -> u128 {
        let (seed, draw) =
            (self.seed.unwrap_or(0), self.shared.draws.fetch_add(1, Ordering::Relaxed));
        let half = |seed: u64| {
            let mut x = seed.wrapping_add((draw + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            u128::from(x ^ x >> 31)
        };
        half((seed >> 64) as u64) << 64 | half(seed as u64)
    }

    /// A seed for one message, so that no two tablets or pages draw the same numbers.
    pub(super) fn next_seed(&self) -> Option<u128> {
        self.seed.map(|_| self.random())
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        (&self.zone, self.now, self.seed) == (&other.zone, other.now, other.seed)
    }
}

impl Eq for Context {}
