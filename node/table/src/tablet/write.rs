//! Applies a write: finds its rows, and inserts, updates or deletes them.

use std::cmp::Ordering;
use std::ops::ControlFlow;

use raftstore::{Batch, Direction, Position, Slice, Source};
use ttl::Policy;

use super::failure::Failure;
use super::update::Update;
use super::{OnDuplicate, Operation, Outcome, Selection, TabletState, Write};
use crate::codec::RowKey;
use crate::codec::row::{self, Body, ColumnSet};
use crate::schema::{NewRow, Schema};
use crate::value::Value;
use crate::{Code, Error};

/// The most that one command may write in one tablet, all of which is in memory at once. A row
/// counts as its key, its value unless it is deleted, and [`ROW_OVERHEAD_BYTES`].
pub const WRITE_BYTES_MAX: usize = 512 << 20;
const ROW_OVERHEAD_BYTES: usize = 64;

/// The most that a write may send back.
const RETURNED_BYTES_MAX: usize = 16 << 20;

/// Changes `state` only on success. On a refusal the caller discards `batch`.
pub(super) fn apply(
    write: &Write,
    at: Position,
    state: &mut TabletState,
    batch: &mut Batch,
    bytes_max: usize,
) -> Result<Outcome, Failure> {
    let schema = state.schema_at(write.schema_version)?;
    let mut writer = Writer {
        write,
        schema,
        hiding: write.visibility.hiding(schema),
        at,
        batch,
        bytes_max,
        rows: state.rows,
        hidden_keys: state.hidden_keys,
        rows_written: 0,
        returned_bytes: 0,
        buffer: Vec::new(),
        outcome: Outcome::default(),
    };
    write.operations.iter().try_for_each(|operation| writer.run(operation))?;
    let Writer { rows, hidden_keys, outcome, .. } = writer;
    state.set_counts(rows, hidden_keys, batch);
    Ok(outcome)
}

struct Writer<'a, 'b> {
    write: &'a Write,
    schema: &'a Schema,
    hiding: Option<&'a Policy>,
    at: Position,
    batch: &'a mut Batch<'b>,
    bytes_max: usize,
    rows: u64,
    hidden_keys: u64,
    rows_written: usize,
    returned_bytes: usize,
    /// The row that is being written.
    buffer: Vec<u8>,
    outcome: Outcome,
}

/// What is under a key.
enum Slot {
    Empty,
    /// An expired row, which this write does not see.
    Hidden,
    Taken(Slice),
}

/// A row that a selection chose. It is a copy, since a slice would pin its whole block.
struct Chosen {
    key: Vec<u8>,
    /// Empty if the row is only to be deleted.
    body: Vec<u8>,
    sort_values: Vec<Value>,
}

impl Writer<'_, '_> {
    fn run(&mut self, operation: &Operation) -> Result<(), Failure> {
        match operation {
            Operation::Insert { row, on_duplicate } => self.insert(row, on_duplicate)?,
            Operation::Update { rows, assignments } => {
                let mut update = Update::new(self.schema, assignments, rows.partition)?;
                for row in self.select(rows, true)? {
                    self.update(&mut update, row.key, Body(&row.body))?;
                }
            }
            Operation::Delete { rows } => {
                for row in self.select(rows, false)? {
                    self.delete(row.key);
                    self.outcome.deleted += 1;
                }
            }
        }
        Ok(self.check_size(0)?)
    }

    fn insert(&mut self, new: &NewRow, on_duplicate: &OnDuplicate) -> Result<(), Failure> {
        let (key, slot) = match new.key() {
            Some(key) => (key.clone(), self.slot(key)?),
            None => {
                self.hidden_keys += 1;
                (RowKey::hidden(self.hidden_keys), Slot::Empty)
            }
        };
        match (slot, on_duplicate) {
            (Slot::Empty, _) => self.rows += 1,
            (Slot::Hidden, _) => {}
            (Slot::Taken(_), OnDuplicate::Replace) => self.outcome.deleted += 1,
            (Slot::Taken(_), OnDuplicate::Ignore) => return Ok(()),
            (Slot::Taken(_), OnDuplicate::Refuse) => {
                return Err(new.duplicate_error(self.schema, &self.write.context.zone).into());
            }
            (Slot::Taken(old), OnDuplicate::Update(assignments)) => {
                let mut update = Update::new(self.schema, assignments, new.partition())?;
                return self.update(&mut update, key.0, Body::of_row(&old)?);
            }
        }
        row::start(self.at, &mut self.buffer);
        self.buffer.extend_from_slice(&new.body);
        self.outcome.inserted += 1;
        self.put_buffer(key.0)
    }

    fn update(&mut self, update: &mut Update, key: Vec<u8>, old: Body) -> Result<(), Failure> {
        let context = &self.write.context;
        self.outcome.matched += 1;
        row::start(self.at, &mut self.buffer);
        if !update.rewrite(old, context, &mut self.buffer)? {
            self.buffer.extend_from_slice(old.0);
            return self.return_buffer();
        }
        self.outcome.changed += 1;
        let Some(new_key) = update.new_key()?.filter(|new_key| new_key.0 != key) else {
            return self.put_buffer(key);
        };
        match self.slot(&new_key)? {
            Slot::Empty => self.rows += 1,
            Slot::Hidden => {}
            Slot::Taken(_) => return Err(update.duplicate_error(&context.zone).into()),
        }
        self.delete(key);
        self.put_buffer(new_key.0)
    }

    fn slot(&self, key: &RowKey) -> Result<Slot, Failure> {
        Ok(match self.batch.get(&key.0)? {
            None => Slot::Empty,
            Some(row) if self.hides(Body::of_row(&row)?)? => Slot::Hidden,
            Some(row) => Slot::Taken(row),
        })
    }

    fn hides(&self, row: Body) -> Result<bool, Failure> {
        let Some(policy) = self.hiding else { return Ok(false) };
        Ok(row.expires_at(policy)?.is_some_and(|expiry| expiry <= self.at.stamp))
    }

    fn select(&self, rows: &Selection, with_bodies: bool) -> Result<Vec<Chosen>, Failure> {
        let context = &self.write.context;
        let limit = rows.limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
        let (needed, mut row) = (ColumnSet::read_by(rows.exprs()), self.schema.blank_row());
        let (mut chosen, mut chosen_bytes) = (Vec::new(), 0);
        rows.keys.walk(self.batch, Direction::Forward, None, |key, value| {
            let body = Body::of_row(value)?;
            if self.hides(body)? {
                return Ok(ControlFlow::Continue(()));
            }
            body.decode(self.schema, &needed, &mut row)?;
            if rows.filter.as_ref().map_or(Ok(true), |filter| filter.accepts(&row, context))? {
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

    fn delete(&mut self, key: Vec<u8>) {
        self.batch.delete(key);
        self.rows -= 1;
        self.rows_written += 1;
    }

    fn put_buffer(&mut self, key: Vec<u8>) -> Result<(), Failure> {
        self.batch.put(key, self.buffer.as_slice());
        self.rows_written += 1;
        self.check_size(0)?;
        self.return_buffer()
    }

    fn return_buffer(&mut self) -> Result<(), Failure> {
        let returning = &self.write.returning;
        if returning.is_empty() {
            return Ok(());
        }
        let (mut wanted, mut row) = (ColumnSet::default(), self.schema.blank_row());
        wanted.extend(returning.iter().copied());
        Body::of_row(&self.buffer)?.decode(self.schema, &wanted, &mut row)?;
        let mut returned = Vec::new();
        for &position in returning {
            self.schema.column(position)?;
            self.returned_bytes += row[position].footprint_bytes();
            if self.returned_bytes > RETURNED_BYTES_MAX {
                return Err(too_large("return", RETURNED_BYTES_MAX).into());
            }
            returned.push(row[position].clone());
        }
        self.outcome.rows.push(returned);
        Ok(())
    }

    /// Refuses the command if what it has written, with `pending_bytes` more, is too much.
    fn check_size(&self, pending_bytes: usize) -> Result<(), Error> {
        let bytes = self.batch.bytes() + self.rows_written * ROW_OVERHEAD_BYTES + pending_bytes;
        if bytes > self.bytes_max { Err(too_large("write", self.bytes_max)) } else { Ok(()) }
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
    chosen.sort_by(|a, b| {
        let pairs = a.sort_values.iter().zip(&b.sort_values).zip(&rows.order);
        let mut orders = pairs
            .map(|((a, b), key)| if key.descending { b.sort_order(a) } else { a.sort_order(b) });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    });
    chosen.truncate(limit);
}

fn too_large(verb: &str, bytes_max: usize) -> Error {
    Code::WRITE_TOO_LARGE.error(format!(
        "The statement would {verb} more than {} MiB in one partition: do it in parts, with LIMIT \
         or a narrower WHERE",
        bytes_max >> 20
    ))
}
