//! UPDATE and DELETE.
//!
//! Each tablet finds and changes its rows in one step. Only a LIMIT over several tablets needs
//! two: the rows are picked by a read, and then changed by key if they still match.

use table::Result;
use table::codec::Keys;
use table::expr::Expr;
use table::schema::Schema;
use table::tablet::{
    self, Assignment, Operation, Output, ReadRequest, Selection, Visibility, Write,
};

use super::query::SortKey;
use super::relation::Relation;
use super::resolver::Resolver;
use super::template::{Budget, Template};
use super::{Binding, row_count};
use crate::ast;

/// Each column's position and new value. No value means its default.
pub struct Assignments(pub Vec<(usize, Option<Template>)>);

impl Assignments {
    pub fn bind(&self, schema: &Schema, binding: &Binding) -> Result<Vec<Assignment>> {
        let mut budget = Budget::default();
        let bind = |(column, value): &(usize, Option<Template>)| {
            let value = match value {
                Some(value) => value.fill(&binding.inputs),
                None => Expr::Literal(schema.columns[*column].default_value(&binding.context)?),
            };
            budget.spend(Budget::cost(&value))?;
            Ok(Assignment { column: *column, value })
        };
        self.0.iter().map(bind).collect()
    }
}

pub struct ChangePlan {
    assignments: Option<Assignments>,
    filter: Option<Template>,
    order: Vec<(Template, bool)>,
    limit: Option<Template>,
}

impl ChangePlan {
    pub fn new(change: &ast::Change, resolver: &mut Resolver) -> Result<Self> {
        resolver.relation.table()?;
        let assignments = change.assignments.as_ref();
        let assignments = assignments.map(|all| resolver.assignments(all, &mut |_, _| Ok(None)));
        let assignments = assignments.transpose()?;
        let filter = resolver.filter(change.filter.as_ref())?;
        resolver.clause = "order clause";
        let order =
            change.order_by.iter().map(|by| Ok((resolver.template(&by.expr)?, by.descending)));
        let order = order.collect::<Result<_>>()?;
        let limit = change.limit.as_ref().map(|limit| resolver.template(limit)).transpose()?;
        Ok(Self { assignments, filter, order, limit })
    }

    pub fn bind(&self, relation: &Relation, binding: Binding) -> Result<Change> {
        let schema = &relation.table()?.schema;
        let filter = self.filter.as_ref().map(|filter| filter.fill(&binding.inputs));
        let order = self.order.iter().map(|(value, descending)| tablet::SortKey {
            value: value.fill(&binding.inputs),
            descending: *descending,
        });
        let change = Change {
            reach: relation.reach(filter.as_ref(), &binding.context)?,
            assignments: self.assignments.as_ref().map(|a| a.bind(schema, &binding)).transpose()?,
            filter,
            order: order.collect(),
            limit: self.limit.as_ref().map(|limit| row_count(limit, &binding)).transpose()?,
            context: binding.context,
            visibility: binding.visibility,
        };
        if change.reach.len() > 1 {
            // Every tablet gets a copy.
            let assigned = change.assignments.iter().flatten().map(|set| &set.value);
            let exprs =
                assigned.chain(&change.filter).chain(change.order.iter().map(|by| &by.value));
            let bytes: usize = exprs.map(Budget::cost).sum();
            Budget::default().spend(bytes.saturating_mul(change.reach.len()))?;
        }
        Ok(change)
    }
}

pub struct Change {
    pub reach: Vec<(usize, Keys)>,
    /// `None` deletes.
    pub assignments: Option<Vec<Assignment>>,
    filter: Option<Expr>,
    order: Vec<tablet::SortKey>,
    limit: Option<u64>,
    context: table::expr::Context,
    visibility: Visibility,
}

/// How to find the rows that a LIMIT over several tablets allows.
pub struct Pick {
    /// Yields what the rows are sorted by, and their keys.
    pub request: ReadRequest,
    pub order: Vec<SortKey>,
    pub count: u64,
}

impl Change {
    pub fn pick(&self, schema: &Schema) -> Option<Pick> {
        let count = self.limit.filter(|_| self.reach.len() > 1)?;
        let output = Output::RowsWithKeys(self.order.iter().map(|by| by.value.clone()).collect());
        let mut request = self.read(schema, Keys::all(), output);
        request.filter = self.filter.clone();
        request.limit = self.order.is_empty().then_some(count);
        let order = self.order.iter().enumerate();
        let order = order.map(|(position, by)| SortKey { position, descending: by.descending });
        Some(Pick { request, order: order.collect(), count })
    }

    pub fn read(&self, schema: &Schema, keys: Keys, output: Output) -> ReadRequest {
        ReadRequest::new(schema, self.context.clone(), self.visibility, keys, output)
    }

    pub fn into_write(self, schema: &Schema) -> Write {
        // The last tablet, which is usually the only one, takes the originals.
        let parts = (self.assignments, self.filter, self.order);
        let parts = std::iter::repeat_n(parts, self.reach.len());
        let operations = self.reach.into_iter().zip(parts).map(|((partition, keys), parts)| {
            let (assignments, filter, order) = parts;
            let rows = Selection { partition, keys, filter, order, limit: self.limit };
            match assignments {
                Some(assignments) => Operation::Update { rows, assignments },
                None => Operation::Delete { rows },
            }
        });
        Write::new(schema, self.context, self.visibility, operations.collect())
    }
}
