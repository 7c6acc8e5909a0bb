//! Carries out the catalog's backups and restores.
//!
//! Each node copies (`copy`) or loads (`load`) the tablets that it leads, a block at a time, and
//! the meta leader writes a backup's first file and its last (`oversee`). A node that loses its
//! leadership goes on with what it has begun, since all of this is safe to do twice.
//!
//! Trouble with a file fails the transfer, since it takes an operator to mend. Trouble with a
//! tablet is waited out, unless its only replica is damaged.

mod copy;
mod load;
mod oversee;
mod statements;

use std::sync::Arc;
use std::time::Duration;

use cluster_config::TabletId;
use futures_util::{StreamExt, stream};
use raftstore::failpoints;
use slog::{debug, info, warn};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::crew::Crew;
use super::{ATTEMPT, Cluster, TICK, after, off_arbiter, until};
use crate::catalog::{Change, Part, Report, Stage, Transfer, TransferChange, TransferId};
use crate::failpoints::BETWEEN_BLOCKS;
use crate::{Code, Error, Result};

/// For all of a node's transfers together. Each takes a thread, and clients need the rest.
const TABLETS_AT_ONCE: usize = 2;
/// A network file system that has lost its server never answers.
const FILE_PATIENCE: Duration = Duration::from_secs(120);

/// Why a part was left undone.
enum Setback {
    Fatal(Error),
    /// It is tried again, by whichever node leads the tablet then.
    Passing(Error),
}

impl Cluster {
    pub(super) async fn run_transfers(self) {
        // Until then the catalog is replaying its past.
        self.ready().await;
        let (mut workers, mut overseers) = (Crew::new(), Crew::new());
        let turns = Arc::new(Semaphore::new(TABLETS_AT_ONCE));
        loop {
            let (catalog, leads) = (self.catalog(), self.leads_meta());
            let running = || catalog.running_transfers().map(|it| (it.id, ()));
            workers.assign(running(), |&id, ()| self.clone().do_own_parts(id, turns.clone()));
            overseers.assign(running().filter(|_| leads), |&id, ()| self.clone().oversee(id));
            if running().next().is_none() {
                until(&self.0.catalog, |it| it.running_transfers().next().is_some()).await;
            } else {
                sleep(TICK).await;
            }
        }
    }

    async fn do_own_parts(self, id: TransferId, turns: Arc<Semaphore>) {
        let leads = |&tablet: &TabletId| self.leads(tablet) || self.is_beyond_repair(tablet);
        let led = Vec::from_iter(self.catalog().pending_tablets(id).filter(leads));
        let take_turn = async |tablet| {
            let _turn = turns.acquire().await;
            if leads(&tablet) {
                self.do_part(id, tablet).await;
            }
        };
        stream::iter(led).for_each_concurrent(TABLETS_AT_ONCE, take_turn).await;
    }

    fn is_beyond_repair(&self, tablet: TabletId) -> bool {
        self.store().is_damaged(tablet)
            && self.catalog().tablet(tablet).is_some_and(|it| it.hosts == [self.node()])
    }

    async fn do_part(&self, id: TransferId, tablet: TabletId) {
        let catalog = self.catalog();
        // A restored table is found once its tablets have their schema.
        let (Some(transfer), Some(part), Some(table)) = (
            catalog.running_transfer(id),
            catalog.pending_part(id, tablet),
            catalog.table_of(tablet),
        ) else {
            return;
        };
        let result = match (part, &transfer.stage) {
            _ if self.is_beyond_repair(tablet) => Err(Setback::Fatal(
                Code::STORAGE_FAILED
                    .error(format!("The only replica of tablet {tablet} is damaged")),
            )),
            (Part::ToLoad(copy), _) => self.load(transfer, tablet, copy).await,
            (_, Stage::Copying { image }) => self.copy(transfer, image, table, tablet).await,
            _ => return,
        };
        let report = match result {
            Ok(copy) => Report::PartDone { tablet, copy },
            Err(Setback::Fatal(reason)) => {
                let name = format!("{}.{}", catalog.database_name(table), table.name);
                let reason = reason.code.error(format!("Table '{name}': {reason}"));
                self.failure(transfer, Some(tablet), &reason)
            }
            Err(Setback::Passing(reason)) => {
                let job = transfer.id.0;
                return debug!(self.logger(), "job {job} must wait for {tablet}"; "reason" => %reason);
            }
        };
        self.report(id, report).await;
    }

    /// Fails if the part is no longer wanted.
    async fn between_blocks(&self, transfer: &Transfer, tablet: TabletId) -> Result<(), Setback> {
        if failpoints::hit(BETWEEN_BLOCKS) {
            info!(self.logger(), "job {} is held {BETWEEN_BLOCKS}", transfer.id.0);
            while failpoints::hit(BETWEEN_BLOCKS) {
                sleep(TICK).await;
            }
        }
        match self.catalog().pending_part(transfer.id, tablet) {
            Some(_) => Ok(()),
            None => Err(Setback::Passing(Code::CANCELED.error("It is no longer wanted"))),
        }
    }

    fn failure(&self, transfer: &Transfer, tablet: Option<TabletId>, reason: &Error) -> Report {
        let (job, tenant) = (transfer.id.0, &transfer.tenant_name);
        warn!(self.logger(), "job {job} of tenant {tenant} cannot go on"; "reason" => %reason);
        let reason = reason.code.error(format!("Node {}: {reason}", self.node()));
        Report::Failed { tablet, reason }
    }

    /// Insists, since the work would otherwise be done again.
    async fn report(&self, id: TransferId, report: Report) {
        let change = Change::Transfers(TransferChange::Report(id, report));
        while let Err(error) = self.change(change.clone(), after(ATTEMPT)).await {
            debug!(self.logger(), "job {} cannot report yet", id.0; "reason" => %error);
            sleep(TICK).await;
        }
    }
}

/// Runs a bounded piece of a transfer's file I/O.
async fn with_files<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    timeout(FILE_PATIENCE, off_arbiter(work)).await.unwrap_or_else(|_| {
        let message = format!("The backup's folder has not answered for {FILE_PATIENCE:?}");
        Err(Code::FILE_FAILED.error(message))
    })
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        match error.code {
            Code::FILE_FAILED
            | Code::BAD_BACKUP
            | Code::DISK_FULL
            | Code::TOO_LARGE
            | Code::WRITE_TOO_LARGE
            | Code::UNKNOWN_TENANT => Self::Fatal(error),
            _ => Self::Passing(error),
        }
    }
}
