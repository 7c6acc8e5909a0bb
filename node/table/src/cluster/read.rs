//! Strong reads: from the replica here, or else from one on another node.
//!
//! A row is hidden only if it is expired at the replica's applied stamp. If only the clock says
//! so, an empty entry moves the stamp first, so a row that was seen to expire never comes back.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use cluster_config::{TabletId, Timestamp};
use raftstore::{Command, Priority, ReadError, View};
use tokio::time::sleep;

use super::peers::{Kind, not_understood};
use super::routing::{table_changed, without_effect};
use super::{Cluster, Deadline, RETRY_PAUSE, after, off_arbiter};
use crate::catalog::{Table, Tablet};
use crate::tablet::{self, Page, ReadOutcome, ReadRequest, TabletState};
use crate::{Code, Error, Result};

/// How long a forwarded read first waits for one host, before it tries the next.
const HOST_PATIENCE: Duration = Duration::from_secs(2);

/// Reads one partition, a page at a time.
///
/// Where this node has a replica, all the pages come from one snapshot, which pins its memory and
/// files until the scan ends or is dropped. Elsewhere each page is a strong read of its own.
pub struct Scan {
    cluster: Cluster,
    table: Arc<Table>,
    partition: usize,
    /// `None` after the last page.
    request: Option<Arc<ReadRequest>>,
    snapshot: Option<View>,
}

impl Scan {
    pub async fn next(&mut self, deadline: Deadline) -> Result<Option<Page>> {
        let Some(request) = &mut self.request else { return Ok(None) };
        let (cluster, table) = (&self.cluster, &*self.table);
        let (page, snapshot) = match self.snapshot.take() {
            Some(view) => (page_at_stamp(&view, request).await?, Some(view)),
            None => cluster.read_anywhere(table, self.partition, request, deadline).await?,
        };
        if Arc::make_mut(request).advance(&page) {
            self.snapshot = snapshot;
        } else {
            self.request = None;
        }
        Ok(Some(page))
    }
}

impl Cluster {
    pub fn scan(&self, table: Arc<Table>, partition: usize, request: ReadRequest) -> Scan {
        let request = Some(Arc::new(request));
        Scan { cluster: self.clone(), table, partition, request, snapshot: None }
    }

    /// One page, with the snapshot that it came from if that is here.
    pub(super) async fn read_anywhere(
        &self,
        table: &Table,
        partition: usize,
        request: &mut Arc<ReadRequest>,
        deadline: Deadline,
    ) -> Result<(Page, Option<View>)> {
        let tablet = table.tablet(partition)?;
        let mut patience = HOST_PATIENCE;
        loop {
            let here = self.read_here(tablet, request, deadline).await;
            let result = match here {
                Ok(Some((page, view))) => Ok((page, Some(view))),
                Ok(None) => {
                    let forwarded = self.forward(tablet, request, patience, deadline).await;
                    forwarded.map(|page| (page, None))
                }
                Err(error) => Err(error),
            };
            match result.as_ref().map_err(|error| error.code) {
                Err(Code::SCHEMA_CHANGED) => {
                    let version = self.realign(table, tablet, request.schema_version, deadline);
                    Arc::make_mut(request).schema_version = version.await?;
                }
                Err(Code::UNAVAILABLE) if self.catalog().has_dropped(tablet.id) => {
                    return Err(table_changed());
                }
                Err(Code::UNAVAILABLE) if after(RETRY_PAUSE) < deadline => {
                    patience = patience.saturating_mul(2);
                    sleep(RETRY_PAUSE).await;
                }
                _ => return result,
            }
        }
    }

    /// `None` if this node has no replica that is up to date.
    async fn read_here(
        &self,
        tablet: &Tablet,
        request: &Arc<ReadRequest>,
        deadline: Deadline,
    ) -> Result<Option<(Page, View)>> {
        let Some(view) = self.strong_view(tablet.id, deadline).await? else { return Ok(None) };
        let stamp = view.at().stamp;
        let hides = state(&view).hides_expired(request.visibility);
        // Without a clock of its own, this node must let the leader's decide.
        let now = if hides { self.store().now().unwrap_or(Timestamp(i64::MAX)) } else { stamp };
        // Later pages must be of the same snapshot, so it has to be recent enough for all of them.
        if let ReadOutcome::Page(page) = evaluate(&view, now, request).await?
            && (page.resume.is_none() || now <= stamp)
        {
            return Ok(Some((page, view)));
        }
        drop(view);

        let stamping = Command { bytes: Bytes::new(), slow: false, priority: Priority::Control };
        self.send(tablet, stamping, deadline).await.map_err(without_effect)?;
        let Some(view) = self.strong_view(tablet.id, deadline).await? else { return Ok(None) };
        Ok(Some((page_at_stamp(&view, request).await?, view)))
    }

    async fn strong_view(&self, tablet: TabletId, deadline: Deadline) -> Result<Option<View>> {
        match self.store().read(tablet, deadline).await {
            Ok(view) => Ok(Some(view)),
            Err(ReadError::NotHere | ReadError::Lagging) => Ok(None),
            Err(error @ ReadError::NoQuorum) => Err(unavailable(tablet, error)),
        }
    }

    /// Asks each other host that is up, once. Nodes start at different hosts, to share the work.
    async fn forward(
        &self,
        tablet: &Tablet,
        request: &ReadRequest,
        patience: Duration,
        deadline: Deadline,
    ) -> Result<Page> {
        let body = [&tablet.id.0.to_be_bytes()[..], &request.encode()?].concat();
        let (before, from) = tablet.hosts.split_at(self.node().0 as usize % tablet.hosts.len());
        let mut failure = unavailable(tablet.id, ReadError::NoQuorum);
        for &host in from.iter().chain(before) {
            if host == self.node() || !self.is_up(host) {
                continue;
            }
            let left = deadline.saturating_duration_since(Deadline::now());
            match self.request(host, Kind::Read, &body, after(patience.min(left))).await {
                Err(error) if error.code == Code::UNAVAILABLE => failure = error,
                answer => return Page::decode(&answer?),
            }
        }
        Err(failure)
    }

    /// The other end of [`Self::forward`]. It never forwards in turn.
    pub(super) async fn serve_read(&self, mut body: Bytes, deadline: Deadline) -> Result<Vec<u8>> {
        let id = TabletId(body.try_get_u64().map_err(not_understood)?);
        let request = Arc::new(ReadRequest::decode(&body)?);
        let tablet = self.catalog().tablet(id).cloned();
        let tablet = tablet.ok_or_else(|| unavailable(id, ReadError::NotHere))?;
        let served = self.read_here(&tablet, &request, deadline).await?;
        Ok(served.ok_or_else(|| unavailable(id, ReadError::Lagging))?.0.encode())
    }
}

/// For a view whose stamp is known to be later than the start of the read.
async fn page_at_stamp(view: &View, request: &Arc<ReadRequest>) -> Result<Page> {
    match evaluate(view, view.at().stamp, request).await? {
        ReadOutcome::Page(page) => Ok(page),
        ReadOutcome::NeedsStamp => unreachable!("no row expires between a stamp and itself"),
    }
}

async fn evaluate(view: &View, now: Timestamp, request: &Arc<ReadRequest>) -> Result<ReadOutcome> {
    let read = move |view: &View, request: &ReadRequest| {
        tablet::read(view, state(view), view.at().stamp, now, request)
    };
    if request.is_cheap() {
        return read(view, request);
    }
    let (view, request) = (view.clone(), request.clone());
    off_arbiter(move || read(&view, &request)).await
}

fn state(view: &View) -> &TabletState {
    view.state().expect("a tablet publishes its state")
}

fn unavailable(tablet: TabletId, error: ReadError) -> Error {
    Code::UNAVAILABLE.error(format!("Tablet {tablet} cannot be read: {error}"))
}
