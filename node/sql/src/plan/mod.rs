//! Plans: a statement with its names resolved against one version of a table.
//!
//! Planning and binding are pure. A [`Plan`] holds everything that is the same each time a
//! statement runs, and [`Plan::bind`] adds the rest and yields the [`Work`] to be done.

mod change;
mod grouping;
mod insert;
mod outputs;
mod query;
mod relation;
mod resolver;
mod select;
mod template;

use std::sync::Arc;

use table::Result;
use table::expr::Context;
use table::tablet::Visibility;
use table::value::Value;

use self::change::ChangePlan;
pub use self::change::{Change, Pick};
use self::insert::InsertPlan;
pub use self::query::{Fetch, Grouping, Query, Selection, SortKey, Steps};
pub use self::relation::{Contents, Relation};
pub use self::resolver::{Needs, Resolver, hex_value};
use self::select::SelectPlan;
use self::template::Template;
use crate::ast::{self, Statement};
use crate::wire::rows::Heading;

pub struct Plan {
    pub relation: Relation,
    pub needs: Needs,
    body: Body,
}

enum Body {
    Select(SelectPlan),
    Insert(InsertPlan),
    Change(ChangePlan),
}

/// What differs each time that a statement runs.
pub struct Binding {
    /// The parameters, and then the facts that the plan [needs](Needs).
    pub inputs: Vec<Value>,
    pub context: Context,
    pub visibility: Visibility,
}

#[expect(clippy::large_enum_variant, reason = "it is taken apart at once, on every point query")]
pub enum Work {
    Query(Query),
    Insert(table::tablet::Write),
    Change(Change),
}

impl Plan {
    /// # Panics
    ///
    /// Unless the statement is a SELECT, INSERT, UPDATE or DELETE.
    pub fn new(statement: &Statement, parameters: usize, relation: Relation) -> Result<Self> {
        let mut resolver = Resolver::new(&relation, parameters);
        let body = match statement {
            Statement::Select(select) => Body::Select(SelectPlan::new(select, &mut resolver)?),
            Statement::Insert(insert) => Body::Insert(InsertPlan::new(insert, &mut resolver)?),
            Statement::Change(change) => Body::Change(ChangePlan::new(change, &mut resolver)?),
            _ => unreachable!("only statements about rows have plans"),
        };
        // Any write may fill in a CURRENT_TIMESTAMP.
        resolver.needs.clock |= !matches!(body, Body::Select(_));
        Ok(Self { needs: resolver.needs, relation, body })
    }

    /// The result's columns, as far as they are known before the parameters are.
    pub fn headings(&self) -> Arc<[Heading]> {
        match &self.body {
            Body::Select(select) => Arc::clone(&select.headings),
            Body::Insert(_) | Body::Change(_) => Arc::new([]),
        }
    }

    /// `statement` is the one that was planned. An INSERT's rows stay there, to save a copy.
    pub fn bind(&self, statement: &Statement, binding: Binding) -> Result<Work> {
        match (&self.body, statement) {
            (Body::Select(plan), _) => plan.bind(&self.relation, binding).map(Work::Query),
            (Body::Change(plan), _) => plan.bind(&self.relation, binding).map(Work::Change),
            (Body::Insert(plan), Statement::Insert(insert)) => {
                plan.bind(&self.relation.table()?.schema, &insert.rows, binding).map(Work::Insert)
            }
            (Body::Insert(_), _) => unreachable!("the plan is another statement's"),
        }
    }
}

/// An expression that reads no table, as SET assigns.
pub struct Constant {
    pub needs: Needs,
    template: Template,
}

impl Constant {
    pub fn new(expr: &ast::Expr, parameters: usize) -> Result<Self> {
        let relation = Relation::dual();
        let mut resolver = Resolver::new(&relation, parameters);
        let template = resolver.template(expr)?;
        Ok(Self { needs: resolver.needs, template })
    }

    pub fn value(&self, binding: &Binding) -> Result<Value> {
        self.template.value(&binding.inputs, &binding.context)
    }
}

/// The number in a LIMIT or an OFFSET. Some drivers send every parameter as a string or a double.
fn row_count(count: &Template, binding: &Binding) -> Result<u64> {
    let value = count.value(&binding.inputs, &binding.context)?;
    let count = value.to_text(&binding.context.zone).and_then(|text| text.parse().ok());
    count
        .ok_or_else(|| table::Code::BAD_ARGUMENTS.error("LIMIT takes a whole number, not negative"))
}
