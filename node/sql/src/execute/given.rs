//! Queries over rows that are at hand, such as those that SHOW makes.

use std::sync::Arc;

use table::Result;
use table::consistency::Consistency;
use table::value::Value;

use super::{Answer, Compiled, Executor, Row};
use crate::ast::Statement;
use crate::plan::{Relation, Work};

impl Executor<'_> {
    /// Runs `select` over `rows`, which are all of `relation`.
    pub(super) async fn query_given(
        &self,
        select: &Arc<Statement>,
        compiled: &Compiled,
        relation: Relation,
        rows: Vec<Row>,
        values: &[Value],
    ) -> Result<Answer> {
        let plan = self.new_plan(select, compiled, relation).await?;
        let strong = Consistency::STRONG;
        let (work, weight) = self.bind(&plan, select, values, compiled.text_bytes, strong).await?;
        let Work::Query(query) = work else { unreachable!("a SELECT is a query") };
        self.query(query, &plan.relation, || rows, weight, strong).await.map(Answer::Rows)
    }
}
