//! The rules of a restore. One entry makes the whole tenant, hidden and with empty tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use cluster_config::parameters::TTL_SWITCH;
use cluster_config::{DatabaseId, NodeId, TableId, TenantId};

use super::image::TableImage;
use super::{Image, Origin, Part, Stage, Transfer, canceled, check_may_transfer};
use crate::backup::{Location, Manifest, TabletCopy};
use crate::catalog::change::Draft;
use crate::catalog::ddl::next;
use crate::catalog::records::Key;
use crate::catalog::{Catalog, Freezes, Sequence, Tenant};
use crate::{Code, Error, Result};

impl Draft {
    pub(super) fn begin_restore(
        &mut self,
        caller: TenantId,
        name: String,
        folder: Location,
        (manifest, image): &(Manifest, Image),
        hosts: Vec<Vec<NodeId>>,
    ) -> Result<()> {
        check_may_transfer(caller)?;
        image.check(&manifest.tablets).map_err(|fault| Code::BAD_BACKUP.error(fault))?;
        let id = self.admit_tenant(caller, &name)?;
        let databases = self.restore_tenant(id, name, &image.tenant)?;

        let mut transfer = self.new_transfer(id, folder, Stage::Loading);
        let (mut copies, mut hosts) = (manifest.tablets.iter(), hosts.into_iter());
        let mut tables = BTreeMap::new();
        for table in &image.tables {
            let count = table.schema.partitions();
            let parts = copies.by_ref().zip(hosts.by_ref()).take(count).unzip();
            let new =
                self.restore_table(&mut transfer, databases[&table.database], table, parts)?;
            tables.insert(table.id, new);
        }
        self.catalog.check_placement(tables.values().copied())?;
        self.restore_resources(id, &image.resources, &databases, &tables)?;

        let notes = notes(&self.catalog, &self.catalog.tenants[&id], image);
        self.accepted.warnings.clone_from(&notes);
        transfer.origin = Some(Origin {
            tenant: image.tenant.id,
            tenant_name: image.tenant.name.clone(),
            backup_started: manifest.started,
            notes: notes.into_iter().map(|note| note.message).collect(),
        });
        self.advance_transfer(transfer);
        Ok(())
    }

    /// All that is not named here comes back as it was. Returns the databases' new ids.
    fn restore_tenant(
        &mut self,
        id: TenantId,
        name: String,
        old: &Tenant,
    ) -> Result<BTreeMap<DatabaseId, DatabaseId>> {
        let keeps_keys = !old.document_keys().any(|key| self.catalog.is_key_taken(id, key));
        let mut tenant = Tenant {
            id,
            name,
            freezes: Freezes::new(self.now),
            document_key: old.document_key.clone().filter(|_| keeps_keys),
            old_document_key: old.old_document_key.clone().filter(|_| keeps_keys),
            // Its backups would pass for the original's.
            backup_destination: None,
            dropping: false,
            restoring: true,
            ..old.clone()
        };
        tenant.parameters.set(TTL_SWITCH, "false")?;
        let mut ids = BTreeMap::new();
        for folded in old.databases.keys() {
            let new = DatabaseId(next(&mut self.catalog.counters.database));
            ids.insert(std::mem::replace(&mut tenant.databases[folded].id, new), new);
        }
        self.touched.insert(Key::Tenant(id));
        self.catalog.tenants.insert(id, Arc::new(tenant));
        Ok(ids)
    }

    fn restore_table(
        &mut self,
        transfer: &mut Transfer,
        database: DatabaseId,
        TableImage { name, schema, reserved_ids, .. }: &TableImage,
        (copies, hosts): (Vec<&TabletCopy>, Vec<Vec<NodeId>>),
    ) -> Result<TableId> {
        self.check_name_is_free(database, name)?;
        let table = self.new_table(transfer.tenant, database, name.clone(), schema.clone(), hosts);
        let reserved = copies.iter().map(|copy| copy.highest_id).fold(*reserved_ids, u64::max);
        if reserved > 0 {
            // No node holds a range yet, so all up to there are void.
            let reserved = reserved.min(schema.last_id());
            self.catalog.sequences.insert(table.id, Sequence { reserved, void: reserved });
            self.touched.insert(Key::Sequence(table.id));
        }
        for (tablet, copy) in table.tablets.iter().zip(copies) {
            self.put_part(transfer.id, tablet.id, Part::ToLoad(copy.clone()));
            transfer.progress.tablets += 1;
            transfer.progress.bytes = transfer.progress.bytes.saturating_add(copy.file.bytes);
        }
        let id = table.id;
        self.put_table(table);
        Ok(id)
    }

    pub(super) fn reveal_tenant(&mut self, id: TenantId) {
        Arc::make_mut(&mut self.catalog.tenants[&id]).restoring = false;
        self.touched.insert(Key::Tenant(id));
    }

    pub(super) fn cancel_restore(&mut self, caller: TenantId, name: &str) -> Result<()> {
        check_may_transfer(caller)?;
        match self.stop_restore(name, "CANCEL RESTORE")? {
            true => Ok(()),
            false => {
                let name = &self.catalog.tenant_named(name)?.name;
                Err(Code::NOT_ALLOWED.error(format!("Tenant '{name}' is not being restored")))
            }
        }
    }

    /// False if no tenant of that name is being restored.
    pub(in crate::catalog) fn stop_restore(&mut self, name: &str, by: &str) -> Result<bool> {
        let tenant = self.catalog.all_tenants().find(|it| it.restoring && it.is_named(name));
        let transfer = tenant.and_then(|tenant| self.catalog.transfer_of(tenant.id));
        let Some(transfer) = transfer else { return Ok(false) };
        self.abandon_restore(Transfer::clone(transfer), canceled(by)).map(|()| true)
    }

    pub(super) fn abandon_restore(&mut self, transfer: Transfer, reason: Error) -> Result<()> {
        let tenant = transfer.tenant;
        self.end_transfer(transfer, Some(reason));
        self.reveal_tenant(tenant);
        self.begin_dropping(tenant)
    }
}

/// Where the tenant differs from its original, or may seem to.
fn notes(catalog: &Catalog, tenant: &Tenant, image: &Image) -> Vec<Error> {
    let name = &tenant.name;
    let mut notes = vec![Code::TTL_NOT_ENABLED.error(format!(
        "Tenant '{name}' comes up with enable_kv_ttl off, so that no expired row is deleted. To \
         turn it on, run ALTER SYSTEM SET enable_kv_ttl = true TENANT = {name}"
    ))];
    let mut tables = catalog.all_tables().filter(|table| table.tenant == tenant.id);
    let hides = |policy: &ttl::Policy| policy.hide || tenant.globals.hide_expired_rows;
    if tables.any(|it| it.schema.ttl.as_ref().is_some_and(hides)) {
        notes.push(Code::TTL_NOT_ENABLED.error(
            "Expired rows are restored, but stay hidden by hide_expired_rows, a table's TTL_HIDE \
             or a container's defaultTtl",
        ));
    }
    if tenant.document_key != image.tenant.document_key {
        notes.push(Code::BAD_ARGUMENTS.error(
            "Another tenant has the backup's document key, so this one gets a new one: see SHOW \
             DOCUMENT KEY",
        ));
    }
    notes
}
