//! Sets of row keys, and the walk over the rows that one holds.

use std::ops::ControlFlow;
use std::sync::Arc;

use bytes::Bytes;
use raftstore::{Direction, KeyRange, Source, StorageError};

use super::{RowKey, key};
use crate::proto::tablet as pb;

/// Looking up this many keys is quick enough for a thread that must not stall.
const FEW_KEYS: usize = 32;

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

    /// The ranges must ascend, not overlap, and lie among the keys of rows.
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

    pub(crate) fn are_few(count: Option<usize>) -> bool {
        count.is_some_and(|count| count <= FEW_KEYS)
    }

    /// Shows `visit` the key and value of each row, starting at `from` if given, until it breaks.
    pub(crate) fn walk<B, E: From<StorageError>>(
        &self,
        source: &dyn Source,
        direction: Direction,
        from: Option<&RowKey>,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<ControlFlow<B>, E>,
    ) -> Result<Option<B>, E> {
        match &self.0 {
            Set::Exact(keys) => {
                let is_behind = |key: &&RowKey| match direction {
                    Direction::Forward => from.is_some_and(|from| *key < from),
                    Direction::Backward => from.is_some_and(|from| *key > from),
                };
                for key in in_order(keys, direction).skip_while(is_behind) {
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
