//! The statements that change the catalog.
//!
//! Each returns once it has taken effect everywhere that can be reached: in the catalog, in the
//! tablets that it concerns, and on the other nodes. `IF EXISTS` and `IF NOT EXISTS` are the
//! door's business, and it can rely on the refusal that they ignore being final.

use cluster_config::TenantId;
use cluster_config::parameters::{TTL_SWITCH, is_cluster_wide};

use super::{Cluster, Deadline, Warning};
use crate::catalog::{Accepted, Answer, Catalog, Change, Global, Scope};
use crate::value::Collation;
use crate::{Code, Result};

impl Cluster {
    pub async fn create_tenant(
        &self,
        caller: TenantId,
        name: &str,
        deadline: Deadline,
    ) -> Result<()> {
        let change = |_: &_| Ok(Change::CreateTenant { caller, name: name.to_owned() });
        self.execute(change, deadline).await.map(drop)
    }

    pub async fn drop_tenant(
        &self,
        caller: TenantId,
        name: &str,
        deadline: Deadline,
    ) -> Result<()> {
        let change = |_: &_| Ok(Change::DropTenant { caller, name: name.to_owned() });
        self.execute(change, deadline).await.map(drop)
    }

    pub async fn create_database(
        &self,
        tenant: TenantId,
        name: &str,
        collation: Collation,
        deadline: Deadline,
    ) -> Result<()> {
        let change = |_: &_| Ok(Change::CreateDatabase { tenant, name: name.into(), collation });
        self.execute(change, deadline).await.map(drop)
    }

    pub async fn alter_database(
        &self,
        tenant: TenantId,
        name: &str,
        collation: Collation,
        deadline: Deadline,
    ) -> Result<()> {
        let change = |_: &_| Ok(Change::AlterDatabase { tenant, name: name.into(), collation });
        self.execute(change, deadline).await.map(drop)
    }

    /// Returns how many tables went with it.
    pub async fn drop_database(
        &self,
        tenant: TenantId,
        name: &str,
        deadline: Deadline,
    ) -> Result<u64> {
        let change = |_: &_| Ok(Change::DropDatabase { tenant, name: name.to_owned() });
        Ok(self.define(tenant, change, deadline).await?.jobs.len() as u64)
    }

    /// Sets all of `values`, each a name and a text, or none. Without a `TENANT` clause it sets
    /// the caller's own, even from `sys`. Switching TTL off waits for tasks to stop, as a suspend
    /// does.
    pub async fn set_parameters(
        &self,
        caller: TenantId,
        scope: Scope,
        values: Vec<(String, String)>,
        deadline: Deadline,
    ) -> Result<Vec<Warning>> {
        let change = |catalog: &Catalog| {
            let tenants = match scope {
                Scope::Implicit => vec![caller],
                _ => catalog.resolve(caller, &scope)?,
            };
            Ok(Change::SetParameters { tenants, values: values.clone() })
        };
        self.execute(change, deadline).await?;
        let is_for_tenants = values.iter().any(|(name, _)| !is_cluster_wide(name));
        if caller == TenantId::SYS && scope == Scope::Implicit && is_for_tenants {
            let hint = "This sets the parameter for sys alone, which holds no user tables: add \
                        TENANT = name or TENANT = all_user";
            return Ok(vec![Code::BAD_ARGUMENTS.error(hint)]);
        }
        if values.iter().any(|(name, _)| name.eq_ignore_ascii_case(TTL_SWITCH)) {
            return Ok(self.see_tasks_stop(caller, &scope, deadline).await);
        }
        Ok(Vec::new())
    }

    pub async fn set_global(
        &self,
        tenant: TenantId,
        global: Global,
        deadline: Deadline,
    ) -> Result<()> {
        let change = |_: &_| Ok(Change::SetGlobal { tenant, global: global.clone() });
        self.execute(change, deadline).await.map(drop)
    }

    /// Executes DDL on `tenant`'s tables, and notes it in the session token. It does so even if
    /// the statement fails, since that may have been after the commit.
    pub(super) async fn define(
        &self,
        tenant: TenantId,
        plan: impl Fn(&Catalog) -> Result<Change>,
        deadline: Deadline,
    ) -> Result<Accepted> {
        let result = self.execute(plan, deadline).await;
        let version = self.catalog().version();
        self.share_of(tenant).token.lock().advance_catalog(version);
        result
    }

    /// Commits the change that `plan` makes of the current catalog, and sees it through.
    pub(crate) async fn execute(
        &self,
        plan: impl Fn(&Catalog) -> Result<Change>,
        deadline: Deadline,
    ) -> Result<Accepted> {
        let (version, accepted) = loop {
            let change = self.acceptable(&plan, deadline).await?;
            let Answer { version, result } = self.commit(&change, deadline).await?;
            match result {
                // Another statement got in between the plan and the commit.
                Err(error) if matches!(error.code, Code::NAME_BUSY | Code::SCHEMA_CHANGED) => {}
                result => break (version, result?),
            }
        };
        let is_done = |catalog: &Catalog| {
            catalog.version() >= version && !accepted.jobs.iter().any(|&id| catalog.has_job(id))
        };
        if !self.wait_for_catalog(is_done, deadline).await {
            return Err(Code::OUTCOME_UNKNOWN.error(
                "Timeout: the statement is recorded but has not finished. It goes on by itself, \
                 and needs a majority of each tablet's replicas",
            ));
        }
        self.spread_catalog(deadline).await;
        Ok(accepted)
    }

    /// Waits out any job that stands in the way. Trying the change here first keeps bad input out
    /// of the log, and turns a missing majority into a refusal rather than an unknown outcome.
    async fn acceptable(
        &self,
        plan: impl Fn(&Catalog) -> Result<Change>,
        deadline: Deadline,
    ) -> Result<Change> {
        let mut catalog = self.fresh_catalog(deadline).await?;
        loop {
            let busy = match plan(&catalog).and_then(|it| catalog.check(&it).map(|()| it)) {
                Err(error) if error.code == Code::NAME_BUSY => error,
                verdict => return verdict,
            };
            if !self.wait_for_catalog(|next| next.version() > catalog.version(), deadline).await {
                return Err(busy);
            }
            catalog = self.catalog();
        }
    }
}
