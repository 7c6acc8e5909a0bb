//! Counts a tablet's expired rows, from any node, without deleting them.
//!
//! The count is taken where the rows are, a page for each request, so the asker can stop whenever
//! it has learnt enough or run out of time. It begins with a strong read, but pins no snapshot:
//! a row that is written meanwhile may or may not be counted.

use std::sync::Arc;
use std::time::Duration;

use cluster_config::{NodeId, TabletId, Timestamp};
use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use raftstore::View;
use serde::{Deserialize, Serialize};

use super::host::{absent, state};
use crate::catalog::{Table, Tablet};
use crate::cluster::{Cluster, Deadline, Question, off_arbiter};
use crate::schema::Schema;
use crate::tablet::{self, Census, Prospect};
use crate::{Code, Result};

/// How many tablets one statement counts at a time.
const AT_ONCE: usize = 4;
/// An audit reads a whole tablet, from one snapshot.
const AUDIT_ALLOWANCE: Duration = Duration::from_secs(3600);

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
    node: NodeId,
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

/// How many rows a task would delete.
pub fn due(census: &Census) -> u64 {
    census.expired + census.surplus_versions
}

impl Cluster {
    /// Expired or not. No row is read.
    pub(crate) async fn stored_rows(&self, table: &Table, deadline: Deadline) -> Result<u64> {
        let surveys = Survey::open_all(self, table, deadline).await;
        surveys.into_iter().map(|survey| Ok(survey?.summary.rows)).sum()
    }

    /// Returns what is wrong with the table's indexes, as one replica of each tablet has them.
    pub async fn check_indexes(&self, table: &Table, patience: Duration) -> Vec<String> {
        let mut findings = Vec::new();
        for tablet in &table.tablets {
            let deadline = Deadline::now() + patience;
            // Comparing the replicas has said why, if none can be read.
            let Ok(survey) = Survey::open(self, tablet, deadline).await else { continue };
            let question = Question::IndexAudit { tablet: tablet.id };
            let found = self.ask(survey.node, question, deadline + AUDIT_ALLOWANCE).await.flatten();
            let found: Vec<String> =
                found.unwrap_or_else(|error| vec![format!("its indexes are unchecked: {error}")]);
            findings.extend(found.iter().map(|finding| format!("Tablet {}: {finding}", tablet.id)));
        }
        findings
    }
}

/// The side that has the rows.
impl Cluster {
    pub(crate) async fn audit_indexes(&self, tablet: TabletId) -> Result<Vec<String>> {
        let view = self.store().local_view(tablet).ok_or_else(|| absent(tablet))?;
        off_arbiter(move || Ok(tablet::audit_indexes(&view, state(&view))?)).await
    }

    pub(crate) async fn summarize(&self, tablet: TabletId, deadline: Deadline) -> Result<Summary> {
        let view = self.current_view(tablet, deadline).await?;
        let footprint = self.store().footprint(tablet).ok_or_else(|| absent(tablet))?;
        let bytes = footprint.disk_bytes + footprint.memstore_bytes;
        let leader = self.store().leader(tablet).map(|leader| leader.node);
        let prospect =
            self.store().now().map_or(Prospect::Unknown, |now| state(&view).prospect(now));
        Ok(Summary { index: view.at().index, rows: state(&view).rows, bytes, leader, prospect })
    }

    pub(crate) async fn take_census(&self, request: CensusRequest) -> Result<Census> {
        let CensusRequest { tablet, schema, now, from } = request;
        let view = self.store().local_view(tablet).ok_or_else(|| absent(tablet))?;
        off_arbiter(move || Ok(tablet::count_expired(&view, &schema, now, &from)?)).await
    }

    /// A strong read that is never forwarded.
    pub(super) async fn current_view(&self, tablet: TabletId, deadline: Deadline) -> Result<View> {
        let view = self.store().read(tablet, deadline).await;
        view.map_err(|error| Code::UNAVAILABLE.error(format!("Tablet {tablet}: {error}")))
    }
}
