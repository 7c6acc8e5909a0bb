//! Queries. The protocol has two ways to ask for the next page, and one kind of cursor serves both.

use std::sync::Arc;

use table::access::{Object, Rights};
use table::catalog::Table;
use table::cluster::{RangeQuery, RangeRows, RouteId};
use tokio::time::Instant;

use super::{Caller, Response, decode, target};
use crate::Answer;
use crate::cursors::{CursorId, IDLE_MAX};
use crate::translate::{self, Heading, Totals};
use crate::wire::{
    Flags, Frame, Header, Query, QueryRequest, ResultCode, Rows, SessionRequest, SessionResult,
    SessionStep, Status, Tablet,
};

const PAGE_BYTES_MAX: usize = 1 << 20;

pub struct Cursor {
    /// The database and the table, to check the right to each page.
    source: (String, String),
    rows: RangeRows,
    headings: Vec<Heading>,
    page_rows: usize,
    page_bytes: usize,
    request_bytes: usize,
}

/// Rows, and the cursor that has the rest, unless they are the last.
type Page = (Rows, Option<CursorId>);

impl Caller<'_> {
    /// The header says whether a page is asked for, and whether it is the last.
    pub(super) async fn stream(&self, frame: &Frame) -> Answer<Response> {
        let (asked, id) = (frame.header.flags, CursorId(frame.header.stream));
        let is_continued = asked.has(Flags::STREAM);
        let (rows, rest) = match is_continued {
            false => self.first_page(&decode(frame)?, frame.payload_bytes()).await?,
            true if asked.has(Flags::LAST) => self.end(id),
            true => decode::<()>(frame).map(|()| self.next_page(id))?.await?,
        };
        let reply = frame.header.reply();
        let header = match rest {
            Some(id) => Header { flags: reply.flags | Flags::STREAM, stream: id.0, ..reply },
            None if is_continued => {
                Header { flags: reply.flags | Flags::STREAM | Flags::LAST, stream: id.0, ..reply }
            }
            None => reply,
        };
        Ok(Response::new(header, &Ok(rows)))
    }

    pub(super) async fn session(&self, frame: &Frame) -> Answer<SessionResult> {
        let SessionRequest { request, session, step } = decode(frame)?;
        let id = CursorId(session);
        let (page, rest) = match step {
            SessionStep::START => self.first_page(&request, frame.payload_bytes()).await?,
            SessionStep::NEXT => self.next_page(id).await?,
            SessionStep::END => self.end(id),
            SessionStep::RENEW => (Rows::default(), self.keep(id, self.take(id)?)),
            SessionStep(other) => {
                return Err(
                    ResultCode::NOT_SUPPORTED.because(format!("A query has no step {other}"))
                );
            }
        };
        let named = rest.or((step != SessionStep::START).then_some(id));
        let session = named.unwrap_or_else(CursorId::random).0;
        Ok(SessionResult { page, is_last: rest.is_none(), session })
    }

    /// It has no columns yet.
    pub(super) async fn range_query(
        &self,
        table: &Table,
        tablet: Tablet,
        query: &Query,
    ) -> Answer<RangeQuery> {
        let client = &self.account.client;
        // Clients in proxy mode send 0 or -1.
        let route = u64::try_from(tablet.0).map_or(RouteId::WHOLE_TABLE, RouteId);
        let partition = client.partition_at(table, route, self.deadline).await?;
        translate::range_query(table, partition, query, &client.zone()?)
    }

    async fn first_page(&self, request: &QueryRequest, request_bytes: usize) -> Answer<Page> {
        let (client, asked) = (&self.account.client, &request.query);
        let consistency = self.consistency(request.level, true);
        let open = async |table: Arc<Table>| {
            let query = self.range_query(&table, request.tablet, asked).await?;
            if !asked.aggregations.is_empty() {
                let totals = Totals::new(&table, asked)?;
                let values = client.total_ranges(
                    table,
                    query,
                    totals.aggregates(),
                    consistency,
                    self.deadline,
                );
                return Ok((totals.rows(values.await?)?, None));
            }
            let (columns, headings) = translate::selected(&table, &asked.select)?;
            let size =
                |asked: i64| usize::try_from(asked).ok().filter(|&it| it > 0).unwrap_or(usize::MAX);
            let cursor = Cursor {
                source: (self.account.database.clone(), table.name.clone()),
                rows: client.query_ranges(table, RangeQuery { columns, ..query }, consistency)?,
                headings,
                page_rows: size(asked.page_rows.into()),
                page_bytes: size(asked.page_bytes).min(PAGE_BYTES_MAX),
                request_bytes,
            };
            self.read(CursorId::random(), cursor).await
        };
        self.with_table(target!(request), Rights::SELECT, consistency, open).await
    }

    /// A failure ends the cursor, so it must not invite the client to ask again.
    async fn next_page(&self, id: CursorId) -> Answer<Page> {
        let cursor = self.take(id)?;
        let (database, table) = &cursor.source;
        self.authorize(Rights::SELECT, Object::Table(database, table), false).await?;
        self.read(id, cursor).await.map_err(|Status { code, message }| {
            let code = if code.invites_retry() { ResultCode::TIMEOUT } else { code };
            code.because(format!("The query cannot go on. {message}"))
        })
    }

    fn end(&self, id: CursorId) -> Page {
        drop(self.take(id));
        (Rows::default(), None)
    }

    async fn read(&self, id: CursorId, mut cursor: Cursor) -> Answer<Page> {
        let rows =
            cursor.rows.next_page(cursor.page_rows, cursor.page_bytes, self.deadline).await?;
        Ok((translate::rows(&cursor.headings, rows), self.keep(id, cursor)))
    }

    /// `None` if it has nothing left.
    fn keep(&self, id: CursorId, cursor: Cursor) -> Option<CursorId> {
        if cursor.rows.is_finished() {
            return None;
        }
        let (owner, bytes) =
            (self.account.owner.clone(), cursor.rows.footprint_bytes() + cursor.request_bytes);
        let _dropped_once_unlocked =
            self.server.cursors.lock().keep(id, owner, cursor, bytes, Instant::now());
        Some(id)
    }

    fn take(&self, id: CursorId) -> Answer<Cursor> {
        let cursor = self.server.cursors.lock().take(id, &self.account.owner);
        cursor.ok_or_else(|| {
            ResultCode::UNKNOWN_SESSION.because(format!(
                "This node has no such query. One is dropped after {} s without a request, or \
                 sooner if too many are left open",
                IDLE_MAX.as_secs()
            ))
        })
    }
}
