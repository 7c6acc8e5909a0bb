//! The steps of a query that follow its tablets: grouping, HAVING, DISTINCT, ORDER BY and LIMIT.
//!
//! Pages go in and rows come out, with no I/O. A row comes out at once unless a step must see all
//! rows first, and whatever such a step holds is counted against a limit.

use std::collections::HashSet;

use table::Result;
use table::expr::{Context, Expr, Group};
use table::value::{ColumnType, Value};

use super::Row;
use super::groups::Summarizer;
use super::held::{Held, row_bytes};
use super::sorter::Sorter;
use crate::plan::{Selection, Steps};

pub struct Batch {
    pub rows: Vec<Row>,
    pub groups: Vec<Group>,
    pub is_last: bool,
}

impl Batch {
    pub fn of(rows: Vec<Row>, is_last: bool) -> Self {
        Self { rows, groups: Vec::new(), is_last }
    }
}

pub struct Pipeline {
    /// For rows that no tablet has filtered.
    selection: Option<Selection>,
    groups: Option<Summarizer>,
    context: Context,
    tail: Tail,
}

/// The steps after grouping.
struct Tail {
    types: Vec<ColumnType>,
    having: Option<Expr>,
    width: usize,
    distinct: Option<(HashSet<Vec<u8>>, Held)>,
    sorter: Option<Sorter>,
    to_skip: u64,
    to_send: u64,
    ready: Vec<Row>,
    ready_held: Held,
}

impl Pipeline {
    pub fn new(selection: Option<Selection>, steps: Steps) -> Self {
        let Steps { context, summary, types, having, width, distinct, order, offset, count } =
            steps;
        let tail = Tail {
            types,
            having,
            width,
            distinct: distinct.then(Default::default),
            sorter: (!order.is_empty()).then(|| Sorter::new(order, count.saturating_add(offset))),
            to_skip: offset,
            to_send: count,
            ready: Vec::new(),
            ready_held: Held::default(),
        };
        Self { selection, groups: summary.map(Summarizer::new), context, tail }
    }

    /// Whether the LIMIT has been reached.
    pub fn is_satisfied(&self) -> bool {
        self.tail.to_send == 0
    }

    /// Roughly how many rows it takes work on to take in this batch.
    pub fn work(&self, batch: &Batch) -> usize {
        let partials = batch.groups.iter().flat_map(|group| &group.partials);
        let kept: usize = partials.map(|partial| 1 + partial.rows_kept()).sum();
        let grouped = self.groups.as_ref().map_or(0, Summarizer::work);
        let sorted = self.tail.sorter.as_ref().map_or(0, Sorter::len);
        batch.rows.len() + batch.groups.len() + kept + grouped + sorted
    }

    /// Returns the rows that are ready for the client.
    pub fn take_in(&mut self, batch: Batch) -> Result<Vec<Row>> {
        let Self { selection, groups, context, tail } = self;
        let filter = selection.as_ref().and_then(|selection| selection.filter.as_ref());
        for row in batch.rows {
            match (&mut *groups, &*selection) {
                _ if !accepts(filter, &row, context)? => {}
                (Some(groups), _) => groups.add(&row, context)?,
                (None, Some(local)) => {
                    tail.push(evaluate(&local.values, &row, context)?, context)?
                }
                (None, None) => tail.push(row, context)?,
            }
        }
        if let Some(groups) = groups {
            batch.groups.into_iter().try_for_each(|group| groups.merge(group, context))?;
        }
        if batch.is_last {
            if let Some(groups) = groups.take() {
                groups.finish(context, |row| tail.push(row, context))?;
            }
            for row in tail.sorter.take().map(Sorter::finish).unwrap_or_default() {
                tail.send(row)?;
            }
        }
        tail.ready_held = Held::default();
        Ok(std::mem::take(&mut tail.ready))
    }
}

impl Tail {
    fn push(&mut self, mut row: Row, context: &Context) -> Result<()> {
        cast(&mut row, &self.types, context);
        if !accepts(self.having.as_ref(), &row, context)? {
            return Ok(());
        }
        if let Some((seen, held)) = &mut self.distinct {
            let identity = identity(&row[..self.width]);
            let bytes = 2 * size_of::<Vec<u8>>() + identity.len();
            if !seen.insert(identity) {
                return Ok(());
            }
            held.add(bytes, "DISTINCT")?;
        }
        match &mut self.sorter {
            Some(sorter) => sorter.push(row),
            None => self.send(row),
        }
    }

    fn send(&mut self, mut row: Row) -> Result<()> {
        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else if self.to_send > 0 {
            self.to_send -= 1;
            row.truncate(self.width);
            self.ready_held.add(row_bytes(&row), "the result")?;
            self.ready.push(row);
        }
        Ok(())
    }
}

fn accepts(filter: Option<&Expr>, row: &[Value], context: &Context) -> Result<bool> {
    filter.map_or(Ok(true), |filter| filter.accepts(row, context))
}

pub fn evaluate(exprs: &[Expr], row: &[Value], context: &Context) -> Result<Row> {
    let mut held = Held::default();
    let value = |expr: &Expr| {
        let value = expr.eval(row, context)?.into_owned();
        held.add(value.footprint_bytes(), "one row")?;
        Ok(value)
    };
    exprs.iter().map(value).collect()
}

/// Gives each value the type that its column announces, which sorting and the wire rely on.
pub fn cast(row: &mut [Value], types: &[ColumnType], context: &Context) {
    for (value, column_type) in row.iter_mut().zip(types) {
        *value = column_type.cast(std::mem::take(value), &context.zone);
    }
}

/// Bytes that are equal just if the rows are.
fn identity(row: &[Value]) -> Vec<u8> {
    let mut identity = Vec::new();
    row.iter().for_each(|value| value.write_identity(&mut identity));
    identity
}
