//! Requests and responses, apart from the server that carries them.

mod json;

use std::str::FromStr;

use actix_web::http::header::HeaderMap;
use actix_web::http::{Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use table::cluster::Deadline;
use table::document::Json;

pub use self::json::{choose, elements, parse_body, parse_json, required};
use crate::address::Address;
use crate::error::{Error, Result};

/// Of a request's body, and of a document.
pub const BODY_BYTES_MAX: usize = 2 << 20;
const RETRY_AFTER_MS: u32 = 100;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// All of a request but its body, which is not read until the sender is known.
pub struct Request {
    pub method: Method,
    pub address: Address,
    pub headers: HeaderMap,
    /// How the client reached this node, as `http://host:port/`.
    pub endpoint: String,
    pub deadline: Deadline,
}

pub struct Response {
    pub status: StatusCode,
    pub headers: Vec<(&'static str, String)>,
    /// JSON.
    pub body: Option<String>,
    pub charge: f64,
}

impl Request {
    /// An empty header counts as none.
    pub fn header(&self, name: &str) -> Result<Option<&str>> {
        let text = self.headers.get(name).map(|value| str::from_utf8(value.as_bytes()));
        let text = text.transpose().map_err(|_| Error::bad(format!("{name} is not UTF-8")))?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.header(name) != Ok(None)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.header(name).ok().flatten().is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: &str| {
            text.parse().map_err(|_| Error::bad(format!("{name} cannot be '{text:.40}'")))
        };
        self.header(name)?.map(parse).transpose()
    }

    pub fn is_query(&self) -> bool {
        let content_type = self.header("content-type").ok().flatten().unwrap_or_default();
        self.method == Method::POST
            && self.address.feed.is_some()
            && (content_type.starts_with("application/query+json")
                || self.flag("x-ms-documentdb-isquery")
                || self.wants_plan())
    }

    pub fn wants_plan(&self) -> bool {
        self.flag("x-ms-cosmos-is-query-plan-request")
    }

    pub fn is_read(&self) -> bool {
        self.method == Method::GET || self.is_query()
    }

    pub fn is_upsert(&self) -> bool {
        self.flag("x-ms-documentdb-is-upsert")
    }

    pub fn wants_no_body(&self) -> bool {
        self.header("prefer") == Ok(Some("return=minimal"))
    }

    pub fn wrong_method(&self) -> Error {
        let message = format!("{:.20} is not allowed on this path", self.method.as_str());
        Error::new(StatusCode::METHOD_NOT_ALLOWED, message)
    }
}

impl Response {
    pub fn empty(status: StatusCode) -> Self {
        Self { status, headers: Vec::new(), body: None, charge: 1.0 }
    }

    pub fn new(status: StatusCode, body: impl ToString) -> Self {
        Self { body: Some(body.to_string()), ..Self::empty(status) }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn with_some(self, name: &'static str, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self, |response, value| response.with(name, value))
    }
}

impl From<Error> for Response {
    fn from(error: Error) -> Self {
        let body = [("code", error.code().into()), ("message", error.message.as_str().into())];
        let is_busy = error.status == StatusCode::TOO_MANY_REQUESTS;
        Self { charge: 0.0, ..Self::new(error.status, Json::object(body)) }
            .with_some("x-ms-substatus", error.substatus.map(|it| it as u16))
            .with_some("x-ms-retry-after-ms", is_busy.then_some(RETRY_AFTER_MS))
    }
}

pub fn percent_encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}
