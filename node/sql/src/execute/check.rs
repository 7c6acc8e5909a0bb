//! CHECK TABLE, in MySQL's columns.

use std::sync::Arc;

use table::Result;
use table::value::{ColumnType, Value};

use super::{Answer, Compiled, Executor, ResultSet};
use crate::ast::TableName;
use crate::error::unsupported;
use crate::plan::Contents;
use crate::wire::Heading;

impl Executor<'_> {
    pub(super) async fn check(&self, names: &[TableName], compiled: &Compiled) -> Result<Answer> {
        let (cluster, patience) = (&self.server.cluster, self.session.variables.query_timeout);
        let mut rows = Vec::new();
        for name in names {
            let Contents::Table(table) = self.look_up_fresh(name, compiled).await? else {
                return Err(unsupported("CHECK TABLE for a system view"));
            };
            let label = format!("{}.{}", compiled.database_of(name)?, table.name);
            let row = |kind, text: &str| [&label, "check", kind, text].map(Value::from).into();
            let mut findings = cluster.check_table(&table, patience).await;
            findings.extend(cluster.check_indexes(&table, patience).await);
            rows.extend(findings.iter().map(|finding| row("error", finding)));
            rows.extend(findings.is_empty().then(|| row("status", "OK")));
        }
        Ok(Answer::Rows(ResultSet { headings: headings(), rows, rest: None }))
    }
}

pub fn headings() -> Arc<[Heading]> {
    let labels = ["Table", "Op", "Msg_type", "Msg_text"];
    labels.map(|label| Heading::computed(label, ColumnType::varchar(4096))).into()
}
