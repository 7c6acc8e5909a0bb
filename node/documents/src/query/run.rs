//! Runs a query over a source of documents, for one page.

use std::ops::ControlFlow;
use std::time::Duration;

use table::cluster::Deadline;
use table::document::{IndexedValue, Json};

use super::Query;
use super::ast::Select;
use super::evaluate::{Evaluator, Surroundings};
use super::gather::{Gatherer, can_start_midway, directed, holds_too_much};
use super::need::Span;
use super::paging::{Page, Pager, Paging};
use crate::error::Result;

/// A page that can end early does so after this long.
const PAGE_TIME: Duration = Duration::from_secs(3);
/// An ordered query looks this many times further into the index after each try that gave too few
/// rows, up to the limit.
const REACH_GROWTH: usize = 8;
const REACH_MAX: usize = 4096;

/// Takes a document's place, and the document.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8], Json) -> Result<ControlFlow<()>>;

/// At least the documents that match a query.
pub trait Source {
    /// Goes in the order of their places, from `start` on. `expected` is a guess at how many
    /// `visit` will take. Those that have no value `within` may be left out.
    fn scan(
        &mut self,
        start: &[u8],
        expected: usize,
        within: Option<Span>,
        visit: Visit,
    ) -> Result<()>;

    /// A value that about `count` documents reach, going up or down through `span`.
    fn reach(
        &mut self,
        _span: &Span,
        _is_descending: bool,
        _count: usize,
    ) -> Result<Option<IndexedValue>> {
        Ok(None)
    }
}

/// Documents in memory, with ascending numbers.
pub struct Listed(pub Vec<(u32, Json)>);

impl Source for Listed {
    fn scan(&mut self, start: &[u8], _: usize, _: Option<Span>, visit: Visit) -> Result<()> {
        for (number, document) in &self.0 {
            let place = number.to_be_bytes();
            if place[..] >= *start && visit(&place, document.clone())?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

pub fn run(
    query: &Query,
    source: &mut dyn Source,
    paging: &Paging,
    surroundings: &Surroundings,
) -> Result<Page> {
    let select = &query.select;
    let mut once = Listed(vec![(0, Json::Undefined)]);
    let source = if select.root.is_some() { source } else { &mut once };
    let (evaluator, pager) = (Evaluator::new(surroundings), Pager::new(select, paging));
    let mut run = Run { select, source, start: paging.start(), evaluator, pager };
    match (run.pager.is_done(), select.is_streamed()) {
        (true, _) => {}
        (false, true) => run.stream()?,
        (false, false) => run.sort(query.span_in_order())?,
    }
    Ok(run.pager.finish())
}

struct Run<'a> {
    select: &'a Select,
    source: &'a mut dyn Source,
    start: &'a [u8],
    evaluator: Evaluator<'a>,
    pager: Pager<'a>,
}

impl<'a> Run<'a> {
    fn stream(&mut self) -> Result<()> {
        let Self { select, source, start, evaluator, pager } = self;
        let pause_at = Deadline::now() + PAGE_TIME;
        source.scan(start, pager.appetite(), None, &mut |place, document| {
            if Deadline::now() >= pause_at && pager.pause_before(place).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            evaluator.each_match(select, document, &mut |evaluator| {
                Ok(match evaluator.value(&select.projection)? {
                    Json::Undefined => ControlFlow::Continue(()),
                    row => pager.offer(place, &row),
                })
            })
        })
    }

    /// `span` has the values of the first sort key that may match, if an index is worth asking.
    fn sort(&mut self, span: Option<Span>) -> Result<()> {
        let gatherer = match span.filter(|_| can_start_midway(self.select)) {
            Some(span) => self.gather_in_order(span)?,
            None => self.gather(None, None)?,
        };
        let gathered = gatherer.finish(&mut self.evaluator)?;
        let flow = gathered.rows.iter().try_for_each(|(key, row)| self.pager.offer(key, row));
        match gathered.horizon.filter(|_| flow.is_continue()) {
            Some(horizon) if self.pager.pause_before(&horizon).is_continue() => {
                Err(holds_too_much())
            }
            _ => Ok(()),
        }
    }

    /// Reads only the documents whose values come next, where that gives enough rows.
    ///
    /// No index names the documents that lack the value. They come first going up, and last going
    /// down, so the page that could hold them has to read everything.
    fn gather_in_order(&mut self, mut span: Span) -> Result<Gatherer<'a>> {
        let is_descending = self.select.order_by.first().is_some_and(|it| it.is_descending);
        let start = IndexedValue::starting(&directed(self.start, is_descending));
        let is_among_absent = start == Some(IndexedValue::of(&Json::Undefined));
        let none_is_absent = span.first.is_some() || (!is_descending && start.is_some());
        if is_among_absent || !(none_is_absent || is_descending) {
            return self.gather(None, None);
        }
        span.narrow_from(start, is_descending);
        let mut count = self.pager.appetite();
        while count <= REACH_MAX
            && let Some(reached) = self.source.reach(&span, is_descending, count)?
        {
            let horizon = [&directed(&reached.0, is_descending)[..], &[u8::MAX]].concat();
            let mut near = span.clone();
            near.narrow_from(Some(reached), !is_descending);
            if near == span {
                break;
            }
            let gatherer = self.gather(Some(near), Some(horizon))?;
            if gatherer.is_full() {
                return Ok(gatherer);
            }
            count *= REACH_GROWTH;
        }
        self.gather(none_is_absent.then_some(span), None)
    }

    fn gather(&mut self, within: Option<Span>, horizon: Option<Vec<u8>>) -> Result<Gatherer<'a>> {
        let Self { select, source, start, evaluator, pager } = self;
        let mut gatherer = Gatherer::window(select, start, pager.appetite(), horizon);
        source.scan(&[], usize::MAX, within, &mut |place, document| {
            evaluator.each_match(select, document, &mut |evaluator| {
                gatherer.add(evaluator, place).map(ControlFlow::Continue)
            })
        })?;
        Ok(gatherer)
    }
}
