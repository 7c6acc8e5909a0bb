//! Sets of keys, and the walks over the rows that one stands for.
//!
//! A set holds the keys of rows, or those of one index's entries. Either way a [walk](Keys::walk)
//! goes in the order of the primary key: the entries are read first, and then their rows. So an
//! update of an indexed column cannot move a row past a walk, or back in front of it, and an index
//! that narrows little costs little more than a scan.

use std::ops::ControlFlow;
use std::sync::Arc;

use bytes::Bytes;
use raftstore::{Direction, KeyRange, Source, StorageError};

use super::{RowKey, key};
use crate::proto::tablet as pb;

/// Looking up this many keys is quick enough for a thread that must not stall.
const FEW_KEYS: usize = 32;
/// The most that the keys found in an index may take. With more, all rows are examined instead.
const RESOLVED_BYTES_MAX: usize = 8 << 20;

/// Which of a tablet's rows a request looks at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keys(Set);

/// Ascending, and with no key twice.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Set {
    Exact(Vec<RowKey>),
    Ranges(Arc<[KeyRange]>),
}

impl Keys {
    pub fn all() -> Self {
        Self::ranges(vec![key::rows()])
    }

    pub fn exact(mut keys: Vec<RowKey>) -> Self {
        keys.sort_unstable();
        keys.dedup();
        Self(Set::Exact(keys))
    }

    /// The ranges must ascend, not overlap, and lie among the keys of rows or of one index.
    pub(crate) fn ranges(ranges: Vec<KeyRange>) -> Self {
        Self(Set::Ranges(ranges.into()))
    }

    /// How many rows there can be, or `None` if it takes a scan to tell.
    pub fn rows_max(&self) -> Option<usize> {
        match &self.0 {
            Set::Exact(keys) => Some(keys.len()),
            Set::Ranges(_) => None,
        }
    }

    /// How often walks over all the sets would scan the key that they scan most.
    pub(crate) fn deepest_overlap(sets: &[Self]) -> usize {
        let ranges = sets.iter().flat_map(|keys| match &keys.0 {
            Set::Exact(_) => &[][..],
            Set::Ranges(ranges) => ranges,
        });
        let mut starts: Vec<_> = ranges.clone().map(|range| &range.start).collect();
        let mut ends: Vec<_> = ranges.filter_map(|range| range.end.as_ref()).collect();
        starts.sort_unstable();
        ends.sort_unstable();
        let ended = |start| ends.partition_point(|&end| end <= start);
        let depths =
            (1_usize..).zip(starts).map(|(begun, start)| begun.saturating_sub(ended(start)));
        depths.max().unwrap_or(0)
    }

    pub(crate) fn as_ranges(&self) -> Option<&[KeyRange]> {
        if let Set::Ranges(ranges) = &self.0 { Some(ranges) } else { None }
    }

    /// Those from `first` up to, but not including, `end`. `None` leaves that end as it is.
    pub(crate) fn between(&self, first: Option<&RowKey>, end: Option<&RowKey>) -> Self {
        match &self.0 {
            Set::Exact(keys) => {
                let is_inside =
                    |key: &&RowKey| first <= Some(*key) && end.is_none_or(|it| *key < it);
                Self(Set::Exact(keys.iter().filter(is_inside).cloned().collect()))
            }
            Set::Ranges(ranges) => {
                let cut = ranges.iter().map(|range| {
                    let end = range.end.iter().chain(end.map(|end| &end.0)).min().cloned();
                    KeyRange { end, ..remainder(range, Direction::Forward, first) }
                });
                let has_room = |it: &KeyRange| it.end.as_ref().is_none_or(|end| it.start < *end);
                Self::ranges(cut.filter(has_room).collect())
            }
        }
    }

    pub(crate) fn are_few(count: Option<usize>) -> bool {
        count.is_some_and(|count| count <= FEW_KEYS)
    }

    fn are_entries(&self) -> bool {
        match &self.0 {
            Set::Exact(keys) => keys.first().is_some_and(|first| key::is_index(&first.0)),
            Set::Ranges(ranges) => ranges.first().is_some_and(|first| key::is_index(&first.start)),
        }
    }

    /// The keys of the rows that these entries name, or all keys if those are over `rows_max`.
    /// `None` if these are the keys of rows already.
    pub(crate) fn resolve(
        &self,
        source: &dyn Source,
        rows_max: u64,
    ) -> Result<Option<Self>, StorageError> {
        if !self.are_entries() {
            return Ok(None);
        }
        let (mut rows, mut bytes) = (Vec::new(), 0);
        let too_many = self.pairs(source, Direction::Forward, None, |_, row| {
            bytes += size_of::<RowKey>() + row.len();
            rows.push(RowKey(row.to_vec()));
            Ok::<_, StorageError>(
                match bytes > RESOLVED_BYTES_MAX || rows.len() as u64 > rows_max {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                },
            )
        })?;
        Ok(Some(too_many.map_or_else(|| Self::exact(rows), |()| Self::all())))
    }

    /// Shows `visit` the key and value of each row, starting at `from` if given, until it breaks.
    pub(crate) fn walk<B, E: From<StorageError>>(
        &self,
        source: &dyn Source,
        direction: Direction,
        from: Option<&RowKey>,
        visit: impl FnMut(&[u8], &[u8]) -> Result<ControlFlow<B>, E>,
    ) -> Result<Option<B>, E> {
        let resolved = self.resolve(source, u64::MAX)?;
        resolved.as_ref().unwrap_or(self).pairs(source, direction, from, visit)
    }

    /// As [`Self::walk`], but in the order of the keys as they are given. `from` is one of those,
    /// and so is the first argument of `visit`.
    pub(crate) fn follow<B, E: From<StorageError>>(
        &self,
        source: &dyn Source,
        direction: Direction,
        from: Option<&RowKey>,
        mut visit: impl FnMut(&[u8], &[u8], &[u8]) -> Result<ControlFlow<B>, E>,
    ) -> Result<Option<B>, E> {
        if !self.are_entries() {
            return self.pairs(source, direction, from, |key, row| visit(key, key, row));
        }
        self.pairs(source, direction, from, |entry, key| {
            source.get(key)?.map_or(Ok(ControlFlow::Continue(())), |row| visit(entry, key, &row))
        })
    }

    fn pairs<B, E: From<StorageError>>(
        &self,
        source: &dyn Source,
        direction: Direction,
        from: Option<&RowKey>,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<ControlFlow<B>, E>,
    ) -> Result<Option<B>, E> {
        match &self.0 {
            Set::Exact(keys) => {
                let left = match (from, direction) {
                    (None, _) => &keys[..],
                    (Some(from), Direction::Forward) => &keys[keys.partition_point(|k| k < from)..],
                    (Some(from), Direction::Backward) => {
                        &keys[..keys.partition_point(|k| k <= from)]
                    }
                };
                for key in in_order(left, direction) {
                    if let Some(value) = source.get(&key.0)?
                        && let ControlFlow::Break(reason) = visit(&key.0, &value)?
                    {
                        return Ok(Some(reason));
                    }
                }
            }
            Set::Ranges(ranges) => {
                for range in in_order(ranges, direction) {
                    for pair in source.range(&remainder(range, direction, from), direction) {
                        let (key, value) = pair?;
                        if let ControlFlow::Break(reason) = visit(&key, &value)? {
                            return Ok(Some(reason));
                        }
                    }
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn to_proto(&self) -> pb::Keys {
        let mut proto = pb::Keys::default();
        match &self.0 {
            Set::Exact(keys) => proto.exact = keys.iter().map(|key| key.0.clone().into()).collect(),
            Set::Ranges(ranges) => {
                let end = |range: &KeyRange| range.end.clone().or(key::rows().end);
                let ranges = ranges.iter().map(|range| pb::Range {
                    start: range.start.clone().into(),
                    end: end(range).map(Bytes::from).unwrap_or_default(),
                    ..Default::default()
                });
                proto.ranges = ranges.collect();
            }
        }
        proto
    }

    pub(crate) fn from_proto(keys: &pb::Keys) -> Self {
        if keys.ranges.is_empty() {
            return Self::exact(keys.exact.iter().map(|key| RowKey(key.to_vec())).collect());
        }
        let range = |r: &pb::Range| KeyRange { start: r.start.to_vec(), end: Some(r.end.to_vec()) };
        Self(Set::Ranges(keys.ranges.iter().map(range).collect()))
    }
}

fn in_order<T>(items: &[T], direction: Direction) -> impl Iterator<Item = &T> {
    let mut items = items.iter();
    std::iter::from_fn(move || match direction {
        Direction::Forward => items.next(),
        Direction::Backward => items.next_back(),
    })
}

/// What is left of `range` for a walk that has reached `from`.
fn remainder(range: &KeyRange, direction: Direction, from: Option<&RowKey>) -> KeyRange {
    let KeyRange { mut start, mut end } = range.clone();
    match (from, direction) {
        (None, _) => {}
        (Some(from), Direction::Forward) => start = start.max(from.0.clone()),
        (Some(from), Direction::Backward) => {
            end = end.into_iter().chain([key::after(&from.0)]).min()
        }
    }
    KeyRange { start, end }
}
