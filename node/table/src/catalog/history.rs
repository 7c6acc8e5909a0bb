//! The records of TTL tasks that have ended, as keys of the meta group.
//!
//! Keys sort as the history views list them: by tenant, then by task, with a task's tablets in
//! descending order and the tenant's row last. So a tenant's oldest records come first, and
//! recycling reads no further than the first one that it must keep.

use cluster_config::{TabletId, TenantId, Timestamp};
use raftstore::{Direction, KeyRange, Source, StorageError};
use serde::{Deserialize, Serialize};
use ttl::{Record, TaskId};

use super::Catalog;
use super::records::decode;

const PREFIX: &str = "history/";

/// How many records one entry of the meta log forgets.
const FORGOTTEN_AT_ONCE_MAX: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordId {
    pub(super) tenant: TenantId,
    task: TaskId,
    tablet: Option<TabletId>,
}

impl RecordId {
    pub(super) fn of(tenant: TenantId, record: &Record) -> Self {
        Self { tenant, task: record.task, tablet: record.subject.as_ref().map(|it| it.tablet) }
    }

    pub(super) fn key(self) -> Vec<u8> {
        let descending = !self.tablet.map_or(0, |tablet| tablet.0);
        format!("{}{:016x}/{descending:016x}", prefix(self.tenant), self.task.0).into_bytes()
    }
}

fn prefix(tenant: TenantId) -> String {
    format!("{PREFIX}{:016x}/", tenant.0)
}

/// The record as it is stored. It names its tenant, so that keys never have to be parsed.
type Stored = (TenantId, Record);

/// One tenant's history, from the start or from the record that follows `after`.
pub fn records(
    source: &dyn Source,
    tenant: TenantId,
    after: Option<&Record>,
) -> impl Iterator<Item = Result<Record, StorageError>> {
    let mut range = KeyRange::prefixed(prefix(tenant).as_bytes());
    if let Some(record) = after {
        range.start = [RecordId::of(tenant, record).key(), vec![0]].concat();
    }
    source.range(&range, Direction::Forward).map(|pair| Ok(decode::<Stored>(&pair?.1)?.1))
}

/// One tenant's history backwards, so a task's own record comes before those of its tablets.
pub fn newest_first(
    source: &dyn Source,
    tenant: TenantId,
) -> impl Iterator<Item = Result<Record, StorageError>> {
    let range = KeyRange::prefixed(prefix(tenant).as_bytes());
    source.range(&range, Direction::Backward).map(|pair| Ok(decode::<Stored>(&pair?.1)?.1))
}

/// The next batch of records to forget: those older than their tenant keeps them, and those of
/// dropped tenants. `from` is the end of the batch before, which spares a crawl over its deletes.
pub fn outdated(
    source: &dyn Source,
    catalog: &Catalog,
    now: Timestamp,
    from: Option<RecordId>,
) -> Result<Vec<RecordId>, StorageError> {
    let mut range = KeyRange::prefixed(PREFIX.as_bytes());
    range.start = from.map_or(range.start, RecordId::key);
    let mut pairs = source.range(&range, Direction::Forward);
    let mut found = Vec::new();
    while found.len() < FORGOTTEN_AT_ONCE_MAX
        && let Some(pair) = pairs.next()
    {
        let (tenant, record): Stored = decode(&pair?.1)?;
        let retention = catalog.tenant(tenant).map(|it| it.parameters.ttl_history_retention());
        if retention.is_ok_and(|retention| now.since(record.end) <= retention) {
            range.start = prefix(TenantId(tenant.0 + 1)).into_bytes();
            pairs = source.range(&range, Direction::Forward);
        } else {
            found.push(RecordId::of(tenant, &record));
        }
    }
    Ok(found)
}
