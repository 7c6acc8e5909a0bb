//! One replica's keys: a memtable, over the files of an lsm-tree.
//!
//! A seal, a flush or a merge gives the tree new [`Layers`], and readers keep those that they began
//! with. Freeing a memtable or a file is slow, so the tree holds on to the old layers too, until
//! [`Tree::collect`] finds that they have no reader left.
//!
//! Only the replica's applier writes, seals and takes read points, and only between commands. So
//! neither a reader nor a flush ever sees half of one.
//!
//! An lsm-tree costs four files and seven syncs to create, so it is *planted* only for the first
//! flush. Until then the Raft log restores the memtable after a restart.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lsm_tree::{AbstractTree, AnyTree, InternalValue, SeqNo, SequenceNumberCounter, ValueType};
use parking_lot::Mutex;

use super::files::{Files, Shape};
use super::folders::Folder;
use super::keys::{Keys, Layers, ReadPoint};
use super::memtable::{LATEST, Memtable};
use super::merging::TOMBSTONES_TOLERATED;
use super::{Account, damage};
use crate::failpoints::{self, AFTER_FLUSH, BEFORE_FLUSH};
use crate::{Direction, KeyRange, Slice, StorageError};

/// Readers hold their own files, so lsm-tree need keep no old version for them.
pub(super) const NO_READERS: SeqNo = SeqNo::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    pub disk_bytes: u64,
    pub memstore_bytes: u64,
}

#[derive(Default)]
struct State {
    layers: Arc<Layers>,
    retired: Vec<Arc<Layers>>,
    /// The last entry that each sees, in ascending order.
    readers: Vec<u64>,
}

pub struct Tree {
    state: Mutex<State>,
    lsm: OnceLock<AnyTree>,
    /// Held while the files are planted or looked at anew, so that the latest look counts.
    filing: Mutex<()>,
    seqno: SequenceNumberCounter,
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
        let layers =
            Layers { files: lsm.as_ref().map(|it| Files::of(it).into()), ..Layers::default() };
        Self {
            state: Mutex::new(State { layers: layers.into(), ..State::default() }),
            lsm: lsm.map_or_else(OnceLock::new, OnceLock::from),
            filing: Mutex::default(),
            seqno,
            crawled: Mutex::default(),
            damage: OnceLock::new(),
            account,
            folder,
        }
    }

    /// Creates the files, unless they exist.
    fn plant(&self) -> Result<(), StorageError> {
        let _alone = self.filing.lock();
        if self.lsm.get().is_none() {
            let lsm = self.folder.create_lsm(&self.seqno)?;
            self.lsm.get_or_init(|| lsm);
        }
        Ok(())
    }

    /// Says that the files which the tree was opened with end at the entry `index`.
    pub fn resume_after(&self, index: u64) {
        Arc::make_mut(&mut self.state.lock().layers).filed_through = index;
    }

    /// Stores the writes of the entry `index`. `None` deletes.
    pub fn write(&self, writes: impl IntoIterator<Item = (Vec<u8>, Option<Slice>)>, index: u64) {
        let state = self.state.lock();
        let (active, readers) = (state.layers.active.clone(), state.readers.clone());
        drop(state);
        let before = active.size();
        active.write(writes.into_iter(), index, &readers);
        let after = active.size();
        self.account.update(|memstore| {
            memstore.active_bytes = memstore.active_bytes + after.bytes - before.bytes;
            memstore.used_bytes = memstore.used_bytes + after.bytes - before.bytes;
        });
        if after.tombstones > before.tombstones.max(TOMBSTONES_TOLERATED) {
            self.folder.ask_for_attention();
        }
    }

    /// Fills an empty tree straight to disk, from pairs whose keys strictly ascend.
    pub fn ingest(&self, pairs: impl Iterator<Item = (Slice, Slice)>) -> Result<(), StorageError> {
        self.plant()?;
        self.with_lsm(|lsm| {
            let mut ingestion = lsm.ingestion()?;
            for (key, value) in pairs {
                ingestion.write(key, value)?;
            }
            ingestion.finish()
        })?;
        self.adopt_files();
        self.collect()
    }

    /// `index` is the last entry that has been applied.
    pub fn read_point(self: &Arc<Self>, index: u64) -> ReadPoint {
        let mut state = self.state.lock();
        state.readers.push(index);
        ReadPoint(Keys { layers: state.layers.clone(), index, tree: self.clone() })
    }

    pub(super) fn dismiss_reader(&self, index: u64) {
        let readers = &mut self.state.lock().readers;
        readers.remove(readers.partition_point(|&reader| reader < index));
    }

    /// Everything written so far, for the applier's own reads.
    pub fn latest(&self) -> Keys<&Self> {
        Keys { layers: self.layers(), index: LATEST, tree: self }
    }

    pub(super) fn layers(&self) -> Arc<Layers> {
        self.state.lock().layers.clone()
    }

    fn change_layers(&self, change: impl FnOnce(&mut Layers)) {
        let mut state = self.state.lock();
        let mut layers = Layers::clone(&state.layers);
        change(&mut layers);
        let old = std::mem::replace(&mut state.layers, layers.into());
        state.retired.push(old);
    }

    /// Lets readers see the files that lsm-tree has now.
    pub(super) fn adopt_files(&self) {
        let _alone = self.filing.lock();
        let files = self.lsm.get().map(|lsm| Arc::new(Files::of(lsm)));
        self.change_layers(|layers| layers.files = files);
    }

    /// Frees the replaced memtables and files that no reader needs.
    pub(super) fn collect(&self) -> Result<(), StorageError> {
        let folder = self.folder.path();
        self.with_lsm(|lsm| lsm.get_version_history_lock().maintenance(folder, NO_READERS))?;
        let is_unread = |layers: &mut Arc<Layers>| Arc::strong_count(layers) == 1;
        let unread: Vec<_> = self.state.lock().retired.extract_if(.., is_unread).collect();
        drop(unread);
        if self.has_garbage() {
            self.folder.ask_for_attention();
        }
        Ok(())
    }

    pub(super) fn has_garbage(&self) -> bool {
        !self.state.lock().retired.is_empty()
    }

    /// Freezes the memtable after the entry `index`, so that the next flush stores it.
    pub fn seal(&self, index: u64) {
        let bytes = self.active_bytes();
        self.change_layers(|layers| {
            layers.sealed.push((std::mem::take(&mut layers.active), index))
        });
        self.account.update(|memstore| {
            memstore.active_bytes -= bytes;
            memstore.freezes += 1;
        });
    }

    /// Only one may run at a time.
    pub(super) fn flush(&self) -> Result<(), StorageError> {
        if failpoints::hit(BEFORE_FLUSH) {
            return Err(std::io::Error::other("a failpoint broke the disk").into());
        }
        self.plant()?;
        for (memtable, _) in &self.layers().sealed {
            self.with_lsm(|lsm| self.store(memtable.clone(), lsm))?;
            failpoints::hit(AFTER_FLUSH);
            self.adopt_files();
            self.change_layers(|layers| layers.filed_through = layers.sealed.remove(0).1);
            self.account.update(|memstore| memstore.used_bytes -= memtable.size().bytes);
        }
        Ok(())
    }

    /// Writes the latest version of each key to new tables, and makes them part of `lsm`.
    fn store(&self, memtable: Arc<Memtable>, lsm: &AnyTree) -> lsm_tree::Result<()> {
        let (seqno, mut stint) = (self.seqno.next(), self.folder.begin_stint());
        let writes = memtable.walk(&KeyRange::default(), Direction::Forward, LATEST);
        let items = writes.map(|(key, value)| {
            stint.count_item(|| self.account.memstore().is_pressed());
            let kind = if value.is_some() { ValueType::Value } else { ValueType::Tombstone };
            Ok(InternalValue::from_components(key, value.unwrap_or_else(Slice::empty), seqno, kind))
        });
        match lsm.flush_to_tables(items)? {
            Some((tables, _)) if !tables.is_empty() => {
                lsm.register_tables(&tables, None, None, &[], NO_READERS)
            }
            _ => Ok(()),
        }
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
        self.layers().active.size().bytes
    }

    pub(super) fn shape(&self) -> Shape {
        self.layers().files.as_ref().map(|files| files.shape).unwrap_or_default()
    }

    pub fn footprint(&self) -> Footprint {
        let memstore_bytes = self.layers().memtables().map(|it| it.size().bytes).sum();
        Footprint { disk_bytes: self.shape().bytes, memstore_bytes }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let (active_bytes, used_bytes) = (self.active_bytes(), self.footprint().memstore_bytes);
        self.account.update(|memstore| {
            memstore.active_bytes -= active_bytes;
            memstore.used_bytes -= used_bytes;
        });
    }
}
