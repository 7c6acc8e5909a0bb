//! Secondary indexes: what one is, and the entry that it holds for a row.
//!
//! An index is local: each tablet keeps the entries of its own rows, beside them.
//!
//! ```text
//! key   = the index's prefix, part…, and the row's key unless the entry is exclusive
//! part  = 00 for NULL, or 01 and the value as a row's key would hold it
//! value = the row's key
//! ```
//!
//! An entry is *exclusive* if its index is unique and no part is NULL. Two such rows would share
//! a key, so one look-up finds a duplicate.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::names::same_name;
use super::{PRIMARY, Schema};
use crate::codec::key;
use crate::document::PathIndex;
use crate::value::Value;

/// An index within its table. It is never used twice, so old entries cannot pass for new ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct IndexId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    pub id: IndexId,
    pub name: String,
    pub unique: bool,
    pub parts: Vec<IndexPart>,
    pub comment: String,
    pub state: Readiness,
    /// Set for a container's index of paths, which has no parts and many entries for each row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paths: Option<PathIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexPart {
    /// A position.
    pub column: usize,
    /// How many characters of a text, or bytes of a binary string, are indexed.
    pub prefix: Option<u32>,
    /// Only shown. Entries ascend, and are read in either direction.
    pub descending: bool,
}

/// Of an index or a constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Readiness {
    /// Writes keep to it, but the rows that were there before may not yet.
    Building,
    Ready,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry<'a> {
    pub index: &'a Index,
    pub key: Vec<u8>,
    pub is_exclusive: bool,
}

impl Index {
    /// Whether it is a primary key that was added to a table with rows.
    pub fn is_primary(&self) -> bool {
        self.name == PRIMARY
    }

    /// Positions, in key order.
    pub fn columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.parts.iter().map(|part| part.column)
    }

    pub(crate) fn entry(&self, row_key: &[u8], row: &[Value]) -> Entry<'_> {
        let mut key = key::index_prefix(self.id);
        self.parts.iter().for_each(|part| part.write(&row[part.column], &mut key));
        let is_exclusive = self.unique && self.columns().all(|column| !row[column].is_null());
        if !is_exclusive {
            key.extend_from_slice(row_key);
        }
        Entry { index: self, key, is_exclusive }
    }
}

impl IndexPart {
    pub(crate) fn whole(column: usize) -> Self {
        Self { column, prefix: None, descending: false }
    }

    /// As much of `value` as is indexed.
    pub(crate) fn cut<'a>(&self, value: &'a Value) -> Cow<'a, Value> {
        match (self.prefix.map(|length| length as usize), value) {
            (Some(chars), Value::Text(text, collation))
                if let Some((end, _)) = text.char_indices().nth(chars) =>
            {
                Cow::Owned(Value::Text(text[..end].to_owned(), *collation))
            }
            (Some(length), Value::Bytes(bytes)) if bytes.len() > length => {
                Cow::Owned(Value::Bytes(bytes[..length].to_vec()))
            }
            _ => Cow::Borrowed(value),
        }
    }

    /// `value` must be as the column stores it.
    pub(crate) fn write(&self, value: &Value, key: &mut Vec<u8>) {
        key.push(u8::from(!value.is_null()));
        if !value.is_null() {
            key::write_column(&self.cut(value), key);
        }
    }
}

impl Schema {
    /// The indexes of columns that may be read and shown.
    pub fn ready_indexes(&self) -> impl Iterator<Item = &Index> + Clone {
        self.indexes.iter().filter(|index| index.state == Readiness::Ready && index.paths.is_none())
    }

    pub(super) fn primary_key_parts(&self) -> Vec<IndexPart> {
        self.primary_key.iter().copied().map(IndexPart::whole).collect()
    }

    /// Finds a ready index by its name, in any letter case.
    pub fn index_named(&self, name: &str) -> Option<&Index> {
        self.ready_indexes().find(|index| same_name(&index.name, name))
    }
}
