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
use crate::schema::{Column, ColumnDefault, Schema};
use crate::value::{ColumnType, Value};
use crate::{Code, Error, Result};

pub type Cells = Vec<(usize, Value)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Get,
    Insert,
    Delete,
    Update,
    InsertOrUpdate,
    Replace,
    /// Adds to integer columns, in which NULL counts as 0.
    Increment,
    /// Adds to the end of string columns, in which NULL counts as empty.
    Append,
}

/// A verb, made ready for a tablet.
#[derive(Clone, Debug, PartialEq)]
pub struct RowWrite {
    pub operation: Operation,
    /// The refusal to give if it finds no row.
    pub if_absent: Option<Error>,
    /// The columns to send back, as they are afterwards.
    pub returning: Vec<usize>,
}

impl Verb {
    pub fn may_insert(self) -> bool {
        !matches!(self, Self::Get | Self::Delete | Self::Update)
    }

    /// Whether its cells are operands, and not the new values.
    pub fn accumulates(self) -> bool {
        matches!(self, Self::Increment | Self::Append)
    }

    /// `id` goes into the AUTO_INCREMENT column of a new row, and leaves that of an old one alone.
    pub(crate) fn operation(
        self,
        schema: &Schema,
        mut cells: Cells,
        id: Option<u64>,
        context: &Context,
    ) -> Result<Operation> {
        let generated = schema.auto_increment().zip(id.map(Value::UInt));
        cells.retain(|(at, _)| generated.as_ref().is_none_or(|(position, _)| at != position));
        let on_duplicate = match self {
            Self::Get => return Err(Code::BAD_ARGUMENTS.error("A get writes nothing")),
            Self::Delete => {
                return Ok(Operation::Delete { rows: one_row(schema, cells, context)? });
            }
            Self::Update => {
                let assignments = self.assignments(schema, &cells, context)?;
                return Ok(Operation::Update {
                    rows: one_row(schema, cells, context)?,
                    assignments,
                });
            }
            Self::Insert => OnDuplicate::Refuse,
            Self::Replace => OnDuplicate::Replace,
            Self::InsertOrUpdate | Self::Increment | Self::Append => {
                OnDuplicate::Update(self.assignments(schema, &cells, context)?)
            }
        };
        let row = schema.new_row(cells.into_iter().chain(generated), context)?;
        Ok(Operation::Insert { row, on_duplicate })
    }

    /// As [`Self::operation`]. But operands that make no valid row by themselves, such as a
    /// decrement under `CHECK (n >= 0)`, can still change one that is there.
    pub(crate) fn plan(
        self,
        schema: &Schema,
        cells: Cells,
        id: Option<u64>,
        context: &Context,
    ) -> Result<(Operation, Option<Error>)> {
        if !self.accumulates() || id.is_some() {
            return Ok((self.operation(schema, cells, id, context)?, None));
        }
        let assignments = self.assignments(schema, &cells, context)?;
        match schema.new_row(cells.iter().cloned(), context) {
            Ok(row) => Ok((
                Operation::Insert { row, on_duplicate: OnDuplicate::Update(assignments) },
                None,
            )),
            Err(error) if matches!(error.code, Code::NO_DEFAULT | Code::CHECK_VIOLATED) => {
                let rows = one_row(schema, cells, context)?;
                Ok((Operation::Update { rows, assignments }, Some(error)))
            }
            Err(error) => Err(error),
        }
    }

    /// What it does to a row that is there.
    ///
    /// Unlike SQL's, these writes refresh `ON UPDATE CURRENT_TIMESTAMP` columns even if they change
    /// nothing else, so that writing a session again keeps it alive.
    pub(crate) fn assignments(
        self,
        schema: &Schema,
        cells: &Cells,
        context: &Context,
    ) -> Result<Vec<Assignment>> {
        let mut assignments: Vec<Assignment> = Vec::new();
        for (at, value) in cells.iter().filter(|(at, _)| !schema.primary_key.contains(at)) {
            let value = self.new_value(schema.column(*at)?, Expr::Column(*at), value.clone())?;
            assignments.push(Assignment { column: *at, value });
        }
        for (at, column) in schema.columns.iter().enumerate() {
            // One of the key too: the tablet is not told the time.
            if column.on_update_now && assignments.iter().all(|set| set.column != at) {
                let value = Expr::Literal(column.now(context)?);
                assignments.push(Assignment { column: at, value });
            }
        }
        Ok(assignments)
    }

    fn new_value(self, column: &Column, old: Expr, operand: Value) -> Result<Expr> {
        use ColumnType::{Blob, Char, Int, Text, VarBinary, VarChar};
        let (function, if_null) = match (self, column.column_type, &operand) {
            (Self::Increment, Int(..), Value::Int(_) | Value::UInt(_)) => {
                (Function::Add, 0_i64.into())
            }
            (Self::Increment, ..) => return Err(wrong_type("increment", column, "integers")),
            (
                Self::Append,
                Char(..) | VarChar(..) | Text(..) | VarBinary(_) | Blob(_),
                Value::Text(..) | Value::Bytes(_),
            ) => (Function::Concat, "".into()),
            (Self::Append, ..) => return Err(wrong_type("append to", column, "strings")),
            _ => return Ok(Expr::Literal(operand)),
        };
        Ok(Expr::call(function, [or_else(old, if_null), Expr::Literal(operand)]))
    }
}

impl Outcome {
    /// See [`RowWrite::if_absent`].
    pub(crate) fn unless_absent(self, refusal: Option<Error>) -> Result<Self> {
        refusal.filter(|_| self.matched == 0).map_or(Ok(self), Err)
    }

    /// As the key-value API counts them: a write affects a row even if nothing differs.
    pub fn key_value_affected_rows(&self) -> u64 {
        self.inserted + self.deleted + self.replaced_alike + self.matched
    }
}

/// The columns that an insert-or-update of `cells` changes in a row that is there. `None` unless
/// its new row has all their values.
pub(crate) fn overwritten_columns(schema: &Schema, cells: &Cells) -> Option<Vec<usize>> {
    let given = cells.iter().map(|(at, _)| *at);
    let mut columns: Vec<usize> = given.filter(|at| !schema.primary_key.contains(at)).collect();
    for (at, column) in schema.columns.iter().enumerate() {
        if column.on_update_now && !columns.contains(&at) {
            let starts_now = matches!(column.default, Some(ColumnDefault::Now(_)));
            if !starts_now || schema.primary_key.contains(&at) {
                return None;
            }
            columns.push(at);
        }
    }
    Some(columns)
}

fn one_row(schema: &Schema, cells: Cells, context: &Context) -> Result<Selection> {
    let (partition, key) = schema.locate(cells, &context.zone)?;
    Ok(Selection::new(partition, Keys::exact(vec![key])))
}

fn or_else(expr: Expr, if_null: Value) -> Expr {
    Expr::call(Function::IfNull, [expr, Expr::Literal(if_null)])
}

fn wrong_type(verb: &str, column: &Column, needed: &str) -> Error {
    let name = &column.name;
    Code::BAD_ARGUMENTS.error(format!("To {verb} '{name}', it and the operand must be {needed}"))
}
