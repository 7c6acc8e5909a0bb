//! The folders of a node's trees, each named `<tablet>-<number>`.
//!
//! A snapshot is received into a new folder. The replica's record in the Raft log names the one
//! that counts, so one synced write switches over, and startup deletes all that no record names.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cluster_config::TabletId;
use lsm_tree::{Cache, DescriptorTable, SequenceNumberCounter};

use super::background::Lane;
use super::{Account, Tree};
use crate::StorageError;

const OPEN_FILES_MAX: usize = 512;

/// What all the trees of a node share.
pub struct Forest {
    dir: PathBuf,
    cache: Arc<Cache>,
    descriptors: Arc<DescriptorTable>,
    /// Apart from compactions, so that a long one never keeps memory from being freed.
    pub(super) flushes: Lane,
    pub compactions: Lane,
}

impl Forest {
    /// Deletes every tree but those in `kept`.
    pub fn open(
        dir: PathBuf,
        cache_bytes: u64,
        kept: &[(TabletId, u64)],
    ) -> Result<Self, StorageError> {
        fs::create_dir_all(&dir)?;
        let forest = Self {
            dir,
            cache: Arc::new(Cache::with_capacity_bytes(cache_bytes)),
            descriptors: Arc::new(DescriptorTable::new(OPEN_FILES_MAX)),
            flushes: Lane::start("flush", 2)?,
            compactions: Lane::start("compaction", 2)?,
        };
        let kept: HashSet<_> =
            kept.iter().map(|&(tablet, tree)| forest.path(tablet, tree)).collect();
        for entry in fs::read_dir(&forest.dir)? {
            let path = entry?.path();
            if path.is_dir() && !kept.contains(&path) {
                fs::remove_dir_all(path)?;
            }
        }
        Ok(forest)
    }

    fn path(&self, tablet: TabletId, number: u64) -> PathBuf {
        self.dir.join(format!("{tablet}-{number}"))
    }

    pub fn folder(&self, tablet: TabletId, number: u64) -> Folder {
        let (path, cleaner) = (self.path(tablet, number), self.flushes.clone());
        Folder { path, number, kept: AtomicBool::new(true), cleaner }
    }

    /// Opens the tree in `folder`, or creates an empty one.
    pub fn open_tree(&self, folder: Folder, account: Arc<Account>) -> Result<Tree, StorageError> {
        let is_new = !folder.path.exists();
        let seqno = SequenceNumberCounter::default();
        let lsm = lsm_tree::Config::new(&folder.path, seqno.clone(), Default::default())
            .use_cache(self.cache.clone())
            .use_descriptor_table(Some(self.descriptors.clone()))
            .open()?;
        if is_new {
            File::open(&self.dir)?.sync_all()?;
        }
        Ok(Tree::new(lsm, seqno, account, folder))
    }
}

/// Deletes its files when dropped, unless it is kept. By then the last reader has gone.
pub struct Folder {
    path: PathBuf,
    pub number: u64,
    kept: AtomicBool,
    cleaner: Lane,
}

impl Folder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn keep(&self) {
        self.kept.store(true, Relaxed);
    }

    pub fn discard(&self) {
        self.kept.store(false, Relaxed);
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if !self.kept.load(Relaxed) {
            let path = std::mem::take(&mut self.path);
            // What cannot be deleted now is an orphan at the next start.
            self.cleaner.spawn(move || drop(fs::remove_dir_all(path)));
        }
    }
}
