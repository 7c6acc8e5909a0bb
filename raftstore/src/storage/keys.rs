//! Reads a tree as it was at one moment.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lsm_tree::{AbstractTree, Guard, SeqNo};

use super::Tree;
use super::tree::Seedling;
use crate::{Direction, KeyRange, Pairs, Slice, Source, StorageError};

/// A scan that takes this long to reach its first key is probably stepping over tombstones.
const CRAWL_MIN: Duration = Duration::from_micros(500);

/// Keeps what it reads from being freed.
pub struct ReadPoint {
    pub tree: Arc<Tree>,
    seqno: SeqNo,
    seedling: Option<Seedling>,
}

impl ReadPoint {
    pub(super) fn new(tree: &Arc<Tree>) -> Self {
        let seedling = tree.memtables.lock().seedling.clone();
        let mut readers = tree.readers.lock();
        let seqno = tree.seqno.get();
        *readers.entry(seqno).or_default() += 1;
        Self { tree: tree.clone(), seqno, seedling }
    }

    pub(super) fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        let seedling = self.seedling.as_ref().map(Cow::Borrowed);
        Keys { tree: &self.tree, seqno: self.seqno, seedling }.get(key)
    }

    pub(super) fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        match &self.seedling {
            Some(keys) => Source::range(&**keys, &range.storable(), direction),
            None => scan(&*self.tree, self.seqno, range, direction),
        }
    }

    /// Every key, without holding this point. It pins only the memtables and files of the moment,
    /// where a read point also pins all that are made and replaced while it lives.
    pub(super) fn export(&self) -> Pairs<'static> {
        let all = KeyRange::default();
        match self.seedling {
            Some(_) => Box::new(Vec::from_iter(self.range(&all, Direction::Forward)).into_iter()),
            None => scan(self.tree.clone(), self.seqno, &all, Direction::Forward),
        }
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

pub struct Keys<'a> {
    tree: &'a Tree,
    seqno: SeqNo,
    seedling: Option<Cow<'a, Seedling>>,
}

impl<'a> Keys<'a> {
    pub(super) fn latest(tree: &'a Tree) -> Self {
        let seedling = tree.memtables.lock().seedling.clone().map(Cow::Owned);
        Self { tree, seqno: SeqNo::MAX, seedling }
    }
}

impl Source for Keys<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        match &self.seedling {
            Some(keys) => Source::get(&***keys, key),
            None if key.len() > crate::KEY_BYTES_MAX => Ok(None),
            None => self.tree.with_lsm(|lsm| lsm.get(key, self.seqno)),
        }
    }

    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        match &self.seedling {
            Some(keys) => Source::range(&***keys, &range.storable(), direction),
            None => scan(self.tree, self.seqno, range, direction),
        }
    }
}

fn scan<'a>(
    tree: impl std::ops::Deref<Target = Tree> + Clone + 'a,
    seqno: SeqNo,
    range: &KeyRange,
    direction: Direction,
) -> Pairs<'a> {
    let range = range.storable();
    let (Some(lsm), Some(bounds)) = (tree.lsm.get(), range.bounds()) else {
        return Box::new(std::iter::empty());
    };
    let items = lsm.range::<&[u8], _>(bounds, seqno, None).map(Guard::into_inner);
    let owner = tree.clone();
    // After a failure lsm-tree would go on without the table that failed, and show older values.
    let pairs = direction.walk(items).scan(false, move |has_failed, pair| {
        let is_over = *has_failed;
        *has_failed |= pair.is_err();
        (!is_over).then(|| pair.map_err(|error| owner.failed(error)))
    });
    let (mut pairs, began) = (pairs.peekable(), Instant::now());
    pairs.peek();
    if began.elapsed() >= CRAWL_MIN {
        *tree.crawled.lock() += began.elapsed();
        tree.folder.ask_for_attention();
    }
    Box::new(pairs)
}
