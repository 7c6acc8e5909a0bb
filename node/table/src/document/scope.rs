//! Which rows of which tablets a read of a container looks at.

use std::collections::{BTreeMap, BTreeSet};

use raftstore::KeyRange;

use super::layout::{FIRST_UNIQUE, PARTITION_KEY, RID, RID_INDEX};
use super::search::{entries_within, span};
use super::{Condition, IndexedValue, PartitionKey, PathSearch, Rid, Step, UniqueValue};
use crate::codec::{Keys, RowKey, key};
use crate::schema::{IndexId, IndexPart, Schema};
use crate::value::Value;

/// Where a document comes in its container: a partition's number, and then a row's key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(pub Vec<u8>);

/// Which of a container's documents a read looks at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    All,
    /// Those whose keys lie from the first up to, but not including, the second.
    Between(PartitionKey, PartitionKey),
    Partitions(Vec<PartitionKey>),
    Documents(Vec<(PartitionKey, String)>),
    Rid(PartitionKey, Rid),
    /// The holder of a value of the unique key with that number.
    Unique(PartitionKey, usize, UniqueValue),
}

/// One tablet's share of a read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub(crate) partition: usize,
    pub(crate) keys: Keys,
    pub(crate) search: Option<PathSearch>,
}

impl Schema {
    pub fn place_of(&self, key: &PartitionKey, id: &str) -> Place {
        Place::new(self.partition_of_key(key), &key.row_key(id))
    }

    /// In the order of their places. `condition` must be on paths that the ready index covers.
    pub fn stretches(&self, scope: &Scope, condition: Option<&Condition>) -> Vec<Stretch> {
        let everywhere = |keys: Keys| (0..self.partitions()).map(|at| (at, keys.clone())).collect();
        let through = |index: u32, key: &PartitionKey, column: usize, value: Value| {
            let mut entry = key::index_prefix(IndexId(RID_INDEX.0 + index));
            IndexPart::whole(PARTITION_KEY).write(&key.value(), &mut entry);
            IndexPart::whole(column).write(&value, &mut entry);
            vec![(self.partition_of_key(key), Keys::exact(vec![RowKey(entry)]))]
        };
        let shares: Vec<(usize, Keys)> = match scope {
            Scope::All => everywhere(Keys::all()),
            Scope::Between(start, end) => {
                let (start, end) = (start.row_prefix().0, Some(end.row_prefix().0));
                everywhere(Keys::ranges(vec![KeyRange { start, end }]))
            }
            Scope::Partitions(keys) => {
                let ranges = |rows: Vec<RowKey>| {
                    Keys::ranges(rows.iter().map(|row| KeyRange::prefixed(&row.0)).collect())
                };
                self.share_out(keys.iter().map(|key| (key, key.row_prefix())), ranges)
            }
            Scope::Documents(names) => {
                self.share_out(names.iter().map(|(key, id)| (key, key.row_key(id))), Keys::exact)
            }
            Scope::Rid(key, rid) => through(0, key, RID, rid.0.into()),
            Scope::Unique(key, number, value) => {
                through(1 + *number as u32, key, FIRST_UNIQUE + number, Value::Bytes(value.into()))
            }
        };
        let search = condition.zip(self.ready_path_index()).map(|(condition, (index, _))| {
            PathSearch { index, condition: condition.clone(), is_confined: *scope != Scope::All }
        });
        let stretch = |(partition, keys)| Stretch { partition, keys, search: search.clone() };
        shares.into_iter().map(stretch).collect()
    }

    fn share_out<'a>(
        &self,
        rows: impl Iterator<Item = (&'a PartitionKey, RowKey)>,
        keys_of: impl Fn(Vec<RowKey>) -> Keys,
    ) -> Vec<(usize, Keys)> {
        let mut shares = BTreeMap::<_, BTreeSet<_>>::new();
        for (key, row) in rows {
            shares.entry(self.partition_of_key(key)).or_default().insert(row);
        }
        shares.into_iter().map(|(at, rows)| (at, keys_of(rows.into_iter().collect()))).collect()
    }

    /// The ready index's entries for `path`, between two values, and where in each the value is.
    pub(crate) fn entries_between(
        &self,
        path: &[Step],
        first: Option<&IndexedValue>,
        last: Option<&IndexedValue>,
    ) -> Option<(Keys, usize)> {
        let (index, _) = self.ready_path_index()?;
        let offset = entries_within(index, &span(path, None, None)).start.len();
        Some((Keys::ranges(vec![entries_within(index, &span(path, first, last))]), offset))
    }
}

impl Place {
    pub(crate) fn new(partition: usize, row: &RowKey) -> Self {
        Self([&(partition as u16).to_be_bytes()[..], &row.0].concat())
    }

    /// A place may come from a client, so any bytes are one.
    pub(crate) fn split(&self) -> (usize, RowKey) {
        let (partition, row) = self.0.split_first_chunk().unwrap_or((&[0, 0], &[]));
        (u16::from_be_bytes(*partition).into(), RowKey(row.to_vec()))
    }
}

impl Stretch {
    /// Whether all of it comes before `place`.
    pub fn is_before(&self, place: &Place) -> bool {
        self.partition < place.split().0
    }
}
