//! ALTER SYSTEM.

use table::Result;

use super::define::JOB_ALLOWANCE;
use super::{Compiled, Executor};
use crate::ast::{AlterSystem, SystemAction};
use crate::session::Level;

impl Executor<'_> {
    pub(super) async fn alter_system(
        &mut self,
        alter: &AlterSystem,
        compiled: &Compiled,
    ) -> Result<()> {
        let (cluster, caller) = (&self.server.cluster, self.session.tenant);
        let (tenants, deadline) = (alter.tenants.clone(), self.session.deadline());
        let warnings = match &alter.action {
            SystemAction::Set(values) => {
                cluster.set_parameters(caller, tenants, values.clone(), deadline).await?
            }
            SystemAction::Ttl { command, table } => {
                let table = table.as_ref().map(|name| self.qualify(name, compiled)).transpose()?;
                cluster.control_ttl(caller, tenants, *command, table, deadline).await?
            }
            SystemAction::DeleteServers(names) => {
                return cluster.delete_servers(caller, names, deadline).await;
            }
            SystemAction::CancelDeleteServers(names) => {
                return cluster.cancel_delete_servers(caller, names, deadline).await;
            }
            SystemAction::SetDocumentKey { key, retains } => {
                return cluster.set_document_key(caller, key.as_deref(), *retains, deadline).await;
            }
            SystemAction::DiscardOldDocumentKey => {
                return cluster.discard_old_document_key(caller, deadline).await;
            }
            SystemAction::SetBackupDestination(uri) => {
                cluster.set_backup_destination(caller, tenants, uri, deadline).await?
            }
            SystemAction::Backup => cluster.back_up(caller, tenants, deadline).await?,
            SystemAction::CancelBackup => cluster.cancel_backup(caller, tenants, deadline).await?,
            SystemAction::Restore { tenant, uri } => {
                let deadline = self.long_deadline(JOB_ALLOWANCE).await?;
                cluster.restore(caller, tenant, uri, deadline).await?
            }
            SystemAction::CancelRestore(tenant) => {
                let deadline = self.long_deadline(JOB_ALLOWANCE).await?;
                cluster.cancel_restore(caller, tenant, deadline).await?
            }
            SystemAction::Freeze(kind) => {
                let deadline = self.long_deadline(JOB_ALLOWANCE).await?;
                return cluster.freeze(caller, tenants, *kind, deadline).await;
            }
        };
        self.session.report(Level::Warning, warnings);
        Ok(())
    }
}
