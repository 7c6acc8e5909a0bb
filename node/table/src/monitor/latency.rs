//! How long requests take, in fixed buckets, so that those of any nodes and times add up.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// The most that each bucket holds. One more bucket has all that is longer.
pub const BOUNDS_US: [u64; 17] = [
    50, 100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000,
    1_000_000, 2_500_000, 5_000_000, 10_000_000,
];
pub(super) const BUCKETS: usize = BOUNDS_US.len() + 1;

#[derive(Default)]
pub(super) struct Histogram {
    buckets: [AtomicU64; BUCKETS],
    total_us: AtomicU64,
}

/// A histogram at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latencies {
    pub buckets: [u64; BUCKETS],
    pub total_us: u64,
}

impl Histogram {
    pub fn record(&self, took: Duration) {
        let took_us = took.as_micros() as u64;
        self.buckets[BOUNDS_US.partition_point(|&bound| bound < took_us)].fetch_add(1, Relaxed);
        self.total_us.fetch_add(took_us, Relaxed);
    }

    pub fn read(&self) -> Latencies {
        let buckets = self.buckets.each_ref().map(|count| count.load(Relaxed));
        Latencies { buckets, total_us: self.total_us.load(Relaxed) }
    }
}

impl Latencies {
    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.buckets.iter_mut().zip(other.buckets).for_each(|(own, other)| *own += other);
        self.total_us += other.total_us;
    }
}

/// The time within which `share` of the requests ended, taking those of a bucket as evenly spread.
pub(super) fn quantile_us(buckets: &[f64; BUCKETS], share: f64) -> f64 {
    let (mut wanted, mut lower) = (share * buckets.iter().sum::<f64>(), 0.0);
    for (&count, upper) in buckets.iter().zip(BOUNDS_US.map(|bound| bound as f64)) {
        if count > 0.0 && wanted <= count {
            return lower + (upper - lower) * wanted / count;
        }
        (wanted, lower) = (wanted - count, upper);
    }
    lower
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buckets_of(times_us: &[u64]) -> [f64; BUCKETS] {
        let histogram = Histogram::default();
        times_us.iter().for_each(|&it| histogram.record(Duration::from_micros(it)));
        histogram.read().buckets.map(|count| count as f64)
    }

    #[test]
    fn a_bucket_includes_its_bound() {
        let buckets = buckets_of(&[0, 50, 51, 10_000_001]);
        assert_eq!([buckets[0], buckets[1], buckets[BUCKETS - 1]], [2.0, 1.0, 1.0]);
    }

    #[test]
    fn a_quantile_lies_within_its_bucket() {
        let buckets = buckets_of(&[600, 700, 800, 900, 30_000]);
        assert_eq!(quantile_us(&buckets, 0.4), 750.0);
        assert_eq!(quantile_us(&buckets, 1.0), 50_000.0);
        assert_eq!(quantile_us(&buckets_of(&[60_000_000]), 0.5), 10_000_000.0);
    }
}
