//! A command of several steps, each with an outcome of its own: what the key-value API writes.
//!
//! A step is one row operation, or a query and what follows from the rows that it finds. Each sees
//! the steps before it, and nothing can come between two. Expired rows are absent throughout.
//!
//! A script carries no zone and no time: its values are already of their columns' types.

use std::collections::BTreeSet;

use raftstore::{Batch, Direction, Position};

use super::failure::Failure;
use super::read::read_or_fail;
use super::{
    Assignment, OnDuplicate, Operation, Outcome, Output, ReadOutcome, ReadRequest, RowWrite,
    Selection, TabletState, Visibility, Write, write,
};
use crate::codec::row::Body;
use crate::codec::{Keys, RowKey};
use crate::expr::{Context, Expr, are_quick};
use crate::schema::NewRow;
use crate::value::Value;
use crate::{Code, Error, Result};

/// The most that one call of the key-value API may send back, other than a page at a time.
const ANSWER_BYTES_MAX: usize = 16 << 20;
/// The most that the keys which one query of a script has matched may take.
const MATCHED_BYTES_MAX: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    pub schema_version: u64,
    pub partition: usize,
    pub steps: Vec<Step>,
    /// Whether a refusal undoes all the steps. If not, it is only that step's outcome.
    pub is_atomic: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Write(RowWrite),
    /// Inserts the row, which must have a key, or gives these of its columns to the one that is in
    /// its way. As a write, its entry would hold each value twice.
    Put(NewRow, Vec<usize>),
    /// Returns the match's columns as they were before.
    Query(Match, Sequel),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// Gone through one after another, each in its own key's order. A row counts once.
    pub ranges: Vec<Keys>,
    pub direction: Direction,
    pub filter: Option<Expr>,
    pub offset: u64,
    pub limit: Option<u64>,
    /// With none, no rows are returned.
    pub columns: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sequel {
    Nothing,
    UpdateEach(Vec<Assignment>),
    DeleteEach,
    IfAny(Operation),
    IfNone(Operation),
}

impl Match {
    pub(crate) fn one_row(key: RowKey, columns: Vec<usize>) -> Self {
        let (ranges, direction) = (vec![Keys::exact(vec![key])], Direction::Forward);
        Self { ranges, direction, filter: None, offset: 0, limit: None, columns }
    }
}

impl Step {
    fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let (filter, assignments) = match self {
            Self::Write(write) => (None, write.operation.assignments()),
            Self::Put(..) => (None, &[][..]),
            Self::Query(Match { filter, .. }, sequel) => (filter.as_ref(), sequel.assignments()),
        };
        filter.into_iter().chain(assignments.iter().map(|assignment| &assignment.value))
    }

    fn rows_max(&self) -> Option<usize> {
        match self {
            Self::Write(_) | Self::Put(..) => Some(1),
            Self::Query(query, _) => query.ranges.iter().map(Keys::rows_max).sum(),
        }
    }
}

impl Sequel {
    fn assignments(&self) -> &[Assignment] {
        match self {
            Self::Nothing | Self::DeleteEach => &[],
            Self::UpdateEach(assignments) => assignments,
            Self::IfAny(operation) | Self::IfNone(operation) => operation.assignments(),
        }
    }
}

impl Script {
    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.steps.iter().flat_map(Step::exprs)
    }

    /// Whether it may be applied on a thread that must not stall.
    pub(crate) fn is_quick(&self) -> bool {
        Keys::are_few(self.steps.iter().map(Step::rows_max).sum()) && are_quick(self.exprs())
    }

    /// Whether a full disk must refuse it.
    pub(super) fn adds_data(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Write(write) => !matches!(write.operation, Operation::Delete { .. }),
            Step::Put(..) => true,
            Step::Query(_, sequel) => !matches!(sequel, Sequel::Nothing | Sequel::DeleteEach),
        })
    }

    /// Changes `state` only on success. On a refusal the caller discards `batch`.
    pub(super) fn apply(
        self,
        at: Position,
        state: &mut TabletState,
        batch: &mut Batch,
        bytes_max: usize,
    ) -> Result<Vec<Result<Outcome>>, Failure> {
        let Self { schema_version, partition, steps, is_atomic } = self;
        let schema = state.schema_at(schema_version)?;
        let write = Write::new(schema, Context::default(), Visibility::HideExpired, Vec::new());
        let mut run = Run { write, partition, at, state: state.clone(), answer_bytes: 0 };
        let outcomes = steps.into_iter().map(|step| match is_atomic {
            true => run.step(step, batch, bytes_max).map(Ok),
            false => run.step_aside(step, batch, bytes_max),
        });
        let outcomes = outcomes.collect::<Result<_, _>>()?;
        *state = run.state;
        Ok(outcomes)
    }
}

struct Run {
    /// Takes each operation in turn.
    write: Write,
    partition: usize,
    at: Position,
    state: TabletState,
    answer_bytes: usize,
}

impl Run {
    /// The step writes to a batch of its own, so that its refusal undoes nothing else.
    fn step_aside(
        &mut self,
        step: Step,
        batch: &mut Batch,
        bytes_max: usize,
    ) -> Result<Result<Outcome>, Failure> {
        let mut own = Batch::new(&*batch);
        let outcome = match self.step(step, &mut own, bytes_max.saturating_sub(batch.bytes())) {
            // The limits on size are the whole script's.
            Err(Failure::Refused(error)) if error.code != Code::WRITE_TOO_LARGE => {
                return Ok(Err(error));
            }
            outcome => outcome?,
        };
        for (key, value) in own.into_writes() {
            match value {
                Some(value) => batch.put(key, value),
                None => batch.delete(key),
            }
        }
        Ok(Ok(outcome))
    }

    fn step(
        &mut self,
        step: Step,
        batch: &mut Batch,
        bytes_max: usize,
    ) -> Result<Outcome, Failure> {
        match step {
            Step::Write(RowWrite { operation, if_absent, returning }) => {
                let outcome = self.write(operation, returning, batch, bytes_max)?;
                Ok(outcome.unless_absent(if_absent)?)
            }
            Step::Put(row, columns) => {
                let operation = self.operation_of_put(row, columns)?;
                self.write(operation, Vec::new(), batch, bytes_max)
            }
            Step::Query(query, sequel) => {
                let (keys, rows) = self.find(query, batch)?;
                let outcome = match self.operation_for(sequel, keys) {
                    Some(operation) => self.write(operation, Vec::new(), batch, bytes_max)?,
                    None => Outcome::default(),
                };
                Ok(Outcome { rows, ..outcome })
            }
        }
    }

    fn write(
        &mut self,
        operation: Operation,
        returning: Vec<usize>,
        batch: &mut Batch,
        bytes_max: usize,
    ) -> Result<Outcome, Failure> {
        self.write.operations.clear();
        self.write.operations.push(operation);
        self.write.returning = returning;
        let outcome = write::apply(&self.write, self.at, &mut self.state, batch, bytes_max)?;
        outcome.rows.iter().try_for_each(|row| count_answer(&mut self.answer_bytes, row))?;
        Ok(outcome)
    }

    fn operation_of_put(&self, row: NewRow, columns: Vec<usize>) -> Result<Operation, Failure> {
        let schema = self.state.schema_at(self.write.schema_version)?;
        let mut values = Body(&row.body).values(schema, columns.iter().copied())?;
        let assignment = |column: usize| {
            let value = values.get_mut(column).map(std::mem::take).unwrap_or_default();
            Assignment { column, value: Expr::Literal(value) }
        };
        let on_duplicate = OnDuplicate::Update(columns.into_iter().map(assignment).collect());
        Ok(Operation::Insert { row, on_duplicate })
    }

    fn operation_for(&self, sequel: Sequel, keys: Vec<RowKey>) -> Option<Operation> {
        let found_any = !keys.is_empty();
        let rows = || Selection::new(self.partition, Keys::exact(keys));
        match sequel {
            Sequel::Nothing => None,
            Sequel::UpdateEach(assignments) => {
                Some(Operation::Update { rows: rows(), assignments })
            }
            Sequel::DeleteEach => Some(Operation::Delete { rows: rows() }),
            Sequel::IfAny(operation) => found_any.then_some(operation),
            Sequel::IfNone(operation) => (!found_any).then_some(operation),
        }
    }

    fn find(
        &mut self,
        query: Match,
        batch: &Batch,
    ) -> Result<(Vec<RowKey>, Vec<Vec<Value>>), Failure> {
        let Match { ranges, direction, filter, offset, limit, columns } = query;
        let schema = self.state.schema_at(self.write.schema_version)?;
        let output = Output::RowsWithKeys(columns.into_iter().map(Expr::Column).collect());
        let (context, visibility) = (self.write.context.clone(), self.write.visibility);
        let mut request = ReadRequest::new(schema, context, visibility, Keys::all(), output);
        (request.direction, request.filter, request.follows_index) = (direction, filter, true);
        let wanted = limit.map(|limit| limit.saturating_add(offset));
        let (mut seen, mut seen_bytes) = (BTreeSet::new(), 0);
        let (mut keys, mut rows) = (Vec::new(), Vec::new());
        for range in ranges {
            (request.keys, request.limit, request.resume) = (range, wanted, None);
            let mut has_more = true;
            while has_more && wanted != Some(seen.len() as u64) {
                let stamp = self.at.stamp;
                let page = read_or_fail(batch, &self.state, stamp, stamp, &request)?;
                let ReadOutcome::Page(page) = page else { unreachable!("now is the stamp") };
                has_more = request.advance(&page);
                for (key, row) in page.keys.into_iter().zip(page.rows) {
                    if wanted == Some(seen.len() as u64) || !seen.insert(key.clone()) {
                        continue;
                    }
                    seen_bytes += size_of::<RowKey>() + key.0.len();
                    if seen_bytes > MATCHED_BYTES_MAX {
                        return Err(too_many_rows().into());
                    }
                    if seen.len() as u64 > offset {
                        count_answer(&mut self.answer_bytes, &row)?;
                        keys.push(key);
                        rows.extend((!row.is_empty()).then_some(row));
                    }
                }
            }
        }
        Ok((keys, rows))
    }
}

fn too_many_rows() -> Error {
    let mib = MATCHED_BYTES_MAX >> 20;
    Code::WRITE_TOO_LARGE.error(format!("The matching rows' keys exceed {mib} MiB: set a limit"))
}

/// Adds `row` to `bytes`, which may not pass [`ANSWER_BYTES_MAX`].
pub(crate) fn count_answer<'a>(
    bytes: &mut usize,
    row: impl IntoIterator<Item = &'a Value>,
) -> Result<()> {
    *bytes += row.into_iter().map(Value::footprint_bytes).sum::<usize>();
    check_answer(*bytes)
}

pub(crate) fn check_answer(bytes: usize) -> Result<()> {
    if bytes <= ANSWER_BYTES_MAX {
        return Ok(());
    }
    let mib = ANSWER_BYTES_MAX >> 20;
    Err(Code::WRITE_TOO_LARGE.error(format!("The rows to return exceed {mib} MiB: ask for fewer")))
}
