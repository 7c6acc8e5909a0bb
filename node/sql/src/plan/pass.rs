//! A pass over a table: as much of a query as its tablets can do.
//!
//! Where a key gives the order, each tablet's rows come sorted and need only be merged. Where none
//! does, a LIMIT still lets each tablet send only its first rows.

use table::Result;
use table::codec::Keys;
use table::expr::{Context, Expr};
use table::schema::{AccessPath, Route, Search};
use table::tablet::{Output, ReadRequest, SortColumn, Top};

use super::relation::Relation;
use super::template::Budget;

/// A merge holds a page of each tablet at once. Beyond this many, the rows are sorted instead.
const MERGED_TABLETS_MAX: usize = 256;
/// With a LIMIT up to this, a key that gives the order is worth a look-up for each row.
const FEW_ROWS: u64 = 10_000;

/// The same request to each tablet, but for its keys.
pub struct Pass {
    pub request: ReadRequest,
    pub reach: Vec<(usize, Keys)>,
    pub route: Route,
    /// Each tablet's rows come in this order, and must be merged. Empty means any order.
    pub merge: Vec<SortColumn>,
}

impl Pass {
    /// Sends `request` along `path`, in the order that the path was sought for.
    pub fn new(mut request: ReadRequest, AccessPath { partitions, route }: AccessPath) -> Self {
        request.direction = route.order.unwrap_or_default();
        request.follows_index = route.follows_index;
        Self { request, reach: partitions, route, merge: Vec::new() }
    }

    /// Fetches the first `count` rows in `order`, which is over the request's values. Clears that
    /// if no sort is needed afterwards.
    pub fn of_rows(
        relation: &Relation,
        request: ReadRequest,
        order: &mut Vec<SortColumn>,
        count: Option<u64>,
    ) -> Result<Self> {
        let values = match &request.output {
            Output::Rows(values) | Output::RowsWithKeys(values) => &values[..],
            _ => &[],
        };
        let sorted_by = order.iter().map(|by| (&values[by.position], by.descending));
        let path = seek(relation, request.filter.as_ref(), sorted_by, count, &request.context)?;
        let mut pass = Self::new(request, path);
        if order.is_empty() || pass.route.order.is_some() {
            pass.request.limit = count;
            if pass.can_merge() {
                pass.merge = std::mem::take(order);
            }
        } else {
            pass.request.top = count.map(|count| Top { order: order.clone(), count });
        }
        Ok(pass)
    }

    /// Besides a page, a merge holds a copy of the request for each tablet.
    fn can_merge(&self) -> bool {
        let bytes = || self.request.exprs().map(Budget::cost).sum::<usize>();
        match self.reach.len() {
            0 | 1 => true,
            tablets => {
                tablets <= MERGED_TABLETS_MAX
                    && Budget::default().spend(bytes().saturating_mul(tablets)).is_ok()
            }
        }
    }
}

/// The way to the first `count` rows that `filter` accepts. `order` says of each value to sort by
/// whether it descends.
pub fn seek<'a>(
    relation: &Relation,
    filter: Option<&Expr>,
    order: impl Iterator<Item = (&'a Expr, bool)>,
    count: Option<u64>,
    context: &Context,
) -> Result<AccessPath> {
    let columns = order.map(|(value, descending)| match *value {
        Expr::Column(position) => Some(SortColumn { position, descending }),
        _ => None,
    });
    let columns: Option<Vec<_>> = columns.collect();
    let stops_early = columns.is_some() && count.is_some_and(|count| count <= FEW_ROWS);
    let order = &columns.unwrap_or_default();
    relation.path(Search { filter, order, stops_early, barred: &[] }, context)
}

#[cfg(test)]
mod tests {
    use table::schema::{ColumnDefinition, Schema, TableDefinition};
    use table::tablet::Visibility;
    use table::value::ColumnType;

    use super::*;

    #[test]
    fn a_long_query_is_not_copied_for_a_merge_of_many_tablets() {
        let (context, columns) =
            (Context::default(), vec![ColumnDefinition::new("a", ColumnType::INT)]);
        let definition = TableDefinition { columns, ..Default::default() };
        let schema = Schema::new(definition, &context.zone, &context.zone).unwrap();
        let (path, shown) = (schema.access_path(None, &context), Visibility::ShowExpired);
        let output = Output::Rows(vec![Expr::literal("x".repeat(4 << 20))]);
        let mut pass =
            Pass::new(ReadRequest::new(&schema, context, shown, Keys::all(), output), path);
        for (tablets, can_merge) in [(16, true), (MERGED_TABLETS_MAX, false)] {
            pass.reach = vec![(0, Keys::all()); tablets];
            assert_eq!(pass.can_merge(), can_merge);
        }
    }
}
