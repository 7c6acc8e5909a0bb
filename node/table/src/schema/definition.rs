//! From `CREATE TABLE` to a schema.

use cluster_config::ColumnId;
use ttl::Zone;

use super::index_definition::INDEX_BYTES_MAX;
use super::names::same_name;
use super::{
    CheckDefinition, ColumnDefinition, IndexDefinition, PartitionDefinition, Readiness, Schema,
    TtlOptions, check_comment,
};
use crate::value::{Collation, ColumnType};
use crate::{Code, Error, Result};

pub const COLUMNS_MAX: usize = 1024;

// OceanBase's limits. Sizes are as declared, with four bytes for a character.
pub(super) const KEY_COLUMNS_MAX: usize = 64;
const KEY_BYTES_MAX: u64 = 16 << 10;
const ROW_BYTES_MAX: u64 = 1536 << 10;

/// What a TEXT, BLOB or JSON column counts as in a row. Its values have a limit of their own.
const LOB_BYTES: u64 = 16;

// An index entry holds two keys. Encoding at most doubles a column, and adds a few bytes.
const _: () = assert!(
    2 * (KEY_BYTES_MAX + INDEX_BYTES_MAX) as usize + 16 * KEY_COLUMNS_MAX
        < raftstore::KEY_BYTES_MAX
);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableDefinition {
    pub columns: Vec<ColumnDefinition>,
    pub primary_key: Vec<String>,
    pub partitioning: Option<PartitionDefinition>,
    pub ttl: TtlOptions,
    pub indexes: Vec<IndexDefinition>,
    pub checks: Vec<CheckDefinition>,
    /// `None` if it names none, and no database has yet lent it one.
    pub collation: Option<Collation>,
    pub comment: String,
    /// `AUTO_INCREMENT = n`
    pub first_id: u64,
}

impl Schema {
    /// Defaults are read in the session's zone, and a TTL policy pins the tenant's.
    pub fn new(table: TableDefinition, session_zone: &Zone, tenant_zone: &Zone) -> Result<Self> {
        check_counts(&table)?;
        let (collation, first_id) = (table.collation.unwrap_or_default(), table.first_id);
        let mut schema =
            Self { version: 1, collation, first_id, comment: table.comment, ..Self::default() };
        for (column, id) in table.columns.into_iter().zip(1..) {
            if schema.position(&column.name).is_some() {
                return Err(duplicate_column(&column.name));
            }
            let in_key = table.primary_key.iter().any(|name| same_name(name, &column.name));
            schema.columns.push(column.build(ColumnId(id), in_key, collation, session_zone)?);
        }
        schema.primary_key =
            schema.positions(&table.primary_key, unknown_key_column, duplicate_column)?;
        schema.partitioning = table.partitioning.map(|by| schema.partitioned(by)).transpose()?;
        schema.ttl = schema.policy_with(&table.ttl, tenant_zone)?;
        table.indexes.iter().try_for_each(|index| schema.add_index(index, Readiness::Ready))?;
        table.checks.iter().try_for_each(|check| schema.add_check(check, Readiness::Ready))?;
        schema.finish()?;
        Ok(schema)
    }

    /// The rules about a table as a whole, which hold after an ALTER as after a CREATE.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.check_partitioning()?;
        self.check_sizes()?;
        self.finish_indexes()?;
        self.check_checks()?;
        check_comment(&self.comment, "the table")?;
        if self.columns.iter().filter(|column| column.auto_increment).count() > 1 {
            let message = "Incorrect table definition; there can be only one auto column";
            return Err(Code::BAD_AUTO_INCREMENT.error(message));
        }
        Ok(())
    }

    pub(super) fn check_column_count(&self) -> Result<()> {
        if self.columns.len() > COLUMNS_MAX { Err(too_many_columns()) } else { Ok(()) }
    }

    pub(super) fn positions(
        &self,
        names: &[String],
        unknown: impl Fn(&str) -> Error,
        repeated: impl Fn(&str) -> Error,
    ) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for name in names {
            let position = self.position(name).ok_or_else(|| unknown(name))?;
            if positions.contains(&position) {
                return Err(repeated(name));
            }
            positions.push(position);
        }
        Ok(positions)
    }

    fn check_sizes(&self) -> Result<()> {
        self.check_key(&self.primary_key_parts(), KEY_BYTES_MAX)?;
        let bytes = |of: ColumnType| if of.is_lob() { LOB_BYTES } else { of.bytes_max() };
        if self.columns.iter().map(|it| bytes(it.column_type)).sum::<u64>() > ROW_BYTES_MAX {
            let message = format!("Row size too large; max is {ROW_BYTES_MAX} bytes");
            return Err(Code::ROW_TOO_LARGE.error(message));
        }
        Ok(())
    }
}

fn check_counts(table: &TableDefinition) -> Result<()> {
    if table.columns.is_empty() {
        return Err(Code::NO_COLUMNS.error("A table must have at least 1 column"));
    }
    if table.columns.len() > COLUMNS_MAX {
        return Err(too_many_columns());
    }
    if table.primary_key.len() > KEY_COLUMNS_MAX {
        return Err(too_many_key_parts());
    }
    Ok(())
}

pub(super) fn too_many_columns() -> Error {
    Code::TOO_MANY_COLUMNS.error(format!("Too many columns; max is {COLUMNS_MAX}"))
}

pub(super) fn too_many_key_parts() -> Error {
    Code::TOO_MANY_KEY_PARTS
        .error(format!("Too many key parts specified; max is {KEY_COLUMNS_MAX}"))
}

pub(super) fn unknown_key_column(name: &str) -> Error {
    Code::UNKNOWN_KEY_COLUMN.error(format!("Key column '{name}' doesn't exist in table"))
}

pub(super) fn duplicate_column(name: &str) -> Error {
    Code::DUPLICATE_COLUMN.error(format!("Duplicate column name '{name}'"))
}
