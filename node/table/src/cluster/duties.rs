//! What the meta leader does because time has passed, or because nodes have reported.
//!
//! Each step is safe to take twice, so nothing is lost if the leader changes in mid-step.

use std::time::Duration;

use slog::debug;
use tokio::time::sleep;

use super::{ATTEMPT, Cluster, TICK, after, off_arbiter};
use crate::Result;
use crate::catalog::{Catalog, Change, Tenant, history};

const RECYCLE_EVERY: Duration = Duration::from_secs(2);

impl Cluster {
    pub(super) async fn oversee_freezes(self) {
        self.ready().await;
        loop {
            sleep(TICK).await;
            if !self.leads_meta() {
                continue;
            }
            let catalog = self.catalog();
            let steps: Vec<_> =
                catalog.tenants().filter_map(|tenant| self.freeze_step(&catalog, tenant)).collect();
            for step in steps {
                if let Err(error) = self.change(step, after(ATTEMPT)).await {
                    debug!(self.logger(), "a freeze's next step must wait"; "reason" => %error);
                }
            }
        }
    }

    fn freeze_step(&self, catalog: &Catalog, tenant: &Tenant) -> Option<Change> {
        let Tenant { id, freezes, parameters, globals, .. } = tenant;
        let up = catalog.nodes().map(|(node, _)| node).filter(|&node| self.is_up(node));
        if let Some(round) = freezes.finishable(up) {
            return Some(Change::FinishFreeze { tenant: *id, round });
        }
        let (time, now) = (parameters.major_freeze_time()?, self.store().now()?);
        let due = freezes.duty_due(time, &globals.time_zone, now)?;
        Some(Change::BeginDailyFreeze { tenant: *id, due })
    }

    pub(super) async fn recycle_history(self) {
        self.ready().await;
        loop {
            sleep(RECYCLE_EVERY).await;
            if let Err(error) = self.forget_outdated().await {
                debug!(self.logger(), "recycling the TTL history must wait"; "reason" => %error);
            }
        }
    }

    async fn forget_outdated(&self) -> Result<()> {
        let mut from = None;
        while self.leads_meta() {
            // Strong, because a stale catalog could have a retention that has since been raised.
            let view = self.read_meta(after(ATTEMPT)).await?;
            let (catalog, now) = (self.catalog(), self.now()?);
            let find = move || Ok(history::outdated(&view, &catalog, now, from)?);
            let records = off_arbiter(find).await?;
            from = records.last().copied();
            if records.is_empty() {
                break;
            }
            self.change(Change::ForgetHistory { records }, after(ATTEMPT)).await?;
        }
        Ok(())
    }
}
