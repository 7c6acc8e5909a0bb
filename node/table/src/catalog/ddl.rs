//! The rules for creating and dropping.
//!
//! A change that meets a name in mid-job is refused as [`Code::NAME_BUSY`], and its proposer tries
//! again when the job is done. That way `IF EXISTS` and `IF NOT EXISTS` never return while their
//! answer is only half true.

use std::sync::Arc;

use cluster_config::parameters::Parameters;
use cluster_config::{DatabaseId, NodeId, TableId, TabletId, TenantId};
use imbl::OrdMap;
use ttl::Tasks;

use super::change::Draft;
use super::names::{self, fold};
use super::records::Key;
use super::tenant::{SYS_HOLDS_NO_TABLES, only_sys_can};
use super::{Database, Freezes, Globals, Table, TableName, TableState, Tablet, Tenant};
use crate::access::Accounts;
use crate::schema::Schema;
use crate::value::Collation;
use crate::{Code, Error, Result};

impl Draft {
    pub fn create_tenant(&mut self, caller: TenantId, name: String) -> Result<()> {
        let id = self.admit_tenant(caller, &name)?;
        self.add_tenant(id, name);
        self.create_database(id, "test".to_owned(), Collation::default())
    }

    /// Gives a new user tenant its id and its task table.
    pub fn admit_tenant(&mut self, caller: TenantId, name: &str) -> Result<TenantId> {
        if self.tenant_to_manage(caller, name)?.is_some() {
            return Err(Code::TENANT_EXISTS.error(format!("Tenant '{name}' already exists")));
        }
        names::check_tenant(name)?;
        let id = TenantId(next(&mut self.catalog.counters.tenant));
        self.catalog.tasks.insert(id, Tasks::default());
        self.touched.insert(Key::Tasks(id));
        Ok(id)
    }

    pub fn add_tenant(&mut self, id: TenantId, name: String) {
        let tenant = Tenant {
            id,
            name,
            parameters: Parameters::default(),
            globals: Globals::default(),
            freezes: Freezes::new(self.now),
            document_key: None,
            old_document_key: None,
            accounts: Accounts::default(),
            backup_destination: None,
            restoring: false,
            databases: OrdMap::new(),
            dropping: false,
        };
        self.catalog.tenants.insert(id, Arc::new(tenant));
        self.touched.insert(Key::Tenant(id));
    }

    pub fn drop_tenant(&mut self, caller: TenantId, name: &str) -> Result<()> {
        if self.tenant_to_manage(caller, name)? == Some(TenantId::SYS) {
            return Err(Code::NOT_SUPPORTED.error("The sys tenant cannot be dropped"));
        }
        if self.stop_restore(name, "DROP TENANT")? {
            return Ok(());
        }
        self.begin_dropping(self.catalog.tenant_named(name)?.id)
    }

    pub fn begin_dropping(&mut self, id: TenantId) -> Result<()> {
        self.tenant_mut(id)?.dropping = true;
        self.catalog.tasks.remove(&id);
        self.touched.insert(Key::Tasks(id));
        self.forget_resources(id, None);
        self.drop_tables(|table| table.tenant == id)?;
        self.remove_emptied(id);
        Ok(())
    }

    fn tenant_to_manage(&self, caller: TenantId, name: &str) -> Result<Option<TenantId>> {
        if caller != TenantId::SYS {
            return Err(only_sys_can("create and drop tenants"));
        }
        match self.catalog.tenants.values().find(|tenant| tenant.is_named(name)) {
            Some(tenant) if tenant.dropping => Err(busy("Tenant", name, "dropped")),
            tenant => Ok(tenant.map(|tenant| tenant.id)),
        }
    }

    pub fn create_database(
        &mut self,
        tenant: TenantId,
        name: String,
        collation: Collation,
    ) -> Result<()> {
        names::check_database(&name)?;
        if self.database_to_manage(tenant, &name)?.is_some() || names::is_system_database(&name) {
            let message = format!("Can't create database '{name}'; database exists");
            return Err(Code::DATABASE_EXISTS.error(message));
        }
        if tenant == TenantId::SYS {
            let message = format!("Can't create database '{name}': {SYS_HOLDS_NO_TABLES}");
            return Err(Code::DATABASE_ACCESS_DENIED.error(message));
        }
        let id = DatabaseId(next(&mut self.catalog.counters.database));
        let databases = &mut self.tenant_mut(tenant)?.databases;
        databases
            .insert(fold(&name).into_owned(), Database { id, name, collation, dropping: false });
        Ok(())
    }

    pub fn alter_database(&mut self, tenant: TenantId, name: &str, to: Collation) -> Result<()> {
        self.catalog.tenant(tenant)?.user_database(name)?;
        self.tenant_mut(tenant)?.databases[&*fold(name)].collation = to;
        Ok(())
    }

    pub fn drop_database(&mut self, tenant: TenantId, name: &str) -> Result<()> {
        if self.database_to_manage(tenant, name)?.is_none() && !names::is_system_database(name) {
            let message = format!("Can't drop database '{name:.64}'; database doesn't exist");
            return Err(Code::NO_DATABASE_TO_DROP.error(message));
        }
        let id = self.catalog.tenant(tenant)?.user_database(name)?.id;
        self.tenant_mut(tenant)?.databases[&*fold(name)].dropping = true;
        self.drop_tables(|table| table.database == id)?;
        self.remove_emptied(tenant);
        Ok(())
    }

    fn database_to_manage(&self, tenant: TenantId, name: &str) -> Result<Option<DatabaseId>> {
        match self.catalog.tenant(tenant)?.databases.get(&*fold(name)) {
            Some(database) if database.dropping => Err(busy("Database", name, "dropped")),
            database => Ok(database.map(|database| database.id)),
        }
    }

    pub fn create_table(
        &mut self,
        name: TableName,
        schema: Arc<Schema>,
        hosts: Vec<Vec<NodeId>>,
    ) -> Result<()> {
        let TableName { tenant, database, table: name } = name;
        let database = self.catalog.tenant(tenant)?.user_database(&database)?.id;
        names::check_table(&name)?;
        self.check_name_is_free(database, &name)?;
        self.warn_if_ttl_is_idle(tenant, &schema)?;
        let table = self.new_table(tenant, database, name, schema, hosts);
        let id = table.id;
        self.begin_job(table)?;
        self.catalog.check_placement([id])
    }

    pub fn check_name_is_free(&self, database: DatabaseId, name: &str) -> Result<()> {
        match self.catalog.holder_of_name(database, name).map(|holder| holder.state) {
            None => Ok(()),
            Some(TableState::Creating) => Err(busy("Table", name, "created")),
            Some(TableState::Dropping) => Err(busy("Table", name, "dropped")),
            Some(_) => Err(Code::TABLE_EXISTS.error(format!("Table '{name}' already exists"))),
        }
    }

    pub fn new_table(
        &mut self,
        tenant: TenantId,
        database: DatabaseId,
        name: String,
        schema: Arc<Schema>,
        hosts: Vec<Vec<NodeId>>,
    ) -> Table {
        let counters = &mut self.catalog.counters;
        let id = TableId(next(&mut counters.table));
        let tablet = |hosts| Tablet::new(TabletId(next(&mut counters.tablet)), hosts);
        let tablets = hosts.into_iter().map(tablet).collect();
        let state = TableState::Creating;
        Table { id, tenant, database, name, schema, tablets, state, endings: None, refusal: None }
    }

    /// A table that is still being created can be dropped, which is the way out if that is stuck.
    pub fn drop_table(&mut self, name: &TableName) -> Result<()> {
        let TableName { tenant, database, table: name } = name;
        let holder = match self.catalog.tenant(*tenant)?.user_database(database) {
            Ok(database) => self.catalog.holder_of_name(database.id, name),
            Err(error) if error.code == Code::UNKNOWN_DATABASE => None,
            Err(error) => return Err(error),
        };
        let Some(table) = holder else {
            let message = format!("Unknown table '{database:.64}.{name:.64}'");
            return Err(Code::NO_TABLE_TO_DROP.error(message));
        };
        if table.state == TableState::Dropping {
            return Err(busy("Table", name, "dropped"));
        }
        self.begin_job(Table { state: TableState::Dropping, ..Table::clone(table) })
    }

    fn drop_tables(&mut self, doomed: impl Fn(&Table) -> bool) -> Result<()> {
        let tables = self.catalog.tables.clone();
        for table in tables.values().filter(|it| it.state != TableState::Replaced && doomed(it)) {
            self.begin_job(Table { state: TableState::Dropping, ..Table::clone(table) })?;
        }
        Ok(())
    }

    /// Removes the tenant, and each of its databases, if it is being dropped and has no table left.
    pub fn remove_emptied(&mut self, id: TenantId) {
        let (tenants, table_names) = (&mut self.catalog.tenants, &self.catalog.table_names);
        let tenant = Arc::make_mut(&mut tenants[&id]);
        let stays = |(_, database): &(String, Database)| {
            !(tenant.dropping || database.dropping) || table_names.contains_key(&database.id)
        };
        tenant.databases = tenant.databases.clone().into_iter().filter(stays).collect();
        if tenant.dropping && tenant.databases.is_empty() {
            tenants.remove(&id);
        }
        self.touched.insert(Key::Tenant(id));
    }
}

pub(super) fn next(counter: &mut u64) -> u64 {
    *counter += 1;
    *counter
}

pub(super) fn busy(kind: &str, name: &str, being: &str) -> Error {
    Code::NAME_BUSY.error(format!(
        "{kind} '{name}' is still being {being}, which needs a majority of each tablet's replicas"
    ))
}
