//! `PARTITION BY`: which clauses are valid, and which partition a row is in.

use serde::{Deserialize, Serialize};

use super::Schema;
use crate::codec::partition;
use crate::value::{ColumnType, Value};
use crate::{Code, Result};

/// OceanBase's limit.
pub const PARTITIONS_MAX: usize = 8192;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionDefinition {
    pub method: PartitionMethod,
    /// For `KEY()`, none.
    pub columns: Vec<String>,
    pub count: u64,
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

impl PartitionMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "KEY",
            Self::Hash => "HASH",
        }
    }
}

impl Schema {
    pub fn partitions(&self) -> usize {
        self.partitioning.as_ref().map_or(1, |partitioning| partitioning.count)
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

    pub(super) fn partitioned(&self, by: PartitionDefinition) -> Result<Partitioning> {
        let count = match usize::try_from(by.count) {
            Ok(0) => return Err(Code::NO_PARTITIONS.error("The number of partitions cannot be 0")),
            Ok(count @ ..=PARTITIONS_MAX) => count,
            _ => {
                let message = format!("Too many partitions were defined; max is {PARTITIONS_MAX}");
                return Err(Code::TOO_MANY_PARTITIONS.error(message));
            }
        };
        Ok(Partitioning { method: by.method, columns: self.partition_positions(&by)?, count })
    }

    pub(super) fn check_partitioning(&self) -> Result<()> {
        let Some(by) = &self.partitioning else { return Ok(()) };
        for &position in &by.columns {
            let name = &self.columns[position].name;
            let is_integer = matches!(self.columns[position].column_type, ColumnType::Int(..));
            if by.method == PartitionMethod::Hash && !is_integer {
                let message = format!("Field '{name}' is not an integer: use KEY in place of HASH");
                return Err(Code::BAD_PARTITION_COLUMN_TYPE.error(message));
            }
            if self.columns[position].column_type.is_lob() {
                let message = format!("Field '{name}' is of a type that cannot partition a table");
                return Err(Code::BAD_PARTITION_COLUMN_TYPE.error(message));
            }
            if !self.primary_key.is_empty() && !self.primary_key.contains(&position) {
                let message = format!("A PRIMARY KEY must include the partition column '{name}'");
                return Err(Code::PARTITION_COLUMN_NOT_IN_KEY.error(message));
            }
        }
        Ok(())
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
