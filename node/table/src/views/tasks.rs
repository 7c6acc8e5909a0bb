//! TTL tasks, live and past.

use cluster_config::TenantId;
use futures_util::stream::{self, StreamExt};
use ttl::Record;

use super::{Columns, NUMBER, Row, RowPages, TEXT, TIME, number};
use crate::catalog::{Catalog, history};
use crate::cluster::off_arbiter;
use crate::value::Value;

const PAGE_ROWS: usize = 1024;

pub const COLUMNS: Columns = &[
    ("TABLE_NAME", TEXT),
    ("TABLE_ID", NUMBER),
    ("TABLET_ID", NUMBER),
    ("TASK_ID", NUMBER),
    ("START_TIME", TIME),
    ("END_TIME", TIME),
    ("TRIGGER_TYPE", TEXT),
    ("STATUS", TEXT),
    ("TTL_DEL_CNT", NUMBER),
    ("MAX_VERSION_DEL_CNT", NUMBER),
    ("SCAN_CNT", NUMBER),
    ("RET_CODE", TEXT),
];

pub fn live(catalog: &Catalog, tenant: TenantId) -> Vec<Row> {
    let records = catalog.tasks(tenant).into_iter().flat_map(|tasks| tasks.records());
    records.map(|record| row(&record)).collect()
}

pub fn history(keys: raftstore::View, tenant: TenantId) -> RowPages {
    let next_page = move |after: Option<Record>| {
        let keys = keys.clone();
        off_arbiter(move || {
            let records = history::records(&keys, tenant, after.as_ref()).take(PAGE_ROWS);
            let mut records = records.collect::<Result<Vec<_>, _>>()?;
            let rows = records.iter().map(row).collect();
            Ok(records.pop().map(|last| (rows, Some(last))))
        })
    };
    stream::try_unfold(None, next_page).boxed()
}

fn row(record: &Record) -> Row {
    let [table_name, table, tablet] = match &record.subject {
        Some(it) => [Value::from(&*it.table_name), number(it.table.0), number(it.tablet.0)],
        None => [Value::Null, number(-1), number(-1)],
    };
    vec![
        table_name,
        table,
        tablet,
        number(record.task.0),
        Value::from(record.start),
        Value::from(record.end),
        record.trigger.to_string().into(),
        record.status.to_string().into(),
        number(record.counters.expired),
        number(record.counters.surplus_versions),
        number(record.counters.scanned),
        Record::RET_CODE.into(),
    ]
}
