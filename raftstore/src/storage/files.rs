//! A tree's files as they were at one moment. None of them is deleted while this lives.
//!
//! lsm-tree's own reads take a lock, which a flush or a compaction holds across several syncs. That
//! would stall an arbiter, so readers keep a version of the files, and go to its tables directly.
//! The types of such a version cannot be named, hence the closures.

use std::ops::Bound;

use lsm_tree::table::filter::standard_bloom::Builder as Bloom;
use lsm_tree::{AbstractTree, AnyTree, BoxedIterator, InternalValue, SeqNo};

use crate::{Direction, KeyRange, Slice};

type Find = dyn Fn(&[u8]) -> lsm_tree::Result<Option<InternalValue>> + Send + Sync;
type Scan = dyn Fn((Bound<Slice>, Bound<Slice>)) -> BoxedIterator<'static> + Send + Sync;

pub struct Files {
    find: Box<Find>,
    scan: Box<Scan>,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub bytes: u64,
    /// Values, tombstones, and the values that those hide.
    pub items: u64,
    pub tombstones: u64,
    pub unmerged_flushes: usize,
}

impl Files {
    /// May wait for a flush or a compaction to end.
    pub fn of(lsm: &AnyTree) -> Self {
        let (version, whole) =
            (lsm.current_version(), lsm.get_version_history_lock().latest_version());
        let mut shape = Shape { unmerged_flushes: lsm.l0_run_count(), ..Shape::default() };
        for table in version.iter_tables() {
            shape.bytes += table.metadata.file_size;
            shape.items += table.metadata.item_count;
            shape.tombstones += table.tombstone_count();
        }
        let find = move |key: &[u8]| {
            let hash = Bloom::get_hash(key);
            let runs = version.iter_levels().flat_map(|level| level.iter());
            let mut tables = runs.filter_map(|run| run.get_for_key(key));
            tables.find_map(|table| table.get(key, SeqNo::MAX, hash).transpose()).transpose()
        };
        let scan = move |bounds| -> BoxedIterator<'static> {
            Box::new(lsm_tree::Tree::create_internal_range(
                whole.clone(),
                &bounds,
                SeqNo::MAX,
                None,
            ))
        };
        Self { find: Box::new(find), scan: Box::new(scan), shape }
    }

    pub fn get(&self, key: &[u8]) -> lsm_tree::Result<Option<Slice>> {
        Ok((self.find)(key)?.filter(|item| !item.is_tombstone()).map(|item| item.value))
    }

    /// Ends at its first failure, after which lsm-tree would go on without the table that failed,
    /// and show older values.
    pub fn range(
        &self,
        range: &KeyRange,
        direction: Direction,
    ) -> impl Iterator<Item = lsm_tree::Result<(Slice, Slice)>> + use<> {
        let bounds =
            range.bounds().map(|(start, end)| (start.map(Slice::from), end.map(Slice::from)));
        let mut items = bounds.map(&self.scan);
        std::iter::from_fn(move || {
            let item = match direction {
                Direction::Forward => items.as_mut()?.next()?,
                Direction::Backward => items.as_mut()?.next_back()?,
            };
            if item.is_err() {
                items = None;
            }
            Some(item.map(|item| (item.key.user_key, item.value)))
        })
    }
}
