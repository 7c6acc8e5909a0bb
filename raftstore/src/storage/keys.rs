//! Reads a tree as it was at one moment.

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Tree;
use super::files::Files;
use super::memtable::Memtable;
use crate::overlay::overlay;
use crate::{Direction, KEY_BYTES_MAX, KeyRange, Pairs, Slice, Source, StorageError};

/// A scan that takes this long to reach its first key is probably stepping over tombstones.
const CRAWL_MIN: Duration = Duration::from_micros(500);

/// What a tree consists of, from the newest writes to the oldest.
#[derive(Clone, Default)]
pub struct Layers {
    pub active: Arc<Memtable>,
    /// Frozen, each with its last entry, and waiting to be flushed. The oldest is first.
    pub sealed: Vec<(Arc<Memtable>, u64)>,
    /// `None` until the tree is planted.
    pub files: Option<Arc<Files>>,
    /// The memtables hold every write after this entry.
    pub filed_through: u64,
}

impl Layers {
    /// The oldest is first.
    pub fn memtables(&self) -> impl DoubleEndedIterator<Item = &Arc<Memtable>> {
        self.sealed.iter().map(|(memtable, _)| memtable).chain([&self.active])
    }
}

/// Keeps what it reads from being freed.
pub struct ReadPoint(pub(super) Keys<Arc<Tree>>);

impl Drop for ReadPoint {
    fn drop(&mut self) {
        self.0.tree.dismiss_reader(self.0.index);
    }
}

pub struct Keys<T> {
    /// First, so that its files are closed before the tree's folder is deleted.
    pub(super) layers: Arc<Layers>,
    pub(super) index: u64,
    pub(super) tree: T,
}

impl<T: Deref<Target = Tree>> Source for Keys<T> {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        if key.len() > KEY_BYTES_MAX {
            return Ok(None);
        }
        let written = self.layers.memtables().rev().find_map(|it| it.get(key, self.index));
        match (written, &self.layers.files) {
            (None, Some(files)) => files.get(key).map_err(|error| self.tree.failed(error)),
            (written, _) => Ok(written.flatten()),
        }
    }

    fn is_unchanged_since(&self, key: &[u8], index: u64) -> bool {
        self.layers.filed_through <= index
            && !self.layers.memtables().any(|memtable| memtable.has_written_after(key, index))
    }

    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        let (range, began, tree) = (range.storable(), Instant::now(), &*self.tree);
        let mut pairs: Pairs = match &self.layers.files {
            Some(files) => {
                let pairs = files.range(&range, direction);
                Box::new(pairs.map(move |pair| pair.map_err(|error| tree.failed(error))))
            }
            None => Box::new(std::iter::empty()),
        };
        for memtable in self.layers.memtables() {
            pairs = overlay(pairs, memtable.clone().walk(&range, direction, self.index), direction);
        }
        let mut pairs = pairs.peekable();
        pairs.peek();
        if began.elapsed() >= CRAWL_MIN {
            *self.tree.crawled.lock() += began.elapsed();
            self.tree.folder.ask_for_attention();
        }
        Box::new(pairs)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use cluster_config::TabletId;

    use super::*;
    use crate::storage::Forest;

    type Model = BTreeMap<Vec<u8>, Slice>;

    /// Many share their first 16 bytes, or differ only in trailing zeros.
    fn key(random: &mut fastrand::Rng) -> Vec<u8> {
        let mut key = vec![1; [1, 14, 30][random.usize(..3)]];
        key.extend((0..random.usize(..4)).map(|_| random.u8(..3)));
        key
    }

    fn assert_reads_as(keys: &dyn Source, model: &Model, random: &mut fastrand::Rng) {
        let wanted = key(random);
        assert_eq!(keys.get(&wanted).unwrap(), Source::get(model, &wanted).unwrap());
        let range = KeyRange { start: key(random), end: random.bool().then(|| key(random)) };
        for direction in [Direction::Forward, Direction::Backward] {
            let read = |it: &dyn Source| Vec::from_iter(it.range(&range, direction).flatten());
            assert_eq!(read(keys), read(model));
        }
    }

    #[test]
    fn each_reader_keeps_its_moment_through_writes_flushes_and_merges() {
        let dir = tempfile::tempdir().unwrap();
        let forest = Forest::open(dir.path().into(), 1 << 20, &[]).unwrap();
        let open = || forest.open_tree(forest.folder(TabletId(1), 0), Arc::default()).unwrap();
        let (tree, random) = (Arc::new(open()), &mut fastrand::Rng::with_seed(5));
        let (mut model, mut readers) = (Model::new(), Vec::new());
        let mut written = BTreeMap::new();
        for step in 1..1500_u64 {
            match random.u8(..100) {
                0..2 => tree.seal(step),
                2 => tree.flush().unwrap(),
                3 if random.bool() => tree.compact(u64::MAX).unwrap(),
                3 => tree.compact_fully(u64::MAX).unwrap(),
                4 => tree.collect().unwrap(),
                5..25 if readers.len() == 5 => drop(readers.remove(random.usize(..5))),
                5..25 => readers.push((tree.read_point(step), model.clone())),
                kind => {
                    let (key, value) =
                        (key(random), (kind > 45).then(|| step.to_le_bytes().into()));
                    model.remove(&key);
                    model.extend(value.clone().map(|value| (key.clone(), value)));
                    written.insert(key.clone(), step);
                    tree.write([(key, value)], step);
                }
            }
            assert_reads_as(&tree.latest(), &model, random);
            let (wanted, since) = (key(random), step.saturating_sub(random.u64(..200)));
            let is_known = tree.layers().filed_through <= since;
            let is_unchanged = written.get(&wanted).is_none_or(|&last| last <= since);
            assert_eq!(tree.latest().is_unchanged_since(&wanted, since), is_known && is_unchanged);
            readers.iter().for_each(|(point, model)| assert_reads_as(&point.0, model, random));
        }
        tree.seal(1500);
        tree.flush().unwrap();
        assert_eq!(tree.footprint().memstore_bytes, 0);
        drop((readers, tree));
        let all = |it: &dyn Source| {
            Vec::from_iter(it.range(&KeyRange::default(), Direction::Forward).flatten())
        };
        assert_eq!(all(&open().latest()), all(&model));
    }
}
