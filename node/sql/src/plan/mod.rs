//! Plans: a statement with its names resolved against one version of a table.
//!
//! Planning and binding are pure. A [`Plan`] holds everything that is the same each time a
//! statement runs, and [`Plan::bind`] adds the rest and yields the [`Work`] to be done.

mod change;
mod explain;
mod grouping;
mod insert;
mod new_rows;
mod outputs;
mod pass;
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
pub use self::change::{Change, PICKED_WIDTH};
use self::insert::InsertPlan;
pub use self::insert::{Inserted, Insertion};
pub use self::new_rows::{Draft, NewRows, id_of};
pub use self::pass::Pass;
pub use self::query::{Fetch, Query, Selection, Steps, Summary};
pub use self::relation::{Contents, Relation};
pub use self::resolver::{Needs, Resolver, hex_value};
use self::select::SelectPlan;
use self::template::Template;
use crate::ast::{self, Statement};
use crate::wire::Heading;

pub struct Plan {
    pub relation: Relation,
    /// What an INSERT's SELECT reads.
    pub source: Relation,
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

/// The session's variables that bear on what a statement does.
#[derive(Clone, Copy)]
pub struct Settings {
    /// `sql_select_limit`
    pub select_limit: u64,
    /// `group_concat_max_len`
    pub concat_bytes_max: u64,
    /// `NO_AUTO_VALUE_ON_ZERO`
    pub keeps_zero: bool,
}

impl Settings {
    const DEFAULT: Self =
        Self { select_limit: u64::MAX, concat_bytes_max: 1024, keeps_zero: false };
}

pub enum Work {
    Query(Query),
    Insert(Insertion),
    Change(Change),
}

impl Plan {
    pub fn new(statement: &Statement, parameters: usize, relation: Relation) -> Result<Self> {
        Self::with_source(statement, parameters, relation, Relation::dual())
    }

    /// # Panics
    ///
    /// Unless the statement is a SELECT, INSERT, UPDATE or DELETE.
    pub fn with_source(
        statement: &Statement,
        parameters: usize,
        relation: Relation,
        source: Relation,
    ) -> Result<Self> {
        let mut resolver = Resolver::new(&relation, parameters);
        let body = match statement {
            Statement::Select(select) => Body::Select(SelectPlan::new(select, &[], &mut resolver)?),
            Statement::Insert(insert) => {
                Body::Insert(InsertPlan::new(insert, &source, &mut resolver)?)
            }
            Statement::Change(change) => Body::Change(ChangePlan::new(change, &mut resolver)?),
            _ => unreachable!("only statements about rows have plans"),
        };
        // Any write may fill in a CURRENT_TIMESTAMP.
        resolver.needs.clock |= !matches!(body, Body::Select(_));
        Ok(Self { needs: resolver.needs, relation, source, body })
    }

    /// The result's columns, as far as they are known before the parameters are.
    pub fn headings(&self) -> Arc<[Heading]> {
        match &self.body {
            Body::Select(select) => Arc::clone(&select.headings),
            Body::Insert(_) | Body::Change(_) => Arc::new([]),
        }
    }

    /// `statement` is the one that was planned. An INSERT's rows stay there, to save a copy.
    pub fn bind(
        &self,
        statement: &Statement,
        binding: Binding,
        settings: Settings,
    ) -> Result<Work> {
        match (&self.body, statement) {
            (Body::Select(plan), _) => {
                plan.bind(&self.relation, &binding, settings).map(Work::Query)
            }
            (Body::Change(plan), _) => plan.bind(&self.relation, binding).map(Work::Change),
            (Body::Insert(plan), Statement::Insert(insert)) => {
                let relations = [&self.relation, &self.source];
                plan.bind(relations, &insert.values, binding, settings).map(Work::Insert)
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
