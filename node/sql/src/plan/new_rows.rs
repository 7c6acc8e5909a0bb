//! Makes an INSERT's operations of its values: defaults, IGNORE, AUTO_INCREMENT and `VALUES(c)`.
//!
//! Ids take a message to get, so it goes in two steps. A [`Draft`] says how many it needs, and is
//! finished once they are there. A row with a bad value fails before that, and uses up none.

use std::ops::Range;
use std::sync::Arc;

use table::expr::{Context, Expr};
use table::schema::{Column, Schema};
use table::tablet::{Assignment, Cells, OnDuplicate, Operation, Visibility, Write};
use table::value::Value;
use table::{Code, Error, Result};

use super::template::Budget;

/// Rows that alternate between given and generated ids share the last run beyond this many.
const RUNS_MAX: usize = 64;
/// Up to this many rows, the tablets say which of the generated ids they have used.
const RETURNED_ROWS_MAX: usize = 100_000;

/// What holds for all the rows of a statement.
pub struct NewRows {
    pub schema: Arc<Schema>,
    /// Those named by a PARTITION clause, in order.
    pub partitions: Option<Vec<usize>>,
    /// An update here still reads columns past the row's own.
    pub on_duplicate: OnDuplicate,
    pub remembered: Option<usize>,
    pub lenient: bool,
    /// `NO_AUTO_VALUE_ON_ZERO`
    pub keeps_zero: bool,
    pub context: Context,
    pub visibility: Visibility,
}

#[derive(Default)]
pub struct Draft {
    /// How many rows the statement has had, these included.
    pub records: u64,
    pub operations: Vec<Operation>,
    /// The first row that needs an id, and all after it.
    waiting: Vec<Waiting>,
    pub runs: Vec<IdRun>,
    pub highest_given_id: u64,
    pub last_given_id: u64,
    budget: Budget,
}

struct Waiting {
    number: u64,
    cells: Cells,
    extras: Vec<Value>,
    needs_id: bool,
}

/// So many consecutive ids are needed, above one that an earlier row was given.
#[derive(Clone, Copy)]
pub struct IdRun {
    pub count: u64,
    pub above: u64,
}

impl Draft {
    /// For `rows` rows that come after `records` others.
    pub fn new(records: u64, rows: usize) -> Self {
        Self { records, operations: Vec::with_capacity(rows), ..Self::default() }
    }

    pub fn rows(&self) -> usize {
        self.operations.len() + self.waiting.len()
    }

    fn ask_for_id(&mut self) {
        let (above, is_full) = (self.highest_given_id, self.runs.len() == RUNS_MAX);
        match self.runs.last_mut() {
            Some(run) if run.above == above || is_full => {
                *run = IdRun { count: run.count + 1, above }
            }
            _ => self.runs.push(IdRun { count: 1, above }),
        }
    }
}

impl NewRows {
    /// Adds a row, or the error that working out its values gave.
    pub fn add(&self, draft: &mut Draft, cells: Result<Cells>, extras: Vec<Value>) -> Result<()> {
        draft.records += 1;
        let number = draft.records;
        let add = || {
            let mut cells = cells?;
            let needs_id = self.note_id(draft, &mut cells, number)?;
            let waits = needs_id || !draft.waiting.is_empty();
            if self.lenient || waits {
                self.complete(&mut cells, number)?;
            }
            if !waits {
                return self.push(draft, cells, &extras, number);
            }
            let values = cells.iter().map(|(_, value)| value).chain(&extras);
            draft.budget.spend(values.map(Value::footprint_bytes).sum())?;
            draft.waiting.push(Waiting { number, cells, extras, needs_id });
            Ok(())
        };
        add().map_err(|error| at_row(error, number))
    }

    /// Whether the row needs an id, in which case it is left without one.
    fn note_id(&self, draft: &mut Draft, cells: &mut Cells, number: u64) -> Result<bool> {
        let Some(position) = self.schema.auto_increment() else { return Ok(false) };
        let index = cells.iter().position(|(at, _)| *at == position);
        let given = index.map(|index| cells.swap_remove(index).1).filter(|it| !it.is_null());
        let given = given.map(|it| self.store(&self.schema.columns[position], it, number));
        match given.transpose()? {
            Some(id) if self.keeps_zero || id.truth() == Some(true) => {
                draft.last_given_id = id_of(&id);
                draft.highest_given_id = draft.highest_given_id.max(draft.last_given_id);
                cells.push((position, id));
                Ok(false)
            }
            _ => {
                draft.ask_for_id();
                Ok(true)
            }
        }
    }

    /// Converts the values, and sees that each column that has none can do without.
    fn complete(&self, cells: &mut Cells, number: u64) -> Result<()> {
        for (position, value) in cells.iter_mut() {
            *value = self.store(&self.schema.columns[*position], std::mem::take(value), number)?;
        }
        for (position, column) in self.schema.columns.iter().enumerate() {
            let is_required =
                !column.nullable && column.default.is_none() && !column.auto_increment;
            if is_required && cells.iter().all(|(given, _)| *given != position) {
                cells.push((position, default_of(column, self.lenient, &self.context)?));
            }
        }
        Ok(())
    }

    fn store(&self, column: &Column, value: Value, number: u64) -> Result<Value> {
        if !self.lenient {
            return column.store(value, &self.context.zone);
        }
        let (value, warning) = column.store_leniently(value, &self.context.zone);
        warning.into_iter().for_each(|warning| self.context.warn(at_row(warning, number)));
        Ok(value)
    }

    fn push(&self, draft: &mut Draft, cells: Cells, extras: &[Value], number: u64) -> Result<()> {
        let on_duplicate = match &self.on_duplicate {
            OnDuplicate::Update(updates) => OnDuplicate::Update(self.with_proposed(
                updates,
                &cells,
                extras,
                &mut draft.budget,
            )?),
            plain => plain.clone(),
        };
        let row =
            self.schema.new_row(cells, &self.context).and_then(|row| match &self.partitions {
                Some(named) if named.binary_search(&row.partition()).is_err() => {
                    let message = "Found a row not matching the given partition set";
                    Err(Code::ROW_OUTSIDE_PARTITIONS.error(message))
                }
                _ => Ok(row),
            });
        match row {
            Ok(row) => {
                draft.budget.spend(row.footprint_bytes())?;
                draft.operations.push(Operation::Insert { row, on_duplicate });
            }
            Err(error)
                if self.lenient
                    && matches!(
                        error.code,
                        Code::CHECK_VIOLATED | Code::ROW_OUTSIDE_PARTITIONS
                    ) =>
            {
                self.context.warn(at_row(error, number));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Puts one row's values in place of each `VALUES(c)`, and stops copying when the budget is spent.
    fn with_proposed(
        &self,
        updates: &[Assignment],
        cells: &Cells,
        extras: &[Value],
        budget: &mut Budget,
    ) -> Result<Vec<Assignment>> {
        budget.spend(updates.iter().map(|update| Budget::cost(&update.value)).sum())?;
        let columns = &self.schema.columns;
        let proposed = |position: usize| match cells.iter().find(|(given, _)| *given == position) {
            _ if position >= columns.len() => Ok(extras[position - columns.len()].clone()),
            Some((_, value)) => columns[position].store(value.clone(), &self.context.zone),
            None => columns[position].default_value(&self.context),
        };
        // A value that has no place in its column is reported when the row is made.
        let mut substitute = |position: usize| match position.checked_sub(columns.len()) {
            Some(position) if budget.check().is_ok() => {
                let value = proposed(position).unwrap_or_default();
                budget.spend(value.footprint_bytes()).ok();
                Expr::Literal(value)
            }
            _ => Expr::Column(position),
        };
        let bind = |update: &Assignment| Assignment {
            column: update.column,
            value: update.value.map_columns(&mut substitute),
        };
        let bound = updates.iter().map(bind).collect();
        budget.check().map(|()| bound)
    }

    /// `ids` has a range for each of the draft's runs. If the write returns rows, they start with
    /// the AUTO_INCREMENT column, if there is one, and end with the remembered one.
    pub fn finish(&self, mut draft: Draft, ids: &[Range<u64>]) -> Result<Write> {
        let (mut ids, automatic) = (ids.iter().cloned().flatten(), self.schema.auto_increment());
        for Waiting { number, mut cells, extras, needs_id } in std::mem::take(&mut draft.waiting) {
            if needs_id {
                cells.extend(automatic.zip(ids.next().map(Value::UInt)));
            }
            self.push(&mut draft, cells, &extras, number).map_err(|error| at_row(error, number))?;
        }
        let may_not_insert =
            matches!(self.on_duplicate, OnDuplicate::Ignore | OnDuplicate::Update(_));
        let returns = may_not_insert && draft.operations.len() <= RETURNED_ROWS_MAX;
        let returning = automatic.into_iter().chain(self.remembered).filter(|_| returns).collect();
        let write =
            Write::new(&self.schema, self.context.clone(), self.visibility, draft.operations);
        Ok(Write { ignore: self.lenient, returning, ..write })
    }
}

/// Under IGNORE, a column without a default takes that of its type.
pub fn default_of(column: &Column, lenient: bool, context: &Context) -> Result<Value> {
    match column.default_value(context) {
        Err(error) if lenient => {
            context.warn(error);
            Ok(column.implicit_default())
        }
        default => default,
    }
}

/// 0 for what is no positive integer.
pub fn id_of(value: &Value) -> u64 {
    match *value {
        Value::Int(id) => id.try_into().unwrap_or(0),
        Value::UInt(id) => id,
        _ => 0,
    }
}

fn at_row(error: Error, row: u64) -> Error {
    error.code.error(format!("{error} at row {row}"))
}
