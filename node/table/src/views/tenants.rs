//! Tenants, their accounts and major freezes, and where their tables are.

use std::collections::BTreeMap;
use std::sync::Arc;

use cluster_config::{NodeId, TabletId, TenantId};

use super::nodes::host_and_port;
use super::{Columns, NUMBER, Row, TEXT, TIME, number};
use crate::access::Account;
use crate::catalog::{Catalog, Tenant};
use crate::spelling::partition_name;
use crate::value::Value;

pub const TENANT_COLUMNS: Columns =
    &[("TENANT_ID", NUMBER), ("TENANT_NAME", TEXT), ("STATUS", TEXT), ("TENANT_TYPE", TEXT)];

pub const COMPACTION_COLUMNS: Columns =
    &[("START_TIME", TIME), ("LAST_FINISH_TIME", TIME), ("STATUS", TEXT)];

pub const USER_COLUMNS: Columns =
    &[("USER_NAME", TEXT), ("HOST", TEXT), ("HAS_PASSWORD", TEXT), ("IS_LOCKED", TEXT)];

pub const LOCATION_COLUMNS: Columns = &[
    ("DATABASE_NAME", TEXT),
    ("TABLE_NAME", TEXT),
    ("TABLE_ID", NUMBER),
    ("PARTITION_NAME", TEXT),
    ("TABLET_ID", NUMBER),
    ("SVR_IP", TEXT),
    ("SVR_PORT", NUMBER),
    ("ROLE", TEXT),
    ("ZONE", TEXT),
];

/// `sys` sees every tenant, and any other only itself.
pub fn seen_by(catalog: &Catalog, caller: TenantId) -> impl Iterator<Item = &Arc<Tenant>> {
    catalog.all_tenants().filter(move |tenant| caller == TenantId::SYS || tenant.id == caller)
}

pub fn tenants(catalog: &Catalog, caller: TenantId) -> Vec<Row> {
    let row = |tenant: &Arc<Tenant>| {
        let kind = if tenant.id == TenantId::SYS { "SYS" } else { "USER" };
        let status = if tenant.restoring { "RESTORE" } else { "NORMAL" };
        vec![number(tenant.id.0), tenant.name.as_str().into(), status.into(), kind.into()]
    };
    seen_by(catalog, caller).map(row).collect()
}

pub fn compaction(Tenant { freezes, .. }: &Tenant) -> Row {
    let status = if freezes.is_compacting() { "COMPACTING" } else { "IDLE" };
    vec![freezes.started_at.into(), freezes.finished_at.into(), status.into()]
}

pub fn users(tenant: &Tenant) -> Vec<Row> {
    let answer = |is_so| if is_so { "YES" } else { "NO" };
    let row = |it: &Arc<Account>| {
        [&it.name, it.host.name(), answer(it.verifier.is_some()), answer(it.is_locked)]
            .map(Value::from)
            .into()
    };
    tenant.accounts.iter().map(row).collect()
}

/// A row for each replica.
pub fn locations(
    catalog: &Catalog,
    tenant: TenantId,
    leaders: &BTreeMap<TabletId, NodeId>,
) -> Vec<Row> {
    let mut rows = Vec::new();
    for table in catalog.tables(tenant) {
        let database = catalog.database_name(table);
        for (partition, tablet) in table.tablets.iter().enumerate() {
            for (node, info) in catalog.nodes().filter(|(node, _)| tablet.hosts.contains(node)) {
                let [host, port] = host_and_port(&info.peer_address);
                let leads = leaders.get(&tablet.id) == Some(&node);
                rows.push(vec![
                    database.into(),
                    table.name.as_str().into(),
                    number(table.id.0),
                    partition_name(partition).into(),
                    number(tablet.id.0),
                    host,
                    port,
                    if leads { "LEADER" } else { "FOLLOWER" }.into(),
                    info.zone.as_deref().into(),
                ]);
            }
        }
    }
    rows
}
