//! Reads, at any level: from the replica here if it qualifies (`local_read`), or else from one on
//! another node (`remote_read`).
//!
//! Any page may come from any replica. One that is missing, behind, damaged or silent is passed
//! over, among the hosts that the catalog names by then.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use cluster_config::NodeId;
use tokio::time::{Instant, sleep};

use super::cursors::CursorId;
use super::local::state;
use super::local_read::Snapshot;
use super::routing::table_changed;
use super::{Cluster, Deadline, RETRY_PAUSE, Reader, after};
use crate::catalog::{Table, Tablet};
use crate::consistency::{ConsistencyLevel, Demand, Served};
use crate::tablet::{Page, ReadRequest};
use crate::{Code, Error, Result};

/// How long a read first waits for one host, before it tries the next.
const HOST_PATIENCE: Duration = Duration::from_secs(2);
/// A relaxed read gives the replica here this much less, since another may qualify at once.
const LOCAL_HASTE: u32 = 4;

/// Reads one partition, a page at a time.
///
/// Where the replica here serves it, all the pages come from one snapshot, which pins its memory
/// and files until the scan ends or is dropped. So do those of a scan that follows an index on
/// another node. Otherwise, and if a snapshot is lost, a page is as new as the last one or newer.
pub struct Scan {
    reader: Reader,
    table: Arc<Table>,
    partition: usize,
    /// `None` after the last page.
    request: Option<Arc<ReadRequest>>,
    last: Option<Origin>,
}

/// Where a page came from.
pub(super) enum Origin {
    Here(Snapshot),
    Elsewhere(Served, Option<CursorId>),
}

impl Origin {
    pub(super) fn served(&self) -> Served {
        match self {
            Self::Here(Snapshot { served, .. }) | Self::Elsewhere(served, _) => *served,
        }
    }
}

/// Whether the fault is one replica's, so that another may do better.
pub(super) fn is_local_fault(error: &Error) -> bool {
    matches!(error.code, Code::UNAVAILABLE | Code::STORAGE_FAILED)
}

impl Scan {
    pub async fn next(&mut self, deadline: Deadline) -> Result<Option<Page>> {
        let Some(request) = &mut self.request else { return Ok(None) };
        let (table, last) = (&*self.table, self.last.take());
        let tablet = table.tablet(self.partition)?;
        let (page, origin) = self.reader.page(table, tablet, request, last, deadline).await?;
        if Arc::make_mut(request).advance(&page) {
            self.last = Some(origin);
        } else {
            self.request = None;
        }
        Ok(Some(page))
    }
}

impl Reader {
    pub fn scan(&self, table: Arc<Table>, partition: usize, request: ReadRequest) -> Scan {
        let request = Some(Arc::new(request));
        Scan { reader: self.clone(), table, partition, request, last: None }
    }

    /// One page. `last` is where the one before came from.
    pub(super) async fn page(
        &self,
        table: &Table,
        tablet: &Tablet,
        request: &mut Arc<ReadRequest>,
        last: Option<Origin>,
        deadline: Deadline,
    ) -> Result<(Page, Origin)> {
        let began = Instant::now();
        let page = self.seek_page(table, tablet, request, last, deadline).await;
        self.note_read(began, page.as_ref().err());
        page
    }

    async fn seek_page(
        &self,
        table: &Table,
        tablet: &Tablet,
        request: &mut Arc<ReadRequest>,
        last: Option<Origin>,
        deadline: Deadline,
    ) -> Result<(Page, Origin)> {
        let (cluster, mut demand) = (self.cluster(), self.demand(tablet.id));
        let mut patience = HOST_PATIENCE;
        demand.index = demand.index.max(last.as_ref().map_or(0, |last| last.served().index));
        let mut attempt = match last {
            Some(last) => {
                Box::pin(cluster.read_again(tablet, demand, request, last, deadline)).await
            }
            None => cluster.read_anywhere(tablet, demand, request, patience, deadline).await,
        };
        loop {
            let error = match attempt {
                Ok((page, origin)) => {
                    self.note_page(tablet.id, origin.served(), page.examined_bytes);
                    return Ok((page, origin));
                }
                Err(error) => error,
            };
            match error.code {
                Code::SCHEMA_CHANGED => {
                    // The change may have come after the request began.
                    demand.request_age = Duration::ZERO;
                    let (level, refused) = (demand.level, request.schema_version);
                    let version = cluster.version_to_read(table, tablet, level, refused, deadline);
                    Arc::make_mut(request).schema_version = Box::pin(version).await?;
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
            attempt = cluster.read_anywhere(tablet, demand, request, patience, deadline).await;
        }
    }
}

impl Cluster {
    /// Tries where the last page came from, and then each replica once.
    async fn read_again(
        &self,
        tablet: &Tablet,
        demand: Demand,
        request: &Arc<ReadRequest>,
        last: Origin,
        deadline: Deadline,
    ) -> Result<(Page, Origin)> {
        let again = match last {
            Origin::Here(snapshot) => {
                snapshot.page(request).await.map(|page| (page, Origin::Here(snapshot)))
            }
            Origin::Elsewhere(Served { node, .. }, cursor) => {
                let deadline = within(HOST_PATIENCE, deadline);
                self.forward(node, tablet.id, demand, request, cursor, deadline).await
            }
        };
        match again {
            Err(error) if is_local_fault(&error) => {
                self.read_anywhere(tablet, demand, request, HOST_PATIENCE, deadline).await
            }
            again => again,
        }
    }

    /// Tries each replica once. If all fail, the error is the first that waiting may cure.
    async fn read_anywhere(
        &self,
        tablet: &Tablet,
        demand: Demand,
        request: &Arc<ReadRequest>,
        patience: Duration,
        deadline: Deadline,
    ) -> Result<(Page, Origin)> {
        let haste = if demand.level == ConsistencyLevel::Strong { 1 } else { LOCAL_HASTE };
        let soon = within(patience / haste, deadline);
        let mut failure = match self.read_here(tablet, demand, request, soon).await {
            Ok((page, snapshot)) => return Ok((page, Origin::Here(snapshot))),
            Err(error) if is_local_fault(&error) => error,
            Err(error) => return Err(error),
        };
        let mut has_cause = self.store().local_view(tablet.id).is_some();
        for host in self.other_hosts(tablet).into_iter().take_while(|_| Deadline::now() < deadline)
        {
            let deadline = within(patience, deadline);
            match Box::pin(self.forward(host, tablet.id, demand, request, None, deadline)).await {
                Err(error) if is_local_fault(&error) => {
                    if !has_cause || failure.code == Code::STORAGE_FAILED {
                        (failure, has_cause) = (error, true);
                    }
                }
                settled => return settled,
            }
        }
        Err(failure)
    }

    /// Those that are up. Nodes start at different ones, to share the work.
    fn other_hosts(&self, planned: &Tablet) -> Vec<NodeId> {
        let mut hosts = self.catalog().tablet(planned.id).unwrap_or(planned).hosts.clone();
        let first = self.node().0 as usize % hosts.len().max(1);
        hosts.rotate_left(first);
        hosts.retain(|&host| host != self.node() && self.is_up(host));
        hosts
    }

    /// The schema version under which to send a read again that a replica has `refused`.
    async fn version_to_read(
        &self,
        planned: &Table,
        tablet: &Tablet,
        level: ConsistencyLevel,
        refused: u64,
        deadline: Deadline,
    ) -> Result<u64> {
        if let Some(version) = self.schema_version_here(planned, tablet, level, refused) {
            return Ok(version);
        }
        self.realign(planned, tablet, refused, deadline).await.map_err(|error| {
            let why = "its replica and this node's catalog differ on the table's definition";
            refusal(format_args!("Tablet {}", tablet.id), level, why, error)
        })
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
        (will_do && schema.honours(&planned.schema)).then_some(schema.version)
    }
}

/// A relaxed read is expected to work without a majority, so one that cannot says `why`.
pub(super) fn refusal(
    subject: impl Display,
    level: ConsistencyLevel,
    why: impl Display,
    error: Error,
) -> Error {
    if level == ConsistencyLevel::Strong || error.code != Code::UNAVAILABLE {
        return error;
    }
    let mut cause = error.message;
    if let Some(initial) = cause.get_mut(..1) {
        initial.make_ascii_lowercase();
    }
    error.code.error(format!("{subject} cannot be read at {}: {why}, and {cause}", level.name()))
}

pub(super) fn within(patience: Duration, deadline: Deadline) -> Deadline {
    let now = Deadline::now();
    now + patience.min(deadline.saturating_duration_since(now))
}
