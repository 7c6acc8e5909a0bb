//! When and how a tree's files are merged.

use std::sync::Arc;
use std::time::Duration;

use lsm_tree::AbstractTree;
use lsm_tree::compaction::Leveled;

use super::Tree;
use super::files::Shape;
use super::tree::NO_READERS;
use crate::StorageError;

const TABLE_BYTES: u64 = 32 << 20;
/// With this many unmerged flushes, the next waits for a compaction.
const UNMERGED_FLUSHES_MAX: usize = 16;
/// Scans step over tombstones one by one. Fewer than this cost too little to merge away.
pub const TOMBSTONES_TOLERATED: u64 = 10_000;
const MERGE_COST_PER_ITEM: Duration = Duration::from_micros(1);
/// On a disk that is nearly full, one tombstone in this many items is worth a full merge.
const ITEMS_PER_TOMBSTONE_WHEN_LOW: u64 = 32;

impl Tree {
    /// Merges until the levels are in shape. A full merge must fit in `free_bytes`.
    pub(super) fn compact(&self, free_bytes: u64) -> Result<(), StorageError> {
        let shape = self.shape();
        if self.is_worth_merging(shape.tombstones, shape.items) && has_room(shape, free_bytes) {
            return self.compact_fully(free_bytes);
        }
        let strategy = Arc::new(Leveled::default().with_table_target_size(TABLE_BYTES));
        self.with_lsm(|lsm| {
            loop {
                let before = lsm.current_version().id();
                lsm.compact(strategy.clone(), NO_READERS)?;
                if lsm.current_version().id() == before {
                    return Ok(());
                }
                self.adopt_files();
            }
        })
    }

    /// Merges everything into one level, which drops tombstones and what they cover. Does nothing
    /// unless what is left fits in `free_bytes`.
    pub(super) fn compact_fully(&self, free_bytes: u64) -> Result<(), StorageError> {
        if has_room(self.shape(), free_bytes) {
            self.with_lsm(|lsm| lsm.major_compact(TABLE_BYTES, NO_READERS))?;
            self.adopt_files();
            *self.crawled.lock() = Duration::ZERO;
        }
        Ok(())
    }

    pub(super) fn is_behind_with_merging(&self) -> bool {
        self.shape().unmerged_flushes >= UNMERGED_FLUSHES_MAX / 2
    }

    pub(super) fn must_compact_before_flush(&self) -> bool {
        self.shape().unmerged_flushes >= UNMERGED_FLUSHES_MAX
    }

    /// Whether the tree should be flushed and compacted for its tombstones alone.
    pub(super) fn is_littered(&self) -> bool {
        let (active, files) = (self.layers().active.size(), self.shape());
        let crawled_over = if self.crawled.lock().is_zero() { 0 } else { files.tombstones };
        self.is_worth_merging(active.tombstones + crawled_over, active.keys + files.items)
    }

    /// Whether a full merge would win back space that a nearly full disk needs.
    pub(super) fn has_space_to_give(&self) -> bool {
        let (active, files) = (self.layers().active.size(), self.shape());
        let tombstones = active.tombstones + files.tombstones;
        files.items > 0 && tombstones * ITEMS_PER_TOMBSTONE_WHEN_LOW > active.keys + files.items
    }

    /// Each tombstone hides a value, so at a quarter of all items half the tree is dead, and a full
    /// merge costs a constant per delete. Fewer still hurt if they lie in one run, as at the head
    /// of a queue: those are merged away once scans have lost as much time as the merge will take.
    fn is_worth_merging(&self, tombstones: u64, items: u64) -> bool {
        tombstones > TOMBSTONES_TOLERATED
            && (tombstones * 4 > items
                || *self.crawled.lock() > MERGE_COST_PER_ITEM.mul_f64(items as f64))
    }
}

/// Whether a full merge fits. Each tombstone is taken to hide one value of average size.
fn has_room(files: Shape, free_bytes: u64) -> bool {
    let values = (files.items - files.tombstones).max(1) as f64;
    files.bytes as f64 * (1.0 - files.tombstones as f64 / values) <= free_bytes as f64
}
