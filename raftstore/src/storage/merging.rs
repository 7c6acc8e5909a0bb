//! When and how a tree's files are merged, and what they replaced is freed.

use std::sync::Arc;
use std::time::Duration;

use lsm_tree::compaction::Leveled;
use lsm_tree::{AbstractTree, AnyTree};

use super::Tree;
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
        let tombstones = self.lsm.get().map_or(0, AnyTree::tombstone_count);
        if self.is_worth_merging(tombstones) && self.has_room_to_merge(free_bytes) {
            return self.compact_fully(free_bytes);
        }
        let strategy = Arc::new(Leveled::default().with_table_target_size(TABLE_BYTES));
        self.with_lsm(|lsm| {
            loop {
                let before = lsm.current_version().id();
                lsm.compact(strategy.clone(), self.watermark())?;
                if lsm.current_version().id() == before {
                    return Ok(());
                }
            }
        })
    }

    /// Merges everything into one level, which drops tombstones and what they cover. Does nothing
    /// unless what is left fits in `free_bytes`.
    pub(super) fn compact_fully(&self, free_bytes: u64) -> Result<(), StorageError> {
        if self.has_room_to_merge(free_bytes) {
            self.with_lsm(|lsm| lsm.major_compact(TABLE_BYTES, self.watermark()))?;
            *self.crawled.lock() = Duration::ZERO;
        }
        Ok(())
    }

    /// Each tombstone is taken to hide one value of average size.
    fn has_room_to_merge(&self, free_bytes: u64) -> bool {
        self.lsm.get().is_none_or(|lsm| {
            let tombstones = lsm.tombstone_count() as f64;
            let values = (lsm.approximate_len() as f64 - tombstones).max(1.0);
            lsm.disk_space() as f64 * (1.0 - tombstones / values) <= free_bytes as f64
        })
    }

    /// Frees the replaced memtables and files that no reader needs. lsm-tree would do so only in
    /// a later flush or compaction, which an idle tablet never has.
    pub(super) fn collect(&self) -> Result<(), StorageError> {
        let (folder, watermark) = (self.folder.path(), self.watermark());
        self.with_lsm(|lsm| lsm.get_version_history_lock().maintenance(folder, watermark))?;
        if self.has_garbage() {
            self.folder.ask_for_attention();
        }
        Ok(())
    }

    pub(super) fn has_garbage(&self) -> bool {
        self.lsm.get().is_some_and(|lsm| lsm.version_free_list_len() > 0)
    }

    pub(super) fn must_compact_before_flush(&self) -> bool {
        self.lsm.get().is_some_and(|lsm| lsm.l0_run_count() >= UNMERGED_FLUSHES_MAX)
    }

    /// Whether the tree should be flushed and compacted for its tombstones alone.
    pub(super) fn is_littered(&self) -> bool {
        let in_memory = self.memtables.lock().active_tombstones;
        let crawled_over = self.lsm.get().filter(|_| !self.crawled.lock().is_zero());
        self.is_worth_merging(in_memory + crawled_over.map_or(0, AnyTree::tombstone_count))
    }

    /// Whether a full merge would win back space that a nearly full disk needs.
    pub(super) fn has_space_to_give(&self) -> bool {
        let in_memory = self.memtables.lock().active_tombstones;
        self.lsm.get().is_some_and(|lsm| {
            let tombstones = in_memory + lsm.tombstone_count();
            tombstones * ITEMS_PER_TOMBSTONE_WHEN_LOW > lsm.approximate_len() as u64
        })
    }

    /// Each tombstone hides a value, so at a quarter of all items half the tree is dead, and a full
    /// merge costs a constant per delete. Fewer still hurt if they lie in one run, as at the head
    /// of a queue: those are merged away once scans have lost as much time as the merge will take.
    fn is_worth_merging(&self, tombstones: u64) -> bool {
        tombstones > TOMBSTONES_TOLERATED && {
            let items = self.lsm.get().map_or(0, AnyTree::approximate_len) as u64;
            tombstones * 4 > items
                || *self.crawled.lock() > MERGE_COST_PER_ITEM.mul_f64(items as f64)
        }
    }
}
