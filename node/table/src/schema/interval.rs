//! Stretches of a key that a client gives by their ends, rather than by a filter.

use raftstore::KeyRange;

use super::{Index, Schema};
use crate::codec::{Keys, RowKey, key};
use crate::value::Value;

/// A place between two keys: just before, or just after, all that start with `values`.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    /// For the key's leading columns. Each is of its column's kind, but need not fit it.
    pub values: Vec<Value>,
    pub is_after: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Interval {
    pub low: Edge,
    pub high: Edge,
}

/// Exactly the keys of an interval.
pub(crate) struct Stretch {
    pub keys: Keys,
    /// Set if no other partition can have any of them.
    pub partition: Option<usize>,
}

impl Schema {
    /// The positions of the columns of `index`, or else of the primary key.
    pub fn key_columns(&self, index: Option<&Index>) -> Vec<usize> {
        index.map_or_else(|| self.primary_key.clone(), |index| index.columns().collect())
    }

    /// `None` if the interval is empty. The index must hold its columns whole.
    pub(crate) fn stretch(&self, index: Option<&Index>, interval: &Interval) -> Option<Stretch> {
        let Interval { low, high } = interval;
        let [(low_parts, start), (high_parts, end)] = [low, high].map(|edge| place(index, edge));
        if start >= end {
            return None;
        }
        let columns = self.key_columns(index);
        let shared =
            low_parts.iter().zip(&high_parts).take_while(|(low, high)| low == high).count();
        let value_at = |position| {
            let at = columns.iter().take(shared).position(|&column| column == position);
            at.map(|at| &low.values[at])
        };
        let is_pinned = self.partition_columns().iter().all(|&column| value_at(column).is_some());
        let partition = is_pinned
            .then(|| self.partition_of(|position| value_at(position).expect("it is pinned")));
        let is_one_row = index.is_none() && shared == columns.len();
        let keys = match is_one_row && key::is_row(&start) {
            true => Keys::exact(vec![RowKey(start)]),
            false => Keys::ranges(vec![KeyRange { start, end: Some(end) }]),
        };
        Some(Stretch { keys, partition })
    }
}

/// The bytes of each of the edge's values, and the first key that is past the edge.
fn place(index: Option<&Index>, edge: &Edge) -> (Vec<Vec<u8>>, Vec<u8>) {
    let mut parts = Vec::new();
    for (at, value) in edge.values.iter().enumerate() {
        let mut bytes = Vec::new();
        match index {
            Some(index) => index.parts[at].write(value, &mut bytes),
            // A primary key holds no NULL, which is below every value.
            None if value.is_null() => break,
            None => key::write_column(value, &mut bytes),
        }
        parts.push(bytes);
    }
    let mut prefix = index.map_or_else(|| RowKey::of([]).0, |index| key::index_prefix(index.id));
    prefix.extend(parts.iter().flatten());
    if edge.is_after && parts.len() == edge.values.len() {
        prefix = KeyRange::prefixed(&prefix).end.expect("a key's first byte is small");
    }
    (parts, prefix)
}
