//! Which rows a query is for: its index, ranges, filter, offset and limit.

use table::catalog::Table;
use table::cluster::RangeQuery;
use table::schema::{Column, Edge, Index, Interval, PRIMARY};
use table::value::Zone;

use super::filter;
use super::value::value;
use crate::Answer;
use crate::wire::{Obj, Order, Query, Range, ResultCode};

const RANGES_MAX: usize = 1 << 16;

/// It selects no columns. `zone` is for a TIMESTAMP in the filter.
pub fn range_query(
    table: &Table,
    partition: Option<usize>,
    query: &Query,
    zone: &Zone,
) -> Answer<RangeQuery> {
    if !(1..=RANGES_MAX).contains(&query.ranges.len()) {
        return Err(
            ResultCode::BAD_RANGE.because(format!("A query needs 1 to {RANGES_MAX} ranges"))
        );
    }
    let index = index(table, &query.index)?;
    let key = Key::new(table, index, &query.range_columns)?;
    let negative = |_| ResultCode::INVALID_ARGUMENT.because("The offset is negative");
    Ok(RangeQuery {
        partition,
        index: index.cloned(),
        ranges: query.ranges.iter().map(|range| key.interval(range)).collect::<Answer<_>>()?,
        is_reversed: query.order == Order::REVERSE,
        filter: filter::parse(table, &query.filter.0, zone)?,
        offset: query.offset.try_into().map_err(negative)?,
        limit: query.limit.try_into().ok(),
        columns: Vec::new(),
    })
}

fn index<'a>(table: &'a Table, name: &str) -> Answer<Option<&'a Index>> {
    if name.is_empty() || name.eq_ignore_ascii_case(PRIMARY) {
        return Ok(None);
    }
    table.schema.index_named(name).map(Some).ok_or_else(|| {
        ResultCode::UNKNOWN_INDEX.because(format!("Unknown index '{name:.64}' in '{}'", table.name))
    })
}

/// What the ends of the ranges are compared with.
struct Key<'a> {
    columns: Vec<&'a Column>,
    /// Whether an end may give only the leading columns.
    takes_prefix: bool,
}

impl<'a> Key<'a> {
    fn new(table: &'a Table, index: Option<&Index>, named: &[String]) -> Answer<Self> {
        let positions = table.schema.key_columns(index).into_iter();
        let columns = positions.map(|position| &table.schema.columns[position]).collect();
        let key = Self { columns, takes_prefix: !named.is_empty() };
        let is_in_place =
            |(at, name): (usize, &String)| key.columns.get(at).is_some_and(|it| it.is_named(name));
        if named.iter().enumerate().all(is_in_place) {
            return Ok(key);
        }
        let message =
            format!("The ranges' columns must be the first of ({}), in order", key.names());
        Err(ResultCode::BAD_RANGE.because(message))
    }

    fn interval(&self, range: &Range) -> Answer<Interval> {
        let low = self.edge(&range.start, !range.includes_start)?;
        Ok(Interval { low, high: self.edge(&range.end, range.includes_end)? })
    }

    /// Nothing after a MIN or a MAX matters.
    fn edge(&self, objs: &[Obj], is_after: bool) -> Answer<Edge> {
        let is_extreme = |obj: &Obj| matches!(obj, Obj::Min | Obj::Max);
        let (given, needed) = (objs.len(), self.columns.len());
        let fits =
            given == needed || self.takes_prefix && given < needed || objs.iter().all(is_extreme);
        if objs.is_empty() || !fits {
            return Err(ResultCode::BAD_RANGE.because(format!(
                "Scan range missing, input scan range cell count is '{given}', which should equal \
                 to rowkey count '{needed}' ({})",
                self.names()
            )));
        }
        let values = self.columns.iter().zip(objs.iter().take_while(|obj| !is_extreme(obj)));
        Ok(Edge {
            values: values.map(|(column, obj)| value(column, obj)).collect::<Answer<_>>()?,
            is_after: objs
                .iter()
                .find(|obj| is_extreme(obj))
                .map_or(is_after, |obj| *obj == Obj::Max),
        })
    }

    fn names(&self) -> String {
        self.columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(", ")
    }
}
