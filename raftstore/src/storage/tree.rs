//! One replica's lsm-tree.
//!
//! lsm-tree keeps a replaced memtable or file until told that no reader is older than the
//! replacement, and a read older than that may panic. So every reader holds a [`ReadPoint`], and
//! the watermark passed to lsm-tree is always the oldest of them.
//!
//! Only the replica's applier writes, seals and takes read points, and only between commands. So
//! neither a reader nor a flush ever sees half of one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lsm_tree::compaction::Leveled;
use lsm_tree::{AbstractTree, AnyTree, Guard, SeqNo, SequenceNumberCounter};
use parking_lot::Mutex;

use super::Account;
use super::folders::Folder;
use crate::failpoints::{self, AFTER_FLUSH, BEFORE_FLUSH};
use crate::{Direction, KeyRange, Pairs, Slice, Source, StorageError};

const TABLE_BYTES: u64 = 32 << 20;
/// With this many unmerged flushes, the next waits for a compaction.
const UNMERGED_FLUSHES_MAX: usize = 16;
/// Scans step over tombstones one by one. Fewer than this cost too little to merge away.
const TOMBSTONES_TOLERATED: u64 = 10_000;
/// A scan that takes this long to reach its first key is probably stepping over tombstones.
const CRAWL_MIN: Duration = Duration::from_micros(500);
const MERGE_COST_PER_ITEM: Duration = Duration::from_micros(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    pub disk_bytes: u64,
    pub memstore_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Memtables {
    active_bytes: u64,
    active_tombstones: u64,
    sealed_bytes: u64,
}

pub struct Tree {
    lsm: AnyTree,
    seqno: SequenceNumberCounter,
    readers: Mutex<BTreeMap<SeqNo, usize>>,
    memtables: Mutex<Memtables>,
    /// The time that scans have lost to crawling since the last full merge.
    crawled: Mutex<Duration>,
    account: Arc<Account>,
    /// Last, so that the files are closed before they are deleted.
    pub folder: Folder,
}

impl Tree {
    pub(super) fn new(
        lsm: AnyTree,
        seqno: SequenceNumberCounter,
        account: Arc<Account>,
        folder: Folder,
    ) -> Self {
        seqno.set(lsm.get_highest_persisted_seqno().unwrap_or(0) + 1);
        Self {
            lsm,
            seqno,
            readers: Mutex::default(),
            memtables: Mutex::default(),
            crawled: Mutex::default(),
            account,
            folder,
        }
    }

    /// Stores the writes of one command. `None` deletes.
    pub fn write(&self, writes: impl IntoIterator<Item = (Vec<u8>, Option<Slice>)>) {
        let seqno = self.seqno.next();
        let (mut bytes, mut tombstones) = (0, 0);
        for (key, value) in writes {
            tombstones += u64::from(value.is_none());
            let (added, _) = match value {
                Some(value) => self.lsm.insert(key, value, seqno),
                None => self.lsm.remove(key, seqno),
            };
            bytes += added;
        }
        let mut memtables = self.memtables.lock();
        memtables.active_bytes += bytes;
        memtables.active_tombstones += tombstones;
        self.account.update(|memstore| {
            memstore.active_bytes += bytes;
            memstore.used_bytes += bytes;
        });
    }

    /// Fills an empty tree straight to disk, from pairs whose keys strictly ascend.
    pub fn ingest(&self, pairs: impl Iterator<Item = (Slice, Slice)>) -> Result<(), StorageError> {
        let mut ingestion = self.lsm.ingestion()?;
        for (key, value) in pairs {
            ingestion.write(key, value)?;
        }
        Ok(ingestion.finish()?)
    }

    pub fn read_point(self: &Arc<Self>) -> ReadPoint {
        let mut readers = self.readers.lock();
        let seqno = self.seqno.get();
        *readers.entry(seqno).or_default() += 1;
        ReadPoint { tree: self.clone(), seqno }
    }

    /// Everything written so far, for the applier's own reads.
    pub fn latest(&self) -> impl Source {
        At { tree: self, seqno: SeqNo::MAX }
    }

    fn watermark(&self) -> SeqNo {
        self.readers.lock().keys().next().copied().unwrap_or(0)
    }

    /// Freezes the memtable, so that the next flush stores it.
    pub fn seal(&self) {
        self.lsm.rotate_memtable();
        let mut memtables = self.memtables.lock();
        let bytes = memtables.active_bytes;
        *memtables =
            Memtables { sealed_bytes: memtables.sealed_bytes + bytes, ..Default::default() };
        self.account.update(|memstore| {
            memstore.active_bytes -= bytes;
            memstore.freezes += 1;
        });
    }

    pub(super) fn flush(&self) -> Result<(), StorageError> {
        if failpoints::hit(BEFORE_FLUSH) {
            return Err(std::io::Error::other("a failpoint broke the disk").into());
        }
        let bytes = self.lsm.flush(&self.lsm.get_flush_lock(), self.watermark())?.unwrap_or(0);
        failpoints::hit(AFTER_FLUSH);
        self.memtables.lock().sealed_bytes -= bytes;
        self.account.update(|memstore| memstore.used_bytes -= bytes);
        Ok(())
    }

    /// Merges until the levels are in shape.
    pub(super) fn compact(&self) -> Result<(), StorageError> {
        if self.is_worth_merging(self.lsm.tombstone_count()) {
            return self.compact_fully();
        }
        let strategy = Arc::new(Leveled::default().with_table_target_size(TABLE_BYTES));
        loop {
            let before = self.lsm.current_version().id();
            self.lsm.compact(strategy.clone(), self.watermark())?;
            if self.lsm.current_version().id() == before {
                return Ok(());
            }
        }
    }

    /// Merges everything into one level, which drops tombstones and what they cover.
    pub(super) fn compact_fully(&self) -> Result<(), StorageError> {
        self.lsm.major_compact(TABLE_BYTES, self.watermark())?;
        *self.crawled.lock() = Duration::ZERO;
        Ok(())
    }

    /// Frees the replaced memtables and files that no reader needs. lsm-tree would do so only in
    /// a later flush or compaction, which an idle tablet never has.
    pub(super) fn collect(&self) -> Result<(), StorageError> {
        let watermark = self.watermark();
        Ok(self.lsm.get_version_history_lock().maintenance(self.folder.path(), watermark)?)
    }

    pub(super) fn has_garbage(&self) -> bool {
        self.lsm.version_free_list_len() > 0
    }

    pub(super) fn must_compact_before_flush(&self) -> bool {
        self.lsm.l0_run_count() >= UNMERGED_FLUSHES_MAX
    }

    /// Whether the tree should be flushed and compacted for its tombstones alone.
    pub(super) fn is_littered(&self) -> bool {
        let in_memory = self.memtables.lock().active_tombstones;
        let has_crawled = !self.crawled.lock().is_zero();
        self.is_worth_merging(in_memory + if has_crawled { self.lsm.tombstone_count() } else { 0 })
    }

    /// Each tombstone hides a value, so at a quarter of all items half the tree is dead, and a full
    /// merge costs a constant per delete. Fewer still hurt if they lie in one run, as at the head
    /// of a queue: those are merged away once scans have lost as much time as the merge will take.
    fn is_worth_merging(&self, tombstones: u64) -> bool {
        tombstones > TOMBSTONES_TOLERATED && {
            let items = self.lsm.approximate_len() as u64;
            tombstones * 4 > items
                || *self.crawled.lock() > MERGE_COST_PER_ITEM.mul_f64(items as f64)
        }
    }

    pub fn active_bytes(&self) -> u64 {
        self.memtables.lock().active_bytes
    }

    pub fn footprint(&self) -> Footprint {
        let Memtables { active_bytes, sealed_bytes, .. } = *self.memtables.lock();
        Footprint { disk_bytes: self.lsm.disk_space(), memstore_bytes: active_bytes + sealed_bytes }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let Memtables { active_bytes, sealed_bytes, .. } = *self.memtables.get_mut();
        self.account.update(|memstore| {
            memstore.active_bytes -= active_bytes;
            memstore.used_bytes -= active_bytes + sealed_bytes;
        });
    }
}

/// The tree as it was at one moment.
pub struct ReadPoint {
    pub tree: Arc<Tree>,
    seqno: SeqNo,
}

impl ReadPoint {
    pub(super) fn keys(&self) -> At<'_> {
        At { tree: &self.tree, seqno: self.seqno }
    }
}

impl Drop for ReadPoint {
    fn drop(&mut self) {
        let mut readers = self.tree.readers.lock();
        match readers.get_mut(&self.seqno) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(readers.remove(&self.seqno)),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    tree: &'a Tree,
    seqno: SeqNo,
}

impl At<'_> {
    pub fn pairs(self, range: &KeyRange, direction: Direction) -> Pairs<'static> {
        let range = range.storable();
        let Some(bounds) = range.bounds() else { return Box::new(std::iter::empty()) };
        let items = self.tree.lsm.range::<&[u8], _>(bounds, self.seqno, None);
        let mut pairs = direction.walk(items.map(|item| Ok(item.into_inner()?))).peekable();
        let began = Instant::now();
        pairs.peek();
        if began.elapsed() >= CRAWL_MIN {
            *self.tree.crawled.lock() += began.elapsed();
        }
        Box::new(pairs)
    }
}

impl Source for At<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        if key.len() > crate::KEY_BYTES_MAX {
            return Ok(None);
        }
        Ok(self.tree.lsm.get(key, self.seqno)?)
    }

    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        self.pairs(range, direction)
    }
}
