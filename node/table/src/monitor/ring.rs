//! One tenant's last ten minutes on one node.

use std::collections::VecDeque;
use std::time::Duration;

use cluster_config::Timestamp;
use serde::{Deserialize, Serialize};

use super::meter::Counts;

pub(super) const SLOT: Duration = Duration::from_secs(2);
pub(super) const SLOTS_KEPT: i64 = 300;
const SLOT_US: i64 = SLOT.as_micros() as i64;

/// Two seconds of cluster time, which are the same on every node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Slot(pub i64);

impl Slot {
    pub(super) fn last_ended_by(time: Timestamp) -> Self {
        Self(time.0.div_euclid(SLOT_US))
    }

    pub(super) fn end(self) -> Timestamp {
        Timestamp(self.0.saturating_mul(SLOT_US))
    }
}

/// What happened in the slots after `after`, up to `until`. That is one, unless the node stalled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub after: Slot,
    pub until: Slot,
    /// The buckets that grew, as a series, a bucket and a count. Reads are a series for each
    /// level, and writes come last.
    pub requests: Vec<(u8, u8, u64)>,
    pub failures: u64,
    pub swept_rows: u64,
    pub stored: Stored,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub memstore_bytes: u64,
    pub disk_bytes: u64,
}

#[derive(Default)]
pub(super) struct Ring {
    samples: VecDeque<Sample>,
    /// As of the last sample.
    counted: Counts,
}

impl Ring {
    pub fn push(&mut self, until: Slot, counts: Counts, stored: Stored) {
        let after = match self.samples.back().map(|last| last.until) {
            Some(last) if last == until => return,
            Some(last) if last < until => last,
            // There is none, or the clock has been set back.
            _ => {
                self.samples.clear();
                Slot(until.0 - 1)
            }
        };
        let before = std::mem::replace(&mut self.counted, counts);
        let series = |it: &Counts| it.reads.into_iter().chain([it.writes]);
        let mut requests = Vec::new();
        for (series, (new, old)) in (0..).zip(series(&self.counted).zip(series(&before))) {
            let grown = (0..).zip(new.buckets.into_iter().zip(old.buckets));
            let grown = grown.filter(|(_, (new, old))| new > old);
            requests.extend(grown.map(|(bucket, (new, old))| (series, bucket, new - old)));
        }
        let failed = |it: &Counts| it.failures.iter().sum::<u64>();
        let failures = failed(&self.counted).saturating_sub(failed(&before));
        let swept_rows = self.counted.swept_rows.saturating_sub(before.swept_rows);
        while self.samples.pop_front_if(|it| it.until.0 <= until.0 - SLOTS_KEPT).is_some() {}
        self.samples.push_back(Sample { after, until, requests, failures, swept_rows, stored });
    }

    pub fn after(&self, slot: Slot) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter(move |sample| sample.until > slot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ring_of(pushes: impl IntoIterator<Item = (i64, u64)>) -> Vec<(i64, i64, u64)> {
        let mut ring = Ring::default();
        for (slot, swept_rows) in pushes {
            ring.push(Slot(slot), Counts { swept_rows, ..Counts::default() }, Stored::default());
        }
        ring.after(Slot(0)).map(|it| (it.after.0, it.until.0, it.swept_rows)).collect()
    }

    #[test]
    fn nothing_is_lost_to_a_sampler_that_is_early_or_late() {
        assert_eq!(ring_of([(5, 1), (5, 3), (6, 4), (9, 10)]), [(4, 5, 1), (5, 6, 3), (6, 9, 6)]);
    }

    #[test]
    fn it_is_bounded_and_survives_a_clock_that_is_set_back() {
        assert_eq!(ring_of((1..1000).map(|slot| (slot, 0))).len(), SLOTS_KEPT as usize);
        assert_eq!(ring_of([(900, 1), (901, 2), (7, 5)]), [(6, 7, 3)]);
    }
}
