//! Backups and restores, which are both *transfers*: of a tenant to a folder, or back.
//!
//! A transfer has a [`Part`] for each tablet. Whichever node leads the tablet does that part and
//! reports it, and the first report counts. So nothing is assigned, and a crash strands nothing.
//!
//! ```text
//! backup:   Describing ──► Copying ──► Ended        restore:   Loading ──► Ended
//!               └─────────────┴──► Discarding ──┘
//! ```
//!
//! # Invariants
//!
//! - From a backup's statement until a table's last tablet is copied, no DDL on that table begins.
//!   So the copies all have the schema that the backup describes, and a `DROP` that follows the
//!   statement takes nothing out of the backup.
//! - A tenant is hidden for as long as its restore runs. If that fails, the same entry drops it.
//! - A report that comes late or twice changes nothing.

mod backup;
mod image;
mod restore;
#[cfg(test)]
pub(super) mod tests;

use std::sync::Arc;

use cluster_config::{NodeId, TableId, TabletId, TenantId, Timestamp};
use imbl::OrdMap;
use serde::{Deserialize, Serialize};

pub use self::image::Image;
use super::change::Draft;
use super::records::Key;
use super::{Catalog, Scope};
use crate::backup::{Location, Manifest, StoredFile, TabletCopy};
use crate::{Code, Error, Result};

/// Of all tenants together.
const ENDED_MAX: usize = 1000;

/// Counts from 1, over all tenants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TransferId(pub u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transfer {
    pub id: TransferId,
    pub tenant: TenantId,
    pub tenant_name: String,
    pub folder: Location,
    pub started: Timestamp,
    /// Set for a restore.
    pub origin: Option<Origin>,
    pub stage: Stage,
    pub progress: Progress,
}

/// The tenant that a restore brings back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub tenant: TenantId,
    pub tenant_name: String,
    pub backup_started: Timestamp,
    /// What the operator should know of the new tenant.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stage {
    /// Waits for the tenant's DDL to end, and then writes its [`Image`].
    Describing,
    Copying {
        image: StoredFile,
    },
    /// Removes the files of a backup that has failed.
    Discarding(Error),
    Loading,
    Ended {
        at: Timestamp,
        failure: Option<Error>,
    },
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub tablets: u64,
    pub tablets_done: u64,
    /// A backup does not know.
    pub bytes: u64,
    pub bytes_done: u64,
    pub rows_done: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Part {
    ToCopy,
    ToLoad(TabletCopy),
    Done(TabletCopy),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TransferChange {
    SetDestination {
        caller: TenantId,
        scope: Scope,
        destination: Option<Location>,
    },
    BeginBackup {
        caller: TenantId,
        scope: Scope,
    },
    CancelBackup {
        caller: TenantId,
        scope: Scope,
    },
    /// `hosts` has an item for each tablet of the manifest.
    BeginRestore {
        caller: TenantId,
        name: String,
        folder: Location,
        backup: Arc<(Manifest, Image)>,
        hosts: Vec<Vec<NodeId>>,
    },
    CancelRestore {
        caller: TenantId,
        name: String,
    },
    Report(TransferId, Report),
}

/// What a node has done for a transfer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report {
    Described {
        image: StoredFile,
        tables: Vec<TableId>,
    },
    PartDone {
        tablet: TabletId,
        copy: TabletCopy,
    },
    /// Without a tablet, it is the meta leader's own work that failed.
    Failed {
        tablet: Option<TabletId>,
        reason: Error,
    },
    ManifestWritten,
    Discarded,
}

#[derive(Clone, Default)]
pub(super) struct Transfers {
    running: OrdMap<TransferId, Arc<Transfer>>,
    ended: OrdMap<TransferId, Arc<Transfer>>,
    /// Of those that run. Each is a record, so that a report does not rewrite the others.
    pub parts: OrdMap<(TransferId, TabletId), Arc<Part>>,
}

impl Transfers {
    pub fn get(&self, id: TransferId) -> Option<&Arc<Transfer>> {
        self.running.get(&id).or_else(|| self.ended.get(&id))
    }

    pub fn insert(&mut self, transfer: Arc<Transfer>) {
        self.running.remove(&transfer.id);
        match transfer.stage {
            Stage::Ended { .. } => self.ended.insert(transfer.id, transfer),
            _ => self.running.insert(transfer.id, transfer),
        };
    }
}

impl Progress {
    pub fn is_complete(self) -> bool {
        self.tablets_done == self.tablets
    }
}

impl Catalog {
    pub fn running_transfers(&self) -> impl Iterator<Item = &Arc<Transfer>> {
        self.transfers.running.values()
    }

    pub fn ended_transfers(&self) -> impl Iterator<Item = &Arc<Transfer>> {
        self.transfers.ended.values()
    }

    pub(crate) fn running_transfer(&self, id: TransferId) -> Option<&Arc<Transfer>> {
        self.transfers.running.get(&id)
    }

    /// A tenant has one at a time.
    fn transfer_of(&self, tenant: TenantId) -> Option<&Arc<Transfer>> {
        self.running_transfers().find(|transfer| transfer.tenant == tenant)
    }

    fn parts(&self, id: TransferId) -> impl Iterator<Item = (TabletId, &Part)> {
        let parts = self.transfers.parts.range((id, TabletId(0))..=(id, TabletId(u64::MAX)));
        parts.map(|(&(_, tablet), part)| (tablet, &**part))
    }

    pub(crate) fn pending_tablets(&self, id: TransferId) -> impl Iterator<Item = TabletId> {
        self.parts(id).filter(|(_, part)| !matches!(part, Part::Done(_))).map(|(tablet, _)| tablet)
    }

    pub(crate) fn pending_part(&self, id: TransferId, tablet: TabletId) -> Option<&Part> {
        let part = self.transfers.parts.get(&(id, tablet)).map(|part| &**part);
        part.filter(|part| !matches!(part, Part::Done(_)))
    }
}

impl Draft {
    pub fn change_transfers(&mut self, change: TransferChange) -> Result<()> {
        match change {
            TransferChange::SetDestination { caller, scope, destination } => {
                self.set_destination(caller, &scope, destination.as_ref())
            }
            TransferChange::BeginBackup { caller, scope } => {
                self.for_backups(caller, &scope, Self::begin_backup)
            }
            TransferChange::CancelBackup { caller, scope } => {
                self.for_backups(caller, &scope, Self::cancel_backup)
            }
            TransferChange::BeginRestore { caller, name, folder, backup, hosts } => {
                self.begin_restore(caller, name, folder, &backup, hosts)
            }
            TransferChange::CancelRestore { caller, name } => self.cancel_restore(caller, &name),
            TransferChange::Report(id, report) => match self.catalog.running_transfer(id) {
                Some(transfer) => self.absorb(Transfer::clone(transfer), report),
                None => Ok(()),
            },
        }
    }

    fn absorb(&mut self, mut transfer: Transfer, report: Report) -> Result<()> {
        let is_pending = |tablet| self.catalog.pending_part(transfer.id, tablet).is_some();
        match (report, &transfer.stage) {
            (Report::Described { image, tables }, Stage::Describing) => {
                self.begin_copying(transfer, image, &tables);
            }
            (Report::PartDone { tablet, copy }, _) if is_pending(tablet) => {
                let progress = &mut transfer.progress;
                progress.tablets_done += 1;
                progress.bytes_done = progress.bytes_done.saturating_add(copy.file.bytes);
                progress.rows_done = progress.rows_done.saturating_add(copy.rows);
                self.put_part(transfer.id, tablet, Part::Done(copy));
                self.advance_transfer(transfer);
            }
            (Report::Failed { tablet: Some(tablet), .. }, _) if !is_pending(tablet) => {}
            (Report::Failed { reason, .. }, Stage::Describing | Stage::Copying { .. }) => {
                self.discard_backup(transfer, reason);
            }
            (Report::Failed { reason, .. }, Stage::Loading) => {
                self.abandon_restore(transfer, reason)?;
            }
            (Report::ManifestWritten, Stage::Copying { .. }) => self.end_transfer(transfer, None),
            (Report::Discarded, Stage::Discarding(reason)) => {
                let failure = Some(reason.clone());
                self.end_transfer(transfer, failure);
            }
            _ => {}
        }
        Ok(())
    }

    fn new_transfer(&mut self, tenant: TenantId, folder: Location, stage: Stage) -> Transfer {
        self.catalog.counters.transfer += 1;
        Transfer {
            id: TransferId(self.catalog.counters.transfer),
            tenant,
            tenant_name: self.catalog.tenants[&tenant].name.clone(),
            folder,
            started: self.now,
            origin: None,
            stage,
            progress: Progress::default(),
        }
    }

    /// A restore ends with its last part, and a backup only with its manifest.
    fn advance_transfer(&mut self, transfer: Transfer) {
        if matches!(transfer.stage, Stage::Loading) && transfer.progress.is_complete() {
            self.reveal_tenant(transfer.tenant);
            return self.end_transfer(transfer, None);
        }
        self.put_transfer(transfer);
    }

    fn end_transfer(&mut self, transfer: Transfer, failure: Option<Error>) {
        self.forget_parts(transfer.id);
        let ended = &mut self.catalog.transfers.ended;
        if let Some(&(oldest, _)) = ended.get_min().filter(|_| ended.len() >= ENDED_MAX) {
            ended.remove(&oldest);
            self.touched.insert(Key::Transfer(oldest));
        }
        self.put_transfer(Transfer { stage: Stage::Ended { at: self.now, failure }, ..transfer });
    }

    fn put_transfer(&mut self, transfer: Transfer) {
        self.touched.insert(Key::Transfer(transfer.id));
        self.catalog.transfers.insert(Arc::new(transfer));
    }

    fn put_part(&mut self, id: TransferId, tablet: TabletId, part: Part) {
        self.touched.insert(Key::Part(id, tablet));
        self.catalog.transfers.parts.insert((id, tablet), Arc::new(part));
    }

    fn forget_parts(&mut self, id: TransferId) {
        for tablet in Vec::from_iter(self.catalog.parts(id).map(|(tablet, _)| tablet)) {
            self.touched.insert(Key::Part(id, tablet));
            self.catalog.transfers.parts.remove(&(id, tablet));
        }
    }
}

/// Both reach the nodes' file systems, which are no tenant's business.
pub(crate) fn check_may_transfer(caller: TenantId) -> Result<()> {
    match caller {
        TenantId::SYS => Ok(()),
        _ => Err(super::only_sys_can("back up and restore tenants")),
    }
}

fn canceled(by: &str) -> Error {
    Code::CANCELED.error(format!("Canceled by {by}"))
}
