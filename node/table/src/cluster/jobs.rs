//! The meta leader carries each table's [`Job`] into its tablets.
//!
//! A job keeps no record of its progress. Its commands are safe to repeat, and harmless if they
//! come late, so a new leader starts each job from the top, and an old one may linger.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use slog::{debug, warn};
use tokio::time::{sleep, timeout};

use super::crew::Crew;
use super::{ATTEMPT, Cluster, TICK, after, until};
use crate::catalog::{Change, Job, Table, Tablet};
use crate::tablet::Command;

const TABLETS_AT_ONCE: usize = 64;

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
        let command = match job {
            Job::InstallSchema { .. } => Command::SetSchema(table.schema.clone()),
            Job::Retire => Command::Retire,
        };
        stream::iter(&table.tablets)
            .for_each_concurrent(TABLETS_AT_ONCE, |tablet| self.insist(tablet, &command))
            .await;
        if job == Job::Retire {
            // Only the tablets know how many rows a TTL task deleted, so they wait to be asked.
            until(&self.0.catalog, |catalog| !catalog.task_awaits(&table)).await;
        }
        let finish = Change::FinishJob { table: table.id, job };
        if let Err(error) = self.change(finish, after(ATTEMPT)).await {
            debug!(self.logger(), "a DDL job will run again"; "reason" => %error);
        }
    }

    async fn insist(&self, tablet: &Tablet, command: &Command) {
        let mut warn_at = after(ATTEMPT);
        while let Err(error) = self.propose(tablet, command, after(ATTEMPT)).await {
            if warn_at <= tokio::time::Instant::now() {
                warn!(self.logger(), "DDL is waiting for a tablet"; "reason" => %error);
                warn_at = after(12 * ATTEMPT);
            }
            sleep(TICK).await;
        }
    }
}
