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
use lsm_tree::{AnyTree, Cache, DescriptorTable, SequenceNumberCounter};
use parking_lot::Mutex;

use super::background::Lane;
use super::courtesy::{Courtesy, Stint};
use super::{Account, Tree, damage};
use crate::StorageError;

const OPEN_FILES_MAX: usize = 512;
/// A sixth of another thread's share of a busy core.
const COMPACTION_NICENESS: i32 = 8;

/// What all the trees of a node share.
#[derive(Clone)]
pub struct Forest {
    dir: Arc<Path>,
    cache: Arc<Cache>,
    descriptors: Arc<DescriptorTable>,
    /// The tablets whose trees the worker should look at. It visits no others by itself.
    pub(super) watchlist: Arc<Mutex<HashSet<TabletId>>>,
    /// Apart from compactions, so that a long one never keeps memory from being freed.
    pub(super) flushes: Lane,
    pub compactions: Lane,
    pub(super) courtesy: Courtesy,
}

impl Forest {
    pub async fn until_idle(&self) {
        // A compaction may end by queueing a folder's deletion.
        self.compactions.until_idle().await;
        self.flushes.until_idle().await;
    }

    /// Deletes every tree but those in `kept`.
    pub fn open(
        dir: PathBuf,
        cache_bytes: u64,
        kept: &[(TabletId, u64)],
    ) -> Result<Self, StorageError> {
        fs::create_dir_all(&dir)?;
        let forest = Self {
            dir: dir.into(),
            cache: Arc::new(Cache::with_capacity_bytes(cache_bytes)),
            descriptors: Arc::new(DescriptorTable::new(OPEN_FILES_MAX)),
            watchlist: Arc::default(),
            flushes: Lane::start("flush", 0)?,
            compactions: Lane::start("compaction", COMPACTION_NICENESS)?,
            courtesy: Courtesy::default(),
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

    pub fn folder(&self, tablet: TabletId, number: u64) -> Arc<Folder> {
        let (path, forest) = (self.path(tablet, number), self.clone());
        Arc::new(Folder { path, tablet, number, kept: AtomicBool::new(true), forest })
    }

    /// Opens the tree in `folder`. If there is none, the tree is empty and has no files yet.
    pub fn open_tree(
        &self,
        folder: Arc<Folder>,
        account: Arc<Account>,
    ) -> Result<Tree, StorageError> {
        let seqno = SequenceNumberCounter::default();
        let open = || {
            if !damage::holds_tree(&folder.path)? {
                return Ok(None);
            }
            damage::check_before_open(&folder.path)?;
            folder.open_lsm(&seqno).map(Some)
        };
        let lsm = open().map_err(|error| damage::classify(&folder.path, error))?;
        Ok(Tree::new(lsm, seqno, account, folder))
    }
}

/// Deletes its files when dropped, unless it is kept. By then the last reader has gone.
pub struct Folder {
    path: PathBuf,
    tablet: TabletId,
    pub number: u64,
    kept: AtomicBool,
    forest: Forest,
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

    pub(super) fn ask_for_attention(&self) {
        self.forest.watchlist.lock().insert(self.tablet);
    }

    pub(super) fn begin_stint(&self) -> Stint {
        self.forest.courtesy.begin_stint()
    }

    fn open_lsm(&self, seqno: &SequenceNumberCounter) -> lsm_tree::Result<AnyTree> {
        lsm_tree::Config::new(&self.path, seqno.clone(), Default::default())
            .use_cache(self.forest.cache.clone())
            .use_descriptor_table(Some(self.forest.descriptors.clone()))
            .with_compaction_filter_factory(Some(Arc::new(self.forest.courtesy.clone())))
            .open()
    }

    /// Makes an empty lsm-tree, in place of whatever a crash has left of an earlier try.
    pub(super) fn create_lsm(&self, seqno: &SequenceNumberCounter) -> lsm_tree::Result<AnyTree> {
        if self.path.try_exists()? {
            fs::remove_dir_all(&self.path)?;
        }
        let lsm = self.open_lsm(seqno)?;
        File::open(&self.forest.dir)?.sync_all()?;
        Ok(lsm)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if !self.kept.load(Relaxed) {
            let path = std::mem::take(&mut self.path);
            // What cannot be deleted now is an orphan at the next start.
            self.forest.flushes.spawn(move || drop(fs::remove_dir_all(path)));
        }
    }
}
