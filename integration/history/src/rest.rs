//! A client of the document API that sends each request once, which no SDK does.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, Mac};
use http_body_util::BodyExt;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{HeaderMap, Request};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use sha2::Sha256;
use tokio::net::TcpStream;

const KEY: &[u8] = b"the key of tests and benchmarks";

pub struct Connection {
    address: SocketAddr,
    sender: SendRequest<String>,
    /// What its next requests carry. At first it is the key of [`key_statement`].
    pub credential: Credential,
    /// Added to the time that it signs, for a node whose clock is steered.
    pub clock_offset_ms: i64,
}

#[derive(Clone, Debug)]
pub enum Credential {
    Key(Vec<u8>),
    Token(String),
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub body: Value,
    headers: HeaderMap,
}

/// Gives the tenant that runs it the key that signs these requests.
pub fn key_statement() -> String {
    format!("ALTER SYSTEM SET DOCUMENT KEY = '{}'", BASE64_STANDARD.encode(KEY))
}

impl Connection {
    pub async fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self { address, sender, credential: Credential::Key(KEY.into()), clock_offset_ms: 0 })
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    /// `path` has no outer slashes, and nothing that needs escaping. A null `body` is none.
    pub async fn send(
        &mut self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> Result<Response> {
        #[expect(clippy::disallowed_methods, reason = "a client signs with its own clock")]
        let now = SystemTime::now();
        let offset = Duration::from_millis(self.clock_offset_ms.unsigned_abs());
        let date = httpdate::fmt_http_date(if self.clock_offset_ms < 0 {
            now - offset
        } else {
            now + offset
        });
        let (host, authorization) = (
            self.address.to_string(),
            match &self.credential {
                Credential::Key(key) => authorization(key, method, path, &date)?,
                Credential::Token(token) => token.clone(),
            },
        );
        let own = [("host", &*host), ("x-ms-date", &date), ("authorization", &authorization)];
        let request = Request::builder().method(method).uri(format!("/{path}"));
        let request =
            own.iter().chain(headers).fold(request, |it, (name, value)| it.header(*name, *value));
        let request =
            request.body(if body.is_null() { String::new() } else { body.to_string() })?;

        self.sender.ready().await?;
        let (head, body) = self.sender.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        let body = if body.is_empty() { Value::Null } else { serde_json::from_slice(&body)? };
        Ok(Response { status: head.status.as_u16(), body, headers: head.headers })
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Result<&str> {
        Ok(self
            .headers
            .get(name)
            .with_context(|| format!("the response has no {name}"))?
            .to_str()?)
    }

    pub fn success(self) -> Result<Self> {
        ensure!(
            matches!(self.status, 200 | 201 | 204),
            "status {}: {:.300}",
            self.status,
            self.body.to_string()
        );
        Ok(self)
    }
}

impl Credential {
    pub fn key(base64: &str) -> Result<Self> {
        Ok(Self::Key(BASE64_STANDARD.decode(base64)?))
    }
}

fn authorization(key: &[u8], method: &str, path: &str, date: &str) -> Result<String> {
    let (parent, last) = path.rsplit_once('/').unwrap_or(("", path));
    let is_feed = path.split('/').count() % 2 == 1;
    let (kind, link) =
        if is_feed { (last, parent) } else { (parent.rsplit('/').next().unwrap_or(""), path) };
    let text = format!("{}\n{kind}\n{link}\n{}\n\n", method.to_lowercase(), date.to_lowercase());
    let signature = Hmac::<Sha256>::new_from_slice(key)?.chain_update(text).finalize();
    Ok(format!("type=master&ver=1.0&sig={}", BASE64_STANDARD.encode(signature.into_bytes())))
}
