//! The statements about a connection: USE, transactions and KILL.

use table::cluster::Kill;
use table::value::Value;
use table::{Code, Result};

use super::Executor;
use crate::ast::{Expr, Transaction};
use crate::error::unsupported;
use crate::session::Level;

impl Executor<'_> {
    pub async fn use_database(&mut self, name: &str) -> Result<()> {
        self.session.database = Some(self.find_database(name).await?.into());
        Ok(())
    }

    pub(super) fn transaction(&mut self, statement: &Transaction) -> Result<()> {
        if let Transaction::Begin { wants_snapshot: true, .. } = statement {
            let warning = unsupported("snapshots: each statement sees the writes before it");
            self.session.report(Level::Warning, [warning]);
        }
        self.session.transaction.apply(statement, self.session.variables.autocommit)
    }

    pub(super) async fn kill(&self, kill: Kill, id: &Expr, parameters: &[Value]) -> Result<()> {
        let (id, session) = (self.evaluate(id, parameters).await?, &*self.session);
        let id = id.to_text(&session.variables.time_zone).and_then(|text| text.parse().ok());
        let id = id.ok_or_else(|| Code::BAD_ARGUMENTS.error("KILL takes a connection's id"))?;
        self.server.cluster.kill(&session.principal, id, kill, session.deadline()).await
    }
}
