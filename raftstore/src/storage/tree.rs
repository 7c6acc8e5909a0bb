//! One replica's lsm-tree.
//!
//! lsm-tree keeps a replaced memtable or file until told that no reader is older than the
//! replacement, and a read older than that may panic. So every reader holds a [`ReadPoint`], and
//! the watermark passed to lsm-tree is always the oldest of them.
//!
//! Only the replica's applier writes, seals and takes read points, and only between commands. So
//! neither a reader nor a flush ever sees half of one.
//!
//! An lsm-tree costs four files and seven syncs to create, so a tree begins as a [`Seedling`]: a
//! small map in memory, which the Raft log restores after a restart. It is planted when it grows,
//! or when it must be flushed.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lsm_tree::{AbstractTree, AnyTree, SeqNo, SequenceNumberCounter};
use parking_lot::Mutex;

use super::folders::Folder;
use super::keys::{Keys, ReadPoint};
use super::merging::TOMBSTONES_TOLERATED;
use super::{Account, damage};
use crate::failpoints::{self, AFTER_FLUSH, BEFORE_FLUSH};
use crate::{Slice, StorageError};

/// It is copied for each run of entries, so it must stay small.
const SEEDLING_BYTES_MAX: u64 = 4 << 10;
const SEEDLING_BYTES_PER_KEY: usize = 64;

pub(super) type Seedling = Arc<BTreeMap<Vec<u8>, Slice>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    pub disk_bytes: u64,
    pub memstore_bytes: u64,
}

#[derive(Default)]
pub(super) struct Memtables {
    /// Holds all the keys, until the first write after the tree is planted.
    pub seedling: Option<Seedling>,
    active_bytes: u64,
    pub active_tombstones: u64,
    sealed_bytes: u64,
}

pub struct Tree {
    pub(super) lsm: OnceLock<AnyTree>,
    planting: Mutex<()>,
    pub(super) seqno: SequenceNumberCounter,
    pub(super) readers: Mutex<BTreeMap<SeqNo, usize>>,
    pub(super) memtables: Mutex<Memtables>,
    /// The time that scans have lost to crawling since the last full merge.
    pub(super) crawled: Mutex<Duration>,
    damage: OnceLock<String>,
    account: Arc<Account>,
    /// Last, so that the files are closed before they are deleted.
    pub folder: Arc<Folder>,
}

impl Tree {
    pub(super) fn new(
        lsm: Option<AnyTree>,
        seqno: SequenceNumberCounter,
        account: Arc<Account>,
        folder: Arc<Folder>,
    ) -> Self {
        seqno.set(lsm.as_ref().and_then(AnyTree::get_highest_persisted_seqno).unwrap_or(0) + 1);
        let seedling = lsm.is_none().then(Seedling::default);
        Self {
            lsm: lsm.map_or_else(OnceLock::new, OnceLock::from),
            planting: Mutex::default(),
            seqno,
            readers: Mutex::default(),
            memtables: Mutex::new(Memtables { seedling, ..Default::default() }),
            crawled: Mutex::default(),
            damage: OnceLock::new(),
            account,
            folder,
        }
    }

    /// Whether the tree should be planted before it takes about `bytes` more.
    pub fn outgrows_seedling(&self, bytes: usize) -> bool {
        !self.is_planted() && self.active_bytes() + bytes as u64 > SEEDLING_BYTES_MAX
    }

    pub fn is_planted(&self) -> bool {
        self.lsm.get().is_some()
    }

    /// Creates the files, unless they exist. Blocks on the disk.
    pub fn plant(&self) -> Result<(), StorageError> {
        let _alone = self.planting.lock();
        if !self.is_planted() {
            let lsm = self.folder.create_lsm(&self.seqno)?;
            self.lsm.get_or_init(|| lsm);
        }
        Ok(())
    }

    /// Stores the writes of one command. `None` deletes.
    pub fn write(&self, writes: impl IntoIterator<Item = (Vec<u8>, Option<Slice>)>) {
        let Some(lsm) = self.lsm.get() else { return self.write_seedling(writes) };
        let seedling = self.memtables.lock().seedling.take();
        if let Some(seedling) = seedling {
            self.resize_active(|_| 0);
            self.write_lsm(lsm, seedling.iter().map(|(key, it)| (key.clone(), Some(it.clone()))));
        }
        self.write_lsm(lsm, writes);
    }

    fn write_seedling(&self, writes: impl IntoIterator<Item = (Vec<u8>, Option<Slice>)>) {
        let mut memtables = self.memtables.lock();
        let mut bytes = memtables.active_bytes;
        let keys = Arc::make_mut(memtables.seedling.get_or_insert_default());
        for (key, value) in writes {
            let overhead = key.len() + SEEDLING_BYTES_PER_KEY;
            let size = |value: Option<&Slice>| value.map_or(0, |it| (overhead + it.len()) as u64);
            bytes += size(value.as_ref());
            let replaced = match value {
                Some(value) => keys.insert(key, value),
                None => keys.remove(&key),
            };
            bytes -= size(replaced.as_ref());
        }
        drop(memtables);
        self.resize_active(|_| bytes);
    }

    fn write_lsm(&self, lsm: &AnyTree, writes: impl IntoIterator<Item = (Vec<u8>, Option<Slice>)>) {
        let seqno = self.seqno.next();
        let (mut bytes, mut tombstones) = (0, 0);
        for (key, value) in writes {
            tombstones += u64::from(value.is_none());
            let (added, _) = match value {
                Some(value) => lsm.insert(key, value, seqno),
                None => lsm.remove(key, seqno),
            };
            bytes += added;
        }
        self.resize_active(|before| before + bytes);
        if tombstones > 0 {
            let mut memtables = self.memtables.lock();
            memtables.active_tombstones += tombstones;
            if memtables.active_tombstones > TOMBSTONES_TOLERATED {
                self.folder.ask_for_attention();
            }
        }
    }

    fn resize_active(&self, resize: impl FnOnce(u64) -> u64) {
        let mut memtables = self.memtables.lock();
        let (before, after) = (memtables.active_bytes, resize(memtables.active_bytes));
        memtables.active_bytes = after;
        self.account.update(|memstore| {
            memstore.active_bytes = memstore.active_bytes + after - before;
            memstore.used_bytes = memstore.used_bytes + after - before;
        });
    }

    /// Fills an empty tree straight to disk, from pairs whose keys strictly ascend.
    pub fn ingest(&self, pairs: impl Iterator<Item = (Slice, Slice)>) -> Result<(), StorageError> {
        self.plant()?;
        self.memtables.lock().seedling = None;
        self.with_lsm(|lsm| {
            let mut ingestion = lsm.ingestion()?;
            for (key, value) in pairs {
                ingestion.write(key, value)?;
            }
            ingestion.finish()
        })
    }

    pub fn read_point(self: &Arc<Self>) -> ReadPoint {
        ReadPoint::new(self)
    }

    /// Everything written so far, for the applier's own reads.
    pub fn latest(&self) -> Keys<'_> {
        Keys::latest(self)
    }

    pub(super) fn watermark(&self) -> SeqNo {
        self.readers.lock().keys().next().copied().unwrap_or(0)
    }

    /// Freezes the memtable of a planted tree, so that the next flush stores it.
    pub fn seal(&self) {
        let mut memtables = self.memtables.lock();
        let lsm = self.lsm.get().filter(|_| memtables.seedling.is_none());
        lsm.expect("a tree is planted and written before it is sealed").rotate_memtable();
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
        let flushed = self.with_lsm(|lsm| lsm.flush(&lsm.get_flush_lock(), self.watermark()))?;
        failpoints::hit(AFTER_FLUSH);
        let bytes = flushed.unwrap_or(0);
        self.memtables.lock().sealed_bytes -= bytes;
        self.account.update(|memstore| memstore.used_bytes -= bytes);
        Ok(())
    }

    /// Checks every byte of the files.
    pub fn verify(&self) -> Result<(), StorageError> {
        self.with_lsm(damage::check_tables)
    }

    /// Does nothing to a tree that is not planted.
    pub(super) fn with_lsm<T: Default>(
        &self,
        work: impl FnOnce(&AnyTree) -> lsm_tree::Result<T>,
    ) -> Result<T, StorageError> {
        self.lsm.get().map_or_else(|| Ok(T::default()), work).map_err(|error| self.failed(error))
    }

    /// Every failure of the files passes here, so that damage is noted whoever finds it.
    pub(super) fn failed(&self, error: lsm_tree::Error) -> StorageError {
        let error = damage::classify(self.folder.path(), error);
        if let StorageError::Damaged(what) = &error {
            self.damage.get_or_init(|| what.clone());
            self.folder.ask_for_attention();
        }
        error
    }

    /// The first damage that was found.
    pub fn damage(&self) -> Option<&str> {
        self.damage.get().map(String::as_str)
    }

    pub fn active_bytes(&self) -> u64 {
        self.memtables.lock().active_bytes
    }

    pub fn footprint(&self) -> Footprint {
        let Memtables { active_bytes, sealed_bytes, .. } = *self.memtables.lock();
        let disk_bytes = self.lsm.get().map_or(0, AnyTree::disk_space);
        Footprint { disk_bytes, memstore_bytes: active_bytes + sealed_bytes }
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
