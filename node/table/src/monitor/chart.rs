//! Adds up the samples of several nodes and tenants, slot by slot.

use std::collections::BTreeMap;

use cluster_config::Timestamp;
use serde::Serialize;

use super::latency::{BUCKETS, quantile_us};
use super::meter::LEVELS;
use super::ring::{SLOT, Sample, Slot};
use crate::consistency::ConsistencyLevel;

#[derive(Debug, Serialize)]
pub struct Chart {
    /// The last slot that has ended.
    pub until: Slot,
    /// In order. A slot that no node remembers has none.
    pub points: Vec<Point>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Point {
    pub slot: Slot,
    pub end: Timestamp,
    /// By the names of the levels that were used.
    pub reads: BTreeMap<&'static str, Traffic>,
    pub writes: Option<Traffic>,
    pub failures_per_s: f64,
    pub swept_rows_per_s: f64,
    /// These two are of all replicas.
    pub memstore_bytes: u64,
    pub disk_bytes: u64,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Traffic {
    pub per_s: f64,
    pub p50_us: f64,
    pub p99_us: f64,
}

/// One slot's rates.
#[derive(Default)]
struct Sum {
    requests: [[f64; BUCKETS]; LEVELS + 1],
    failures: f64,
    swept_rows: f64,
    memstore_bytes: u64,
    disk_bytes: u64,
}

impl Chart {
    pub(super) fn of(samples: impl IntoIterator<Item = Sample>, after: Slot, until: Slot) -> Self {
        let mut sums = BTreeMap::<Slot, Sum>::new();
        for sample in samples {
            for slot in sample.after.max(after).0..sample.until.min(until).0 {
                sums.entry(Slot(slot + 1)).or_default().add(&sample);
            }
        }
        Self { until, points: sums.into_iter().map(|(slot, sum)| sum.point(slot)).collect() }
    }
}

impl Sum {
    fn add(&mut self, sample: &Sample) {
        let seconds = sample.until.0.abs_diff(sample.after.0) as f64 * SLOT.as_secs_f64();
        for &(series, bucket, count) in &sample.requests {
            // A node of another version may have more of either.
            let series = self.requests.get_mut(usize::from(series));
            if let Some(rate) = series.and_then(|it| it.get_mut(usize::from(bucket))) {
                *rate += count as f64 / seconds;
            }
        }
        self.failures += sample.failures as f64 / seconds;
        self.swept_rows += sample.swept_rows as f64 / seconds;
        self.memstore_bytes += sample.stored.memstore_bytes;
        self.disk_bytes += sample.stored.disk_bytes;
    }

    fn point(&self, slot: Slot) -> Point {
        let [reads @ .., writes] = &self.requests;
        let reads = ConsistencyLevel::ALL.into_iter().zip(reads);
        Point {
            slot,
            end: slot.end(),
            reads: reads.filter_map(|(level, it)| Some((level.name(), traffic(it)?))).collect(),
            writes: traffic(writes),
            failures_per_s: self.failures,
            swept_rows_per_s: self.swept_rows,
            memstore_bytes: self.memstore_bytes,
            disk_bytes: self.disk_bytes,
        }
    }
}

fn traffic(rates: &[f64; BUCKETS]) -> Option<Traffic> {
    let per_s = rates.iter().sum();
    let [p50_us, p99_us] = [0.5, 0.99].map(|share| quantile_us(rates, share).round());
    (per_s > 0.0).then_some(Traffic { per_s, p50_us, p99_us })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(after: i64, until: i64, requests: &[(u8, u8, u64)]) -> Sample {
        let (after, until, requests) = (Slot(after), Slot(until), requests.to_vec());
        Sample { after, until, requests, ..Sample::default() }
    }

    #[test]
    fn nodes_add_up_and_a_stalled_one_is_spread_over_its_slots() {
        let samples =
            [sample(1, 2, &[(0, 0, 8), (9, 99, 1)]), sample(-1, 3, &[(0, 1, 32), (6, 0, 8)])];
        let chart = Chart::of(samples, Slot(0), Slot(2));
        let rates = |it: &Point| (it.reads["STRONG"].per_s, it.writes.as_ref().unwrap().per_s);
        assert_eq!(chart.points.iter().map(rates).collect::<Vec<_>>(), [(4.0, 1.0), (8.0, 1.0)]);
        assert_eq!(chart.points[1].reads["STRONG"].p50_us, 50.0);
        assert_eq!(chart.points[1].reads.len(), 1);
    }
}
