//! The rules of a backup.

use cluster_config::{TableId, TenantId};

use super::{Part, Stage, Transfer, canceled, check_may_transfer};
use crate::backup::{Location, Manifest, StoredFile, backup_name};
use crate::catalog::change::Draft;
use crate::catalog::tenant::SYS_HOLDS_NO_TABLES;
use crate::catalog::{Catalog, Scope, Table};
use crate::{Code, Error, Result};

impl Catalog {
    /// Refuses DDL on a table that a backup has yet to copy.
    pub(in crate::catalog) fn check_is_not_awaited(&self, table: &Table) -> Result<()> {
        let Some(transfer) = self.transfer_of(table.tenant) else { return Ok(()) };
        let is_awaited = match transfer.stage {
            Stage::Describing => self.table_by_id(table.id).is_some(),
            Stage::Copying { .. } => {
                table.tablets.iter().any(|it| self.pending_part(transfer.id, it.id).is_some())
            }
            _ => false,
        };
        if !is_awaited {
            return Ok(());
        }
        Err(Code::NAME_BUSY.error(format!(
            "Table '{}' is still being backed up: try again later, or have root@sys run ALTER \
             SYSTEM CANCEL BACKUP",
            self.tables.get(&table.id).map_or(&table.name, |known| &known.name)
        )))
    }

    /// A table whose DDL was under way when the backup began, and must end first.
    pub(crate) fn unsettled_table(&self, tenant: TenantId) -> Option<&Table> {
        self.tables(tenant).map(|table| &**table).find(|table| table.job().is_some())
    }

    /// `None` unless the transfer is a backup that has copied every tablet.
    pub(crate) fn manifest(&self, transfer: &Transfer) -> Option<Manifest> {
        let Stage::Copying { image } = &transfer.stage else { return None };
        let copies = self.parts(transfer.id).map(|(_, part)| match part {
            Part::Done(copy) => Some(copy.clone()),
            _ => None,
        });
        let tablets = transfer.progress.is_complete().then(|| copies.collect::<Option<_>>())??;
        Some(Manifest { started: transfer.started, tenant: image.clone(), tablets })
    }

    fn tenants_to_back_up(&self, caller: TenantId, scope: &Scope) -> Result<Vec<TenantId>> {
        check_may_transfer(caller)?;
        let tenants = self.resolve(caller, scope)?;
        if tenants.contains(&TenantId::SYS) {
            let message = format!("Only user tenants are backed up: {SYS_HOLDS_NO_TABLES}");
            return Err(Code::NOT_SUPPORTED.error(message));
        }
        Ok(tenants)
    }
}

impl Draft {
    pub(super) fn set_destination(
        &mut self,
        caller: TenantId,
        scope: &Scope,
        destination: Option<&Location>,
    ) -> Result<()> {
        let tenants = self.catalog.tenants_to_back_up(caller, scope)?;
        if *scope == Scope::Implicit {
            let message =
                "Say whose DATA_BACKUP_DEST it is: add TENANT = name or TENANT = all_user";
            return Err(Code::BAD_ARGUMENTS.error(message));
        }
        for tenant in tenants {
            self.tenant_mut(tenant)?.backup_destination = destination.cloned();
        }
        Ok(())
    }

    /// Acts on all of the tenants that are named, and else on those that can take it.
    pub(super) fn for_backups(
        &mut self,
        caller: TenantId,
        scope: &Scope,
        act: fn(&mut Self, TenantId) -> Result<()>,
    ) -> Result<()> {
        let mut tenants = self.catalog.tenants_to_back_up(caller, scope)?;
        tenants.extend(self.catalog.skipped_as_restoring(caller, scope));
        let answers = tenants.into_iter().map(|tenant| act(self, tenant));
        self.accepted.warnings = scope.decide(answers)?;
        Ok(())
    }

    pub(super) fn begin_backup(&mut self, id: TenantId) -> Result<()> {
        let tenant = self.catalog.tenant(id)?;
        let name = &tenant.name;
        let Some(destination) = &tenant.backup_destination else {
            return Err(Code::NOT_ALLOWED.error(format!(
                "Tenant '{name}' has no backup destination: run ALTER SYSTEM SET DATA_BACKUP_DEST \
                 = 'file:///a/shared/folder' TENANT = {name}"
            )));
        };
        if self.catalog.transfer_of(id).is_some() {
            return Err(
                Code::NOT_ALLOWED.error(format!("Tenant '{name}' is being backed up already"))
            );
        }
        let folder = destination.child(&backup_name(name, self.now));
        let transfer = self.new_transfer(id, folder, Stage::Describing);
        self.put_transfer(transfer);
        Ok(())
    }

    pub(super) fn cancel_backup(&mut self, id: TenantId) -> Result<()> {
        let name = &self.catalog.tenant(id)?.name;
        let Some(transfer) = self.catalog.transfer_of(id) else {
            return Err(Code::NOT_ALLOWED.error(format!("Tenant '{name}' is not being backed up")));
        };
        if !matches!(transfer.stage, Stage::Discarding(_)) {
            self.discard_backup(Transfer::clone(transfer), canceled("CANCEL BACKUP"));
        }
        Ok(())
    }

    pub(super) fn begin_copying(
        &mut self,
        mut transfer: Transfer,
        image: StoredFile,
        tables: &[TableId],
    ) {
        let tablets = tables.iter().filter_map(|id| self.catalog.tables.get(id));
        for tablet in Vec::from_iter(tablets.flat_map(|table| &table.tablets).map(|it| it.id)) {
            self.put_part(transfer.id, tablet, Part::ToCopy);
            transfer.progress.tablets += 1;
        }
        self.put_transfer(Transfer { stage: Stage::Copying { image }, ..transfer });
    }

    pub(super) fn discard_backup(&mut self, transfer: Transfer, reason: Error) {
        self.forget_parts(transfer.id);
        self.put_transfer(Transfer { stage: Stage::Discarding(reason), ..transfer });
    }
}
