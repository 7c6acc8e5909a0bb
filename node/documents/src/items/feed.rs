//! Lists and queries of documents.

use std::ops::ControlFlow;
use std::sync::Arc;

use actix_web::http::Method;
use bytes::Bytes;
use table::catalog::ResourceKind;
use table::consistency::ConsistencyLevel;
use table::document::{Document, IndexedValue, Place};

use super::Access;
use super::documents::Documents;
use super::overlay::Overlay;
use super::selection::{Extent, Selection};
use crate::address::Feed;
use crate::container::Mode;
use crate::error::{Error, Result};
use crate::message::{Response, required};
use crate::query::{self, Page, Paging, Query, Source, Span, Surroundings, UserFunctions, Visit};
use crate::script::Library;
use crate::workers::Lane;

/// The documents that a query may match.
pub struct Selected<'a> {
    pub documents: &'a mut Documents,
    pub selection: Selection,
    /// What a transaction has written so far.
    pub overlay: &'a Overlay,
}

pub async fn answer(access: &Arc<Access>, body: Bytes) -> Result<Response> {
    let (request, workers) = (&access.call.request, &access.call.service.workers);
    if request.wants_plan() {
        return Ok(query::plan_for_clients());
    }
    let level = level(access)?;
    let (paging, extent) =
        (Paging::of_request(request)?, Extent::of(request, &access.settings.key)?);
    let query = Query::of_request(request, &body)?;
    let lane = if query.functions.is_empty() { Lane::Plain } else { Lane::Scripted };
    let own = access.clone();
    let run = move |bridge| {
        let may_lag = own.settings.indexing.mode == Mode::Lazy;
        let selection = Selection::new(&own.settings.key, extent, query.need(), may_lag);
        let documents = &mut Documents::new(own, bridge, level);
        Selected { documents, selection, overlay: &Overlay::default() }.run(&query, &paging)
    };
    let page = workers.run(lane, request.deadline, run).await?;
    Ok(Response { charge: 0.0, ..page.respond(&access.container_rid(), Feed::Documents) })
}

/// The indexing mode has a say in queries, and none in lists.
fn level(access: &Access) -> Result<ConsistencyLevel> {
    let request = &access.call.request;
    match access.settings.indexing.mode {
        _ if request.method == Method::GET => Ok(access.call.level),
        Mode::Lazy => Ok(ConsistencyLevel::Eventual),
        Mode::None if !request.flag("x-ms-documentdb-query-enable-scan") => Err(Error::bad(
            "The container's indexing mode is none, so a query would scan it: allow that with \
             x-ms-documentdb-query-enable-scan",
        )),
        Mode::Consistent | Mode::None => Ok(access.call.level),
    }
}

impl Selected<'_> {
    pub fn run(&mut self, query: &Query, paging: &Paging) -> Result<Page> {
        let access = self.documents.access.clone();
        let source = |name: &Arc<str>| {
            let function = access.script(ResourceKind::Function, name)?;
            Ok((name.to_string(), required(&function, "body")?.to_owned()))
        };
        let sources: Vec<_> = query.functions.iter().map(source).collect::<Result<_>>()?;
        let library = (!sources.is_empty())
            .then(|| Library::new(&access.call.service.engines, sources, access.deadline()))
            .transpose()?;
        let functions = library.as_ref().map(|library| library as &dyn UserFunctions);
        let now = access.call.service.cluster.estimated_now();
        query::run(
            query,
            self,
            paging,
            &Surroundings { now, deadline: access.deadline(), functions },
        )
    }
}

impl Source for Selected<'_> {
    fn scan(
        &mut self,
        start: &[u8],
        expected: usize,
        within: Option<Span>,
        visit: Visit,
    ) -> Result<()> {
        let Self { documents, selection, overlay } = self;
        let (access, start) = (documents.access.clone(), Place(start.to_vec()));
        let mut show = |place: &Place, document: &Document| match access.value_of(document)? {
            value if selection.includes(&document.key, &value) => visit(&place.0, value),
            _ => Ok(ControlFlow::Continue(())),
        };
        let mut written = overlay.present_from(&start).peekable();
        let stretches = selection.stretches(&access.table.schema, within);
        let mut flow = documents.scan(stretches, &start, expected, |place, stored| {
            while let Some((earlier, document)) = written.next_if(|(it, _)| **it <= place) {
                if show(earlier, document)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            if overlay.has_written(&place) {
                Ok(ControlFlow::Continue(()))
            } else {
                show(&place, &stored)
            }
        })?;
        while flow.is_continue()
            && let Some((place, document)) = written.next()
        {
            flow = show(place, document)?;
        }
        Ok(())
    }

    fn reach(
        &mut self,
        span: &Span,
        is_descending: bool,
        count: usize,
    ) -> Result<Option<IndexedValue>> {
        match self.selection.is_ordered_by(&self.documents.access.table.schema, &span.path) {
            true => self.documents.reach(span, is_descending, count),
            false => Ok(None),
        }
    }
}
