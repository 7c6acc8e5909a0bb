//! What the pages show. Each answer needs the rights to read the views that say the same.

use std::collections::BTreeMap;
use std::time::Duration;

use cluster_config::TenantId;
use cluster_config::parameters::is_cluster_wide;
use serde_json::{Map, Value as Json, json};
use table::access::Object;
use table::catalog::Scope;
use table::cluster::Deadline;
use table::consistency::ConsistencyLevel;
use table::monitor::{Focus, Slot, TtlStatus};
use table::value::{Value, Zone};
use table::views;

use super::Errand;
use crate::{Refusal, Result};

/// A node that takes longer is shown as not answering.
const NODE_PATIENCE: Duration = Duration::from_secs(2);
const MAPPED_TABLETS_MAX: usize = 20_000;

impl Errand<'_> {
    pub(super) async fn nodes(&self) -> Result<Json> {
        self.may_read(&["DBA_OB_SERVERS", "DBA_OB_TENANTS", self.own_or_all(LOCATIONS)]).await?;
        let (cluster, catalog) = (self.cluster, self.cluster.catalog());
        let (nodes, placement) = tokio::join!(
            self.rows("DBA_OB_SERVERS", self.who.tenant, soon()),
            cluster.placement(self.focus()?, 0, soon()),
        );
        let consoles: BTreeMap<_, _> =
            catalog.nodes().map(|(id, it)| (id, &it.http_address)).collect();
        let seen = catalog.resolve(self.who.tenant, &Scope::Implicit)?;
        let tenants = seen.into_iter().filter_map(|id| Some(&catalog.tenant(id).ok()?.name));
        Ok(json!({
            "nodes": nodes?,
            "consoles": consoles,
            "has_majority": cluster.reaches_majority(),
            "placement": placement,
            "tenants": tenants.collect::<Vec<_>>(),
        }))
    }

    pub(super) async fn tablets(&self) -> Result<Json> {
        self.may_read(&["DBA_EBB_MOVES", self.own_or_all(LOCATIONS)]).await?;
        let focus = self.focus()?;
        let seen_as = match focus {
            Focus::All => TenantId::SYS,
            Focus::Tenant(tenant) => tenant,
        };
        let (moves, placement) = tokio::join!(
            self.rows("DBA_EBB_MOVES", seen_as, soon()),
            self.cluster.placement(focus, MAPPED_TABLETS_MAX, soon()),
        );
        Ok(json!({ "moves": moves?, "placement": placement }))
    }

    pub(super) async fn chart(&self, after: Slot) -> Result<Json> {
        self.may_read(&["GV$OB_MEMSTORE"]).await?;
        Ok(json!(self.cluster.chart(self.focus()?, after, soon()).await))
    }

    pub(super) async fn task(&self) -> Result<Json> {
        self.may_read(&[self.own_or_all(TASKS), self.own_or_all(TTL_TABLES)]).await?;
        let (tenant, now) = (self.tenant()?, self.cluster.estimated_now());
        let status = TtlStatus::of(&self.cluster.catalog(), &tenant, now);
        let status = status.ok_or_else(|| Refusal::bad("The tenant has been dropped"))?;
        let mut json = json!(status);
        json["may_steer"] = self.may_steer(Object::Tenant).into();
        for (at, it) in status.tables.iter().enumerate() {
            json["tables"][at]["may_steer"] =
                self.may_steer(self.table(&it.database, &it.name)).into();
        }
        Ok(json)
    }

    pub(super) async fn backlog(&self) -> Result<Json> {
        self.may_read(&[self.own_or_all(TTL_TABLES)]).await?;
        self.rows(TTL_TABLES[0], self.tenant()?.id, self.deadline).await
    }

    pub(super) async fn history(&self) -> Result<Json> {
        self.may_read(&[self.own_or_all(HISTORY)]).await?;
        Ok(json!(self.cluster.past_tasks(self.tenant()?.id).await?))
    }

    pub(super) async fn parameters(&self) -> Result<Json> {
        self.require(|account| account.may_list_parameters(&self.scope)).await?;
        let tenant = self.tenant()?;
        let listed = tenant.parameters.list().filter(|it| !is_cluster_wide(it.name)).map(|it| {
            json!({ "name": it.name, "value": it.value, "default": it.default, "info": it.info })
        });
        Ok(json!({
            "parameters": listed.collect::<Vec<_>>(),
            "level": tenant.parameters.default_consistency_level().name(),
            "levels": ConsistencyLevel::ALL.map(ConsistencyLevel::name),
            "may_steer": self.may_steer(Object::Tenant),
        }))
    }

    async fn may_read(&self, views: &[&str]) -> Result<()> {
        self.require(|account| views.iter().try_for_each(|view| account.may_read_view(view))).await
    }

    fn own_or_all(&self, [own, all]: Forms) -> &'static str {
        if self.is_sys() { all } else { own }
    }

    /// The view as `tenant` sees it, with an object for each row.
    async fn rows(&self, view: &str, tenant: TenantId, deadline: Deadline) -> Result<Json> {
        let view = views::find(tenant, view)?;
        let (mut pages, mut rows) = (view.open(self.cluster, tenant, deadline).await?, Vec::new());
        while let Some(page) = pages.next().await? {
            rows.extend(page.iter().map(|row| {
                let names = view.columns.iter().map(|(name, _)| name.to_ascii_lowercase());
                names.zip(row.iter().map(cell)).collect::<Map<_, _>>()
            }));
        }
        Ok(rows.into())
    }
}

/// A view's names for one tenant, and for all.
type Forms = [&'static str; 2];
const LOCATIONS: Forms = ["DBA_OB_TABLE_LOCATIONS", "CDB_OB_TABLE_LOCATIONS"];
const TASKS: Forms = ["DBA_OB_KV_TTL_TASKS", "CDB_OB_KV_TTL_TASKS"];
const HISTORY: Forms = ["DBA_OB_KV_TTL_TASK_HISTORY", "CDB_OB_KV_TTL_TASK_HISTORY"];
const TTL_TABLES: Forms = ["DBA_EBB_TTL_TABLES", "CDB_EBB_TTL_TABLES"];

fn soon() -> Deadline {
    Deadline::now() + NODE_PATIENCE
}

fn cell(value: &Value) -> Json {
    match value {
        Value::Int(number) => json!(number),
        Value::UInt(number) => json!(number),
        _ => json!(value.to_text(&Zone::utc())),
    }
}
