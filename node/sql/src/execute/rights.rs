//! The rights that each statement needs, which are MySQL's.
//!
//! A statement is judged by its text, before any name is looked up, and again each time it runs. What
//! only describes tables, or lists connections, shows the account its own part instead (`describe`).

use cluster_config::TenantId;
use table::Result;
use table::access::{Account, Object, Rights};
use table::catalog::SYSTEM_DATABASE;
use table::schema::Alteration;

use super::{Compiled, Executor};
use crate::ast::{
    Accounts, AlterSystem, Assignments, Change, Ddl, Expr, Insert, Listing, OnDuplicate, Select,
    Statement, SystemAction, TableName, Values, VariableScope,
};
use crate::information;

impl Executor<'_> {
    pub async fn authorize(&self, compiled: &Compiled) -> Result<()> {
        let (statement, session) = (compiled.statement(), &*self.session);
        let is_strong = match statement {
            Statement::Select(select) if let Some(source) = &select.source => {
                let is_stored = |name: &str| {
                    !information::is_named(name) && !name.eq_ignore_ascii_case(SYSTEM_DATABASE)
                };
                is_stored(compiled.database_of(&source.table)?)
                    && self.consistency(statement).is_strong()
            }
            _ => statement.writes(),
        };
        let tenant = session.tenant;
        let check = |account: &Account| Judge { account, tenant, compiled }.statement(statement);
        self.server
            .cluster
            .authorize(&session.principal, is_strong, session.deadline(), check)
            .await
    }

    /// For what needs no majority.
    pub(super) async fn require(&self, check: impl Fn(&Account) -> Result<()>) -> Result<()> {
        let session = &*self.session;
        self.server.cluster.authorize(&session.principal, false, session.deadline(), check).await
    }
}

struct Judge<'a> {
    account: &'a Account,
    tenant: TenantId,
    compiled: &'a Compiled,
}

impl Judge<'_> {
    fn statement(&self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Select(select) => self.select(select),
            Statement::Insert(insert) => self.insert(insert),
            Statement::Change(change) => self.change(change),
            Statement::Explain(explained) => self.statement(explained),
            Statement::Load(load) => {
                self.on_table(Rights::INSERT | Rights::DELETE.only_if(load.replaces), &load.table)
            }
            Statement::Define(definition) => self.define(&definition.action),
            Statement::ExplainAlter { table, .. } => self.on_table(Rights::SELECT, table),
            Statement::CheckTables(tables) => {
                tables.iter().try_for_each(|table| self.on_table(Rights::SELECT, table))
            }
            Statement::AlterSystem(alter) => self.alter_system(alter),
            Statement::Set(sets) => {
                let is_global = sets.iter().any(|set| set.variable.scope == VariableScope::Global);
                self.on_tenant(Rights::SUPER.only_if(is_global))
            }
            Statement::Show(show) if let Listing::Parameters(tenants) = &show.listing => {
                self.account.may_list_parameters(tenants)
            }
            Statement::Show(show) => self.on_tenant(match &show.listing {
                Listing::DocumentKey => DOCUMENT_KEY,
                Listing::Grants(Some(user)) => {
                    Rights::CREATE_USER.only_if(user.name != self.account.name)
                }
                _ => Rights::NONE,
            }),
            Statement::Accounts(Accounts::Edit { tenant: Some(_), .. }) => {
                self.on_tenant(Rights::CREATE_USER)
            }
            // In `sys` they are about every tenant's tables.
            Statement::Routing(_) if self.tenant == TenantId::SYS => {
                self.account.require(Rights::SELECT, Object::Database(SYSTEM_DATABASE))
            }
            // These depend on what they find.
            Statement::Accounts(_)
            | Statement::Routing(_)
            | Statement::Use(_)
            | Statement::Kill(..)
            | Statement::Chore(_)
            // These touch only the session.
            | Statement::Transaction(_)
            | Statement::Do(_)
            | Statement::Named(_)
            | Statement::Nothing => Ok(()),
        }
    }

    fn select(&self, select: &Select) -> Result<()> {
        select.source.iter().try_for_each(|source| self.on_table(Rights::SELECT, &source.table))
    }

    fn insert(&self, insert: &Insert) -> Result<()> {
        if let Values::Select(select) = &insert.values {
            self.select(select)?;
        }
        let for_duplicates = match &insert.on_duplicate {
            OnDuplicate::Refuse | OnDuplicate::Skip => Rights::NONE,
            OnDuplicate::Replace => Rights::DELETE,
            OnDuplicate::Update(assignments) => to_assign(assignments),
        };
        self.on_table(Rights::INSERT | for_duplicates, &insert.table)
    }

    fn change(&self, change: &Change) -> Result<()> {
        let to_write = change.assignments.as_ref().map_or(Rights::DELETE, to_assign);
        let mut choosers = change.filter.iter().chain(change.order_by.iter().map(|by| &by.expr));
        self.on_table(
            to_write | Rights::SELECT.only_if(choosers.any(Expr::reads_column)),
            &change.source.table,
        )
    }

    fn define(&self, action: &Ddl) -> Result<()> {
        let on_database = |rights, name| self.account.require(rights, Object::Database(name));
        match action {
            Ddl::CreateTenant(_) | Ddl::DropTenant(_) => self.on_tenant(Rights::SUPER),
            Ddl::CreateDatabase(name, _) => on_database(Rights::CREATE, name),
            Ddl::AlterDatabase(name, _) => {
                on_database(Rights::ALTER, self.compiled.database_or(name.as_deref())?)
            }
            Ddl::DropDatabase(name) => on_database(Rights::DROP, name),
            Ddl::CreateTable(name, _) => self.on_table(Rights::CREATE, name),
            Ddl::CreateTableLike { name, model } => {
                self.account.require_any(self.object(model)?)?;
                self.on_table(Rights::CREATE, name)
            }
            Ddl::AlterTable { name, actions, new_name } => {
                let only_indexes = actions.iter().all(is_about_indexes);
                self.on_table(if only_indexes { Rights::INDEX } else { Rights::ALTER }, name)?;
                new_name.iter().try_for_each(|new_name| self.rename(name, new_name))
            }
            Ddl::RenameTables(renames) => {
                renames.iter().try_for_each(|(from, to)| self.rename(from, to))
            }
            Ddl::TruncateTable(name) => self.on_table(Rights::DROP, name),
            Ddl::DropTables(names) => {
                names.iter().try_for_each(|name| self.on_table(Rights::DROP, name))
            }
        }
    }

    /// Grants go by name, so a new name must not open rows that were closed.
    fn rename(&self, from: &TableName, to: &TableName) -> Result<()> {
        let to_rows = self.account.rights_on(self.object(to)?) & (Rights::SELECT | Rights::WRITE);
        self.on_table(Rights::ALTER | Rights::DROP | to_rows, from)?;
        self.on_table(Rights::CREATE, to)
    }

    fn alter_system(&self, alter: &AlterSystem) -> Result<()> {
        match &alter.action {
            SystemAction::SetDocumentKey { .. } | SystemAction::DiscardOldDocumentKey => {
                self.on_tenant(DOCUMENT_KEY)
            }
            // In `sys`, the table would be another tenant's.
            SystemAction::Ttl { table: Some(table), .. } if self.tenant != TenantId::SYS => {
                self.account.may_alter_system(self.object(table)?)
            }
            _ => self.account.may_alter_system(Object::Tenant),
        }
    }

    fn on_tenant(&self, rights: Rights) -> Result<()> {
        self.account.require(rights, Object::Tenant)
    }

    fn on_table(&self, rights: Rights, name: &TableName) -> Result<()> {
        match self.object(name)? {
            Object::Table(database, _) if information::is_named(database) => Ok(()),
            table => self.account.require(rights, table),
        }
    }

    fn object<'n>(&'n self, name: &'n TableName) -> Result<Object<&'n str>> {
        Ok(Object::Table(self.compiled.database_of(name)?, &name.table))
    }
}

/// Whoever has the key can read, write, create and drop every container.
const DOCUMENT_KEY: Rights = Rights::ALL;

fn to_assign(Assignments { list, remembered }: &Assignments) -> Rights {
    let reads_row = remembered.is_some() || list.iter().any(|it| it.value.reads_column());
    Rights::UPDATE | Rights::SELECT.only_if(reads_row)
}

/// A write's count and its errors tell what its expressions found in the row.
fn is_about_indexes(action: &Alteration) -> bool {
    match action {
        Alteration::IfNeeded(action) => is_about_indexes(action),
        _ => matches!(action, Alteration::AddIndex(_) | Alteration::DropIndex(_)),
    }
}
