//! One HTTP request to a sandbox's first node, with whatever headers a test wants.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result};

use crate::sandbox::Sandbox;

pub struct Answer {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Answer {
    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

/// With a body it is a POST. Of two headers with one name the later counts.
pub fn request(
    sandbox: &Sandbox,
    path: &str,
    headers: &[(&str, &str)],
    body: Option<&str>,
) -> Result<Answer> {
    let (method, body) = body.map_or(("GET", ""), |body| ("POST", body));
    let length = body.len().to_string();
    let usual = [("Host", "localhost"), ("Connection", "close"), ("Content-Length", &length)];
    let headers = BTreeMap::from_iter(usual.iter().chain(headers).copied());
    let lines: Vec<_> = headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let request = format!("{method} {path} HTTP/1.1\r\n{}\r\n\r\n{body}", lines.join("\r\n"));

    let (mut stream, mut answer) = (TcpStream::connect(sandbox.address(2))?, String::new());
    stream.write_all(request.as_bytes())?;
    stream.read_to_string(&mut answer)?;
    let (head, body) = answer.split_once("\r\n\r\n").context("no body")?;
    let status = head.split(' ').nth(1).context("no status")?.parse()?;
    Ok(Answer { status, head: head.to_owned(), body: body.to_owned() })
}
