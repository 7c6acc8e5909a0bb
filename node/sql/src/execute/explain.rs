//! EXPLAIN: says what a statement would do, and does not do it.

use std::sync::Arc;
use std::time::Duration;

use table::Result;
use table::schema::Alteration;
use table::value::ColumnType;

use super::{Answer, Compiled, Executor, ResultSet, Row};
use crate::ast::{Statement, TableName};
use crate::wire::Heading;

const DRY_RUN_ALLOWANCE: Duration = Duration::from_secs(3600);

#[rustfmt::skip]
const COLUMNS: [(&str, ColumnType); 12] = [
    ("id", ColumnType::BIGINT), ("select_type", TEXT), ("table", TEXT), ("partitions", TEXT),
    ("type", TEXT), ("possible_keys", TEXT), ("key", TEXT), ("key_len", TEXT), ("ref", TEXT),
    ("rows", ColumnType::BIGINT), ("filtered", ColumnType::Double), ("Extra", TEXT),
];
const TEXT: ColumnType = ColumnType::varchar(65_535);

impl Executor<'_> {
    /// A statement about rows is planned and bound as ever, and then shown.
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

    /// EXPLAIN ALTER TABLE: counts the rows that a TTL definition would expire.
    pub(super) async fn dry_run(
        &self,
        name: &TableName,
        alteration: &Alteration,
        compiled: &Compiled,
    ) -> Result<Answer> {
        let name = self.qualify(name, compiled)?;
        let deadline = self.long_deadline(DRY_RUN_ALLOWANCE).await?;
        let counts =
            self.server.cluster.count_expired_under(name, alteration.clone(), deadline).await?;
        let rows = vec![vec![counts.expired.into(), counts.rows.into()]];
        Ok(Answer::Rows(ResultSet { headings: dry_run_headings(), rows, rest: None }))
    }
}

pub fn dry_run_headings() -> Arc<[Heading]> {
    let labels = ["EXPIRED_ROWS", "TOTAL_ROWS"];
    labels.map(|label| Heading::computed(label, ColumnType::BIGINT_UNSIGNED)).into()
}

pub fn headings() -> Arc<[Heading]> {
    COLUMNS.iter().map(|&(label, column_type)| Heading::computed(label, column_type)).collect()
}
