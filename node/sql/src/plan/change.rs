//! UPDATE and DELETE.
//!
//! As a rule each tablet finds and changes its rows in one step. A LIMIT over several tablets takes
//! two, and so do more rows than one step should hold: the rows are picked by a read, and then
//! changed by key if they still match.

use std::sync::Arc;

use table::Result;
use table::codec::Keys;
use table::expr::{Context, Expr, Grouping};
use table::schema::{AccessPath, Schema};
use table::tablet::{
    Assignment, Direction, Operation, Output, ReadRequest, Selection, SortColumn, SortKey,
    Visibility, Write,
};

use super::pass::{Pass, seek};
use super::query::{Fetch, Query, Steps};
use super::relation::Relation;
use super::resolver::Resolver;
use super::template::{Budget, Template};
use super::{Binding, row_count};
use crate::ast;

/// A picked row ends in its partition, its key and its size.
pub const PICKED_WIDTH: usize = 3;

/// Each column's position and new value. No value means its default.
pub struct Assignments(pub Vec<(usize, Option<Template>)>);

impl Assignments {
    pub fn bind(
        &self,
        schema: &Schema,
        binding: &Binding,
        lenient: bool,
    ) -> Result<Vec<Assignment>> {
        let mut budget = Budget::default();
        let bind = |(position, value): &(usize, Option<Template>)| {
            let value = match value {
                Some(value) => value.fill(&binding.inputs),
                None => {
                    let column = &schema.columns[*position];
                    Expr::Literal(super::new_rows::default_of(column, lenient, &binding.context)?)
                }
            };
            budget.spend(Budget::cost(&value))?;
            Ok(Assignment { column: *position, value })
        };
        self.0.iter().map(bind).collect()
    }
}

pub struct ChangePlan {
    assignments: Option<Assignments>,
    remembered: Option<usize>,
    filter: Option<Template>,
    order: Vec<(Template, bool)>,
    limit: Option<Template>,
    lenient: bool,
}

impl ChangePlan {
    pub fn new(change: &ast::Change, resolver: &mut Resolver) -> Result<Self> {
        resolver.relation.table()?;
        let set = change.assignments.as_ref();
        let assignments = set.map(|set| resolver.assignments(&set.list, &mut |_, _| Ok(None)));
        let assignments = assignments.transpose()?;
        let remembered = set.and_then(|set| set.remembered.as_ref());
        let remembered = remembered.map(|column| resolver.position(column)).transpose()?;
        let filter = resolver.filter(change.filter.as_ref())?;
        resolver.clause = "order clause";
        let order = change.order_by.iter().map(|by| match by.expr {
            // There is no select list for a number to count in.
            ast::Expr::Literal(table::value::Value::Int(number)) => Err(resolver.unknown(number)),
            _ => Ok((resolver.template(&by.expr)?, by.descending)),
        });
        let order = order.collect::<Result<_>>()?;
        let limit = change.limit.as_ref().map(|limit| resolver.template(limit)).transpose()?;
        Ok(Self { assignments, remembered, filter, order, limit, lenient: change.lenient })
    }

    pub fn bind(&self, relation: &Relation, binding: Binding) -> Result<Change> {
        let schema = &relation.table()?.schema;
        let assignments =
            self.assignments.as_ref().map(|it| it.bind(schema, &binding, self.lenient));
        let assignments = assignments.transpose()?;
        let limit = self.limit.as_ref().map(|limit| row_count(limit, &binding)).transpose()?;
        let filter = self.filter.as_ref().map(|filter| filter.fill(&binding.inputs));
        if let Some(filter) = &filter {
            filter.check_constants(&|at| relation.type_at(at), &binding.context, !self.lenient)?;
        }
        let order = self.order.iter().map(|(value, descending)| SortKey {
            value: value.fill(&binding.inputs),
            descending: *descending,
        });
        let order_matters =
            || limit.is_some() || assigns_unique_key(schema, assignments.as_deref());
        let order: Vec<_> = order.filter(|_| order_matters()).collect();
        let sorted_by = order.iter().map(|by| (&by.value, by.descending));
        let mut path = seek(relation, filter.as_ref(), sorted_by, limit, &binding.context)?;
        if limit == Some(0) {
            path.partitions.clear();
        }
        if path.partitions.len() > 1 {
            // Every tablet gets a copy.
            let assigned = assignments.iter().flatten().map(|set| &set.value);
            let exprs = assigned.chain(&filter).chain(order.iter().map(|by| &by.value));
            let bytes: usize = exprs.map(Budget::cost).sum();
            Budget::default().spend(bytes.saturating_mul(path.partitions.len()))?;
        }
        let (Binding { context, visibility, .. }, &Self { remembered, lenient, .. }) =
            (binding, self);
        Ok(Change {
            path,
            assignments,
            remembered,
            filter,
            order,
            limit,
            lenient,
            context,
            visibility,
        })
    }
}

/// Whether one row's update can make room for another's.
fn assigns_unique_key(schema: &Schema, assignments: Option<&[Assignment]>) -> bool {
    let unique = || schema.indexes.iter().filter(|it| it.unique).flat_map(|it| it.columns());
    let is_in_key = |at| schema.primary_key.contains(&at) || unique().any(|column| column == at);
    assignments.unwrap_or_default().iter().any(|set| is_in_key(set.column))
}

#[derive(Clone)]
pub struct Change {
    pub path: AccessPath,
    /// `None` deletes.
    pub assignments: Option<Vec<Assignment>>,
    /// The column whose new value becomes `LAST_INSERT_ID()`.
    pub remembered: Option<usize>,
    pub filter: Option<Expr>,
    pub order: Vec<SortKey>,
    pub limit: Option<u64>,
    lenient: bool,
    pub context: Context,
    visibility: Visibility,
}

impl Change {
    /// Whether a read must choose the rows however few they are: a tablet knows no other's, and
    /// its writes do not follow an index.
    pub fn must_pick(&self) -> bool {
        let AccessPath { partitions, route } = &self.path;
        let is_search = |(_, keys): &(usize, Keys)| keys.rows_max().is_none();
        self.limit.is_some()
            && (partitions.len() > 1 || route.follows_index && partitions.iter().any(is_search))
    }

    /// Whether a tablet's write has to sort its rows, which it finds in the primary key's order.
    pub fn sorts_at_apply(&self) -> bool {
        let route = self.path.route;
        !self.order.is_empty() && (route.follows_index || route.order != Some(Direction::Forward))
    }

    /// Whether each row's new values can be tried out by a read.
    pub fn has_trial(&self) -> bool {
        self.assignments.is_some() && self.limit.is_none() && !self.lenient
    }

    /// Whether a bad value could otherwise stop it in one tablet, and not in another.
    pub fn needs_trial(&self) -> bool {
        self.has_trial() && self.path.partitions.len() > 1
    }

    /// A read of the rows that the tablets would examine. It stops after `rows_max` matches in a
    /// tablet, unless it is a trial.
    pub fn survey(&self, schema: &Schema, rows_max: u64) -> Pass {
        let mut request = self.read(schema, Output::Groups(Grouping::default()));
        match self.assignments.clone().filter(|_| self.has_trial()) {
            Some(assignments) => request.output = Output::Trial { assignments, partition: 0 },
            None => {
                let limit = self.limit.filter(|_| !self.sorts_at_apply());
                request.limit = Some(limit.unwrap_or(u64::MAX).min(rows_max));
            }
        }
        Pass {
            request,
            reach: self.path.partitions.clone(),
            route: self.path.route,
            merge: Vec::new(),
        }
    }

    /// A query for the rows to change, or for `count` of them.
    pub fn pick(&self, relation: &Relation, count: Option<u64>) -> Result<Query> {
        let values: Vec<_> = self.order.iter().map(|by| by.value.clone()).collect();
        let types = values.iter().map(|it| it.result_type(&|at| relation.type_at(at))).collect();
        let order = self.order.iter().enumerate();
        let mut order = order
            .map(|(position, by)| SortColumn { position, descending: by.descending })
            .collect();
        let request = self.read(&relation.table()?.schema, Output::RowsWithKeys(values));
        let context = request.context.clone();
        let fetch = Fetch::Tablets(vec![Pass::of_rows(relation, request, &mut order, count)?]);
        let steps = Steps {
            context,
            summary: None,
            types,
            having: None,
            width: self.order.len() + PICKED_WIDTH,
            distinct: false,
            order,
            offset: 0,
            count: count.unwrap_or(u64::MAX),
        };
        Ok(Query { headings: Arc::new([]), fetch, steps })
    }

    /// Whether a row that has been changed could be picked again, further on in the same read.
    pub fn moves_rows(&self, schema: &Schema) -> bool {
        self.assignments.is_some() && self.path.route.follows_index || self.moves_keys(schema)
    }

    /// Whether a row's primary key can change.
    pub fn moves_keys(&self, schema: &Schema) -> bool {
        let Some(assignments) = &self.assignments else { return false };
        schema.primary_key.iter().any(|&at| {
            schema.columns[at].on_update_now || assignments.iter().any(|set| set.column == at)
        })
    }

    /// The write gives the warnings, so those of a read are dropped.
    fn read(&self, schema: &Schema, output: Output) -> ReadRequest {
        let (context, no_keys) = (self.context.detached(), Keys::exact(Vec::new()));
        let request = ReadRequest::new(schema, context, self.visibility, no_keys, output);
        ReadRequest { filter: self.filter.clone(), ..request }
    }

    /// The same change, of rows that were picked.
    pub fn of_picked(&self, partitions: Vec<(usize, Keys)>, schema: &Schema) -> Self {
        let mut change = Self { limit: None, ..self.clone() };
        change.path.partitions = partitions;
        if !assigns_unique_key(schema, self.assignments.as_deref()) {
            change.order.clear();
        }
        change
    }

    pub fn into_write(mut self, schema: &Schema) -> Write {
        if !self.sorts_at_apply() {
            self.order.clear();
        }
        // The last tablet, which is usually the only one, takes the originals.
        let reach = self.path.partitions;
        let parts = std::iter::repeat_n((self.assignments, self.filter, self.order), reach.len());
        let operations = reach.into_iter().zip(parts).map(|((partition, keys), parts)| {
            let (assignments, filter, order) = parts;
            let rows = Selection { partition, keys, filter, order, limit: self.limit };
            match assignments {
                Some(assignments) => Operation::Update { rows, assignments },
                None => Operation::Delete { rows },
            }
        });
        let write = Write::new(schema, self.context, self.visibility, operations.collect());
        Write { ignore: self.lenient, returning: self.remembered.into_iter().collect(), ..write }
    }
}
