//! SELECT.
//!
//! As much as possible is left to the tablets: the filter, the selected expressions, aggregates
//! without GROUP BY, and a LIMIT that no later step could undercut. ORDER BY the primary key needs
//! no sort, since each tablet already has its rows in that order.

use std::sync::Arc;

use raftstore::Direction;
use table::Result;
use table::expr::{Aggregate, Expr};
use table::tablet::{Output, ReadRequest};
use table::value::{ColumnType, Value};

use super::grouping::GroupPlan;
use super::outputs::Outputs;
use super::query::{Fetch, Grouping, Query, Selection, SortKey, Steps};
use super::relation::{Contents, Relation};
use super::resolver::Resolver;
use super::template::{Budget, Template, fill_all};
use super::{Binding, row_count};
use crate::ast;
use crate::wire::rows::Heading;

/// A merge holds a page of each tablet at once. Beyond this many, the rows are sorted instead.
const MERGED_TABLETS_MAX: usize = 256;

pub struct SelectPlan {
    pub headings: Arc<[Heading]>,
    filter: Option<Template>,
    grouping: Option<GroupPlan>,
    outputs: Vec<Template>,
    having: Option<Template>,
    distinct: bool,
    order: Vec<SortKey>,
    /// The direction in which reading a tablet gives `order`, if there is one.
    key_order: Option<Direction>,
    offset: Option<Template>,
    count: Option<Template>,
}

impl SelectPlan {
    pub fn new(select: &ast::Select, resolver: &mut Resolver) -> Result<Self> {
        let mut outputs = Outputs::new(select, resolver)?;
        let filter = resolver.filter(select.filter.as_ref())?;
        let having = select.having.as_ref().map(|it| outputs.having(it, resolver)).transpose()?;
        let order = outputs.order(select, resolver)?;
        let limit = select.limit.as_ref();
        let mut resolve = |expr: Option<&_>| expr.map(|expr| resolver.template(expr)).transpose();
        let mut plan = Self {
            headings: Arc::new([]),
            filter,
            grouping: outputs.grouping,
            outputs: outputs.templates,
            having,
            distinct: select.distinct,
            order,
            key_order: None,
            offset: resolve(limit.and_then(|limit| limit.offset.as_ref()))?,
            count: resolve(limit.map(|limit| &limit.count))?,
        };
        plan.key_order = plan.find_key_order(resolver.relation);
        plan.headings = plan.describe(outputs.labels, resolver);
        Ok(plan)
    }

    /// The column of the relation that an output is, if it is just that.
    fn column_of(&self, output: usize) -> Option<usize> {
        self.outputs[output].as_column().filter(|_| self.grouping.is_none())
    }

    fn find_key_order(&self, relation: &Relation) -> Option<Direction> {
        let Contents::Table(table) = &relation.contents else { return None };
        let (key, descending) = (&table.schema.primary_key, self.order.first()?.descending);
        let follows = |(by, &column): (&SortKey, _)| {
            by.descending == descending && self.column_of(by.position) == Some(column)
        };
        (self.order.len() <= key.len() && self.order.iter().zip(key).all(follows))
            .then_some(if descending { Direction::Backward } else { Direction::Forward })
    }

    /// The headings as they are if every input is text.
    fn describe(&self, labels: Vec<String>, resolver: &Resolver) -> Arc<[Heading]> {
        let inputs = vec![Value::from(""); resolver.inputs()];
        let types = self.shape(resolver.relation, &inputs).types;
        let heading = |(output, label)| Heading {
            label,
            column_type: types[output],
            origin: self.column_of(output).and_then(|column| resolver.relation.origin_at(column)),
        };
        labels.into_iter().enumerate().map(heading).collect()
    }

    fn shape(&self, relation: &Relation, inputs: &[Value]) -> Shape {
        let column = &|position| relation.type_at(position);
        let outputs = fill_all(&self.outputs, inputs);
        let Some(plan) = &self.grouping else {
            let types = outputs.iter().map(|output| output.result_type(column)).collect();
            return Shape { values: outputs, grouping: None, types };
        };
        let (keys, aggregates) = (fill_all(&plan.keys, inputs), plan.aggregates(inputs));
        let group_types: Vec<_> = (keys.iter().map(|key| key.result_type(column)))
            .chain(aggregates.iter().map(|aggregate| aggregate.result_type(column)))
            .collect();
        let types =
            outputs.iter().map(|output| output.result_type(&|at| group_types[at])).collect();
        let grouping = Grouping { key_width: keys.len(), aggregates, types: group_types, outputs };
        Shape { values: keys, grouping: Some(grouping), types }
    }

    pub fn bind(&self, relation: &Relation, binding: Binding) -> Result<Query> {
        let number = |count: &Option<_>| count.as_ref().map(|c| row_count(c, &binding)).transpose();
        let (offset, count) = (number(&self.offset)?.unwrap_or(0), number(&self.count)?);
        let Binding { inputs, context, visibility } = binding;
        let filter = self.filter.as_ref().map(|filter| filter.fill(&inputs));
        let Shape { values, grouping, types } = self.shape(relation, &inputs);
        let headings = self.headings_with(&types);
        let mut steps = Steps {
            context: context.clone(),
            grouping,
            types,
            having: self.having.as_ref().map(|having| having.fill(&inputs)),
            width: headings.len(),
            distinct: self.distinct,
            order: self.order.clone(),
            offset,
            count: count.unwrap_or(u64::MAX),
        };
        let Contents::Table(table) = &relation.contents else {
            let values = with_operands(values, &mut steps.grouping);
            return Ok(Query {
                headings,
                fetch: Fetch::Local(Selection { filter, values }),
                steps,
            });
        };

        let output = match &steps.grouping {
            Some(Grouping { key_width: 0, aggregates, .. }) => {
                Output::Aggregates(aggregates.clone())
            }
            _ => Output::Rows(with_operands(values, &mut steps.grouping)),
        };
        let reach = relation.reach(filter.as_ref(), &context)?;
        let no_keys = table::codec::Keys::exact(Vec::new());
        let mut request = ReadRequest::new(&table.schema, context, visibility, no_keys, output);
        request.filter = filter;
        let mut merge = Vec::new();
        if let Some(direction) = self.key_order.filter(|_| can_merge(&request, reach.len())) {
            request.direction = direction;
            merge = std::mem::take(&mut steps.order);
        }
        let keeps_rows = steps.grouping.is_none() && steps.having.is_none() && !steps.distinct;
        if keeps_rows && steps.order.is_empty() {
            request.limit = count.map(|count| count.saturating_add(offset));
        }
        Ok(Query { headings, fetch: Fetch::Tablets { request, reach, merge }, steps })
    }

    /// The planned headings, unless the inputs have changed a type.
    fn headings_with(&self, types: &[ColumnType]) -> Arc<[Heading]> {
        let pairs = || self.headings.iter().zip(types.iter().copied());
        if pairs().all(|(heading, column_type)| heading.column_type == column_type) {
            return Arc::clone(&self.headings);
        }
        pairs().map(|(heading, column_type)| Heading { column_type, ..heading.clone() }).collect()
    }
}

/// Besides a page, a merge holds a copy of the request for each tablet.
fn can_merge(request: &ReadRequest, tablets: usize) -> bool {
    let Output::Rows(values) = &request.output else { return false };
    let bytes: usize = values.iter().chain(&request.filter).map(Budget::cost).sum();
    tablets <= MERGED_TABLETS_MAX && Budget::default().spend(bytes.saturating_mul(tablets)).is_ok()
}

/// A query's expressions, with the inputs filled in.
struct Shape {
    /// Over the relation's row: the outputs, or the key of a grouping.
    values: Vec<Expr>,
    grouping: Option<Grouping>,
    types: Vec<ColumnType>,
}

/// Moves the aggregates' operands to the end of the values to fetch, and points the aggregates
/// at them there.
fn with_operands(mut values: Vec<Expr>, grouping: &mut Option<Grouping>) -> Vec<Expr> {
    let aggregates = grouping.iter_mut().flat_map(|grouping| &mut grouping.aggregates);
    for operand in aggregates.flat_map(|Aggregate { operands, .. }| operands) {
        let fetched = Expr::Column(values.len());
        values.push(std::mem::replace(operand, fetched));
    }
    values
}

#[cfg(test)]
mod tests {
    use table::codec::Keys;
    use table::expr::Context;
    use table::schema::{ColumnDefinition, Schema, TableDefinition};
    use table::tablet::Visibility;

    use super::*;

    #[test]
    fn a_long_query_is_not_copied_for_a_merge_of_many_tablets() {
        let (context, columns) =
            (Context::default(), vec![ColumnDefinition::new("a", ColumnType::INT)]);
        let definition = TableDefinition { columns, ..Default::default() };
        let schema = Schema::new(definition, &context.zone, &context.zone).unwrap();
        let output = Output::Rows(vec![Expr::literal("x".repeat(4 << 20))]);
        let request =
            ReadRequest::new(&schema, context, Visibility::ShowExpired, Keys::all(), output);
        assert!(can_merge(&request, 16) && !can_merge(&request, MERGED_TABLETS_MAX));
    }
}
