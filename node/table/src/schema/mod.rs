//! What a table's rows look like, where they live, and when they expire.
//!
//! A [`Schema`] is built from a [`TableDefinition`], which names things as the user did, and is
//! valid from then on: every refusal that MySQL or OceanBase would give a `CREATE TABLE` is given
//! here. The limits on declared sizes also bound every stored key and row, so that nothing below
//! has to check them again.
//!
//! The catalog holds a table's schema, and each tablet holds a copy that came through its own log.
//! A request names the version that it was planned for, and a tablet with another refuses it.
//!
//! Requests name columns by position, and stored rows name them by id.
//!
//! A schema also does the work that comes before a request is sent: it completes an insert's row
//! (`new_row`), and finds the keys of a filter (`access_path`) or of a client's range (`interval`).
//!
//! Left out: generated columns, foreign keys, and any alteration that would move the rows.

mod access_path;
mod alter;
mod check;
mod column;
mod column_values;
mod definition;
mod demand;
mod hbase;
mod index;
mod index_definition;
mod interval;
pub(crate) mod names;
mod new_row;
mod partitioning;
#[cfg(test)]
mod tests;
mod ttl_options;

pub use access_path::{AccessPath, Lookup, Route, Search, TableKey};
pub use alter::{Alteration, ColumnPlace};
pub(crate) use alter::{Contents, Endings};
pub use check::{Check, CheckDefinition};
use cluster_config::ColumnId;
pub use column::{Column, ColumnDefault, ColumnDefinition};
pub use definition::{COLUMNS_MAX, TableDefinition};
pub(crate) use demand::{Conversion, Demand};
pub(crate) use index::Entry;
pub use index::{Index, IndexId, IndexPart, Readiness};
pub use index_definition::{IndexDefinition, PartDefinition};
pub(crate) use interval::Stretch;
pub use interval::{Edge, Interval};
pub use names::same_name;
pub use new_row::NewRow;
pub(crate) use partitioning::PARTITIONS_MAX;
pub use partitioning::{PartitionDefinition, PartitionMethod, Partitioning};
use serde::{Deserialize, Serialize};
use ttl::Policy;
pub use ttl::Unit as TtlUnit;
pub use ttl_options::{EpochUnit, TtlOptions, TtlRule};

use crate::value::{Collation, ColumnType, Value};
use crate::{Code, Result};

const COMMENT_CHARS_MAX: usize = 2048;
/// The name of every primary key.
pub const PRIMARY: &str = "PRIMARY";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    /// Counts from 1.
    pub version: u64,
    pub columns: Vec<Column>,
    /// Positions, in key order. With none, each tablet numbers its rows as they arrive.
    pub primary_key: Vec<usize>,
    pub partitioning: Option<Partitioning>,
    pub ttl: Option<Policy>,
    /// Including those that are being built: see [`Self::ready_indexes`].
    #[serde(skip_serializing_if = "is_default")]
    pub indexes: Vec<Index>,
    #[serde(skip_serializing_if = "is_default")]
    pub checks: Vec<Check>,
    /// Of the columns that name none.
    #[serde(skip_serializing_if = "is_default")]
    pub collation: Collation,
    #[serde(skip_serializing_if = "is_default")]
    pub comment: String,
    /// `AUTO_INCREMENT = n`: no lower id is generated.
    #[serde(skip_serializing_if = "is_default")]
    pub first_id: u64,
    /// The fields, by ascending id, that a row reads as having if it is older than their columns.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) backfill: Vec<u8>,
    /// Those of the ALTER TABLE that is being proved.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) demands: Vec<Demand>,
    /// Those that are proved, until every row has been rewritten.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) conversions: Vec<Conversion>,
    /// Counts the alterations after which a row that was made earlier must not be stored.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) generation: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) spent_ids: SpentIds,
    /// Whether it is a container: see [`document`](crate::document).
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) holds_documents: bool,
}

/// No id up to these is given out again, though what had it may be gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SpentIds {
    column: u32,
    index: u32,
}

impl Schema {
    /// Finds a column by its name, in any letter case.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.is_named(name))
    }

    pub(crate) fn position_of(&self, id: ColumnId) -> Option<usize> {
        let as_created = (id.0 as usize).wrapping_sub(1);
        if self.columns.get(as_created).is_some_and(|column| column.id == id) {
            return Some(as_created);
        }
        self.columns.iter().position(|column| column.id == id)
    }

    pub(crate) fn column(&self, position: usize) -> Result<&Column> {
        self.columns.get(position).ok_or_else(|| {
            Code::UNKNOWN_COLUMN.error(format!("The table has no column number {position}"))
        })
    }

    /// For one that comes from a file: whether its positions are those of columns, and no
    /// alteration of it is under way.
    pub(crate) fn is_whole(&self) -> bool {
        let keys = self.primary_key.iter().chain(self.partition_columns()).copied();
        let indexed = self.indexes.iter().flat_map(Index::columns);
        let checked = self.checks.iter().flat_map(Check::columns);
        keys.chain(indexed).chain(checked).all(|at| at < self.columns.len())
            && (1..=COLUMNS_MAX).contains(&self.columns.len())
            && self.partitions() > 0
            && self.conversions.is_empty()
            && !self.is_building()
    }

    /// The position of the AUTO_INCREMENT column.
    pub fn auto_increment(&self) -> Option<usize> {
        self.columns.iter().position(|column| column.auto_increment)
    }

    /// The highest id that can be generated. As in MySQL, 2^64 - 1 never is.
    pub(crate) fn last_id(&self) -> u64 {
        match self.auto_increment().map(|at| self.columns[at].column_type) {
            Some(ColumnType::Int(width, sign)) => {
                (*width.range(sign).end() as u64).min(u64::MAX - 1)
            }
            _ => 0,
        }
    }

    /// Whether a request that was planned for that schema means the same under this one. A tablet
    /// applies the TTL policy, and keeps up its indexes and constraints, by itself.
    pub(crate) fn honours(&self, planned: &Self) -> bool {
        (self.generation, &self.columns) == (planned.generation, &planned.columns)
            && self.keeps_indexes_of(planned)
    }

    pub(crate) fn keeps_indexes_of(&self, planned: &Self) -> bool {
        planned.ready_indexes().all(|index| self.ready_indexes().any(|own| own.id == index.id))
    }
}

/// What a value in an AUTO_INCREMENT column counts as, unless it is negative or NULL.
pub(crate) fn id_in(value: &Value) -> Option<u64> {
    match *value {
        Value::Int(id) => id.try_into().ok(),
        Value::UInt(id) => Some(id),
        _ => None,
    }
}

/// Keeps what a table does not use out of its stored form.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn check_comment(comment: &str, of: &str) -> Result<()> {
    if comment.chars().nth(COMMENT_CHARS_MAX).is_none() {
        return Ok(());
    }
    let message =
        format!("The comment on '{of}' is too long; max is {COMMENT_CHARS_MAX} characters");
    Err(Code::DATA_TOO_LONG.error(message))
}
