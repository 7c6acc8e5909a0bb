//! Reads a tablet, a page at a time. Filters, groupings and top-N sorts run here, beside the rows.

mod gather;
mod request;

use std::ops::ControlFlow;

use cluster_config::Timestamp;
use raftstore::Source;
use ttl::Policy;

use self::gather::Gatherer;
pub use self::request::{Output, Page, ReadRequest, Top};
use super::TabletState;
use super::failure::Failure;
use crate::Result;
use crate::codec::row::Body;
use crate::codec::{ColumnSet, RowKey};
use crate::expr::Expr;
use crate::schema::Schema;
use crate::value::Value;

/// A page ends once it holds this much.
const PAGE_BYTES: usize = 1 << 20;
/// It also ends after examining this much, however little matched.
const EXAMINED_ROWS_MAX: usize = 1 << 16;
const EXAMINED_BYTES_MAX: u64 = 64 << 20;

/// Looking a row up costs about as much as scanning this many. So an index that names a greater
/// share of the rows is given up, unless they are few anyway.
const SCANNED_PER_LOOKUP: u64 = 4;
const FEW_LOOKUPS: u64 = 4096;

#[derive(Clone, Debug, PartialEq)]
pub enum ReadOutcome {
    Page(Page),
    /// A row is expired by the clock but not yet at the tablet's stamp. Commit an empty entry, and
    /// read again with the new stamp as `now`.
    NeedsStamp,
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
    read_or_fail(source, state, stamp, now, request).map_err(Failure::into_error)
}

/// As [`read`], for apply, which must tell a failed disk from a refusal.
pub(super) fn read_or_fail(
    source: &dyn Source,
    state: &TabletState,
    stamp: Timestamp,
    now: Timestamp,
    request: &ReadRequest,
) -> Result<ReadOutcome, Failure> {
    let schema = state.schema_at(request.schema_version)?;
    if request.limit == Some(0) {
        return Ok(ReadOutcome::Page(Page::default()));
    }
    let mut reader = Reader {
        request,
        schema,
        hiding: request.visibility.hiding(schema),
        stamp,
        now,
        filtered: ColumnSet::read_by(&request.filter),
        shown: ColumnSet::read_by(request.output.exprs()),
        row: schema.blank_row(),
        gatherer: Gatherer::new(request, schema)?,
        matched: 0,
        examined_rows: 0,
        examined_bytes: 0,
    };
    let resolved = match request.follows_index {
        true => None,
        false => request.keys.resolve(source, FEW_LOOKUPS.max(state.rows / SCANNED_PER_LOOKUP))?,
    };
    let keys = resolved.as_ref().unwrap_or(&request.keys);
    let named = request.search.as_ref().map(|search| {
        let rest = keys.between(request.resume.as_ref(), None);
        let count = request.page_rows.unwrap_or(EXAMINED_ROWS_MAX);
        search.candidates(source, schema, state.rows, &rest, count)
    });
    let named = named.transpose()?.flatten();
    // Not the reader's: a page that these had filled would end before its first row, for ever.
    let searched_bytes = named.as_ref().map_or(0, |named| named.examined_bytes);
    let keys = named.as_ref().map_or(keys, |named| &named.keys);
    let visit = |found_by: &[u8], key: &[u8], value: &[u8]| reader.visit(found_by, key, value);
    let stop = keys.follow(source, request.direction, request.resume.as_ref(), visit);
    let resume = match stop? {
        Some(Stop::NeedsStamp) => return Ok(ReadOutcome::NeedsStamp),
        Some(Stop::Before(key)) => Some(key),
        Some(Stop::AtLimit) => None,
        None => named.and_then(|named| named.next),
    };
    let Reader { gatherer, matched, examined_bytes, .. } = reader;
    let examined_bytes = examined_bytes + searched_bytes;
    let resolved = resolved.filter(|_| resume.is_some());
    Ok(ReadOutcome::Page(Page { matched, examined_bytes, resume, resolved, ..gatherer.finish() }))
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
    gatherer: Gatherer<'a>,
    matched: u64,
    examined_rows: usize,
    examined_bytes: u64,
}

impl Reader<'_> {
    fn visit(
        &mut self,
        found_by: &[u8],
        key: &[u8],
        value: &[u8],
    ) -> Result<ControlFlow<Stop>, Failure> {
        if self.gatherer.bytes() >= PAGE_BYTES
            || self.examined_rows >= self.request.page_rows.unwrap_or(EXAMINED_ROWS_MAX)
            || self.examined_bytes >= EXAMINED_BYTES_MAX
        {
            return Ok(ControlFlow::Break(Stop::Before(RowKey(found_by.to_vec()))));
        }
        self.examined_rows += 1;
        self.examined_bytes += (key.len() + value.len()) as u64;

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
            let accepts = match self.request.output {
                Output::Trial { .. } => Expr::accepts_strictly,
                _ => Expr::accepts,
            };
            if !accepts(filter, &self.row, &self.request.context)? {
                return Ok(ControlFlow::Continue(()));
            }
        }
        body.decode(self.schema, &self.shown, &mut self.row)?;
        self.gatherer.add(found_by, key, body, &self.row)?;
        self.matched += 1;
        if self.request.limit == Some(self.matched) {
            return Ok(ControlFlow::Break(Stop::AtLimit));
        }
        Ok(ControlFlow::Continue(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::Keys;
    use crate::expr::{Context, Function};
    use crate::schema::{ColumnDefinition, TableDefinition};
    use crate::tablet::{Command, Operation, Selection, Visibility, Write};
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
