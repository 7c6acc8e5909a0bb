//! Makes a page of the rows that a filter has accepted.

use super::{Output, Page, ReadRequest, Top};
use crate::codec::row::Body;
use crate::codec::{ColumnSet, RowKey};
use crate::expr::{Context, Expr, Grouping, Groups};
use crate::schema::Schema;
use crate::tablet::failure::Failure;
use crate::tablet::update::Update;
use crate::tablet::{Outcome, Write};
use crate::value::order::SortColumn;
use crate::value::{ColumnType, Value};
use crate::{Code, Result};

/// Expressions can make a result row far larger than a stored one.
const RESULT_ROW_BYTES_MAX: usize = 64 << 20;
/// A page of a trial may rewrite this many times as much as another page holds.
const REWRITTEN_PER_SENT_BYTE: u64 = 64;

pub(super) struct Gatherer<'a> {
    context: &'a Context,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Rows(Rows<'a>),
    Groups(&'a Grouping, Groups),
    Found { keys: Vec<RowKey>, bytes: usize },
    Trial(Box<Trial<'a>>),
}

struct Rows<'a> {
    projection: &'a [Expr],
    with_keys: bool,
    top: Option<&'a Top>,
    /// Of the projection, if rows are to be compared. Values of one type alone have an order.
    types: Vec<ColumnType>,
    rows: Vec<Row>,
    /// Whether the first rows are sorted, and are as many as the top wants.
    has_top: bool,
    bytes: usize,
}

struct Trial<'a> {
    schema: &'a Schema,
    update: Update<'a>,
    write: Write,
    checked: ColumnSet,
    /// The latest row as it would be: its body, and its checked columns.
    body: Vec<u8>,
    row: Vec<Value>,
    rewritten_bytes: u64,
}

struct Row {
    values: Vec<Value>,
    /// With the size of the row as it is stored.
    key: Option<(RowKey, u64)>,
    bytes: usize,
}

impl<'a> Gatherer<'a> {
    pub fn new(request: &'a ReadRequest, schema: &'a Schema) -> Result<Self> {
        let types = |exprs: &[Expr]| -> Vec<_> {
            let column =
                |at: usize| schema.columns.get(at).map_or(ColumnType::Null, |it| it.column_type);
            exprs.iter().map(|expr| expr.result_type(&column)).collect()
        };
        let kind = match &request.output {
            Output::Rows(projection) | Output::RowsWithKeys(projection) => {
                let top = request.top.as_ref();
                if top.iter().flat_map(|top| &top.order).any(|by| by.position >= projection.len()) {
                    return Err(Code::BAD_ARGUMENTS.error("A read sorts by a value that it lacks"));
                }
                Kind::Rows(Rows {
                    projection,
                    with_keys: matches!(request.output, Output::RowsWithKeys(_)),
                    top,
                    types: top.map_or(Vec::new(), |_| types(projection)),
                    rows: Vec::new(),
                    has_top: false,
                    bytes: 0,
                })
            }
            Output::Groups(grouping) => Kind::Groups(grouping, Groups::new(types(&grouping.keys))),
            Output::Found => Kind::Found { keys: Vec::new(), bytes: 0 },
            Output::Trial { assignments, partition } => Kind::Trial(Box::new(Trial {
                schema,
                update: Update::new(schema, assignments, *partition)?,
                write: Write::new(schema, request.context.clone(), request.visibility, Vec::new()),
                checked: schema.checked_columns(),
                body: Vec::new(),
                row: schema.blank_row(),
                rewritten_bytes: 0,
            })),
        };
        Ok(Self { context: &request.context, kind })
    }

    pub fn bytes(&self) -> usize {
        match &self.kind {
            Kind::Rows(Rows { bytes, .. }) | Kind::Found { bytes, .. } => *bytes,
            Kind::Groups(_, groups) => groups.footprint_bytes(),
            // It sends nothing back, but a page must not take long over rows that grow.
            Kind::Trial(trial) => (trial.rewritten_bytes / REWRITTEN_PER_SENT_BYTE) as usize,
        }
    }

    /// `row` is `body`, decoded as far as the output's expressions read it.
    pub fn add(
        &mut self,
        found_by: &[u8],
        key: &[u8],
        body: Body,
        row: &[Value],
    ) -> Result<(), Failure> {
        match &mut self.kind {
            Kind::Rows(rows) => rows.add(key, body, row, self.context)?,
            Kind::Groups(grouping, groups) => {
                groups.add(grouping, row, self.context, check_size)?
            }
            Kind::Found { keys, bytes } => {
                *bytes += size_of::<RowKey>() + found_by.len();
                keys.push(RowKey(found_by.to_vec()));
            }
            Kind::Trial(trial) => trial.add(body)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Page {
        let mut page = Page::default();
        match self.kind {
            Kind::Rows(mut rows) => {
                rows.keep_top();
                page.rows.reserve_exact(rows.rows.len());
                for Row { values, key, .. } in rows.rows {
                    page.rows.push(values);
                    if let Some((key, stored_bytes)) = key {
                        page.keys.push(key);
                        page.stored_bytes.push(stored_bytes);
                    }
                }
            }
            Kind::Groups(_, groups) => page.groups = groups.into_groups(),
            Kind::Found { keys, .. } => page.keys = keys,
            Kind::Trial(trial) => page.rewritten_bytes = trial.rewritten_bytes,
        }
        page
    }
}

impl Rows<'_> {
    fn add(&mut self, key: &[u8], body: Body, row: &[Value], context: &Context) -> Result<()> {
        let mut values = Vec::with_capacity(self.projection.len());
        let mut bytes = size_of::<Vec<Value>>();
        for expr in self.projection {
            let value = expr.eval(row, context)?;
            bytes += value.footprint_bytes();
            check_size(bytes)?;
            values.push(value.into_owned());
        }
        if let Some(Top { order, count }) = self.top {
            for &SortColumn { position, .. } in order {
                let value = std::mem::take(&mut values[position]);
                values[position] = self.types[position].cast(value, &context.zone);
            }
            let last = self.rows.get(count.saturating_sub(1) as usize).filter(|_| self.has_top);
            if last.is_some_and(|last| SortColumn::compare(order, &values, &last.values).is_ge()) {
                return Ok(());
            }
        }
        let key = self.with_keys.then(|| (RowKey(key.to_vec()), (key.len() + body.0.len()) as u64));
        bytes += key.as_ref().map_or(0, |(key, _)| size_of::<RowKey>() + key.0.len());
        self.bytes += bytes;
        self.rows.push(Row { values, key, bytes });
        // Waiting for twice as many as are wanted spreads the cost of a sort over as many rows.
        if self.top.is_some_and(|top| self.rows.len() as u64 / 2 > top.count) {
            self.keep_top();
        }
        Ok(())
    }

    fn keep_top(&mut self) {
        let Some(top) = self.top.filter(|top| self.rows.len() as u64 > top.count) else { return };
        self.rows.sort_by(|a, b| SortColumn::compare(&top.order, &a.values, &b.values));
        self.rows.truncate(top.count as usize);
        self.bytes = self.rows.iter().map(|row| row.bytes).sum();
        self.has_top = true;
    }
}

impl Trial<'_> {
    fn add(&mut self, old: Body) -> Result<(), Failure> {
        self.body.clear();
        if self.update.rewrite(old, &self.write, &mut self.body, &mut Outcome::default())? {
            self.update.new_key()?;
            Body(&self.body).decode(self.schema, &self.checked, &mut self.row)?;
            self.schema.check_row(&self.row)?;
            self.rewritten_bytes += self.body.len() as u64;
        }
        Ok(())
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes <= RESULT_ROW_BYTES_MAX {
        return Ok(());
    }
    let mib = RESULT_ROW_BYTES_MAX >> 20;
    Err(Code::RESULT_TOO_LONG.error(format!("A result row exceeds {mib} MiB")))
}
