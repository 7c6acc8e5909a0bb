//! Cuts a page from a result's rows, and says where the next begins.
//!
//! A continuation must be short, and a key may be long or shared by several rows. So it holds the
//! start of the next row's key, and how many rows that start alike have been passed already.

use std::ops::ControlFlow;

use actix_web::http::StatusCode;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use table::document::Json;

use super::ast::Select;
use crate::address::Feed;
use crate::error::{Error, Result};
use crate::message::{Request, Response};

const ROWS_BY_DEFAULT: usize = 100;
/// For a client that leaves it to the server.
const ROWS_AT_WILL: usize = 1000;
const ROWS_MAX: usize = 100_000;
const PAGE_BYTES_MAX: usize = 4 << 20;
/// With the rest, this takes just under 1 KB in base64.
const STEM_BYTES_MAX: usize = 720;
const CHECKSUM_BYTES: usize = 4;

pub struct Paging {
    rows_max: usize,
    start: Position,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Position {
    stem: Vec<u8>,
    /// How many of the passed rows have that stem.
    ties: u64,
    /// OFFSET's rows count too.
    passed: u64,
}

pub struct Page {
    /// JSON.
    pub rows: Vec<String>,
    pub continuation: Option<String>,
}

/// Takes rows in the order of their keys, from [`Paging::start`] on.
pub struct Pager<'a> {
    paging: &'a Paging,
    /// The numbers of the rows that OFFSET and LIMIT let through.
    shown: std::ops::Range<u64>,
    at: Position,
    /// How many of the next rows an earlier page has passed.
    repeats: u64,
    rows: Vec<String>,
    bytes: usize,
    has_more: bool,
}

impl Paging {
    pub fn new(rows_max: Option<i64>, continuation: Option<&str>) -> Result<Self> {
        let rows_max = match rows_max {
            None => ROWS_BY_DEFAULT,
            Some(-1) => ROWS_AT_WILL,
            Some(count @ 1..) => usize::try_from(count).map_or(ROWS_MAX, |it| it.min(ROWS_MAX)),
            Some(_) => return Err(Error::bad("A page's size is -1, or from 1 up")),
        };
        let refusal =
            || Error::bad("The continuation is not valid: pass it on whole and unchanged");
        let start =
            continuation.map(|text| Position::parse(text).ok_or_else(refusal)).transpose()?;
        Ok(Self { rows_max, start: start.unwrap_or_default() })
    }

    pub fn of_request(request: &Request) -> Result<Self> {
        Self::new(request.number("x-ms-max-item-count")?, request.header("x-ms-continuation")?)
    }

    pub(super) fn whole() -> Self {
        Self { rows_max: ROWS_MAX, start: Position::default() }
    }

    /// No key of this page's rows is less.
    pub(super) fn start(&self) -> &[u8] {
        &self.start.stem
    }
}

impl Position {
    fn text(&self) -> String {
        let body = [&self.ties.to_be_bytes()[..], &self.passed.to_be_bytes(), &self.stem].concat();
        BASE64_URL_SAFE_NO_PAD.encode([&Sha256::digest(&body)[..CHECKSUM_BYTES], &body].concat())
    }

    fn parse(text: &str) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        let (ties, rest) = bytes.get(CHECKSUM_BYTES..)?.split_first_chunk()?;
        let (passed, stem) = rest.split_first_chunk()?;
        let [ties, passed] = [*ties, *passed].map(u64::from_be_bytes);
        let position = Self { stem: stem.into(), ties, passed };
        (ties <= passed && stem.len() <= STEM_BYTES_MAX && position.text() == text)
            .then_some(position)
    }
}

impl<'a> Pager<'a> {
    pub fn new(select: &Select, paging: &'a Paging) -> Self {
        let shown = select.offset..select.offset.saturating_add(select.limit.unwrap_or(u64::MAX));
        let (at, repeats) = (paging.start.clone(), paging.start.ties);
        Self { paging, shown, at, repeats, rows: Vec::new(), bytes: 0, has_more: false }
    }

    /// How many more rows it may take, counting one that shows that there is another page.
    pub fn appetite(&self) -> usize {
        let skipped = self.shown.start.saturating_sub(self.at.passed);
        let room = (self.paging.rows_max - self.rows.len() + 1) as u64;
        let new = skipped.saturating_add(room).min(self.shown.end.saturating_sub(self.at.passed));
        usize::try_from(new.saturating_add(self.repeats)).unwrap_or(usize::MAX)
    }

    /// Whether LIMIT lets no more rows through.
    pub fn is_done(&self) -> bool {
        self.at.passed >= self.shown.end || self.shown.is_empty()
    }

    pub fn offer(&mut self, key: &[u8], row: &Json) -> ControlFlow<()> {
        self.move_to(key);
        if self.repeats > 0 {
            self.repeats -= 1;
            return ControlFlow::Continue(());
        }
        if self.shown.contains(&self.at.passed) {
            let text = row.to_string();
            self.bytes += text.len();
            self.has_more = self.rows.len() == self.paging.rows_max
                || (self.bytes > PAGE_BYTES_MAX && !self.rows.is_empty());
            if self.has_more {
                return ControlFlow::Break(());
            }
            self.rows.push(text);
        }
        (self.at.ties, self.at.passed) = (self.at.ties + 1, self.at.passed + 1);
        if self.is_done() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Ends the page before `key`, unless the next page would then start where this one did.
    pub fn pause_before(&mut self, key: &[u8]) -> ControlFlow<()> {
        self.move_to(key);
        self.has_more = self.at != self.paging.start;
        if self.has_more { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn move_to(&mut self, key: &[u8]) {
        let stem = &key[..key.len().min(STEM_BYTES_MAX)];
        if stem != self.at.stem {
            (self.at.stem, self.at.ties, self.repeats) = (stem.into(), 0, 0);
        }
    }

    pub fn finish(self) -> Page {
        Page { rows: self.rows, continuation: self.has_more.then(|| self.at.text()) }
    }
}

impl Page {
    /// `rid` is that of the feed's parent.
    pub fn respond(self, rid: &str, feed: Feed) -> Response {
        let (name, rows, count) = (feed.list_name(), self.rows.join(","), self.rows.len());
        let body = format!(r#"{{"_rid":"{rid}","{name}":[{rows}],"_count":{count}}}"#);
        Response::new(StatusCode::OK, body)
            .with("x-ms-item-count", count)
            .with_some("x-ms-continuation", self.continuation)
    }
}
