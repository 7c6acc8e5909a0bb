//! The rows of a tablet that expire soonest, so that a task with little to delete need not scan.
//!
//! It is an expiry index cut down to what pays. It lives in memory, holds about one row in thirty,
//! and most writes only find that they expire too late for it. Once time has passed all of its
//! rows, the next task scans, and fills it again on the way. So a task examines some thirty rows
//! at most for each that it deletes, and with more to delete than that a scan is the faster way.
//!
//! Invariant: a stored row that expires before `complete_below` is listed, with its expiry or an
//! earlier one. What is listed beyond that costs a look-up, and nothing else.
//!
//! Replicas' lists differ, as a restart empties one. So apply keeps the list, but never goes by it.

use cluster_config::Timestamp;
use imbl::OrdMap;
use raftstore::Slice;
use ttl::Spared;

const BYTES_PER_STORED_ROW: u64 = 3;
const BYTES_MIN: u64 = 4 << 10;
const BYTES_MAX: u64 = 2 << 20;
const ENTRY_OVERHEAD_BYTES: usize = 56;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::tablet) struct Shortlist {
    entries: OrdMap<Slice, Timestamp>,
    bytes: usize,
    complete_below: Timestamp,
    /// The same for the rows that the running task has passed, or that were written since it began.
    pass_complete_below: Timestamp,
}

impl Default for Shortlist {
    fn default() -> Self {
        Self::new(Timestamp::MIN)
    }
}

impl Shortlist {
    /// Of a tablet in which no row expires before `earliest`.
    pub fn new(earliest: Timestamp) -> Self {
        let (entries, pass_complete_below) = (OrdMap::new(), Timestamp::MIN);
        Self { entries, bytes: 0, complete_below: earliest, pass_complete_below }
    }

    pub fn complete_below(&self) -> Timestamp {
        self.complete_below
    }

    /// When the tablet's first row expires, if no row that is not listed can be earlier.
    pub fn earliest(&self) -> Option<Timestamp> {
        self.entries.values().copied().min().filter(|&listed| listed <= self.complete_below)
    }

    /// Whether a row that expires then belongs on the list.
    pub fn admits(&self, expiry: Timestamp) -> bool {
        expiry < self.complete_below.max(self.pass_complete_below)
    }

    /// In key order.
    pub fn starting_at(&self, key: &[u8]) -> impl Iterator<Item = (&Slice, Timestamp)> + use<'_> {
        self.entries.range(Slice::from(key)..).map(|(key, &expiry)| (key, expiry))
    }

    /// Takes note of a row as it is now. One that is gone never expires.
    pub fn set(&mut self, key: &[u8], expiry: Timestamp) {
        if self.admits(expiry) {
            if self.entries.insert(key.into(), expiry).is_none() {
                self.bytes += key.len() + ENTRY_OVERHEAD_BYTES;
            }
        } else if self.entries.contains_key(key) {
            self.entries.remove(key);
            self.bytes -= key.len() + ENTRY_OVERHEAD_BYTES;
        }
    }

    /// Gives up the latest rows while the list is too large for a tablet of `rows`. Returns when
    /// the first of those expires.
    pub fn trim(&mut self, rows: u64) -> Timestamp {
        let bytes_max = rows.saturating_mul(BYTES_PER_STORED_ROW).clamp(BYTES_MIN, BYTES_MAX);
        let mut limit = Timestamp::MAX;
        while self.bytes as u64 > bytes_max {
            let mut expiries = Vec::from_iter(self.entries.values().copied());
            let kept = expiries.len() * 3 / 4;
            limit = *expiries.select_nth_unstable(kept).1;
            self.keep_below(limit);
        }
        limit
    }

    fn keep_below(&mut self, limit: Timestamp) {
        self.complete_below = self.complete_below.min(limit);
        self.pass_complete_below = self.pass_complete_below.min(limit);
        for (key, _) in self.entries.clone().iter().filter(|&(_, &expiry)| expiry >= limit) {
            self.set(key, Timestamp::MAX);
        }
    }

    pub fn open_pass(&mut self) {
        self.pass_complete_below = Timestamp::MAX;
    }

    /// An empty list, for a scan to put the rows on that this one has a use for.
    pub fn draft(&self) -> Self {
        Self::new(self.pass_complete_below)
    }

    /// The executor saw these rows a while ago, so what has been listed since may be more right.
    pub fn absorb(&mut self, spared: &Spared) {
        if spared.others_from < self.pass_complete_below {
            self.pass_complete_below = spared.others_from;
            self.keep_below(self.complete_below.max(spared.others_from));
        }
        for (key, expiry) in &spared.soonest {
            if self.admits(*expiry) && self.entries.get(&key[..]).is_none_or(|it| expiry < it) {
                self.set(key, *expiry);
            }
        }
    }

    pub fn close_pass(&mut self) {
        let reached = std::mem::replace(&mut self.pass_complete_below, Timestamp::MIN);
        self.complete_below = self.complete_below.max(reached);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_pass_does_not_tell_the_earliest_expiry() {
        let mut list = Shortlist::default();
        list.open_pass();
        list.set(b"passed", Timestamp(9));
        assert_eq!(list.earliest(), None);
        list.set(b"last", Timestamp(2));
        list.close_pass();
        assert_eq!(list.earliest(), Some(Timestamp(2)));
    }
}
