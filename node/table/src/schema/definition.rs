//! From `CREATE TABLE` to a schema.

use cluster_config::ColumnId;
use ttl::Zone;

use super::column::same_name;
use super::{ColumnDefinition, PartitionMethod, Partitioning, Schema, TtlOptions};
use crate::value::ColumnType;
use crate::{Code, Error, Result};

pub const COLUMNS_MAX: usize = 1024;

// OceanBase's limits. Sizes are as declared, with four bytes for a character.
pub const PARTITIONS_MAX: usize = 8192;
const KEY_COLUMNS_MAX: usize = 64;
const KEY_BYTES_MAX: u64 = 16 << 10;
const ROW_BYTES_MAX: u64 = 1536 << 10;

// Encoding at most doubles a column, and adds two bytes.
const _: () = assert!(2 * (KEY_BYTES_MAX as usize + KEY_COLUMNS_MAX) < raftstore::KEY_BYTES_MAX);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableDefinition {
    pub columns: Vec<ColumnDefinition>,
    pub primary_key: Vec<String>,
    pub partitioning: Option<PartitionDefinition>,
    pub ttl: TtlOptions,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionDefinition {
    pub method: PartitionMethod,
    /// For `KEY()`, none.
    pub columns: Vec<String>,
    pub count: u64,
}

impl Schema {
    /// Defaults are read in the session's zone, and a TTL policy pins the tenant's.
    pub fn new(table: TableDefinition, session_zone: &Zone, tenant_zone: &Zone) -> Result<Self> {
        check_counts(&table)?;
        let (primary_key, partitioning, ttl) = (Vec::new(), None, None);
        let mut schema = Self { version: 1, columns: Vec::new(), primary_key, partitioning, ttl };
        for (column, id) in table.columns.into_iter().zip(1..) {
            if schema.position(&column.name).is_some() {
                return Err(duplicate_column(&column.name));
            }
            let in_key = table.primary_key.iter().any(|name| same_name(name, &column.name));
            schema.columns.push(column.build(ColumnId(id), in_key, session_zone)?);
        }
        let unknown = |name: &str| {
            Code::UNKNOWN_KEY_COLUMN.error(format!("Key column '{name}' doesn't exist in table"))
        };
        schema.primary_key = schema.positions(&table.primary_key, unknown, duplicate_column)?;
        schema.check_sizes()?;
        schema.partitioning = table.partitioning.map(|by| schema.partitioned(by)).transpose()?;
        schema.ttl = schema.policy_with(&table.ttl, tenant_zone)?;
        Ok(schema)
    }

    fn positions(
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
        let bytes = |position: usize| self.columns[position].column_type.bytes_max();
        if self.primary_key.iter().copied().map(bytes).sum::<u64>() > KEY_BYTES_MAX {
            let message = format!("Specified key was too long; max is {KEY_BYTES_MAX} bytes");
            return Err(Code::KEY_TOO_LONG.error(message));
        }
        if (0..self.columns.len()).map(bytes).sum::<u64>() > ROW_BYTES_MAX {
            let message = format!("Row size too large; max is {ROW_BYTES_MAX} bytes");
            return Err(Code::ROW_TOO_LARGE.error(message));
        }
        Ok(())
    }

    fn partitioned(&self, by: PartitionDefinition) -> Result<Partitioning> {
        let count = match usize::try_from(by.count) {
            Ok(0) => return Err(Code::NO_PARTITIONS.error("The number of partitions cannot be 0")),
            Ok(count @ ..=PARTITIONS_MAX) => count,
            _ => {
                let message = format!("Too many partitions were defined; max is {PARTITIONS_MAX}");
                return Err(Code::TOO_MANY_PARTITIONS.error(message));
            }
        };
        let columns = self.partition_positions(&by)?;
        for &position in &columns {
            let name = &self.columns[position].name;
            let is_integer = matches!(self.columns[position].column_type, ColumnType::Int(..));
            if by.method == PartitionMethod::Hash && !is_integer {
                let message = format!("Field '{name}' is not an integer: use KEY in place of HASH");
                return Err(Code::BAD_PARTITION_COLUMN_TYPE.error(message));
            }
            if !self.primary_key.is_empty() && !self.primary_key.contains(&position) {
                let message = format!("A PRIMARY KEY must include the partition column '{name}'");
                return Err(Code::PARTITION_COLUMN_NOT_IN_KEY.error(message));
            }
        }
        Ok(Partitioning { method: by.method, columns, count })
    }

    fn partition_positions(&self, by: &PartitionDefinition) -> Result<Vec<usize>> {
        if by.method == PartitionMethod::Hash && by.columns.len() != 1 {
            return Err(Code::SYNTAX.error("PARTITION BY HASH takes one column"));
        }
        if by.columns.is_empty() {
            if self.primary_key.is_empty() {
                let message = "PARTITION BY KEY() needs a primary key, or a list of columns";
                return Err(Code::UNKNOWN_PARTITION_COLUMN.error(message));
            }
            // In the table's order, not the key's.
            return Ok((0..self.columns.len())
                .filter(|at| self.primary_key.contains(at))
                .collect());
        }
        let unknown = |name: &str| {
            let code = match by.method {
                PartitionMethod::Key => Code::UNKNOWN_PARTITION_COLUMN,
                PartitionMethod::Hash => Code::UNKNOWN_COLUMN,
            };
            code.error(format!("Unknown column '{name}' in 'partition function'"))
        };
        self.positions(&by.columns, unknown, |name| {
            Code::DUPLICATE_PARTITION_COLUMN.error(format!("Duplicate partition field '{name}'"))
        })
    }
}

fn check_counts(table: &TableDefinition) -> Result<()> {
    if table.columns.is_empty() {
        return Err(Code::NO_COLUMNS.error("A table must have at least 1 column"));
    }
    if table.columns.len() > COLUMNS_MAX {
        return Err(Code::TOO_MANY_COLUMNS.error(format!("Too many columns; max is {COLUMNS_MAX}")));
    }
    if table.primary_key.len() > KEY_COLUMNS_MAX {
        let message = format!("Too many key parts specified; max is {KEY_COLUMNS_MAX}");
        return Err(Code::TOO_MANY_KEY_PARTS.error(message));
    }
    Ok(())
}

fn duplicate_column(name: &str) -> Error {
    Code::DUPLICATE_COLUMN.error(format!("Duplicate column name '{name}'"))
}
