//! Reads, at any level: from the replica here if it qualifies (`local_read`), or else from one on
//! another node (`remote_read`).

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::local_read::{Snapshot, state};
use super::routing::table_changed;
use super::{Cluster, Deadline, RETRY_PAUSE, Reader, after};
use crate::catalog::{Table, Tablet};
use crate::consistency::{ConsistencyLevel, Demand, Served};
use crate::tablet::{Page, ReadRequest};
use crate::{Code, Result};

/// How long a forwarded read first waits for one host, before it tries the next.
const HOST_PATIENCE: Duration = Duration::from_secs(2);
/// A relaxed read gives the replica here this much less, since another may qualify at once.
const LOCAL_HASTE: u32 = 4;

/// Reads one partition, a page at a time.
///
/// Where the replica here serves it, all the pages come from one snapshot, which pins its memory
/// and files until the scan ends or is dropped. Elsewhere each page is a read of its own.
pub struct Scan {
    reader: Reader,
    table: Arc<Table>,
    partition: usize,
    /// `None` after the last page.
    request: Option<Arc<ReadRequest>>,
    snapshot: Option<Snapshot>,
}

impl Scan {
    pub async fn next(&mut self, deadline: Deadline) -> Result<Option<Page>> {
        let Some(request) = &mut self.request else { return Ok(None) };
        let (reader, table) = (&self.reader, &*self.table);
        let tablet = table.tablet(self.partition)?;
        let (page, snapshot) = match self.snapshot.take() {
            Some(snapshot) => {
                let page = snapshot.page(request).await?;
                reader.note_page(tablet.id, snapshot.served, page.examined_bytes);
                (page, Some(snapshot))
            }
            None => reader.page(table, tablet, request, deadline).await?,
        };
        if Arc::make_mut(request).advance(&page) {
            self.snapshot = snapshot;
        } else {
            self.request = None;
        }
        Ok(Some(page))
    }
}

impl Reader {
    pub fn scan(&self, table: Arc<Table>, partition: usize, request: ReadRequest) -> Scan {
        let request = Some(Arc::new(request));
        Scan { reader: self.clone(), table, partition, request, snapshot: None }
    }

    /// One page, with the snapshot that it came from if that is here.
    pub(super) async fn page(
        &self,
        table: &Table,
        tablet: &Tablet,
        request: &mut Arc<ReadRequest>,
        deadline: Deadline,
    ) -> Result<(Page, Option<Snapshot>)> {
        let (cluster, mut demand) = (self.cluster(), self.demand(tablet.id));
        let mut patience = HOST_PATIENCE;
        loop {
            let attempt = cluster.read_anywhere(tablet, demand, request, patience, deadline);
            let error = match attempt.await {
                Ok((page, served, snapshot)) => {
                    self.note_page(tablet.id, served, page.examined_bytes);
                    return Ok((page, snapshot));
                }
                Err(error) => error,
            };
            match error.code {
                Code::SCHEMA_CHANGED => {
                    // The change may have come after the request began.
                    demand.request_age = Duration::ZERO;
                    let refused = request.schema_version;
                    Arc::make_mut(request).schema_version =
                        match cluster.schema_version_here(table, tablet, demand.level, refused) {
                            Some(version) => version,
                            None => cluster.realign(table, tablet, refused, deadline).await?,
                        };
                }
                Code::UNAVAILABLE if cluster.catalog().has_dropped(tablet.id) => {
                    return Err(table_changed());
                }
                Code::UNAVAILABLE if after(RETRY_PAUSE) < deadline => {
                    patience = patience.saturating_mul(2);
                    sleep(RETRY_PAUSE).await;
                }
                _ => return Err(error),
            }
        }
    }
}

impl Cluster {
    /// Tries each replica once.
    async fn read_anywhere(
        &self,
        tablet: &Tablet,
        demand: Demand,
        request: &Arc<ReadRequest>,
        patience: Duration,
        deadline: Deadline,
    ) -> Result<(Page, Served, Option<Snapshot>)> {
        let deadline_here = match demand.level {
            ConsistencyLevel::Strong => deadline,
            _ => within(patience / LOCAL_HASTE, deadline),
        };
        match self.read_here(tablet, demand, request, deadline_here).await {
            Ok((page, snapshot)) => Ok((page, snapshot.served, Some(snapshot))),
            Err(error) if error.code == Code::UNAVAILABLE && Deadline::now() < deadline => {
                let forwarded = self.forward(tablet, demand, request, patience, deadline).await;
                forwarded.unwrap_or(Err(error)).map(|(page, served)| (page, served, None))
            }
            Err(error) => Err(error),
        }
    }

    /// The version under which the replica here would take a relaxed read that it has `refused`.
    /// So a node that was cut off in the middle of a change of TTL needs no meta group.
    fn schema_version_here(
        &self,
        planned: &Table,
        tablet: &Tablet,
        level: ConsistencyLevel,
        refused: u64,
    ) -> Option<u64> {
        let view = self.store().local_view(tablet.id)?;
        let schema = state(&view).live_schema()?;
        let will_do = match level {
            ConsistencyLevel::Strong => false,
            _ if level.follows_session() => schema.version > refused,
            _ => schema.version != refused,
        };
        (will_do && schema.columns == planned.schema.columns).then_some(schema.version)
    }
}

pub(super) fn within(patience: Duration, deadline: Deadline) -> Deadline {
    let now = Deadline::now();
    now + patience.min(deadline.saturating_duration_since(now))
}
