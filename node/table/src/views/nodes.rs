//! What the nodes say of themselves, right now. A node is known by its peer address.

use std::collections::BTreeMap;

use cluster_config::{NodeId, TabletId, TenantId};
use serde::de::DeserializeOwned;

use super::tenants::seen_by;
use super::{Columns, NODE_WAIT, NUMBER, Row, TEXT, number};
use crate::catalog::{Member, NodeState};
use crate::cluster::{
    Cluster, Deadline, Leaderships, MemstoreUse, MoveStatus, NodeStatus, Question,
};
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
    ("DISK", TEXT),
];

pub const MOVE_COLUMNS: Columns = &[
    ("TABLET_ID", NUMBER),
    ("TABLE_NAME", TEXT),
    ("FROM_SERVERS", TEXT),
    ("TO_SERVERS", TEXT),
    ("STAGE", TEXT),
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
    for (node, Member { info, state, .. }) in cluster.catalog().members() {
        let status = statuses.get(&node);
        let state = match state {
            NodeState::Active if status.is_some() => "ACTIVE",
            NodeState::Active => "INACTIVE",
            NodeState::Joining => "JOINING",
            NodeState::Offline => "OFFLINE",
            NodeState::Deleting => "DELETING",
        };
        // These count every tenant's tablets.
        let load = status.filter(|_| caller == TenantId::SYS);
        let [host, port] = host_and_port(&info.peer_address);
        let [_, sql_port] = host_and_port(&info.sql_address);
        rows.push(vec![
            number(node.0),
            host,
            port,
            sql_port,
            info.zone.as_deref().into(),
            state.into(),
            if status.is_some() && meta_leader == Some(node) { "YES" } else { "NO" }.into(),
            load.map(|load| number(load.replicas)).into(),
            load.map(|load| number(load.leaders)).into(),
            status.map(|status| if status.disk_is_low { "LOW" } else { "NORMAL" }).into(),
        ]);
    }
    rows
}

/// The moves under way. `sys` sees every tenant's, and the meta group's.
pub async fn moves(cluster: &Cluster, caller: TenantId, deadline: Deadline) -> Vec<Row> {
    let statuses = answers::<NodeStatus>(cluster, Question::Status, deadline).await;
    let moves = statuses.into_values().flat_map(|status| status.moves);
    let stages: BTreeMap<_, _> = moves.filter_map(|it| Some((it.tablet, it.stage?))).collect();
    let catalog = cluster.catalog();
    let is_seen = |it: &MoveStatus| {
        caller == TenantId::SYS || catalog.table_of(it.tablet).is_some_and(|it| it.tenant == caller)
    };
    let list =
        |nodes: Vec<NodeId>| Vec::from_iter(nodes.iter().map(NodeId::to_string)).join(",").into();
    let row = |MoveStatus { tablet, table, from, to, .. }| {
        let stage = stages.get(&tablet).map_or("waiting", String::as_str);
        vec![number(tablet.0), table.into(), list(from), list(to), stage.into()]
    };
    cluster.status().moves.into_iter().filter(is_seen).map(row).collect()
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
