//! SELECT, INSERT, UPDATE and DELETE: plan, bind, run.
//!
//! A statement is planned against the table as this node knows it. If a tablet knows better, it
//! says so before anything has been applied or sent, and the statement is planned again.

use std::sync::Arc;

use table::consistency::Consistency;
use table::value::Value;
use table::{Code, Result};

use super::{Answer, Compiled, Executor, Row};
use crate::ast::Statement;
use crate::offload::Weight;
use crate::plan::{Contents, Plan, Relation, Work};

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
                Err(error) if error.code == Code::SCHEMA_CHANGED => {}
                result => return result,
            }
        }
        Err(Code::SCHEMA_CHANGED.error("The table kept changing. Nothing was done: try again"))
    }

    async fn run(&mut self, compiled: &mut Compiled, values: &[Value]) -> Result<Answer> {
        let bytes = compiled.text_bytes + values.iter().map(Value::footprint_bytes).sum::<usize>();
        let consistency = self.consistency(&compiled.statement);
        let plan = self.plan(compiled, consistency).await?;
        match self.bind(&plan, &compiled.statement, values, bytes, consistency).await? {
            (Work::Query(query), weight) => {
                let dual = || vec![Row::new()];
                self.query(query, &plan.relation, dual, weight, consistency).await.map(Answer::Rows)
            }
            (Work::Insert(write), _) => self.insert(plan.relation.table()?, write, bytes).await,
            (Work::Change(change), weight) => {
                self.change(plan.relation.table()?, change, weight).await
            }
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
        if let Some(plan) = &compiled.plan
            && plan.relation.contents.is_same(&contents)
        {
            return Ok(Arc::clone(plan));
        }
        let plan =
            self.new_plan(&compiled.statement, compiled, compiled.relation(contents)?).await?;
        Ok(Arc::clone(compiled.plan.insert(plan)))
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
        let work = self.server.offload.run(weight, move || plan.bind(&statement, binding)).await?;
        Ok((work, weight))
    }
}

impl Compiled {
    fn relation(&self, contents: Contents) -> Result<Relation> {
        let (Some(name), source) = self.statement.subject() else { return Ok(Relation::dual()) };
        let alias = source.and_then(|source| source.alias.as_ref()).unwrap_or(&name.table);
        let mut relation = Relation::new(contents, self.database_of(name)?, alias);
        if let Some(partitions) = source.and_then(|source| source.partitions.as_ref()) {
            relation.restrict(partitions)?;
        }
        Ok(relation)
    }
}
