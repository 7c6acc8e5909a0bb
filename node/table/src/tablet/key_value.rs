//! The key-value API's row operations, in terms of the three that a tablet applies.
//!
//! They go in a write with [`Visibility::HideExpired`](super::Visibility), under which an expired
//! row counts as absent. These are the rows that each affects:
//!
//! | Operation          | Live row      | Absent or expired row                        |
//! |--------------------|---------------|----------------------------------------------|
//! | insert             | duplicate key | 1                                            |
//! | delete, update     | 1             | 0                                            |
//! | replace            | 2             | 1                                            |
//! | insert_or_update   | 1             | 1                                            |
//! | increment, append  | 1             | 1: the operand, and defaults in the rest     |
//!
//! Each takes cells, which are values at column positions and include the whole primary key.

use super::{Assignment, OnDuplicate, Operation, Outcome, Selection};
use crate::codec::Keys;
use crate::expr::{Context, Expr, Function};
use crate::schema::{Column, Schema};
use crate::value::{ColumnType, Value};
use crate::{Code, Error, Result};

type Cells = Vec<(usize, Value)>;

impl Operation {
    pub fn insert(schema: &Schema, cells: Cells, context: &Context) -> Result<Self> {
        Ok(Self::Insert { row: schema.new_row(cells, context)?, on_duplicate: OnDuplicate::Refuse })
    }

    pub fn replace(schema: &Schema, cells: Cells, context: &Context) -> Result<Self> {
        Ok(Self::Insert {
            row: schema.new_row(cells, context)?,
            on_duplicate: OnDuplicate::Replace,
        })
    }

    pub fn delete(schema: &Schema, cells: Cells, context: &Context) -> Result<Self> {
        Ok(Self::Delete { rows: one_row(schema, cells, context)? })
    }

    pub fn update(schema: &Schema, cells: Cells, context: &Context) -> Result<Self> {
        let assignments = assignments(schema, &cells, context, |_, _, operand| Ok(operand))?;
        Ok(Self::Update { rows: one_row(schema, cells, context)?, assignments })
    }

    pub fn insert_or_update(schema: &Schema, cells: Cells, context: &Context) -> Result<Self> {
        upsert(schema, cells, context, |_, _, operand| Ok(operand))
    }

    /// Adds to integer columns, in which NULL counts as 0.
    pub fn increment(schema: &Schema, cells: Cells, context: &Context) -> Result<Self> {
        upsert(schema, cells, context, |column, old, operand| {
            match (column.column_type, &operand) {
                (ColumnType::Int(..), Expr::Literal(Value::Int(_) | Value::UInt(_))) => {
                    Ok(Expr::call(Function::Add, [or_else(old, Value::Int(0)), operand]))
                }
                _ => Err(wrong_type("increment", column, "integers")),
            }
        })
    }

    /// Adds to the end of string columns, in which NULL counts as empty.
    pub fn append(schema: &Schema, cells: Cells, context: &Context) -> Result<Self> {
        upsert(schema, cells, context, |column, old, operand| {
            match (column.column_type, &operand) {
                (
                    ColumnType::Char(..) | ColumnType::VarChar(..) | ColumnType::VarBinary(_),
                    Expr::Literal(Value::Text(..) | Value::Bytes(_)),
                ) => Ok(Expr::call(Function::Concat, [or_else(old, "".into()), operand])),
                _ => Err(wrong_type("append to", column, "strings")),
            }
        })
    }
}

impl Outcome {
    /// As the key-value API counts them: an update affects its row even if nothing differs.
    pub fn key_value_affected_rows(&self) -> u64 {
        self.inserted + self.deleted + self.matched
    }
}

fn one_row(schema: &Schema, cells: Cells, context: &Context) -> Result<Selection> {
    let (partition, key) = schema.locate(cells, &context.zone)?;
    Ok(Selection::new(partition, Keys::exact(vec![key])))
}

fn upsert(
    schema: &Schema,
    cells: Cells,
    context: &Context,
    combine: impl Fn(&Column, Expr, Expr) -> Result<Expr>,
) -> Result<Operation> {
    let on_duplicate = OnDuplicate::Update(assignments(schema, &cells, context, combine)?);
    Ok(Operation::Insert { row: schema.new_row(cells, context)?, on_duplicate })
}

/// `combine` makes a column's new value from its old one and its cell.
///
/// Unlike SQL's, these writes refresh `ON UPDATE CURRENT_TIMESTAMP` columns even if they change
/// nothing else, so that writing a session again keeps it alive.
fn assignments(
    schema: &Schema,
    cells: &Cells,
    context: &Context,
    combine: impl Fn(&Column, Expr, Expr) -> Result<Expr>,
) -> Result<Vec<Assignment>> {
    let mut assignments = Vec::new();
    for (at, value) in cells.iter().filter(|(at, _)| !schema.primary_key.contains(at)) {
        let value = combine(schema.column(*at)?, Expr::Column(*at), Expr::Literal(value.clone()))?;
        assignments.push(Assignment { column: *at, value });
    }
    for (at, column) in schema.columns.iter().enumerate() {
        if column.on_update_now && cells.iter().all(|(given, _)| *given != at) {
            assignments.push(Assignment { column: at, value: Expr::Literal(column.now(context)?) });
        }
    }
    Ok(assignments)
}

fn or_else(expr: Expr, if_null: Value) -> Expr {
    Expr::call(Function::IfNull, [expr, Expr::Literal(if_null)])
}

fn wrong_type(verb: &str, column: &Column, needed: &str) -> Error {
    let name = &column.name;
    Code::BAD_ARGUMENTS.error(format!("To {verb} '{name}', it and the operand must be {needed}"))
}
