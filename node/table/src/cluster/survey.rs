//! Counts a tablet's rows, and those of them that are expired, from any node.
//!
//! The count is taken where the rows are, a page for each request, so the asker can stop whenever
//! it has learnt enough or run out of time. It begins with a strong read, but pins no snapshot:
//! a row that is written meanwhile may or may not be counted.

use std::sync::Arc;

use cluster_config::{NodeId, TabletId, Timestamp};
use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use raftstore::View;
use serde::{Deserialize, Serialize};

use super::local::{absent, state};
use super::{Cluster, Deadline, Question, off_arbiter};
use crate::catalog::{Table, Tablet};
use crate::schema::Schema;
use crate::tablet::{self, Census, Prospect};
use crate::{Code, Result};

/// How many tablets one statement counts at a time.
const AT_ONCE: usize = 4;

/// What a replica knows without reading a row.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// Of the last entry applied. While it stays the same, so do the rows.
    pub index: u64,
    pub rows: u64,
    pub bytes: u64,
    /// The node whose executors sweep the tablet.
    pub leader: Option<NodeId>,
    pub prospect: Prospect,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CensusRequest {
    tablet: TabletId,
    /// Its policy decides, which need not be the tablet's own.
    schema: Arc<Schema>,
    now: Timestamp,
    from: Vec<u8>,
}

/// A replica that was current a moment ago.
pub struct Survey<'a> {
    cluster: &'a Cluster,
    pub node: NodeId,
    pub tablet: TabletId,
    pub summary: Summary,
}

impl<'a> Survey<'a> {
    /// Tries the replica here first.
    pub async fn open(cluster: &'a Cluster, of: &Tablet, deadline: Deadline) -> Result<Self> {
        let mut nodes: Vec<_> = of.hosts.iter().copied().filter(|&it| cluster.is_up(it)).collect();
        nodes.sort_by_key(|&node| node != cluster.node());
        let tablet = of.id;
        let mut failure = Code::UNAVAILABLE.error(format!("No node of tablet {tablet} is up"));
        for node in nodes {
            match cluster.ask(node, Question::Summary { tablet }, deadline).await.flatten() {
                Ok(summary) => return Ok(Self { cluster, node, tablet, summary }),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// By partition number.
    pub async fn open_all(
        cluster: &'a Cluster,
        of: &Table,
        deadline: Deadline,
    ) -> Vec<Result<Self>> {
        join_all(of.tablets.iter().map(|tablet| Self::open(cluster, tablet, deadline))).await
    }

    /// Counts to the end of the tablet, or until the count so far `is_enough`.
    pub async fn count(
        &self,
        schema: &Arc<Schema>,
        now: Timestamp,
        is_enough: fn(&Census) -> bool,
        deadline: Deadline,
    ) -> Result<Census> {
        let (mut total, mut next) = (Census::default(), Some(Vec::new()));
        while let Some(from) = next.filter(|_| !is_enough(&total)) {
            let request = CensusRequest { tablet: self.tablet, schema: schema.clone(), now, from };
            let answer = self.cluster.ask(self.node, Question::Census(request), deadline);
            let mut page: Census = answer.await.flatten()?;
            next = page.next.take();
            total.merge(page);
        }
        Ok(total)
    }
}

pub async fn count_all(
    surveys: &[Survey<'_>],
    schema: &Arc<Schema>,
    now: Timestamp,
    deadline: Deadline,
) -> Result<Census> {
    let counts: Vec<_> =
        surveys.iter().map(|it| it.count(schema, now, |_| false, deadline)).collect();
    let (mut counts, mut total) =
        (stream::iter(counts).buffer_unordered(AT_ONCE), Census::default());
    while let Some(census) = counts.try_next().await? {
        total.merge(census);
    }
    Ok(total)
}

impl Cluster {
    /// Expired or not. No row is read.
    pub(super) async fn stored_rows(&self, table: &Table, deadline: Deadline) -> Result<u64> {
        let surveys = Survey::open_all(self, table, deadline).await;
        surveys.into_iter().map(|survey| Ok(survey?.summary.rows)).sum()
    }
}

/// The side that has the rows.
impl Cluster {
    pub(super) async fn summarize(&self, tablet: TabletId, deadline: Deadline) -> Result<Summary> {
        let view = self.current_view(tablet, deadline).await?;
        let footprint = self.store().footprint(tablet).ok_or_else(|| absent(tablet))?;
        let bytes = footprint.disk_bytes + footprint.memstore_bytes;
        let leader = self.leader_of(tablet);
        let prospect =
            self.store().now().map_or(Prospect::Unknown, |now| state(&view).prospect(now));
        Ok(Summary { index: view.at().index, rows: state(&view).rows, bytes, leader, prospect })
    }

    pub(super) async fn take_census(&self, request: CensusRequest) -> Result<Census> {
        let CensusRequest { tablet, schema, now, from } = request;
        let view = self.view_here(tablet)?;
        off_arbiter(move || Ok(tablet::count_expired(&view, &schema, now, &from)?)).await
    }

    /// A strong read that is never forwarded.
    pub(crate) async fn current_view(&self, tablet: TabletId, deadline: Deadline) -> Result<View> {
        let view = self.store().read(tablet, deadline).await;
        view.map_err(|error| Code::UNAVAILABLE.error(format!("Tablet {tablet}: {error}")))
    }
}
