//! Finds the databases and tables that a statement names.

use table::access::Object;
use table::catalog::TableName;
use table::consistency::Consistency;
use table::{Result, views};

use super::{Compiled, Executor};
use crate::error::unsupported;
use crate::plan::Contents;
use crate::{ast, information};

impl Executor<'_> {
    /// The database's name as it was created.
    pub(super) async fn find_database(&self, name: &str) -> Result<String> {
        if information::is_named(name) {
            return Ok(information::DATABASE.to_owned());
        }
        // Anyone may start in the views' database, as OBKV clients do.
        if !name.eq_ignore_ascii_case(views::DATABASE) {
            self.require(|account| account.require_any(Object::Database(name))).await?;
        }
        self.server.cluster.database(self.session.tenant, name, self.session.deadline()).await
    }

    pub(super) async fn look_up(
        &self,
        name: &ast::TableName,
        compiled: &Compiled,
        consistency: Consistency,
    ) -> Result<Contents> {
        let (tenant, database) = (self.session.tenant, compiled.database_of(name)?);
        if database.eq_ignore_ascii_case(views::DATABASE) {
            return views::find(tenant, &name.table).map(Contents::View);
        }
        if information::is_named(database) {
            return Err(unsupported("information_schema, except in a SELECT"));
        }
        let (client, deadline) = (self.session.client(), self.session.deadline());
        client.table(database, &name.table, consistency.level, deadline).await.map(Contents::Table)
    }

    /// The same, even if this node has yet to hear of a change.
    pub(super) async fn look_up_fresh(
        &self,
        name: &ast::TableName,
        compiled: &Compiled,
    ) -> Result<Contents> {
        self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        self.look_up(name, compiled, Consistency::STRONG).await
    }

    pub(super) fn qualify(&self, name: &ast::TableName, compiled: &Compiled) -> Result<TableName> {
        let database = compiled.database_of(name)?.to_owned();
        Ok(TableName { tenant: self.session.tenant, database, table: name.table.clone() })
    }
}
