//! A tablet's own record of the task that is sweeping it.
//!
//! The record is replicated with the rows, and changes in the same log entry as they do. That one
//! fact makes counts exact across any crash: everything else only copies them.
//!
//! Executors are not trusted to be alone or up to date. A deposed leader may still be sweeping,
//! and a sweep may arrive long after its task was suspended. So apply admits a sweep only if
//!
//! - its [`Fence`] is at least the highest that the tablet has seen, which shuts out the past, and
//! - it starts at the checkpoint, so no stretch of keys is counted twice or skipped.
//!
//! To stop a tablet, commit a fence under which no executor has been told to run. To start one
//! takes no entry at all: the first sweep brings its fence along.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{Deleted, Sweep};

/// Counts from 1 in each tenant, and is never reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TaskId(pub u64);

/// Rises within a task each time it is suspended or resumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Epoch(pub u64);

/// A moment in a tenant's run of tasks. A later one compares greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fence {
    pub task: TaskId,
    pub epoch: Epoch,
}

/// Totals for one tablet in one task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// `TTL_DEL_CNT`
    pub expired: u64,
    /// `MAX_VERSION_DEL_CNT`
    pub surplus_versions: u64,
    /// `SCAN_CNT`
    pub scanned: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub fence: Fence,
    /// The key at which the next sweep starts. Empty before the first.
    pub checkpoint: Vec<u8>,
    pub finished: bool,
    pub counters: Counters,
}

impl Epoch {
    /// Ends a task in a tablet for good, since no later epoch can follow.
    pub const LAST: Self = Self(u64::MAX);
}

impl Progress {
    /// Raises the fence, if `fence` is higher. A new task starts from nothing.
    pub fn accept(&mut self, fence: Fence) {
        if fence.task > self.fence.task {
            *self = Self::default();
        }
        self.fence = self.fence.max(fence);
    }

    /// Where the next sweep under `fence` starts, or `None` if none would be admitted.
    pub fn start(&self, fence: Fence) -> Option<&[u8]> {
        if fence.task > self.fence.task {
            return Some(&[]);
        }
        (fence >= self.fence && !self.finished).then_some(&self.checkpoint)
    }

    /// Whether apply may carry `sweep` out. If not, it must change nothing.
    pub fn admits(&self, sweep: &Sweep) -> bool {
        self.start(sweep.fence) == Some(&sweep.from)
    }

    /// Notes an admitted sweep, in the entry that deletes its rows.
    pub fn record(&mut self, sweep: &Sweep, deleted: Deleted) {
        assert!(self.admits(sweep), "rows were deleted by a sweep that was not admitted");
        self.accept(sweep.fence);
        self.checkpoint = sweep.next.clone().unwrap_or_default();
        self.finished = sweep.next.is_none();
        let Deleted { expired, surplus_versions } = deleted;
        self.counters += Counters { expired, surplus_versions, scanned: sweep.scanned };
    }
}

impl Counters {
    pub fn deleted(self) -> u64 {
        self.expired + self.surplus_versions
    }

    /// The later of two readings. Totals only rise, so that is the higher.
    pub(crate) fn latest(self, other: Self) -> Self {
        Self {
            expired: self.expired.max(other.expired),
            surplus_versions: self.surplus_versions.max(other.surplus_versions),
            scanned: self.scanned.max(other.scanned),
        }
    }
}

impl AddAssign for Counters {
    fn add_assign(&mut self, more: Self) {
        self.expired += more.expired;
        self.surplus_versions += more.surplus_versions;
        self.scanned += more.scanned;
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE_ROW: Deleted = Deleted { expired: 1, surplus_versions: 0 };

    fn fence(task: u64, epoch: u64) -> Fence {
        Fence { task: TaskId(task), epoch: Epoch(epoch) }
    }

    fn sweep(fence: Fence, from: &str, next: Option<&str>) -> Sweep {
        Sweep {
            fence,
            from: from.into(),
            next: next.map(Into::into),
            scanned: 2,
            ..Sweep::default()
        }
    }

    #[test]
    fn a_sweep_is_admitted_once() {
        let mut progress = Progress::default();
        for sweep in [sweep(fence(1, 0), "", Some("m")), sweep(fence(1, 0), "m", None)] {
            progress.record(&sweep, ONE_ROW);
            assert!(!progress.admits(&sweep));
        }
        assert_eq!(progress.start(fence(1, 0)), None);
        assert_eq!(progress.counters, Counters { expired: 2, surplus_versions: 0, scanned: 4 });
    }

    #[test]
    fn a_fence_shuts_out_earlier_sweeps_and_keeps_the_checkpoint() {
        let mut progress = Progress::default();
        progress.record(&sweep(fence(1, 0), "", Some("m")), ONE_ROW);
        progress.accept(fence(1, 1));
        progress.accept(fence(1, 0));
        assert!(!progress.admits(&sweep(fence(1, 0), "m", None)));
        assert!(progress.admits(&sweep(fence(1, 2), "m", None)));
    }

    #[test]
    fn a_new_task_starts_from_nothing() {
        let mut progress = Progress::default();
        progress.record(&sweep(fence(1, 0), "", Some("m")), ONE_ROW);
        progress.accept(Fence { task: TaskId(1), epoch: Epoch::LAST });
        progress.record(&sweep(fence(2, 0), "", Some("c")), ONE_ROW);
        assert_eq!((progress.fence, progress.counters.expired), (fence(2, 0), 1));
    }
}
