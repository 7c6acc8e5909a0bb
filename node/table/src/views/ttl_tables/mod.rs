//! `DBA_EBB_TTL_TABLES`: "why is my expired data still here?" in one query.
//!
//! It matters most when something is wrong, so a tablet that does not answer, or a table too large
//! to count in time, costs some NULLs and never the whole answer.

mod reason;

use std::sync::Arc;

use cluster_config::{NodeId, TabletId, TenantId, Timestamp};
use futures_util::future::join_all;
use ttl::{Context, Task};

use self::reason::Situation;
use super::{Columns, Row};
use crate::Result;
use crate::catalog::{Catalog, Table};
use crate::cluster::survey::{Survey, count_all};
use crate::cluster::{Cluster, Deadline, MemstoreUse, Question};
use crate::tablet::Census;
use crate::value::{ColumnType, Value};

const NUMBER: ColumnType = ColumnType::BIGINT_UNSIGNED;
const TEXT: ColumnType = ColumnType::varchar(1024);

pub const COLUMNS: Columns = &[
    ("DATABASE_NAME", TEXT),
    ("TABLE_NAME", TEXT),
    ("TABLE_ID", NUMBER),
    ("TTL_POLICY", TEXT),
    ("ROW_CNT", NUMBER),
    ("DATA_BYTES", NUMBER),
    ("EXPIRED_CNT", NUMBER),
    ("OVERDUE_SECONDS", NUMBER),
    ("TASK_ID", NUMBER),
    ("TABLET_CNT", NUMBER),
    ("ENDED_TABLET_CNT", NUMBER),
    ("DEL_CNT", NUMBER),
    ("REASON", TEXT),
];

/// What has been found out about one table.
struct Findings<'a> {
    table: &'a Table,
    /// One for each tablet, or else the first that did not answer.
    surveys: Result<Vec<Survey<'a>>, TabletId>,
    census: Option<Census>,
}

pub async fn rows(
    cluster: &Cluster,
    catalog: &Catalog,
    id: TenantId,
    deadline: Deadline,
) -> Result<Vec<Row>> {
    let (tenant, now, began) = (catalog.tenant(id)?, cluster.now()?, Deadline::now());
    let quarter = deadline.saturating_duration_since(began) / 4;

    let tables = catalog.tables(id).filter(|table| table.schema.ttl.is_some());
    let opening: Vec<_> = tables.map(|it| Findings::open(cluster, it, began + quarter)).collect();
    let (mut findings, full_memstores) =
        tokio::join!(join_all(opening), nodes_with_full_memstore(cluster, id, began + quarter));

    // Small tables first, so that a huge one does not use up their time.
    findings.sort_by_cached_key(|it| it.sum(|survey| survey.summary.rows));
    for table in &mut findings {
        table.count(now, began + 3 * quarter).await;
    }
    findings.sort_by_key(|it| it.table.id);

    let tenant = Context { now, parameters: &tenant.parameters, zone: &tenant.globals.time_zone };
    let task = catalog.tasks(id).and_then(|tasks| tasks.current());
    let row = |it: &Findings<'_>| {
        let sweepers: Vec<_> = task.into_iter().flat_map(|task| it.sweepers(task)).collect();
        let situation = Situation {
            tenant,
            task,
            table: it.table.id,
            is_swept: it.table.is_swept(),
            has_rows_due: it.census.as_ref().map(|census| census.due() > 0),
            unreadable_tablet: it.surveys.as_ref().err().copied(),
            sweepers: &sweepers,
            full_memstores: &full_memstores,
        };
        let database = Value::from(catalog.database_name(it.table));
        let row = [database].into_iter().chain(it.contents(now)).chain(progress(it.table, task));
        row.chain([situation.reason().into()]).collect()
    };
    Ok(findings.iter().map(row).collect())
}

impl<'a> Findings<'a> {
    async fn open(cluster: &'a Cluster, table: &'a Arc<Table>, deadline: Deadline) -> Self {
        let opened = Survey::open_all(cluster, table, deadline).await;
        let opened = opened.into_iter().zip(&table.tablets);
        let surveys = opened.map(|(survey, tablet)| survey.map_err(|_| tablet.id)).collect();
        Self { table, surveys, census: None }
    }

    async fn count(&mut self, now: Timestamp, deadline: Deadline) {
        if let Ok(surveys) = &self.surveys {
            self.census = count_all(surveys, &self.table.schema, now, deadline).await.ok();
        }
    }

    fn sum(&self, figure: fn(&Survey<'_>) -> u64) -> Option<u64> {
        Some(self.surveys.as_ref().ok()?.iter().map(figure).sum())
    }

    /// The nodes that lead a tablet with which `task` is not done.
    fn sweepers(&self, task: &Task) -> impl Iterator<Item = NodeId> {
        let is_unended = |tablet| task.tablet(tablet).is_some_and(|it| !it.status.has_ended());
        let unended = self.surveys.iter().flatten().filter(move |it| is_unended(it.tablet));
        unended.filter_map(|survey| survey.summary.leader)
    }

    /// From `TABLE_NAME` to `OVERDUE_SECONDS`.
    fn contents(&self, now: Timestamp) -> [Value; 7] {
        let overdue_s =
            |census: &Census| now.since(census.earliest_expiry.unwrap_or(now)).as_secs();
        // Rows come and go during the count, and this one agrees with `EXPIRED_CNT`.
        let counted_rows = self.census.as_ref().map(|census| census.rows);
        [
            self.table.name.as_str().into(),
            self.table.id.0.into(),
            self.table.schema.ttl_clause().into(),
            counted_rows.or_else(|| self.sum(|survey| survey.summary.rows)).into(),
            self.sum(|survey| survey.summary.bytes).into(),
            self.census.as_ref().map(Census::due).into(),
            self.census.as_ref().map(overdue_s).into(),
        ]
    }
}

/// From `TASK_ID` to `DEL_CNT`.
fn progress(table: &Table, task: Option<&Task>) -> [Value; 4] {
    let records: Vec<_> = table.tablets.iter().filter_map(|it| task?.tablet(it.id)).collect();
    let task = task.filter(|_| !records.is_empty());
    let ended = records.iter().filter(|record| record.status.has_ended()).count() as u64;
    let deleted: u64 = records.iter().map(|record| record.counters.deleted()).sum();
    [
        task.map(|task| task.id().0).into(),
        (table.tablets.len() as u64).into(),
        task.map(|_| ended).into(),
        task.map(|_| deleted).into(),
    ]
}

async fn nodes_with_full_memstore(
    cluster: &Cluster,
    tenant: TenantId,
    deadline: Deadline,
) -> Vec<NodeId> {
    let question = Question::Memstores { tenants: vec![tenant] };
    let answers = cluster.ask_all::<Vec<MemstoreUse>>(question, deadline).await.into_iter();
    answers
        .filter_map(|(node, uses)| uses.ok()?.iter().any(MemstoreUse::is_full).then_some(node))
        .collect()
}
