//! Chooses the rows of an update or a delete, before any is changed.

use std::ops::ControlFlow;

use raftstore::Direction;

use super::Selection;
use super::failure::Failure;
use super::write::{ROW_OVERHEAD_BYTES, Writer};
use crate::codec::ColumnSet;
use crate::codec::row::Body;
use crate::expr::Expr;
use crate::value::Value;
use crate::value::order::row_order;

/// It is a copy, since a slice would pin its whole block.
pub(super) struct Chosen {
    pub key: Vec<u8>,
    /// Empty unless bodies were asked for.
    pub body: Vec<u8>,
    sort_values: Vec<Value>,
}

impl Writer<'_, '_> {
    pub fn select(&self, rows: &Selection, with_bodies: bool) -> Result<Vec<Chosen>, Failure> {
        let context = &self.write.context;
        let accepts = if self.write.ignore { Expr::accepts } else { Expr::accepts_strictly };
        let limit = rows.limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
        let (needed, mut row) = (ColumnSet::read_by(rows.exprs()), self.schema.blank_row());
        let (mut chosen, mut chosen_bytes) = (Vec::new(), 0);
        rows.keys.walk(self.batch, Direction::Forward, None, |key, value| {
            let body = Body::of_row(value)?;
            if self.hides(body)? {
                return Ok(ControlFlow::Continue(()));
            }
            body.decode(self.schema, &needed, &mut row)?;
            if rows.filter.as_ref().map_or(Ok(true), |filter| accepts(filter, &row, context))? {
                let body = if with_bodies { body.0.to_vec() } else { Vec::new() };
                let mut next = Chosen { key: key.to_vec(), body, sort_values: Vec::new() };
                chosen_bytes += next.footprint_bytes();
                for sort_key in &rows.order {
                    let value = sort_key.value.eval(&row, context)?.into_owned();
                    chosen_bytes += value.footprint_bytes();
                    self.check_size(chosen_bytes)?;
                    next.sort_values.push(value);
                }
                chosen.push(next);
            }
            if rows.order.is_empty() && chosen.len() >= limit {
                return Ok(ControlFlow::Break(()));
            }
            // Dropping the losers now and then keeps a small LIMIT over a large table small.
            if chosen.len() > limit.saturating_mul(2) {
                keep_first(&mut chosen, rows, limit);
                chosen_bytes = chosen.iter().map(Chosen::footprint_bytes).sum();
            }
            self.check_size(chosen_bytes)?;
            Ok::<_, Failure>(ControlFlow::Continue(()))
        })?;
        keep_first(&mut chosen, rows, limit);
        Ok(chosen)
    }
}

impl Chosen {
    fn footprint_bytes(&self) -> usize {
        let sort_bytes: usize = self.sort_values.iter().map(Value::footprint_bytes).sum();
        ROW_OVERHEAD_BYTES + self.key.len() + self.body.len() + sort_bytes
    }
}

/// The sort is stable, so ties stay in key order.
fn keep_first(chosen: &mut Vec<Chosen>, rows: &Selection, limit: usize) {
    let descending = || rows.order.iter().map(|key| key.descending);
    chosen.sort_by(|a, b| row_order(a.sort_values.iter().zip(&b.sort_values).zip(descending())));
    chosen.truncate(limit);
}
