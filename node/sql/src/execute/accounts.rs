//! The statements about accounts. The catalog judges whether their author may make them.

use table::Result;
use table::access::{Host, Object, Rights};
use table::catalog::{AccountChange, AccountEdit, Scope, UserName};

use super::{Compiled, Executor};
use crate::ast::{Accounts, Grant, GrantLevel, User};
use crate::session::Level;

impl Executor<'_> {
    pub(super) async fn change_accounts(
        &mut self,
        statement: &Accounts,
        compiled: &Compiled,
    ) -> Result<()> {
        self.session.transaction.commit();
        let (cluster, author) = (&self.server.cluster, self.session.principal.clone());
        let (edits, is_conditional, tenant) = match statement {
            Accounts::Edit { edits, is_conditional, tenant } => {
                (edits.clone(), *is_conditional, tenant.clone())
            }
            Accounts::Grant(grant) => (edits(grant, AccountEdit::Grant, compiled)?, false, None),
            Accounts::Revoke(grant) => (edits(grant, AccountEdit::Revoke, compiled)?, false, None),
        };
        let deadline = self.session.deadline();
        let tenant = match tenant.map(|name| Scope::Named(vec![name])) {
            Some(named) => {
                cluster.fresh_catalog(deadline).await?.resolve(author.tenant, &named)?[0]
            }
            None => author.tenant,
        };
        let own = || UserName { name: author.user.to_string(), host: Host::Any };
        let edits =
            edits.into_iter().map(|(user, edit)| (user.unwrap_or_else(own), edit)).collect();
        let change = AccountChange { author, tenant, edits, is_conditional };
        let warnings = cluster.change_accounts(change, deadline).await?;
        self.session.report(if is_conditional { Level::Note } else { Level::Warning }, warnings);
        Ok(())
    }
}

fn edits(
    Grant { rights, on, users }: &Grant,
    edit: fn(Rights, Object) -> AccountEdit,
    compiled: &Compiled,
) -> Result<Vec<(User, AccountEdit)>> {
    let on = match on {
        GrantLevel::Named(object) => object.clone(),
        GrantLevel::InCurrentDatabase(table) => {
            let database = compiled.database_or(None)?.to_owned();
            match table {
                Some(table) => Object::Table(database, table.clone()),
                None => Object::Database(database),
            }
        }
    };
    Ok(users.iter().map(|user| (user.clone(), edit(*rights, on.clone()))).collect())
}
