//! SELECT, INSERT, UPDATE and DELETE: plan, bind, run.
//!
//! A statement is planned against the table as this node knows it. If a tablet knows better, it
//! says so before anything has been applied or sent, and the statement is planned again.

use std::sync::Arc;

use table::consistency::Consistency;
use table::value::Value;
use table::{Code, Result};

use super::{Answer, Compiled, Executor, Row};
use crate::ast::{Source, Statement, Values};
use crate::offload::Weight;
use crate::plan::{Contents, Plan, Relation, Settings, Work};

/// How often a statement is planned again before its client hears that the table keeps changing.
const REPLANS_MAX: usize = 8;

impl Executor<'_> {
    pub(super) async fn run_until_current(
        &mut self,
        compiled: &mut Compiled,
        values: Row,
    ) -> Result<Answer> {
        for _ in 0..REPLANS_MAX {
            match self.run(compiled, &values).await {
                Err(error) if error.code == Code::SCHEMA_CHANGED && !error.failed_part_way => {}
                result => return result,
            }
        }
        Err(Code::SCHEMA_CHANGED.error("The table kept changing. Nothing was done: try again"))
    }

    async fn run(&mut self, compiled: &mut Compiled, values: &[Value]) -> Result<Answer> {
        let bytes = compiled.bytes_with(values);
        let consistency = self.consistency(&compiled.statement);
        let plan = self.plan(compiled, consistency).await?;
        match self.bind(&plan, &compiled.statement, values, bytes, consistency).await? {
            (Work::Query(query), weight) => {
                let dual = || vec![Row::new()];
                self.query(query, &plan.relation, dual, weight, consistency).await.map(Answer::Rows)
            }
            (Work::Insert(insertion), weight) => self.insert(&plan, insertion, bytes, weight).await,
            (Work::Change(change), weight) => self.change(&plan.relation, change, weight).await,
        }
    }

    /// The statement's plan for its table as that is now.
    pub(super) async fn plan(
        &self,
        compiled: &mut Compiled,
        consistency: Consistency,
    ) -> Result<Arc<Plan>> {
        let contents = match compiled.statement.subject() {
            (Some(name), _) => self.look_up(name, compiled, consistency).await?,
            (None, _) => Contents::Given(Vec::new()),
        };
        if let Statement::Insert(insert) = &*compiled.statement
            && let Values::Select(select) = &insert.values
            && let Some(source) = &select.source
        {
            return Box::pin(self.plan_with_source(compiled, contents, source)).await;
        }
        if let Some(plan) = &compiled.plan
            && plan.relation.contents.is_same(&contents)
        {
            return Ok(Arc::clone(plan));
        }
        let plan =
            self.new_plan(&compiled.statement, compiled, compiled.relation(contents)?).await?;
        Ok(Arc::clone(compiled.plan.insert(plan)))
    }

    /// Such a plan is not kept, since either table may change.
    async fn plan_with_source(
        &self,
        compiled: &Compiled,
        target: Contents,
        source: &Source,
    ) -> Result<Arc<Plan>> {
        let contents = self.look_up(&source.table, compiled, Consistency::STRONG).await?;
        let (target, source) = (compiled.relation(target)?, compiled.source(contents, source)?);
        let (statement, parameters) = (Arc::clone(&compiled.statement), compiled.parameters);
        let plan = move || Plan::with_source(&statement, parameters, target, source).map(Arc::new);
        self.server.offload.run(Weight::of_statement(compiled.text_bytes), plan).await
    }

    pub(super) async fn new_plan(
        &self,
        statement: &Arc<Statement>,
        &Compiled { parameters, text_bytes, .. }: &Compiled,
        relation: Relation,
    ) -> Result<Arc<Plan>> {
        let statement = Arc::clone(statement);
        let plan = move || Plan::new(&statement, parameters, relation).map(Arc::new);
        self.server.offload.run(Weight::of_statement(text_bytes), plan).await
    }

    /// `bytes` is the statement's size with its parameters. Also returns what that weighs.
    pub(super) async fn bind(
        &self,
        plan: &Arc<Plan>,
        statement: &Arc<Statement>,
        values: &[Value],
        bytes: usize,
        consistency: Consistency,
    ) -> Result<(Work, Weight)> {
        let weight =
            if plan.needs.own_thread { Weight::Heavy } else { Weight::of_statement(bytes) };
        let binding = self.binding(&plan.needs, values, consistency)?;
        let (plan, statement) = (Arc::clone(plan), Arc::clone(statement));
        let variables = &self.session.variables;
        let settings = Settings {
            select_limit: variables.sql_select_limit,
            concat_bytes_max: variables.group_concat_max_len,
            keeps_zero: variables.sql_mode.no_auto_value_on_zero(),
        };
        let bind = move || plan.bind(&statement, binding, settings);
        Ok((self.server.offload.run(weight, bind).await?, weight))
    }
}

impl Compiled {
    fn relation(&self, contents: Contents) -> Result<Relation> {
        match (&*self.statement, self.statement.subject()) {
            (Statement::Insert(insert), _) => {
                let name = &insert.table;
                let mut relation = Relation::new(contents, self.database_of(name)?, &name.table);
                insert.partitions.iter().try_for_each(|names| relation.restrict(names))?;
                Ok(relation)
            }
            (_, (_, Some(source))) => self.source(contents, source),
            _ => Ok(Relation::dual()),
        }
    }

    fn source(&self, contents: Contents, source: &Source) -> Result<Relation> {
        let Source { table: name, partitions, alias, hints } = source;
        let alias = alias.as_ref().unwrap_or(&name.table);
        let mut relation = Relation::new(contents, self.database_of(name)?, alias);
        partitions.iter().try_for_each(|names| relation.restrict(names))?;
        if !hints.is_empty() {
            relation.heed(hints)?;
        }
        Ok(relation)
    }
}
