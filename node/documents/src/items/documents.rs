//! Reads a container's documents a page at a time, for a worker.

use std::ops::ControlFlow;
use std::sync::Arc;

use table::cluster::{DocumentPage, DocumentReader};
use table::consistency::{ConsistencyLevel, Served};
use table::document::{Document, IndexedValue, Place, Stretch};
use table::tablet::Guard;
use tokio::sync::Mutex;

use super::Access;
use crate::error::Result;
use crate::query::Span;
use crate::workers::Bridge;

/// A page may hold fewer, if they are large.
const PAGE_ROWS_MAX: usize = 2048;
/// Each page is this many times the last, since the rows expected of that were not enough.
const PAGE_GROWTH: usize = 4;

pub struct Documents {
    pub access: Arc<Access>,
    pub bridge: Bridge,
    reader: Arc<Mutex<DocumentReader>>,
    /// For a transaction, each page's guard and the entry that it was read at.
    pub guards: Option<Vec<(Guard, u64)>>,
}

impl Access {
    pub fn reader(&self, level: ConsistencyLevel) -> DocumentReader {
        let reader = self.client.reader(self.client.consistency(Some(level)));
        DocumentReader::new(reader, self.table.clone())
    }

    pub async fn page(
        &self,
        reader: &mut DocumentReader,
        stretch: &Stretch,
        from: Option<&Place>,
        rows: usize,
    ) -> Result<DocumentPage> {
        let page = reader.page(stretch, from, rows, self.deadline()).await?;
        let lag = |served: &Served| served.staleness.map_or(u64::MAX, |it| it.entries);
        let stalest = &mut self.positions.lock().stalest;
        *stalest = stalest.iter().copied().chain([page.served]).max_by_key(lag);
        Ok(page)
    }
}

impl Documents {
    pub fn new(access: Arc<Access>, bridge: Bridge, level: ConsistencyLevel) -> Self {
        Self { reader: Arc::new(Mutex::new(access.reader(level))), access, bridge, guards: None }
    }

    /// Shows `visit` those of `stretches` from `start` on, until it breaks.
    pub fn scan(
        &mut self,
        mut stretches: Vec<Stretch>,
        start: &Place,
        expected: usize,
        mut visit: impl FnMut(Place, Document) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        stretches.retain(|stretch| !stretch.is_before(start));
        if stretches.len() > 1 {
            let (reader, stretches) = (self.reader.clone(), stretches.clone());
            self.bridge.wait(async move { reader.lock().await.ask_ahead(&stretches) })?;
        }
        let mut rows = expected.min(PAGE_ROWS_MAX);
        for stretch in stretches.into_iter().map(Arc::new) {
            let mut next = Some(start.clone());
            while let Some(from) = next {
                let page = self.page(stretch.clone(), from, rows)?;
                self.guards
                    .iter_mut()
                    .for_each(|it| it.push((page.guard.clone(), page.served.index)));
                for (place, document) in page.documents {
                    if visit(place, document)?.is_break() {
                        return Ok(ControlFlow::Break(()));
                    }
                }
                next = page.next.inspect(|_| rows = (rows * PAGE_GROWTH).min(PAGE_ROWS_MAX));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn page(&self, stretch: Arc<Stretch>, from: Place, rows: usize) -> Result<DocumentPage> {
        let (access, reader) = (self.access.clone(), self.reader.clone());
        self.bridge.wait(async move {
            access.page(&mut *reader.lock().await, &stretch, Some(&from), rows).await
        })?
    }

    pub fn reach(
        &self,
        span: &Span,
        is_descending: bool,
        count: usize,
    ) -> Result<Option<IndexedValue>> {
        let (reader, deadline, Span { path, first, last }) =
            (self.reader.clone(), self.access.deadline(), span.clone());
        let reached = async move {
            let ends = (first.as_ref(), last.as_ref());
            reader.lock().await.value_reached(&path, ends, is_descending, count, deadline).await
        };
        Ok(self.bridge.wait(reached)??)
    }
}
