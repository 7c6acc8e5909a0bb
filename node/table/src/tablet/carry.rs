//! Carries a write over to a schema other than the one that it was planned for.
//!
//! A statement that has been applied in some tablets cannot be planned again. If an ALTER TABLE
//! reaches its other tablets first, the rest of it is reworded, as if it had come before.

use super::{Assignment, OnDuplicate, Operation, Selection, Write};
use crate::codec::row::Body;
use crate::expr::Expr;
use crate::schema::{Column, Schema};

impl Write {
    /// `None` if it names a column or an index that is gone, or if a column has changed its type.
    pub(crate) fn carried_over(mut self, planned: &Schema, to: &Schema) -> Option<Self> {
        let positions = to.positions_from(planned);
        let is_unchanged = |(old, at): (&Column, &Option<usize>)| {
            at.is_none_or(|at| to.columns[at].accepts_all_of(old))
        };
        if to.generation != planned.generation
            || !planned.columns.iter().zip(&positions).all(is_unchanged)
            || !self.suits_added_columns(planned, to)
        {
            return None;
        }
        let moved = |at: usize| positions.get(at).copied().flatten();
        let keeps_indexes = to.keeps_indexes_of(planned);
        for operation in &mut self.operations {
            let (rows, assignments) = match operation {
                Operation::Insert { on_duplicate: OnDuplicate::Update(set), .. } => {
                    (None, Some(set))
                }
                Operation::Insert { .. } => (None, None),
                Operation::Update { rows, assignments } => (Some(rows), Some(assignments)),
                Operation::Delete { rows } => (Some(rows), None),
            };
            if let Some(Selection { filter, order, .. }) = rows {
                if !keeps_indexes {
                    return None;
                }
                let mut exprs = filter.iter_mut().chain(order.iter_mut().map(|by| &mut by.value));
                exprs.try_for_each(|expr| renumber(expr, moved))?;
            }
            for Assignment { column, value } in assignments.into_iter().flatten() {
                *column = moved(*column)?;
                renumber(value, moved)?;
            }
        }
        self.returning = self.returning.into_iter().map(moved).collect::<Option<_>>()?;
        Some(Self { schema_version: to.version, ..self })
    }

    /// A row that lacks a column shows the default that it was added with, which the column may
    /// since have been changed to exclude.
    fn suits_added_columns(&self, planned: &Schema, to: &Schema) -> bool {
        let is_added = |at: &usize| planned.position_of(to.columns[*at].id).is_none();
        let mut added = (0..to.columns.len()).filter(is_added);
        let Ok(row) = Body(&[]).values(to, added.clone()) else { return false };
        added.all(|at| to.columns[at].store(row[at].clone(), self.zone()).is_ok())
    }
}

fn renumber(expr: &mut Expr, moved: impl Fn(usize) -> Option<usize>) -> Option<()> {
    let mut is_whole = true;
    *expr = expr.map_columns(&mut |at| {
        is_whole &= moved(at).is_some();
        Expr::Column(moved(at).unwrap_or(at))
    });
    is_whole.then_some(())
}
