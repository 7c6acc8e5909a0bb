//! What tools ask to be done to tables: LOCK, ANALYZE, OPTIMIZE and REPAIR.

use table::Result;
use table::value::Value;

use super::{Answer, Compiled, Executor, ResultSet, check};
use crate::ast::{Chore, TableName};
use crate::error::unsupported;
use crate::session::Level;

impl Executor<'_> {
    pub(super) async fn chore(&mut self, chore: &Chore, compiled: &Compiled) -> Result<Answer> {
        self.session.transaction.commit();
        match chore {
            Chore::Lock(tables) => {
                for table in tables {
                    self.subject(table, compiled.database_of(table)?).await?;
                }
                let warning = unsupported("locks: other connections can still read and write");
                self.session.report(Level::Warning, [warning]);
                Ok(Answer::affecting(0))
            }
            Chore::Maintain(operation, tables) => self.maintain(operation, tables, compiled).await,
        }
    }

    /// Answers as MySQL does for a storage engine that lacks the operation.
    async fn maintain(
        &self,
        operation: &str,
        tables: &[TableName],
        compiled: &Compiled,
    ) -> Result<Answer> {
        let mut rows = Vec::new();
        for table in tables {
            let database = compiled.database_of(table)?;
            let label = format!("{database}.{}", table.table);
            let mut say = |kind, text: &str| {
                rows.push([&label, operation, kind, text].map(Value::from).into())
            };
            match self.subject(table, database).await {
                Ok(_) => say(
                    "note",
                    &format!("The storage engine for the table doesn't support {operation}"),
                ),
                Err(error) => {
                    say("Error", &error.message);
                    say("status", "Operation failed");
                }
            }
        }
        Ok(Answer::Rows(ResultSet { headings: check::headings(), rows, rest: None }))
    }
}
