//! Minor and major freezes, on the nodes that carry them out.
//!
//! A minor freeze is quick and its worth soon passes, so the nodes that are up are simply asked.
//! A major one is a debt in the catalog, which each node pays when it can.

use cluster_config::{TabletId, TenantId};
use futures_util::{StreamExt, stream};
use raftstore::ReadError;
use slog::debug;
use tokio::time::{sleep, timeout};

use super::crew::Crew;
use super::{ATTEMPT, Cluster, Deadline, Question, TICK, after};
use crate::catalog::{Catalog, Change, FreezeKind, Reach, Scope};
use crate::{Code, Result};

const CATCHING_UP_AT_ONCE: usize = 256;
const FLUSHES_AT_ONCE: usize = 4;

impl Cluster {
    /// A minor freeze is done on return. A major one has begun, and `DBA_OB_MAJOR_COMPACTION` says
    /// when it is done. Without a `TENANT` clause, `sys` freezes every tenant and itself.
    pub async fn freeze(
        &self,
        caller: TenantId,
        scope: Scope,
        kind: FreezeKind,
        deadline: Deadline,
    ) -> Result<()> {
        let tenants = |catalog: &Catalog| match (caller, &scope) {
            (TenantId::SYS, Scope::Implicit) => Ok(catalog.tenants().map(|it| it.id).collect()),
            _ => catalog.resolve(caller, &scope),
        };
        if kind == FreezeKind::Major {
            let begin = |catalog: &Catalog| {
                Ok(Change::BeginFreeze { tenants: tenants(catalog)?, reach: Reach::Tenant })
            };
            return self.execute(begin, deadline).await.map(drop);
        }
        let flush = Question::Flush { tenants: tenants(&*self.fresh_catalog(deadline).await?)? };
        for (node, answer) in self.ask_all::<()>(flush, deadline).await {
            if answer.is_err() && self.is_up(node) {
                let message = format!("Timeout: node {node} has not finished the freeze");
                return Err(Code::OUTCOME_UNKNOWN.error(message));
            }
        }
        Ok(())
    }

    pub(super) async fn flush(&self, tenants: &[TenantId]) {
        for &tenant in tenants {
            let tablets = self.local_tablets(tenant, &Reach::Tenant);
            self.catch_up(&tablets).await;
            let flush = |tablet| self.store().flush(tablet);
            stream::iter(tablets).for_each_concurrent(FLUSHES_AT_ONCE, flush).await;
        }
    }

    pub(super) async fn compact_when_owed(self) {
        // Until then the catalog may be an old one, with debts that were paid long ago.
        self.ready().await;
        let (mut catalogs, mut crew) = (self.watch_catalog(), Crew::new());
        loop {
            let catalog = catalogs.borrow_and_update().clone();
            let debts = catalog.tenants().filter_map(|tenant| {
                Some((tenant.id, (tenant.freezes.owed_by(self.node())?, tenant.freezes.round())))
            });
            crew.assign(debts, |&tenant, (reach, round)| {
                self.clone().compact(tenant, reach, round)
            });
            timeout(TICK, catalogs.changed()).await.ok();
        }
    }

    async fn compact(self, tenant: TenantId, reach: Reach, round: u64) {
        self.reconciled(self.catalog().version()).await;
        let tablets = self.local_tablets(tenant, &reach);
        self.catch_up(&tablets).await;
        for &tablet in &tablets {
            self.store().compact(tablet).await;
        }
        self.store().reclaim_log().await;
        debug!(self.logger(), "major freeze done"; "tenant" => tenant.0);

        let report = Change::ReportFreeze { tenant, node: self.node(), round };
        while let Err(error) = self.change(report.clone(), after(ATTEMPT)).await {
            debug!(self.logger(), "a major freeze is not yet reported"; "reason" => %error);
            sleep(TICK).await;
        }
    }

    /// The meta group counts as the one tablet of `sys`.
    fn local_tablets(&self, tenant: TenantId, reach: &Reach) -> Vec<TabletId> {
        if tenant == TenantId::SYS {
            return vec![TabletId::META];
        }
        let catalog = self.catalog();
        let tablets = catalog.tables(tenant).flat_map(|table| table.tablets_on(self.node()));
        tablets.map(|tablet| tablet.id).filter(|&tablet| reach.covers(tablet)).collect()
    }

    /// A replica that has yet to apply the deletes would keep their rows' space. One whose tablet
    /// has no majority cannot catch up, and is frozen as it is. So is one that has no rows yet.
    async fn catch_up(&self, tablets: &[TabletId]) {
        let catch_up = |tablet| async move {
            while self.store().read(tablet, after(ATTEMPT)).await.err() == Some(ReadError::Lagging)
                && self.store().local_view(tablet).is_some()
            {
                sleep(TICK).await;
            }
        };
        stream::iter(tablets.to_vec()).for_each_concurrent(CATCHING_UP_AT_ONCE, catch_up).await;
    }
}
