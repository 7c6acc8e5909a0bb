//! The statements about backups. Each returns once it is recorded, and the views show the rest.

use std::sync::Arc;

use cluster_config::TenantId;

use super::with_files;
use crate::Result;
use crate::backup::{Location, find_backup};
use crate::catalog::{Catalog, Change, Scope, TransferChange, check_may_transfer};
use crate::cluster::{Cluster, Deadline, Warning};

/// `RESTORE` itself reads this much, so that a small backup with a fault is refused on the spot.
const VERIFIED_AT_ONCE_BYTES: u64 = 64 << 20;

impl Cluster {
    /// An empty `uri` unsets it. A backup that is running keeps its folder.
    pub async fn set_backup_destination(
        &self,
        caller: TenantId,
        scope: Scope,
        uri: &str,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        let destination = (!uri.is_empty()).then(|| Location::parse(uri)).transpose()?;
        self.transfer(TransferChange::SetDestination { caller, scope, destination }, deadline).await
    }

    pub async fn back_up(
        &self,
        caller: TenantId,
        scope: Scope,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        self.transfer(TransferChange::BeginBackup { caller, scope }, deadline).await
    }

    pub async fn cancel_backup(
        &self,
        caller: TenantId,
        scope: Scope,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        self.transfer(TransferChange::CancelBackup { caller, scope }, deadline).await
    }

    /// `uri` names one backup, or a destination for its latest.
    pub async fn restore(
        &self,
        caller: TenantId,
        name: &str,
        uri: &str,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        check_may_transfer(caller)?;
        let location = Location::parse(uri)?;
        let catalog = self.fresh_catalog(deadline).await?;
        let backups = catalog.running_transfers().filter(|transfer| transfer.origin.is_none());
        let running = Vec::from_iter(backups.map(|backup| backup.folder.clone()));
        let read = move || {
            let folder = find_backup(&location, &running)?;
            let (manifest, image) = folder.open()?;
            folder.verify(&manifest, VERIFIED_AT_ONCE_BYTES)?;
            Ok((folder.0, Arc::new((manifest, image))))
        };
        let (folder, backup) = with_files(read).await?;
        let change = |catalog: &Catalog| {
            Ok(Change::Transfers(TransferChange::BeginRestore {
                caller,
                name: name.to_owned(),
                folder: folder.clone(),
                hosts: catalog.place(backup.0.tablets.len(), &self.conditions(catalog)),
                backup: backup.clone(),
            }))
        };
        Ok(self.execute(change, deadline).await?.warnings)
    }

    /// Drops the half-made tenant.
    pub async fn cancel_restore(
        &self,
        caller: TenantId,
        name: &str,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        self.transfer(TransferChange::CancelRestore { caller, name: name.into() }, deadline).await
    }

    async fn transfer(&self, change: TransferChange, deadline: Deadline) -> Result<Vec<Warning>> {
        Ok(self.execute(|_| Ok(Change::Transfers(change.clone())), deadline).await?.warnings)
    }
}
