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
//! Requests name columns by position, and stored rows by id.
//!
//! Left out: secondary indexes, generated columns, and any change to a table but its TTL.

mod access_path;
mod column;
mod column_values;
mod definition;
mod hbase;
mod new_row;
mod place;
mod spans;
#[cfg(test)]
mod tests;
mod ttl_options;

pub use access_path::AccessPath;
use cluster_config::ColumnId;
pub use column::{Column, ColumnDefault, ColumnDefinition};
pub use definition::{COLUMNS_MAX, PARTITIONS_MAX, PartitionDefinition, TableDefinition};
pub use new_row::NewRow;
use serde::{Deserialize, Serialize};
use ttl::{Policy, Zone};
pub use ttl_options::{EpochUnit, TtlOptions, TtlRule};

use crate::codec::partition;
use crate::value::Value;
use crate::{Code, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// Counts from 1.
    pub version: u64,
    pub columns: Vec<Column>,
    /// Positions, in key order. With none, each tablet numbers its rows as they arrive.
    pub primary_key: Vec<usize>,
    pub partitioning: Option<Partitioning>,
    pub ttl: Option<Policy>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partitioning {
    pub method: PartitionMethod,
    /// Positions, in the order in which they are hashed.
    pub columns: Vec<usize>,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PartitionMethod {
    Key,
    Hash,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Alteration {
    /// Changes the options that are given, and keeps the rest.
    SetTtl(TtlOptions),
    RemoveTtl,
    /// Drops, renames or retypes the named column. Always refused, with the reason.
    ChangeColumn(String),
}

impl Schema {
    pub fn partitions(&self) -> usize {
        self.partitioning.as_ref().map_or(1, |partitioning| partitioning.count)
    }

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

    pub(crate) fn partition_columns(&self) -> &[usize] {
        self.partitioning.as_ref().map_or(&[], |partitioning| &partitioning.columns)
    }

    /// `value_at` gives a partition column's value, as that column stores it.
    pub(crate) fn partition_of<'a>(&self, value_at: impl Fn(usize) -> &'a Value) -> usize {
        let Some(Partitioning { method, columns, count }) = &self.partitioning else { return 0 };
        match (method, columns.as_slice()) {
            (PartitionMethod::Hash, &[column]) => partition::by_hash(value_at(column), *count),
            _ => partition::by_key(columns.iter().copied().map(value_at), *count),
        }
    }

    /// The next version. `tenant_zone` is pinned if this gives the table its first policy.
    pub fn altered(&self, alteration: &Alteration, tenant_zone: &Zone) -> Result<Self> {
        let ttl = match alteration {
            Alteration::SetTtl(options) => self.policy_with(options, tenant_zone)?,
            Alteration::RemoveTtl => None,
            Alteration::ChangeColumn(name) => return Err(self.refuse_column_change(name)),
        };
        Ok(Self { version: self.version + 1, ttl, ..self.clone() })
    }

    fn refuse_column_change(&self, name: &str) -> crate::Error {
        let Some(column) = self.position(name).map(|position| &self.columns[position]) else {
            return Code::UNKNOWN_COLUMN.error(format!("Unknown column '{name}'"));
        };
        let is_ttl_column = self.ttl.iter().flat_map(Policy::columns).any(|id| id == column.id);
        Code::NOT_SUPPORTED.error(if is_ttl_column {
            format!("Column '{name}' is used by the table's TTL: it cannot be dropped or changed")
        } else {
            "Dropping, renaming or retyping a column is not supported".to_owned()
        })
    }
}
