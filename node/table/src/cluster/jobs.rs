//! The meta leader carries each table's [`Job`] into its tablets.
//!
//! A job keeps no record of its progress. Its commands are safe to repeat, and harmless if they
//! come late, so a new leader starts each job from the top, and an old one may linger. Long work,
//! such as building an index, is not done twice, since each tablet keeps its own place in it.

use std::sync::Arc;

use cluster_config::TabletId;
use futures_util::{StreamExt, TryStreamExt, stream};
use slog::{debug, warn};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::crew::Crew;
use super::{ATTEMPT, Cluster, TICK, after, until};
use crate::catalog::{Change, Job, Table};
use crate::tablet::{Command, Reply};
use crate::{Code, Result};

const TABLETS_AT_ONCE: usize = 64;
/// Steps are paid for in the clients' latency, so few are under way at a time.
const STEPS_AT_ONCE: usize = 4;

/// What becomes of a job's command while one of its tablet's disks is nearly full.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnFullDisk {
    /// It is small, or frees space.
    Proceed,
    /// It takes space, and its statement can still be refused.
    Fail,
    Wait,
}

impl Cluster {
    pub(super) async fn run_jobs(self) {
        let (mut catalogs, mut crew) = (self.watch_catalog(), Crew::new());
        loop {
            let catalog = catalogs.borrow_and_update().clone();
            let leads = self.leads_meta();
            let tables = catalog.all_tables().take_while(|_| leads);
            let jobs = tables.filter_map(|table| Some(((table.id, table.job()?), table)));
            crew.assign(jobs, |&(_, job), table| self.clone().run_job(table.clone(), job));
            timeout(TICK, catalogs.changed()).await.ok();
        }
    }

    async fn run_job(self, table: Arc<Table>, job: Job) {
        let finish = Change::FinishJob { table: table.id, job };
        let ending = match job {
            Job::InstallSchema { version } => match self.install(&table).await {
                Ok(()) => finish,
                Err(reason) => Change::AbandonBuild { table: table.id, version, reason },
            },
            Job::Replace => {
                self.retire(&table).await;
                let hosts = self.place(&self.catalog(), &table.schema);
                Change::ReplaceTable { table: table.id, hosts }
            }
            Job::Retire => {
                self.retire(&table).await;
                // Only the tablets know how many rows a TTL task deleted, so they wait to be asked.
                until(&self.0.catalog, |catalog| !catalog.task_awaits(&table)).await;
                finish
            }
        };
        if let Err(error) = self.change(ending, after(ATTEMPT)).await {
            debug!(self.logger(), "a DDL job will run again"; "reason" => %error);
        }
    }

    async fn retire(&self, table: &Table) {
        let retire = async |id| drop(self.insist(id, &Command::Retire, OnFullDisk::Proceed).await);
        stream::iter(tablets(table)).for_each_concurrent(TABLETS_AT_ONCE, retire).await;
    }

    /// Fails if a stored row does not allow the schema, or a disk has no room for a build.
    async fn install(&self, table: &Table) -> Result<()> {
        let set_schema = Command::SetSchema(table.schema.clone());
        let step = Command::Step { schema_version: table.schema.version };
        let on_full_disk = match &table.schema {
            schema if schema.is_building() => OnFullDisk::Fail,
            schema if !schema.conversions.is_empty() => OnFullDisk::Wait,
            _ => OnFullDisk::Proceed,
        };
        let turns = Semaphore::new(STEPS_AT_ONCE);
        let install = async |id| {
            let mut reply = self.insist(id, &set_schema, OnFullDisk::Proceed).await?;
            while reply == Reply::Unfinished {
                let _turn = turns.acquire().await;
                reply = self.insist(id, &step, on_full_disk).await?;
            }
            Ok(())
        };
        stream::iter(tablets(table)).map(Ok).try_for_each_concurrent(TABLETS_AT_ONCE, install).await
    }

    /// Goes on until the tablet has answered. An `Err` is its refusal.
    async fn insist(&self, id: TabletId, command: &Command, on_full: OnFullDisk) -> Result<Reply> {
        let adds_data = on_full != OnFullDisk::Proceed;
        let command = raftstore::Command { adds_data, ..command.encode()? };
        let mut warn_at = after(ATTEMPT);
        loop {
            // Looked up each time, since a long job can outlast the tablet's stay on its nodes.
            let catalog = self.catalog();
            let Some(tablet) = catalog.tablet(id) else { return Ok(Reply::Done) };
            match self.send(tablet, command.clone(), after(ATTEMPT)).await {
                Ok(reply) => return Reply::decode(&reply),
                Err(error) if error.code == Code::DISK_FULL && on_full == OnFullDisk::Fail => {
                    return Err(error);
                }
                Err(error) if warn_at <= tokio::time::Instant::now() => {
                    warn!(self.logger(), "DDL is waiting for a tablet"; "reason" => %error);
                    warn_at = after(12 * ATTEMPT);
                }
                Err(_) => {}
            }
            sleep(TICK).await;
        }
    }
}

fn tablets(table: &Table) -> Vec<TabletId> {
    table.tablets.iter().map(|tablet| tablet.id).collect()
}
