//! KILL, transactions, and what tools ask to be done to tables.

use table::cluster::Kill;
use table::value::Value;
use table::{Code, Result};

use super::{Answer, Compiled, Executor, ResultSet, check};
use crate::ast::{Chore, Expr, TableName, Transaction};
use crate::error::unsupported;
use crate::session::Level;

impl Executor<'_> {
    pub(super) async fn kill(&self, kill: Kill, id: &Expr, parameters: &[Value]) -> Result<()> {
        let (id, session) = (self.evaluate(id, parameters).await?, &*self.session);
        let id = id.to_text(&session.variables.time_zone).and_then(|text| text.parse().ok());
        let id = id.ok_or_else(|| Code::BAD_ARGUMENTS.error("KILL takes a connection's id"))?;
        self.server.cluster.kill(&session.principal, id, kill, session.deadline()).await
    }

    pub(super) fn transaction(&mut self, statement: &Transaction) -> Result<()> {
        if let Transaction::Begin { wants_snapshot: true, .. } = statement {
            let warning = unsupported("snapshots: each statement sees the writes before it");
            self.session.report(Level::Warning, [warning]);
        }
        self.session.transaction.apply(statement, self.session.variables.autocommit)
    }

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
