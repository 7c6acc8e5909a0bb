//! A read of this node's replica: waits until it qualifies, and decides which rows have expired.
//!
//! A strong read hides a row only if it is expired at the replica's applied stamp. If only the
//! clock says so, an empty entry moves the stamp first, so a row that was seen to expire never
//! comes back. A relaxed read must work without a majority, so it goes by the clock alone.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cluster_config::{TabletId, Timestamp};
use raftstore::{Command, ReadError, View};

use super::local::state;
use super::read::{refusal, within};
use super::routing::without_effect;
use super::{Cluster, Deadline, off_arbiter};
use crate::catalog::Tablet;
use crate::consistency::{ConsistencyLevel, Demand, Served, Standing, Step, refused_token};
use crate::tablet::{self, Page, ReadOutcome, ReadRequest};
use crate::{Code, Error, Result};

/// A follower learns of a commit just after the writer does. So a session's read waits this long
/// for its own write, before it troubles other nodes.
const APPLY_PATIENCE: Duration = Duration::from_millis(50);

/// A replica's rows at one entry and one time.
pub(super) struct Snapshot {
    view: View,
    /// Rows that are expired by then are hidden, if the request hides any.
    time: Timestamp,
    pub served: Served,
}

impl Snapshot {
    pub async fn page(&self, request: &Arc<ReadRequest>) -> Result<Page> {
        match self.evaluate(self.time, request).await? {
            ReadOutcome::Page(page) => Ok(page),
            ReadOutcome::NeedsStamp => unreachable!("no row expires between a time and itself"),
        }
    }

    async fn evaluate(&self, now: Timestamp, request: &Arc<ReadRequest>) -> Result<ReadOutcome> {
        let time = self.time;
        let read = move |view: &View, request: &ReadRequest| {
            tablet::read(view, state(view), time, now, request)
        };
        if request.is_cheap() {
            return read(&self.view, request);
        }
        let (view, request) = (self.view.clone(), request.clone());
        off_arbiter(move || read(&view, &request)).await
    }

    fn hides_expired(&self, request: &ReadRequest) -> bool {
        state(&self.view).hides_expired(request.visibility)
    }
}

impl Cluster {
    /// Fails as [`Code::UNAVAILABLE`] if this node has no replica that qualifies in time.
    pub(super) async fn read_here(
        &self,
        tablet: &Tablet,
        demand: Demand,
        request: &Arc<ReadRequest>,
        deadline: Deadline,
    ) -> Result<(Page, Snapshot)> {
        if demand.level == ConsistencyLevel::Strong {
            return self.read_strongly(tablet, demand, request, deadline).await;
        }
        let mut snapshot = self.relaxed_snapshot(tablet, demand, request, deadline).await?;
        if snapshot.hides_expired(request) {
            snapshot.time = snapshot.time.max(self.estimated_now());
        }
        Ok((snapshot.page(request).await?, snapshot))
    }

    async fn read_strongly(
        &self,
        tablet: &Tablet,
        demand: Demand,
        request: &Arc<ReadRequest>,
        deadline: Deadline,
    ) -> Result<(Page, Snapshot)> {
        let snapshot = self.strong_snapshot(tablet.id, demand, deadline).await?;
        let now = match snapshot.hides_expired(request) {
            // Without a clock of its own, this node must let the leader's decide.
            true => self.store().now().unwrap_or(Timestamp(i64::MAX)),
            false => snapshot.time,
        };
        // Later pages must be of the same snapshot, so it has to be recent enough for all of them.
        if let ReadOutcome::Page(page) = snapshot.evaluate(now, request).await?
            && (page.resume.is_none() || now <= snapshot.time)
        {
            return Ok((page, snapshot));
        }
        drop(snapshot);

        let stamping = Command::control(Bytes::new());
        Box::pin(self.send(tablet, stamping, deadline)).await.map_err(without_effect)?;
        let snapshot = self.strong_snapshot(tablet.id, Demand::STRONG, deadline).await?;
        Ok((snapshot.page(request).await?, snapshot))
    }

    async fn strong_snapshot(
        &self,
        tablet: TabletId,
        demand: Demand,
        deadline: Deadline,
    ) -> Result<Snapshot> {
        let view = match self.index_covering(tablet, demand) {
            Some(index) => self.store().view_from(tablet, index, deadline).await,
            None => self.store().read(tablet, deadline).await,
        };
        let view = view.map_err(|error| unavailable(tablet, error))?;
        let (at, node) = (view.at(), self.node());
        let served = Served { node, index: at.index, staleness: Served::CURRENT };
        Ok(Snapshot { view, time: at.stamp, served })
    }

    /// The applied index, if that is known to include all that came before the request.
    fn index_covering(&self, tablet: TabletId, demand: Demand) -> Option<u64> {
        let view = (!demand.request_age.is_zero()).then(|| self.store().local_view(tablet))??;
        let age = self.store().staleness(tablet, &view).map(|staleness| staleness.age);
        demand.is_covered_by(age).then(|| view.at().index)
    }

    async fn relaxed_snapshot(
        &self,
        tablet: &Tablet,
        demand: Demand,
        request: &ReadRequest,
        deadline: Deadline,
    ) -> Result<Snapshot> {
        let (store, id) = (self.store(), tablet.id);
        let mut view =
            match store.view_from(id, demand.index, within(APPLY_PATIENCE, deadline)).await {
                Ok(view) => view,
                Err(error) => store.local_view(id).ok_or_else(|| unavailable(id, error))?,
            };
        let mut confirmed = None;
        loop {
            let (at, staleness) = (view.at(), store.staleness(id, &view));
            let version = state(&view).schema.as_ref().map(|schema| schema.version);
            let standing = Standing {
                applied: at.index,
                age: staleness.map(|staleness| staleness.age),
                confirmed,
                lacks_schema: version < Some(request.schema_version),
                majority_is_up: self.majority_is_up(tablet),
            };
            let refused = |why: &str, error: &dyn Display| {
                let why = format_args!("the replica on node {} {why}", self.node());
                let error = Code::UNAVAILABLE.error(error.to_string());
                refusal(format_args!("Tablet {id}"), demand.level, why, error)
            };
            let failed = |error: ReadError| refused(demand.shortfall(standing), &error);
            match demand.next_step(standing) {
                Step::Serve if version.is_none() => {
                    return Err(refused("is empty", &"has yet to get a copy of the rows"));
                }
                Step::Serve => {
                    let served = Served { node: self.node(), index: at.index, staleness };
                    return Ok(Snapshot { view, time: at.stamp, served });
                }
                Step::Confirm => {
                    confirmed = Some(store.read_index(id, deadline).await.map_err(failed)?);
                    view = store.local_view(id).unwrap_or(view);
                }
                Step::Await(index) => {
                    view = store.view_from(id, index, deadline).await.map_err(failed)?;
                }
                Step::RefuseToken => {
                    let index = demand.index;
                    return Err(refused_token(format_args!("tablet {id} has no entry {index}")));
                }
            }
        }
    }
}

pub(super) fn unavailable(tablet: TabletId, error: ReadError) -> Error {
    Code::UNAVAILABLE.error(format!("Tablet {tablet} cannot be read: {error}"))
}
