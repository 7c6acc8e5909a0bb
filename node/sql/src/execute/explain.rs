//! EXPLAIN, of a statement about rows: it is planned and bound as ever, and then shown, not run.

use std::sync::Arc;

use table::Result;
use table::value::ColumnType;

use super::{Answer, Compiled, Executor, ResultSet, Row};
use crate::ast::Statement;
use crate::wire::rows::Heading;

#[rustfmt::skip]
const COLUMNS: [(&str, ColumnType); 12] = [
    ("id", ColumnType::BIGINT), ("select_type", TEXT), ("table", TEXT), ("partitions", TEXT),
    ("type", TEXT), ("possible_keys", TEXT), ("key", TEXT), ("key_len", TEXT), ("ref", TEXT),
    ("rows", ColumnType::BIGINT), ("filtered", ColumnType::Double), ("Extra", TEXT),
];
const TEXT: ColumnType = ColumnType::varchar(65_535);

impl Executor<'_> {
    pub(super) async fn explain(&mut self, compiled: &mut Compiled, values: Row) -> Result<Answer> {
        let Statement::Explain(statement) = &*compiled.statement else {
            unreachable!("it is an EXPLAIN")
        };
        let (statement, database) = (Arc::clone(statement), compiled.database.clone());
        let (settings, warnings, plan) = (Vec::new(), Vec::new(), None);
        let mut explained = Compiled { statement, database, settings, warnings, plan, ..*compiled };
        let consistency = self.consistency(&explained.statement);
        let plan = self.plan(&mut explained, consistency).await?;
        let bytes = explained.bytes_with(&values);
        let (work, weight) =
            self.bind(&plan, &explained.statement, &values, bytes, consistency).await?;
        let rows = self.server.offload.run(weight, move || plan.explain(work)).await?;
        Ok(Answer::Rows(ResultSet { headings: headings(), rows, rest: None }))
    }
}

pub fn headings() -> Arc<[Heading]> {
    COLUMNS.iter().map(|&(label, column_type)| Heading::computed(label, column_type)).collect()
}
