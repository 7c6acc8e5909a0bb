//! Queries by ranges of the primary key or of an index, read a page at a time.
//!
//! The ranges are read one after another. Each is read in all its partitions side by side, and the
//! rows are merged, so that a table gives the same order however it is partitioned.
//!
//! A partition is read from one snapshot where the replica allows it. But each then holds a whole
//! page, so with more than [`FEW_LANES`] they are read in short stints instead.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use raftstore::Direction;

use super::require_key;
use crate::catalog::Table;
use crate::cluster::{Client, Deadline, Reader, Scan};
use crate::codec::RowKey;
use crate::consistency::Consistency;
use crate::expr::{Context, Expr};
use crate::schema::{Index, Interval, Stretch};
use crate::tablet::{Output, ReadRequest, Visibility};
use crate::value::Value;
use crate::{Code, Result};

const FEW_LANES: usize = 16;
/// Shared by the stints of all lanes, each of which reads at least two rows.
const STINT_ROWS: usize = 4096;
/// Each lane has its own copy of the filter and the columns.
const COPIES_BYTES_MAX: usize = 128 << 20;

type Row = Vec<Value>;

#[derive(Clone, Debug, PartialEq)]
pub struct RangeQuery {
    /// `None` is the whole table.
    pub partition: Option<usize>,
    /// `None` is the primary key. Rows come in this key's order.
    pub index: Option<Index>,
    /// A row that is in two is read twice.
    pub ranges: Vec<Interval>,
    pub is_reversed: bool,
    pub filter: Option<Expr>,
    /// Both count the rows that pass the filter.
    pub offset: u64,
    pub limit: Option<u64>,
    pub columns: Vec<usize>,
}

impl RangeQuery {
    pub(super) fn direction(&self) -> Direction {
        if self.is_reversed { Direction::Backward } else { Direction::Forward }
    }

    /// The ranges that are not empty.
    pub(super) fn stretches(&self, table: &Table) -> Result<Vec<Stretch>> {
        require_key(table)?;
        let index = self.index.as_ref();
        if let Some(index) = index.filter(|it| it.parts.iter().any(|part| part.prefix.is_some())) {
            let message =
                format!("Index '{}' holds only a prefix, so only SQL can use it", index.name);
            return Err(Code::NOT_SUPPORTED.error(message));
        }
        Ok(self.ranges.iter().filter_map(|range| table.schema.stretch(index, range)).collect())
    }

    pub(super) fn partitions(&self, table: &Table, stretch: &Stretch) -> std::ops::Range<usize> {
        match (self.partition, stretch.partition) {
            (None, None) => 0..table.tablets.len(),
            (Some(asked), Some(pinned)) if asked != pinned => 0..0,
            (Some(only), _) | (_, Some(only)) => only..only + 1,
        }
    }

    /// Of what each of its requests copies.
    fn copied_bytes(&self) -> usize {
        self.filter.as_ref().map_or(0, expr_bytes) + self.columns.len() * size_of::<Expr>()
    }

    pub(super) fn request(&self, table: &Table, stretch: &Stretch, output: Output) -> ReadRequest {
        let (context, keys) = (Context::default(), stretch.keys.clone());
        let request =
            ReadRequest::new(&table.schema, context, Visibility::HideExpired, keys, output);
        // Unless it follows an index, a read may scan all rows instead, and trust to its filter.
        let (direction, follows_index) = (self.direction(), self.index.is_some());
        ReadRequest { direction, follows_index, filter: self.filter.clone(), ..request }
    }
}

/// A query under way.
pub struct RangeRows {
    reader: Reader,
    table: Arc<Table>,
    /// Its offset and limit count down.
    query: RangeQuery,
    stretches: std::vec::IntoIter<Stretch>,
    /// Those with rows at hand, sorted so that the one whose row comes next is last.
    ready: Vec<Lane>,
    /// Those that must be read further before any row can be called the next.
    drained: Vec<Lane>,
}

/// One range in one partition.
struct Lane {
    partition: usize,
    /// For its next stint, unless it has only one.
    stint: Option<Box<ReadRequest>>,
    scan: Option<Scan>,
    /// How many rows the present stint has read.
    matched: u64,
    /// Each with the key that it is ordered by.
    rows: VecDeque<(RowKey, Row)>,
}

impl Client {
    pub fn query_ranges(
        &self,
        table: Arc<Table>,
        query: RangeQuery,
        consistency: Consistency,
    ) -> Result<RangeRows> {
        let stretches = query.stretches(&table)?.into_iter();
        let widths = stretches.as_slice().iter().map(|it| query.partitions(&table, it).len());
        let lanes = widths.max().unwrap_or(0);
        if lanes * query.copied_bytes() > COPIES_BYTES_MAX {
            let message = format!("The filter and columns are too many for {lanes} partitions");
            return Err(Code::TOO_LARGE.error(message));
        }
        let (reader, ready, drained) = (self.reader(consistency), Vec::new(), Vec::new());
        Ok(RangeRows { reader, table, query, stretches, ready, drained })
    }
}

impl RangeRows {
    /// If it is not, the next page may still be empty.
    pub fn is_finished(&self) -> bool {
        self.query.limit == Some(0)
            || self.ready.is_empty() && self.drained.is_empty() && self.stretches.len() == 0
    }

    /// Of its lanes' requests, and the rows that it has read ahead.
    pub fn footprint_bytes(&self) -> usize {
        let rows = self.ready.iter().flat_map(|lane| &lane.rows);
        let read_bytes: usize = rows.map(|(key, row)| key.0.len() + row_bytes(row)).sum();
        read_bytes + (self.ready.len() + self.drained.len()) * self.query.copied_bytes()
    }

    /// At least one row, unless none is left. A page that is slow to fill is cut short.
    pub async fn next_page(
        &mut self,
        rows_max: usize,
        bytes_max: usize,
        deadline: Deadline,
    ) -> Result<Vec<Row>> {
        let half_time = Deadline::now() + deadline.saturating_duration_since(Deadline::now()) / 2;
        let (mut page, mut bytes) = (Vec::new(), 0);
        while !self.is_finished() && (page.is_empty() || page.len() < rows_max && bytes < bytes_max)
        {
            if self.drained.is_empty()
                && let Some(mut lane) = self.ready.pop()
            {
                let (_, row) = lane.rows.pop_front().expect("a ready lane has a row");
                self.place(lane);
                if self.query.offset > 0 {
                    self.query.offset -= 1;
                    continue;
                }
                self.query.limit = self.query.limit.map(|limit| limit - 1);
                bytes += row_bytes(&row);
                page.push(row);
            } else if !page.is_empty() && Deadline::now() >= half_time {
                break;
            } else {
                self.read_ahead(deadline).await?;
            }
        }
        Ok(page)
    }

    async fn read_ahead(&mut self, deadline: Deadline) -> Result<()> {
        check_time(deadline).await?;
        if self.drained.is_empty()
            && let Some(stretch) = self.stretches.next()
        {
            self.open(&stretch);
        }
        let drained = std::mem::take(&mut self.drained);
        let Self { reader, table, query, .. } = &*self;
        let reads = stream::iter(drained).map(|lane| lane.read(reader, table, query, deadline));
        let lanes: Vec<_> = reads.buffer_unordered(FEW_LANES).try_collect().await?;
        lanes.into_iter().for_each(|lane| self.place(lane));
        Ok(())
    }

    fn open(&mut self, stretch: &Stretch) {
        let Self { reader, table, query, .. } = self;
        let partitions = query.partitions(table, stretch);
        reader.ask_ahead(table, partitions.clone());
        let sorted_by = query.index.iter().flat_map(Index::columns);
        let columns = query.columns.iter().copied().chain(sorted_by).map(Expr::Column);
        let mut request = query.request(table, stretch, Output::RowsWithKeys(columns.collect()));
        let is_wide = partitions.len() > FEW_LANES;
        let wanted = query.limit.map(|limit| limit.saturating_add(query.offset));
        let stint_rows = is_wide.then(|| (STINT_ROWS / partitions.len()) as u64);
        request.limit = match stint_rows {
            Some(rows) => Some(rows.min(wanted.unwrap_or(rows)).max(2)),
            None => wanted,
        };
        let lane = |partition| Lane {
            partition,
            stint: is_wide.then(|| Box::new(request.clone())),
            scan: Some(reader.scan(table.clone(), partition, request.clone())),
            matched: 0,
            rows: VecDeque::new(),
        };
        self.drained = partitions.map(lane).collect();
    }

    fn place(&mut self, lane: Lane) {
        let Some((key, _)) = lane.rows.front() else {
            return self
                .drained
                .extend((lane.scan.is_some() || lane.stint.is_some()).then_some(lane));
        };
        let comes_later = |other: &Lane| (other.rows[0].0 > *key) != self.query.is_reversed;
        self.ready.insert(self.ready.partition_point(comes_later), lane);
    }
}

impl Lane {
    async fn read(
        mut self,
        reader: &Reader,
        table: &Arc<Table>,
        query: &RangeQuery,
        deadline: Deadline,
    ) -> Result<Self> {
        let mut scan = self.scan.take().unwrap_or_else(|| {
            self.matched = 0;
            let stint = self.stint.as_deref().expect("a lane with nothing left is dropped");
            reader.scan(table.clone(), self.partition, stint.clone())
        });
        let page = scan.next(deadline).await?.unwrap_or_default();
        self.matched += page.matched;
        self.scan = page.resume.is_some().then_some(scan);
        for (mut key, mut row) in page.keys.into_iter().zip(page.rows) {
            if let Some(index) = &query.index {
                let mut indexed = table.schema.blank_row();
                let values = row.drain(query.columns.len()..);
                index.columns().zip(values).for_each(|(at, value)| indexed[at] = value);
                key = RowKey(index.entry(&key.0, &indexed).key);
            }
            // A stint starts at the row that the last one ended with.
            if let Some(stint) = &mut self.stint
                && stint.resume.replace(key.clone()).as_ref() == Some(&key)
            {
                continue;
            }
            self.rows.push_back((key, row));
        }
        self.stint.take_if(|stint| self.scan.is_none() && stint.limit != Some(self.matched));
        Ok(self)
    }
}

fn expr_bytes(expr: &Expr) -> usize {
    let inner_bytes: usize = match expr {
        Expr::Literal(value) => value.footprint_bytes(),
        _ => expr.operands().iter().map(expr_bytes).sum(),
    };
    size_of::<Expr>() + inner_bytes
}

fn row_bytes(row: &Row) -> usize {
    size_of::<Row>() + row.iter().map(Value::footprint_bytes).sum::<usize>()
}

/// Pages that are read here never wait, so a long query must look at the time, and give way.
pub(super) async fn check_time(deadline: Deadline) -> Result<()> {
    tokio::task::consume_budget().await;
    if Deadline::now() < deadline {
        return Ok(());
    }
    Err(Code::OUTCOME_UNKNOWN
        .error("Timeout. The query did not get far enough in the time allowed"))
}
