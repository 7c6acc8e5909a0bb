//! Computes a row's next version from a list of assignments.

use super::failure::Failure;
use super::{Assignment, Outcome, Write};
use crate::codec::row::Body;
use crate::codec::{ColumnSet, RowKey};
use crate::schema::{Schema, id_in};
use crate::value::Value;
use crate::{Code, Result};

/// The assignments, and what follows from them for any row.
pub(super) struct Update<'a> {
    schema: &'a Schema,
    assignments: &'a [Assignment],
    partition: usize,
    /// The columns to decode. The rest are copied as bytes.
    read: ColumnSet,
    assigned: ColumnSet,
    /// Those assigned, and those with `ON UPDATE CURRENT_TIMESTAMP`.
    pub written: ColumnSet,
    /// Whether the key or the partition can change.
    may_move: bool,
    /// The latest row, as far as it was read or written.
    row: Vec<Value>,
}

impl<'a> Update<'a> {
    pub fn new(
        schema: &'a Schema,
        assignments: &'a [Assignment],
        partition: usize,
    ) -> Result<Self> {
        let mut assigned = ColumnSet::default();
        for assignment in assignments {
            schema.column(assignment.column)?;
            assigned.insert(assignment.column);
        }
        let mut written = assigned;
        written.extend((0..schema.columns.len()).filter(|&at| schema.columns[at].on_update_now));

        let mut read = ColumnSet::read_by(assignments.iter().map(|assignment| &assignment.value));
        let placing = || schema.primary_key.iter().chain(schema.partition_columns()).copied();
        let may_move = placing().any(|position| written.contains(position));
        if may_move {
            read.extend(placing());
        }
        let row = schema.blank_row();
        Ok(Self { schema, assignments, partition, read, assigned, written, may_move, row })
    }

    /// Appends the new body to `out`. If nothing would change, does not, and returns false.
    pub fn rewrite(
        &mut self,
        old: Body,
        Write { context, ignore, .. }: &Write,
        out: &mut Vec<u8>,
        outcome: &mut Outcome,
    ) -> Result<bool, Failure> {
        let Self { schema, row, .. } = self;
        old.decode(schema, &self.read, row)?;
        for Assignment { column: at, value } in self.assignments {
            let column = &schema.columns[*at];
            row[*at] = if *ignore {
                let value = value.eval(row, context)?.into_owned();
                let (value, warning) = column.store_leniently(value, &context.zone);
                warning.into_iter().for_each(|warning| outcome.warn(|| warning));
                value
            } else {
                column.store(value.eval_to_store(row, context)?, &context.zone)?
            };
        }
        if !old.differs(schema, &self.assigned, row)? {
            return Ok(false);
        }
        for (position, column) in schema.columns.iter().enumerate() {
            if column.on_update_now && !self.assigned.contains(position) {
                row[position] = column.now(context)?;
            }
        }
        old.rewrite(schema, &self.written, row, out)?;
        Ok(true)
    }

    /// The key of the row that was last rewritten, if it can have changed.
    pub fn new_key(&self) -> Result<Option<RowKey>> {
        if !self.may_move {
            return Ok(None);
        }
        if self.schema.partition_of(|position| &self.row[position]) != self.partition {
            return Err(Code::NOT_SUPPORTED.error(
                "An update that moves a row to another partition is not supported: delete the row, \
                 and insert it again",
            ));
        }
        Ok(self.schema.key_of(&self.row))
    }

    /// What the row that was last rewritten was given in its AUTO_INCREMENT column, or 0.
    pub fn assigned_id(&self) -> u64 {
        let mut columns = self.assignments.iter().map(|assignment| assignment.column);
        let column = columns.find(|&at| self.schema.columns[at].auto_increment);
        column.and_then(|at| id_in(&self.row[at])).unwrap_or(0)
    }
}
