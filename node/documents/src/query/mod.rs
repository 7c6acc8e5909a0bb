//! The query language: from a request's text to one page of final rows.
//!
//! `parse` gives a [`Select`](ast::Select). `need` says what a matching document must have, from
//! which the caller makes a [`Source`] of few documents. `run` tests each of those (`evaluate`),
//! sorts or groups if it must (`gather`), and cuts a page from the rows (`paging`).
//!
//! # Invariants
//!
//! - Every row has a key, and rows come in the order of their keys. So a continuation is a key, and
//!   a write between two pages neither repeats nor hides the rows of other documents.
//! - Nothing is coerced. An operand of the wrong type makes the result undefined, and not an error.
//! - A query's nesting, its values, its memory and its time are bounded.

mod aggregate;
mod ast;
mod evaluate;
mod functions;
mod gather;
mod need;
mod paging;
mod parse;
mod run;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use actix_web::http::{Method, StatusCode};
use table::document::Json;

pub use self::evaluate::{Surroundings, UserFunctions};
pub use self::need::{Need, Span};
pub use self::paging::{Page, Paging};
pub use self::run::{Listed, Source, Visit, run};
use crate::error::{Error, Result};
use crate::message::{Request, Response, elements, parse_body, required};

const TEXT_BYTES_MAX: usize = 512 << 10;

/// Tells an SDK that the rows need no more work, which is so for every query.
const CLIENT_PLAN: &str = r#"{"partitionedQueryExecutionInfoVersion":2,"queryInfo":{
"distinctType":"None","top":null,"offset":null,"limit":null,"orderBy":[],"orderByExpressions":[],
"groupByExpressions":[],"groupByAliases":[],"aggregates":[],"groupByAliasToAggregateType":{},
"rewrittenQuery":"","hasSelectValue":false,"hasNonStreamingOrderBy":false},
"queryRanges":[{"min":"","max":"FF","isMinInclusive":true,"isMaxInclusive":false}]}"#;

pub struct Query {
    select: ast::Select,
    /// The user-defined functions that it calls.
    pub functions: BTreeSet<ast::Name>,
}

impl Query {
    /// What a list of a feed is.
    pub fn of_everything() -> Result<Self> {
        parse::query("SELECT * FROM c", &[])
    }

    pub fn of_request(request: &Request, body: &[u8]) -> Result<Self> {
        if request.method == Method::GET {
            return Self::of_everything();
        }
        match request.header("content-type")? {
            Some("application/sql") => Self::of(&String::from_utf8_lossy(body).as_ref().into()),
            _ => Self::of(&parse_body(body)?),
        }
    }

    /// From its text, or from an object with that and its parameters.
    pub fn of(given: &Json) -> Result<Self> {
        let text = given.as_str().map_or_else(|| required(given, "query"), Ok)?;
        if text.len() > TEXT_BYTES_MAX {
            return Err(Error::bad(format!(
                "The query is longer than {} KB",
                TEXT_BYTES_MAX >> 10
            )));
        }
        parse::query(text, elements(given, "parameters")?)
    }

    /// Whether it gives any row for `document`.
    pub fn matches(&self, document: &Json, surroundings: &Surroundings) -> Result<bool> {
        let mut source = Listed(vec![(0, document.clone())]);
        Ok(!run(self, &mut source, &Paging::whole(), surroundings)?.rows.is_empty())
    }
}

pub fn plan_for_clients() -> Response {
    Response::new(StatusCode::OK, CLIENT_PLAN)
}
