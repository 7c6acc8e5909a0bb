//! Reads a tablet, a page at a time. Filters and aggregates run here, beside the rows.

use std::ops::ControlFlow;

use cluster_config::Timestamp;
use raftstore::{Direction, Source};
use ttl::Policy;

use super::failure::Failure;
use super::{TabletState, Visibility};
use crate::codec::row::{Body, ColumnSet};
use crate::codec::{Keys, RowKey};
use crate::expr::{Aggregate, Context, Expr, Partial, are_quick};
use crate::schema::Schema;
use crate::value::Value;
use crate::{Code, Result};

/// A page ends once it holds this much.
const PAGE_BYTES: usize = 1 << 20;
/// It also ends after examining this much, however little matched.
const EXAMINED_ROWS_MAX: usize = 1 << 16;
const EXAMINED_BYTES_MAX: u64 = 64 << 20;

/// Expressions can make a result row far larger than a stored one.
const RESULT_ROW_BYTES_MAX: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct ReadRequest {
    pub schema_version: u64,
    pub context: Context,
    pub visibility: Visibility,
    pub keys: Keys,
    pub direction: Direction,
    pub filter: Option<Expr>,
    pub output: Output,
    /// The most rows to take of those that the filter accepts.
    pub limit: Option<u64>,
    /// The first key to examine, if this is not the first page.
    pub resume: Option<RowKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Rows(Vec<Expr>),
    /// Also each row's key, by which a write can then name it.
    RowsWithKeys(Vec<Expr>),
    Aggregates(Vec<Aggregate>),
}

/// A page may be empty and still not be the last.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    pub rows: Vec<Vec<Value>>,
    pub keys: Vec<RowKey>,
    /// One for each aggregate, over this page alone.
    pub partials: Vec<Partial>,
    /// How many rows the filter accepted.
    pub matched: u64,
    /// Of the keys and values of the rows that were looked at, whether or not they matched.
    pub examined_bytes: u64,
    /// `None` on the last page.
    pub resume: Option<RowKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReadOutcome {
    Page(Page),
    /// A row is expired by the clock but not yet at the tablet's stamp. Commit an empty entry, and
    /// read again with the new stamp as `now`.
    NeedsStamp,
}

impl ReadRequest {
    pub fn new(
        schema: &Schema,
        context: Context,
        visibility: Visibility,
        keys: Keys,
        output: Output,
    ) -> Self {
        let (schema_version, direction) = (schema.version, Direction::Forward);
        let (filter, limit, resume) = (None, None, None);
        Self { schema_version, context, visibility, keys, direction, filter, output, limit, resume }
    }

    /// Whether it is a few look-ups and little else, which may run on a thread that must not stall.
    pub fn is_cheap(&self) -> bool {
        Keys::are_few(self.keys.rows_max())
            && are_quick(self.filter.iter().chain(self.output.exprs()))
    }

    /// Makes this the request for the page after `page`. Returns false if there is none.
    pub fn advance(&mut self, page: &Page) -> bool {
        self.limit = self.limit.map(|limit| limit.saturating_sub(page.matched));
        self.resume.clone_from(&page.resume);
        self.resume.is_some()
    }
}

impl Output {
    pub(super) fn projection(&self) -> &[Expr] {
        match self {
            Self::Rows(projection) | Self::RowsWithKeys(projection) => projection,
            Self::Aggregates(_) => &[],
        }
    }

    pub(super) fn aggregates(&self) -> &[Aggregate] {
        if let Self::Aggregates(aggregates) = self { aggregates } else { &[] }
    }

    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.projection().iter().chain(self.aggregates().iter().flat_map(|a| &a.operands))
    }
}

/// Reads the next page of `source`, which is applied up to `stamp`.
///
/// A row is hidden only if it is expired at `stamp`. Hiding it by `now` alone could be undone: a
/// leader whose clock is a little behind might still let a write find it, and refresh it.
pub fn read(
    source: &dyn Source,
    state: &TabletState,
    stamp: Timestamp,
    now: Timestamp,
    request: &ReadRequest,
) -> Result<ReadOutcome> {
    let schema = state.schema_at(request.schema_version)?;
    let partials = vec![Partial::default(); request.output.aggregates().len()];
    let mut reader = Reader {
        request,
        schema,
        hiding: request.visibility.hiding(schema),
        stamp,
        now,
        filtered: ColumnSet::read_by(&request.filter),
        shown: ColumnSet::read_by(request.output.exprs()),
        row: schema.blank_row(),
        page: Page { partials, ..Page::default() },
        page_bytes: 0,
        examined_rows: 0,
    };
    if request.limit == Some(0) {
        return Ok(ReadOutcome::Page(reader.page));
    }
    let visit = |key: &[u8], value: &[u8]| reader.visit(key, value);
    let stop = request.keys.walk(source, request.direction, request.resume.as_ref(), visit);
    Ok(match stop.map_err(Failure::into_error)? {
        Some(Stop::NeedsStamp) => ReadOutcome::NeedsStamp,
        Some(Stop::Before(key)) => ReadOutcome::Page(Page { resume: Some(key), ..reader.page }),
        Some(Stop::AtLimit) | None => ReadOutcome::Page(reader.page),
    })
}

enum Stop {
    NeedsStamp,
    /// The page is full.
    Before(RowKey),
    AtLimit,
}

struct Reader<'a> {
    request: &'a ReadRequest,
    schema: &'a Schema,
    hiding: Option<&'a Policy>,
    stamp: Timestamp,
    now: Timestamp,
    /// The columns that every row needs decoded, and those that only a match does.
    filtered: ColumnSet,
    shown: ColumnSet,
    row: Vec<Value>,
    page: Page,
    page_bytes: usize,
    examined_rows: usize,
}

impl Reader<'_> {
    fn visit(&mut self, key: &[u8], value: &[u8]) -> Result<ControlFlow<Stop>, Failure> {
        if self.page_bytes >= PAGE_BYTES
            || self.examined_rows >= EXAMINED_ROWS_MAX
            || self.page.examined_bytes >= EXAMINED_BYTES_MAX
        {
            return Ok(ControlFlow::Break(Stop::Before(RowKey(key.to_vec()))));
        }
        self.examined_rows += 1;
        self.page.examined_bytes += (key.len() + value.len()) as u64;

        let body = Body::of_row(value)?;
        let expiry = self.hiding.map(|policy| body.expires_at(policy)).transpose()?.flatten();
        let is_expired_at = |time| expiry.is_some_and(|expiry| expiry <= time);
        if is_expired_at(self.stamp) {
            return Ok(ControlFlow::Continue(()));
        }
        if is_expired_at(self.now) {
            return Ok(ControlFlow::Break(Stop::NeedsStamp));
        }
        if let Some(filter) = &self.request.filter {
            body.decode(self.schema, &self.filtered, &mut self.row)?;
            if !filter.accepts(&self.row, &self.request.context)? {
                return Ok(ControlFlow::Continue(()));
            }
        }
        body.decode(self.schema, &self.shown, &mut self.row)?;
        self.output(key)?;
        self.page.matched += 1;
        if self.request.limit == Some(self.page.matched) {
            return Ok(ControlFlow::Break(Stop::AtLimit));
        }
        Ok(ControlFlow::Continue(()))
    }

    fn output(&mut self, key: &[u8]) -> Result<()> {
        match &self.request.output {
            Output::Rows(projection) => self.project(projection),
            Output::RowsWithKeys(projection) => {
                self.page_bytes += size_of::<RowKey>() + key.len();
                self.page.keys.push(RowKey(key.to_vec()));
                self.project(projection)
            }
            Output::Aggregates(aggregates) => {
                self.page_bytes = 0;
                for (aggregate, partial) in aggregates.iter().zip(&mut self.page.partials) {
                    aggregate.add(partial, &self.row, &self.request.context)?;
                    self.page_bytes += partial.footprint_bytes();
                    check_result_row(self.page_bytes)?;
                }
                Ok(())
            }
        }
    }

    fn project(&mut self, projection: &[Expr]) -> Result<()> {
        let mut values = Vec::with_capacity(projection.len());
        let mut row_bytes = size_of::<Vec<Value>>();
        for expr in projection {
            let value = expr.eval(&self.row, &self.request.context)?;
            row_bytes += value.footprint_bytes();
            check_result_row(row_bytes)?;
            values.push(value.into_owned());
        }
        self.page_bytes += row_bytes;
        self.page.rows.push(values);
        Ok(())
    }
}

fn check_result_row(bytes: usize) -> Result<()> {
    if bytes <= RESULT_ROW_BYTES_MAX {
        return Ok(());
    }
    let mib = RESULT_ROW_BYTES_MAX >> 20;
    Err(Code::RESULT_TOO_LONG.error(format!("A result row exceeds {mib} MiB")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::Function;
    use crate::schema::{ColumnDefinition, TableDefinition};
    use crate::tablet::{Command, Operation, Selection, Write};
    use crate::value::ColumnType;

    #[test]
    fn one_key_with_a_slow_filter_is_neither_read_nor_deleted_on_an_arbiter() {
        let (context, columns) =
            (Context::default(), vec![ColumnDefinition::new("a", ColumnType::INT)]);
        let definition = TableDefinition { columns, ..Default::default() };
        let schema = Schema::new(definition, &context.zone, &context.zone).unwrap();
        let (keys, shown) =
            (Keys::exact(vec![RowKey::of([&Value::Int(1)])]), Visibility::ShowExpired);
        for (function, is_quick) in [(Function::Add, true), (Function::Repeat, false)] {
            let filter = Some(Expr::call(function, [Expr::Column(0), Expr::literal(9_i64)]));
            let output = Output::Rows(Vec::new());
            let read = ReadRequest::new(&schema, context.clone(), shown, keys.clone(), output);
            assert_eq!(ReadRequest { filter: filter.clone(), ..read }.is_cheap(), is_quick);

            let rows = Selection { filter, ..Selection::new(0, keys.clone()) };
            let write =
                Write::new(&schema, context.clone(), shown, vec![Operation::Delete { rows }]);
            assert_eq!(Command::Write(write).encode().unwrap().slow, !is_quick);
        }
    }
}
