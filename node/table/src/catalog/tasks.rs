//! The tenants' TTL task tables. The rules are the `ttl` crate's: this file tells them what the
//! catalog knows, and stores what they decide.

use cluster_config::parameters::Parameters;
use cluster_config::{TableId, TenantId};
use ttl::{Command, Context, Event, TaskError};

use super::change::Draft;
use super::history::RecordId;
use super::records::Key;
use super::tenant::SYS_HOLDS_NO_TABLES;
use super::{Catalog, Reach, Scope, Table, TableName};
use crate::schema::Schema;
use crate::{Code, Error, Result};

impl Draft {
    pub fn control_ttl(
        &mut self,
        caller: TenantId,
        scope: &Scope,
        command: Command,
        table: Option<&TableName>,
    ) -> Result<()> {
        let mut tenants = self.catalog.resolve(caller, scope)?;
        tenants.extend(self.catalog.skipped_as_restoring(caller, scope));
        let answers = tenants.into_iter().map(|tenant| {
            let answer = self.obey(tenant, command, table);
            answer.map_err(|error| match self.catalog.tenant(tenant) {
                Ok(other) if caller == TenantId::SYS => addressed_to_sys(&error, &other.name),
                _ => error,
            })
        });
        self.accepted.warnings = scope.decide(answers)?;
        Ok(())
    }

    /// `table` is looked up in `tenant`, whoever named it.
    fn obey(
        &mut self,
        tenant: TenantId,
        command: Command,
        table: Option<&TableName>,
    ) -> Result<()> {
        let only = table.map(|name| self.catalog.ttl_table(tenant, name)).transpose()?;
        self.apply_to_tasks(tenant, &Event::Command(command), only)
    }

    /// A task that starts covers the table `only`, or else every one that takes part in tasks.
    pub fn apply_to_tasks(
        &mut self,
        id: TenantId,
        event: &Event,
        only: Option<TableId>,
    ) -> Result<()> {
        let tenant = self.catalog.tenant(id)?;
        let Some(mut tasks) = self.catalog.tasks(id).cloned() else {
            return Err(Code::BAD_ARGUMENTS.error(format!("No TTL tasks: {SYS_HOLDS_NO_TABLES}")));
        };
        let (parameters, zone) = (&tenant.parameters, &tenant.globals.time_zone);
        let effects = tasks.apply(event, Context { now: self.now, parameters, zone }, || {
            let covered = self.catalog.tables(id).filter(|table| table.is_swept());
            let covered = covered.filter(|table| only.is_none_or(|only| table.id == only));
            covered.map(|table| table.for_task()).collect()
        })?;

        self.catalog.tasks.insert(id, tasks);
        self.touched.insert(Key::Tasks(id));
        let ended = effects.history.into_iter();
        self.history.extend(ended.map(|record| (RecordId::of(id, &record), Some(record))));
        if !effects.reclaim.is_empty() {
            let (emptied, now) = (Reach::Tablets(effects.reclaim.into_iter().collect()), self.now);
            self.tenant_mut(id)?.freezes.begin(&emptied, now);
        }
        Ok(())
    }

    pub fn tell_tasks_of_parameters(&mut self, id: TenantId, old: &Parameters) {
        if let Some(tasks) = self.catalog.tasks.get_mut(&id) {
            tasks.parameters_changed(old, &self.catalog.tenants[&id].parameters, self.now);
            self.touched.insert(Key::Tasks(id));
        }
    }

    /// Whoever defines a TTL expects rows to go away, and by default none would.
    pub fn warn_if_ttl_is_idle(&mut self, tenant: TenantId, schema: &Schema) -> Result<()> {
        if schema.swept_policy().is_none() {
            return Ok(());
        }
        let parameters = &self.catalog.tenant(tenant)?.parameters;
        let mut warn = |message| self.accepted.warnings.push(Code::TTL_NOT_ENABLED.error(message));
        if !parameters.ttl_enabled() {
            warn(
                "TTL is off, so no expired row is deleted: run ALTER SYSTEM SET enable_kv_ttl = \
                 true",
            );
        }
        if !parameters.has_ttl_schedule() {
            warn(
                "No TTL schedule is set, so expired rows are deleted only by ALTER SYSTEM TRIGGER \
                 TTL: run ALTER SYSTEM SET kv_ttl_job_interval = '1m', or set kv_ttl_duty_duration",
            );
        }
        Ok(())
    }
}

/// Says which tenant refused. Advice to set a parameter would, as it stands, set that of `sys`.
fn addressed_to_sys(error: &Error, tenant: &str) -> Error {
    error.code.error(match error.code {
        Code::TTL_NOT_ENABLED => format!("{error} TENANT = '{tenant}'"),
        _ => format!("{error} (tenant '{tenant}')"),
    })
}

impl Catalog {
    /// Whether a task has yet to learn the final counts of one of the table's tablets.
    pub(crate) fn task_awaits(&self, table: &Table) -> bool {
        let task = self.tasks(table.tenant).and_then(|tasks| tasks.current());
        task.is_some_and(|task| task.unended().any(|(_, tablet)| tablet.table == table.id))
    }

    fn ttl_table(&self, tenant: TenantId, name: &TableName) -> Result<TableId> {
        let table = self.table(tenant, &name.database, &name.table)?;
        let fault = match &table.schema.ttl {
            None => "has no TTL",
            Some(policy) if !policy.enabled => "is left out of tasks by TTL_ENABLE = 'OFF'",
            Some(_) => return Ok(table.id),
        };
        Err(Code::BAD_ARGUMENTS.error(format!("Table '{}' {fault}", table.name)))
    }
}

impl Table {
    /// Whether TTL tasks cover the table.
    pub(crate) fn is_swept(&self) -> bool {
        self.schema.swept_policy().is_some()
    }

    fn for_task(&self) -> ttl::Table {
        let tablets = self.tablets.iter().map(|tablet| tablet.id).collect();
        ttl::Table { id: self.id, name: self.name.clone(), tablets }
    }
}

impl From<TaskError> for Error {
    fn from(error: TaskError) -> Self {
        let code = match error {
            TaskError::NotEnabled => Code::TTL_NOT_ENABLED,
            TaskError::NotAllowed { .. } => Code::TTL_COMMAND_NOT_ALLOWED,
            TaskError::NoTask => Code::TTL_NO_TASK,
        };
        code.error(error.to_string())
    }
}
