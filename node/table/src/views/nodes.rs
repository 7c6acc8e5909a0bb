//! What the nodes say of themselves, right now. A node is known by its peer address.

use std::collections::BTreeMap;

use cluster_config::{NodeId, TabletId, TenantId};
use serde::de::DeserializeOwned;

use super::tenants::seen_by;
use super::{Columns, NODE_WAIT, NUMBER, Row, TEXT, number};
use crate::cluster::{Cluster, Deadline, Leaderships, MemstoreUse, NodeStatus, Question};
use crate::value::Value;

pub const SERVER_COLUMNS: Columns = &[
    ("ID", NUMBER),
    ("SVR_IP", TEXT),
    ("SVR_PORT", NUMBER),
    ("SQL_PORT", NUMBER),
    ("ZONE", TEXT),
    ("STATUS", TEXT),
    ("WITH_ROOTSERVER", TEXT),
    ("REPLICAS", NUMBER),
    ("LEADERS", NUMBER),
];

pub const MEMSTORE_COLUMNS: Columns = &[
    ("SVR_IP", TEXT),
    ("SVR_PORT", NUMBER),
    ("TENANT_ID", NUMBER),
    ("ACTIVE_SPAN", NUMBER),
    ("FREEZE_TRIGGER", NUMBER),
    ("FREEZE_CNT", NUMBER),
    ("MEMSTORE_USED", NUMBER),
    ("MEMSTORE_LIMIT", NUMBER),
];

pub async fn servers(cluster: &Cluster, caller: TenantId, deadline: Deadline) -> Vec<Row> {
    let statuses = answers::<NodeStatus>(cluster, Question::Status, deadline).await;
    let meta_leader = cluster.meta_leader();
    let mut rows = Vec::new();
    for (node, info) in cluster.catalog().nodes() {
        let status = statuses.get(&node);
        // These count every tenant's tablets.
        let load = status.filter(|_| caller == TenantId::SYS);
        let [host, port] = host_and_port(&info.peer_address);
        let [_, sql_port] = host_and_port(&info.sql_address);
        rows.push(vec![
            number(node.0),
            host,
            port,
            sql_port,
            Value::Null,
            if status.is_some() { "ACTIVE" } else { "INACTIVE" }.into(),
            if status.is_some() && meta_leader == Some(node) { "YES" } else { "NO" }.into(),
            load.map(|load| number(load.replicas)).into(),
            load.map(|load| number(load.leaders)).into(),
        ]);
    }
    rows
}

/// A row for each tenant on each node that answers.
pub async fn memstores(cluster: &Cluster, caller: TenantId, deadline: Deadline) -> Vec<Row> {
    let catalog = cluster.catalog();
    let tenants = seen_by(&catalog, caller).map(|tenant| tenant.id).collect();
    let uses =
        answers::<Vec<MemstoreUse>>(cluster, Question::Memstores { tenants }, deadline).await;
    let mut rows = Vec::new();
    for (node, info) in catalog.nodes() {
        for it in uses.get(&node).into_iter().flatten() {
            let figures = [
                it.tenant.0,
                it.active_bytes,
                it.trigger_bytes,
                it.freezes,
                it.used_bytes,
                it.limit_bytes,
            ];
            let address = host_and_port(&info.peer_address);
            rows.push(address.into_iter().chain(figures.map(number)).collect());
        }
    }
    rows
}

/// A deposed leader may not know it yet, so the claim with the highest term wins.
pub async fn leaders(cluster: &Cluster, deadline: Deadline) -> BTreeMap<TabletId, NodeId> {
    let mut claims = Vec::new();
    for (node, led) in answers::<Leaderships>(cluster, Question::Leaderships, deadline).await {
        claims.extend(led.into_iter().map(|(tablet, term)| (term, tablet, node)));
    }
    claims.sort_unstable();
    let mut leaders = BTreeMap::new();
    leaders.extend(claims.into_iter().map(|(_, tablet, node)| (tablet, node)));
    leaders
}

async fn answers<A: DeserializeOwned>(
    cluster: &Cluster,
    question: Question,
    deadline: Deadline,
) -> BTreeMap<NodeId, A> {
    let answers = cluster.ask_all(question, deadline.min(Deadline::now() + NODE_WAIT)).await;
    answers.into_iter().filter_map(|(node, answer)| Some((node, answer.ok()?))).collect()
}

/// Both are NULL for an address that is not known yet.
pub fn host_and_port(address: &str) -> [Value; 2] {
    let Some((host, port)) = address.rsplit_once(':') else { return [Value::Null, Value::Null] };
    [host.trim_matches(['[', ']']).into(), port.parse::<u16>().ok().map(number).into()]
}
