//! What an ALTER TABLE asks of the rows, besides new indexes and CHECK constraints.
//!
//! While the statement is being proved, its demands are part of the table's schema. Writes keep to
//! them, and each tablet holds its older rows to them.

use cluster_config::ColumnId;
use serde::{Deserialize, Serialize};
use ttl::Zone;

use super::{Column, Schema, id_in};
use crate::codec::row;
use crate::value::Value;
use crate::{Code, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Demand {
    /// What the column with this id is to become must hold each value as it is stored.
    Fit(Column),
    Convertible(Box<Conversion>),
    /// The column is to be AUTO_INCREMENT, starting at this id.
    IdBelow(ColumnId, u64),
    /// With the message that refuses a row.
    NoRows(String),
}

/// A column whose values change their stored form. It takes a new id, so a row's field says which
/// form it is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Conversion {
    pub from: Column,
    pub to: Column,
    /// The statement's, for going to or from a TIMESTAMP.
    pub zone: Zone,
}

impl Conversion {
    /// For a value that has been shown to be convertible.
    pub fn apply(&self, value: Value) -> Value {
        self.to.store_leniently(value, &self.zone).0
    }
}

impl Demand {
    /// The position of the column that it reads.
    pub(super) fn column(&self, schema: &Schema) -> Option<usize> {
        schema.position_of(match self {
            Self::Fit(column) => column.id,
            Self::Convertible(conversion) => conversion.from.id,
            Self::IdBelow(column, _) => *column,
            Self::NoRows(_) => return None,
        })
    }

    pub(super) fn check(&self, schema: &Schema, row: &[Value]) -> Result<()> {
        match (self, self.column(schema)) {
            (Self::NoRows(message), _) => Err(Code::NOT_SUPPORTED.error(message)),
            (Self::Fit(column), Some(at)) => check_fit(column, &row[at]),
            (Self::Convertible(it), Some(at)) => store(&it.to, &row[at], &it.zone).map(drop),
            (Self::IdBelow(_, first), Some(at)) => check_id(&schema.columns[at], &row[at], *first),
            (_, None) => Ok(()),
        }
    }
}

fn store(column: &Column, value: &Value, zone: &Zone) -> Result<Value> {
    if value.is_null() && !column.nullable {
        let name = &column.name;
        let message = format!("Invalid use of NULL value: column '{name}' is to be NOT NULL");
        return Err(Code::NULL_IN_COLUMN.error(message));
    }
    column.store(value.clone(), zone)
}

fn check_fit(column: &Column, value: &Value) -> Result<()> {
    let zone = Zone::utc();
    if row::is_stored_alike(&store(column, value, &zone)?, value) {
        return Ok(());
    }
    Err(Code::NOT_SUPPORTED.error(format!(
        "The new type of column '{}' would change the value '{}': update such rows first",
        column.name,
        value.excerpt(&zone)
    )))
}

fn check_id(column: &Column, value: &Value, first: u64) -> Result<()> {
    let problem = match id_in(value) {
        Some(0) => "numbering the rows that hold 0 is not supported: update them first".to_owned(),
        Some(id) if id >= first => format!("a row has {id}: give a higher AUTO_INCREMENT = n"),
        _ => return Ok(()),
    };
    let name = &column.name;
    Err(Code::NOT_SUPPORTED
        .error(format!("Column '{name}' is to be AUTO_INCREMENT from {first}, but {problem}")))
}
