//! From `KEY name (…)` to an index, with MySQL's names and refusals.

use super::definition::{
    KEY_COLUMNS_MAX, duplicate_column, too_many_key_parts, unknown_key_column,
};
use super::names::{check_name_length, same_name};
use super::{Index, IndexId, IndexPart, PRIMARY, Readiness, Schema, check_comment};
use crate::value::ColumnType;
use crate::{Code, Result};

const INDEXES_MAX: usize = 64;
/// As declared. An entry's key holds this and a primary key.
pub(super) const INDEX_BYTES_MAX: u64 = 12 << 10;
/// Leaves room for the number that makes an automatic name differ from the others.
const AUTOMATIC_NAME_CHARS_MAX: usize = 61;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IndexDefinition {
    /// Without one, it is named after its first column.
    pub name: Option<String>,
    pub unique: bool,
    pub parts: Vec<PartDefinition>,
    pub comment: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PartDefinition {
    pub column: String,
    pub prefix: Option<u32>,
    pub descending: bool,
}

impl IndexDefinition {
    /// An unnamed index of whole columns.
    pub fn of<S: Into<String>>(columns: impl IntoIterator<Item = S>, unique: bool) -> Self {
        let part = |column: S| PartDefinition { column: column.into(), ..Default::default() };
        Self { unique, parts: columns.into_iter().map(part).collect(), ..Self::default() }
    }
}

impl Schema {
    pub(super) fn add_index(&mut self, index: &IndexDefinition, state: Readiness) -> Result<()> {
        if self.indexes.len() >= INDEXES_MAX {
            let message = format!("Too many keys specified; max {INDEXES_MAX} keys allowed");
            return Err(Code::TOO_MANY_INDEXES.error(message));
        }
        if index.parts.len() > KEY_COLUMNS_MAX {
            return Err(too_many_key_parts());
        }
        let mut parts: Vec<IndexPart> = Vec::new();
        for PartDefinition { column: name, prefix, descending } in &index.parts {
            let column = self.position(name).ok_or_else(|| unknown_key_column(name))?;
            if parts.iter().any(|part| part.column == column) {
                return Err(duplicate_column(name));
            }
            let (of, prefix) = (self.columns[column].column_type, *prefix);
            if prefix.is_some_and(|length| length == 0 || length > units(of)) {
                return Err(bad_prefix(name));
            }
            parts.push(IndexPart { column, prefix, descending: *descending });
        }
        let first = parts.first().ok_or_else(|| Code::SYNTAX.error("An index needs a column"))?;
        let name = index.name.clone().unwrap_or_else(|| self.automatic_name(first.column));
        self.check_index_name(&name)?;
        check_comment(&index.comment, &name)?;
        let (id, comment) = (self.next_index_id(), index.comment.clone());
        self.indexes.push(Index {
            id,
            name,
            unique: index.unique,
            parts,
            comment,
            state,
            paths: None,
        });
        Ok(())
    }

    pub(crate) fn next_index_id(&self) -> IndexId {
        let ids = self.indexes.iter().map(|index| index.id.0);
        IndexId(ids.fold(self.spent_ids.index, u32::max) + 1)
    }

    fn has_index_name(&self, name: &str) -> bool {
        self.indexes.iter().any(|index| same_name(&index.name, name))
    }

    fn automatic_name(&self, column: usize) -> String {
        let (stem, mut number) = (&self.columns[column].name, 1);
        let mut name = stem.clone();
        while self.has_index_name(&name) || same_name(&name, PRIMARY) {
            number += 1;
            name = format!("{stem:.AUTOMATIC_NAME_CHARS_MAX$}_{number}");
        }
        name
    }

    pub(super) fn check_index_name(&self, name: &str) -> Result<()> {
        check_name_length(name)?;
        if name.is_empty() || name.ends_with(' ') || same_name(name, PRIMARY) {
            return Err(Code::BAD_INDEX_NAME.error(format!("Incorrect index name '{name}'")));
        }
        if self.has_index_name(name) {
            return Err(Code::DUPLICATE_INDEX.error(format!("Duplicate key name '{name}'")));
        }
        Ok(())
    }

    /// Checks every index against the columns as they now are, and puts them in MySQL's order.
    /// That decides which row an insert meets first, if it duplicates several.
    pub(super) fn finish_indexes(&mut self) -> Result<()> {
        // A prefix that is as long as its column, which may have shrunk, is the whole column.
        for part in self.indexes.iter_mut().flat_map(|index| &mut index.parts) {
            let of = self.columns[part.column].column_type;
            part.prefix.take_if(|length| of.is_string() && !of.is_lob() && *length >= units(of));
        }
        for index in &self.indexes {
            self.check_key(&index.parts, INDEX_BYTES_MAX)?;
            let is_whole = |&at: &usize| {
                index.parts.iter().any(|part| part.column == at && part.prefix.is_none())
            };
            let missing = self.partition_columns().iter().find(|at| !is_whole(at));
            if let Some(&at) = missing.filter(|_| index.unique) {
                return Err(Code::PARTITION_COLUMN_NOT_IN_KEY.error(format!(
                    "The UNIQUE index '{}' must include the whole of the partition column '{}': \
                     each partition checks only its own rows",
                    index.name, self.columns[at].name
                )));
            }
        }
        let columns = &self.columns;
        self.indexes.sort_by_key(|index| {
            let allows_null = index.columns().any(|at| columns[at].nullable);
            (!index.is_primary(), !index.unique, index.unique && allows_null)
        });
        Ok(())
    }

    /// For the primary key too.
    pub(super) fn check_key(&self, parts: &[IndexPart], bytes_max: u64) -> Result<()> {
        if parts.len() > KEY_COLUMNS_MAX {
            return Err(too_many_key_parts());
        }
        let mut bytes = 0;
        for part in parts {
            let (name, of) =
                (&self.columns[part.column].name, self.columns[part.column].column_type);
            bytes += match part.prefix {
                _ if of == ColumnType::Json => {
                    let message = format!("The JSON column '{name}' cannot be part of a key");
                    return Err(Code::JSON_IN_KEY.error(message));
                }
                None if of.is_lob() => {
                    return Err(Code::KEY_NEEDS_PREFIX.error(format!(
                        "BLOB/TEXT column '{name}' used in key specification without a key length"
                    )));
                }
                None => of.bytes_max(),
                Some(_) if !of.is_string() || matches!(of, ColumnType::Enum(..)) => {
                    return Err(bad_prefix(name));
                }
                Some(length) => u64::from(length) * unit_bytes(of),
            };
        }
        if bytes > bytes_max {
            let message = format!("Specified key was too long; max is {bytes_max} bytes");
            return Err(Code::KEY_TOO_LONG.error(message));
        }
        Ok(())
    }
}

/// What a prefix counts: characters of text, and otherwise bytes.
fn unit_bytes(of: ColumnType) -> u64 {
    if of.collation().is_some() { 4 } else { 1 }
}

fn units(of: ColumnType) -> u32 {
    if of.is_lob() { u32::MAX } else { (of.bytes_max() / unit_bytes(of)) as u32 }
}

fn bad_prefix(column: &str) -> crate::Error {
    Code::BAD_KEY_PREFIX.error(format!(
        "Incorrect prefix key on '{column}': it needs a string, and a length from 1 to the column's"
    ))
}
