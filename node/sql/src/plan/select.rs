//! SELECT.
//!
//! As much as possible is left to the tablets: the filter, the selected expressions or the groups,
//! and a LIMIT that no later step could undercut.

use std::sync::Arc;

use table::Result;
use table::codec::Keys;
use table::expr::{AggregateFunction, Expr, Function, Grouping};
use table::schema::Lookup;
use table::tablet::{Output, ReadRequest, SortColumn};
use table::value::{ColumnType, Value};

use super::grouping::GroupPlan;
use super::outputs::Outputs;
use super::pass::{Pass, seek};
use super::query::{Fetch, Query, Selection, Steps, Summary};
use super::relation::{Contents, Relation};
use super::resolver::Resolver;
use super::template::{Template, fill_all};
use super::{Binding, Settings, row_count};
use crate::ast;
use crate::wire::Heading;

/// The most columns whose MIN or MAX one query finds at the ends of their keys.
const ENDS_MAX: usize = 8;

pub struct SelectPlan {
    pub headings: Arc<[Heading]>,
    filter: Option<Template>,
    grouping: Option<GroupPlan>,
    outputs: Vec<Template>,
    having: Option<Template>,
    distinct: bool,
    order: Vec<SortColumn>,
    offset: Option<Template>,
    count: Option<Template>,
}

/// A query's expressions, with the inputs filled in.
struct Shape {
    /// The outputs, unless the rows are grouped.
    values: Vec<Expr>,
    summary: Option<Summary>,
    types: Vec<ColumnType>,
}

impl SelectPlan {
    /// `extras` are selected too, after the query's own items.
    pub fn new(
        select: &ast::Select,
        extras: &[ast::Expr],
        resolver: &mut Resolver,
    ) -> Result<Self> {
        let mut outputs = Outputs::new(select, extras, resolver)?;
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
            offset: resolve(limit.and_then(|limit| limit.offset.as_ref()))?,
            count: resolve(limit.map(|limit| &limit.count))?,
        };
        plan.headings = plan.describe(outputs.labels, resolver);
        Ok(plan)
    }

    /// The headings as they are if every input is text.
    fn describe(&self, labels: Vec<String>, resolver: &Resolver) -> Arc<[Heading]> {
        let inputs = vec![Value::from(""); resolver.inputs()];
        let types = self.shape(resolver.relation, &inputs, Settings::DEFAULT).types;
        let column_of = |output: &Template| output.as_column().filter(|_| self.grouping.is_none());
        let heading = |(output, label)| Heading {
            label,
            column_type: types[output],
            origin: column_of(&self.outputs[output]).and_then(|at| resolver.relation.origin_at(at)),
        };
        labels.into_iter().enumerate().map(heading).collect()
    }

    fn shape(&self, relation: &Relation, inputs: &[Value], settings: Settings) -> Shape {
        let column = &|position| relation.type_at(position);
        let outputs = fill_all(&self.outputs, inputs);
        let Some(plan) = &self.grouping else {
            let types = outputs.iter().map(|output| output.result_type(column)).collect();
            return Shape { values: outputs, summary: None, types };
        };
        let summary = plan.summary(outputs, column, inputs, settings);
        let types = summary.outputs.iter().map(|it| it.result_type(&|at| summary.types[at]));
        Shape { values: Vec::new(), types: types.collect(), summary: Some(summary) }
    }

    pub fn bind(
        &self,
        relation: &Relation,
        binding: &Binding,
        settings: Settings,
    ) -> Result<Query> {
        let number = |count: &Option<_>| count.as_ref().map(|c| row_count(c, binding)).transpose();
        let offset = number(&self.offset)?.unwrap_or(0);
        let count = number(&self.count)?.unwrap_or(settings.select_limit);
        let Binding { inputs, context, visibility } = binding;
        let filter = self.filter.as_ref().map(|filter| filter.fill(inputs));
        let Shape { values, summary, types } = self.shape(relation, inputs, settings);
        let headings = self.headings_with(&types);
        let having = self.having.as_ref().map(|having| having.fill(inputs));
        if let Some(filter) = &filter {
            filter.check_constants(&|at| relation.type_at(at), context, false)?;
        }
        if let Some(having) = &having {
            having.check_constants(&|at| types[at], context, false)?;
        }
        let mut steps = Steps {
            context: context.clone(),
            summary,
            types,
            having,
            width: headings.len(),
            distinct: self.distinct,
            order: self.order.clone(),
            offset,
            count,
        };
        let Contents::Table(table) = &relation.contents else {
            return Ok(Query {
                headings,
                fetch: Fetch::Local(Selection { filter, values }),
                steps,
            });
        };

        let request = |output| {
            let no_keys = Keys::exact(Vec::new());
            let request =
                ReadRequest::new(&table.schema, context.clone(), *visibility, no_keys, output);
            ReadRequest { filter, ..request }
        };
        let passes = match &steps.summary {
            Some(Summary { grouping, .. }) => {
                grouped_passes(relation, grouping, request(Output::Groups(grouping.clone())))?
            }
            None => {
                let keeps_rows = steps.having.is_none() && !steps.distinct && count != u64::MAX;
                let count = keeps_rows.then(|| count.saturating_add(offset));
                let request = request(Output::Rows(values));
                vec![Pass::of_rows(relation, request, &mut steps.order, count)?]
            }
        };
        Ok(Query { headings, fetch: Fetch::Tablets(passes), steps })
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

/// A query of only MIN and MAX needs one row of each tablet for each, if keys give those orders.
/// That each of them also sees the others' rows changes none.
fn grouped_passes(
    relation: &Relation,
    grouping: &Grouping,
    request: ReadRequest,
) -> Result<Vec<Pass>> {
    let whole = seek(relation, request.filter.as_ref(), [].into_iter(), None, &request.context)?;
    let ends = ends(relation, grouping).filter(|_| !matches!(whole.route.lookup, Lookup::Row(_)));
    let mut passes = Vec::new();
    for (column, descending) in ends.into_iter().flatten() {
        let has_value = Expr::call(Function::Not, [Expr::call(Function::IsNull, [column.clone()])]);
        let order = [(column, descending)].into_iter();
        let filter =
            Expr::Call(Function::And, request.filter.iter().cloned().chain([has_value]).collect());
        let path = seek(relation, Some(&filter), order, Some(1), &request.context)?;
        let keeps_narrowing =
            whole.route.lookup == Lookup::Whole || whole.route.key == path.route.key;
        if path.route.order.is_none() || !keeps_narrowing || filter.check().is_err() {
            passes.clear();
            break;
        }
        passes.push(Pass::new(
            ReadRequest { filter: Some(filter), limit: Some(1), ..request.clone() },
            path,
        ));
    }
    if passes.is_empty() {
        passes.push(Pass::new(request, whole));
    }
    Ok(passes)
}

/// Each column whose extreme is wanted, and whether that is its MAX. `None` if more is wanted.
fn ends<'a>(relation: &Relation, grouping: &'a Grouping) -> Option<Vec<(&'a Expr, bool)>> {
    if !grouping.keys.is_empty() || grouping.aggregates.len() > ENDS_MAX {
        return None;
    }
    let ends = grouping.aggregates.iter().map(|it| match (it.function, &it.operands[..]) {
        // An ENUM sorts by its number, but its extremes are those of its text.
        (_, [Expr::Column(at)]) if matches!(relation.type_at(*at), ColumnType::Enum(..)) => None,
        (AggregateFunction::Min, [column @ Expr::Column(_)]) => Some((column, false)),
        (AggregateFunction::Max, [column @ Expr::Column(_)]) => Some((column, true)),
        _ => None,
    });
    ends.collect()
}
