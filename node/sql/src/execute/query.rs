//! Runs a query: pulls pages from its feed through its pipeline, as the client takes the rows.

use std::sync::Arc;
use std::time::Duration;

use table::Result;
use table::cluster::Reader;
use table::consistency::Consistency;

use super::feed::Feed;
use super::pipeline::Pipeline;
use super::{Executor, Row};
use crate::offload::Weight;
use crate::plan::{Contents, Fetch, Query, Relation};
use crate::server::Server;
use crate::wire::Heading;

/// The first rows are already here, so a query that fails at once has sent nothing.
pub struct ResultSet {
    pub headings: Arc<[Heading]>,
    pub rows: Vec<Row>,
    pub rest: Option<Box<Stream>>,
}

pub struct Stream {
    feed: Feed,
    pipeline: Pipeline,
    patience: Duration,
    /// That of the statement, whose expressions the pipeline evaluates.
    weight: Weight,
}

impl Executor<'_> {
    /// `given` are the rows of a relation that is neither a table nor a view.
    pub(super) async fn query(
        &self,
        query: Query,
        relation: &Relation,
        given: impl FnOnce() -> Vec<Row>,
        weight: Weight,
        consistency: Consistency,
    ) -> Result<ResultSet> {
        let headings = Arc::clone(&query.headings);
        let reader = || self.session.client().reader(consistency);
        let stream = self.open(query, relation, given, weight, reader).await?;
        let (rows, rest) = stream.next(self.server).await?;
        Ok(ResultSet { headings, rows, rest })
    }

    pub(super) async fn open(
        &self,
        Query { fetch, steps, .. }: Query,
        relation: &Relation,
        given: impl FnOnce() -> Vec<Row>,
        weight: Weight,
        reader: impl FnOnce() -> Reader,
    ) -> Result<Box<Stream>> {
        let (cluster, session) = (&self.server.cluster, &*self.session);
        let (feed, selection) = match (fetch, &relation.contents) {
            (Fetch::Tablets(passes), _) => (Feed::of(reader(), relation.table()?, passes), None),
            (Fetch::Local(selection), Contents::View(view)) => {
                // A view is read strongly at any level, and the report should say so.
                session.client().reader(Consistency::STRONG);
                let pages =
                    Box::pin(view.open(cluster, session.tenant, session.deadline())).await?;
                (Feed::View(pages), Some(selection))
            }
            (Fetch::Local(selection), _) => (Feed::Given(given()), Some(selection)),
        };
        let (pipeline, patience) =
            (Pipeline::new(selection, steps), session.variables.query_timeout);
        Ok(Box::new(Stream { feed, pipeline, patience, weight }))
    }
}

impl Stream {
    /// Returns some rows, and the stream again unless they are the last.
    pub async fn next(
        mut self: Box<Self>,
        server: &Server,
    ) -> Result<(Vec<Row>, Option<Box<Self>>)> {
        while !self.pipeline.is_satisfied() {
            let batch = self.feed.next(self.patience).await?;
            let is_last = batch.is_last;
            let weight = self.weight.max(Weight::of_rows(self.pipeline.work(&batch)));
            let take_in = move || {
                let rows = self.pipeline.take_in(batch)?;
                Ok::<_, table::Error>((rows, (!is_last).then_some(self)))
            };
            match server.offload.run(weight, take_in).await? {
                (rows, Some(rest)) if rows.is_empty() => self = rest,
                ready => return Ok(ready),
            }
        }
        Ok((Vec::new(), None))
    }
}
