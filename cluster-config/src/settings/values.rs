//! Parsers for each kind of setting. An error is the reason, and the caller names the setting.

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use super::{LogFormat, LogLevel, Members};
use crate::NodeId;
use crate::units::{format_duration, format_size, parse_duration, parse_size, parse_switch};

type Parsed<T> = Result<T, String>;

pub fn count(range: RangeInclusive<usize>) -> impl FnOnce(&str) -> Parsed<usize> {
    move |text| {
        let (min, max) = (range.start(), range.end());
        let count = text.parse().ok().filter(|count| range.contains(count));
        count.ok_or_else(|| format!("'{text}' is not a whole number from {min} to {max}"))
    }
}

pub fn size(min_bytes: u64) -> impl FnOnce(&str) -> Parsed<u64> {
    move |text| match parse_size(text).map_err(|error| error.to_string())? {
        bytes if bytes >= min_bytes => Ok(bytes),
        _ => Err(format!("'{text}' is below the least, which is {}", format_size(min_bytes))),
    }
}

pub fn duration(range: RangeInclusive<Duration>) -> impl FnOnce(&str) -> Parsed<Duration> {
    move |text| match parse_duration(text).map_err(|error| error.to_string())? {
        duration if range.contains(&duration) => Ok(duration),
        _ => {
            let (min, max) = (format_duration(*range.start()), format_duration(*range.end()));
            Err(format!("'{text}' is not from {min} to {max}"))
        }
    }
}

pub fn switch(text: &str) -> Parsed<bool> {
    parse_switch(text).ok_or_else(|| format!("'{text}' is not true or false"))
}

pub fn path(text: &str) -> Parsed<PathBuf> {
    Ok(text.into())
}

pub fn name(text: &str) -> Parsed<String> {
    if text.len() > 128 || text.contains(char::is_control) {
        return Err("a name is at most 128 bytes, without control characters".to_owned());
    }
    Ok(text.to_owned())
}

pub fn node_id(text: &str) -> Parsed<NodeId> {
    let id = text.parse().ok().filter(|id| *id > 0).map(NodeId);
    id.ok_or_else(|| format!("'{text}' is not a node id, which is a whole number from 1"))
}

/// Checks the form only. A host name is resolved when it is used.
pub fn address(text: &str) -> Parsed<String> {
    let is_host = |host: &str| {
        !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    };
    let port = match text.rsplit_once(':') {
        Some((host, port)) if is_host(host) => port.parse().ok(),
        _ => text.parse::<SocketAddr>().ok().map(|address| address.port()),
    };
    match port {
        Some(1..) => Ok(text.to_owned()),
        _ => {
            Err(format!("'{text}' is not a host and a port from 1 to 65535, as in 127.0.0.1:2881"))
        }
    }
}

pub fn members(text: &str) -> Parsed<Members> {
    let mut members = Members::new();
    for member in text.split(',') {
        let (id, peer) =
            member.split_once('=').ok_or_else(|| format!("'{member}' is not id=host:port"))?;
        let (id, peer) = (node_id(id.trim())?, address(peer.trim())?);
        if members.values().any(|other| *other == peer) {
            return Err(format!("two nodes have the address {peer}"));
        }
        if members.insert(id, peer).is_some() {
            return Err(format!("node {id} is listed twice"));
        }
    }
    Ok(members)
}

pub fn log_level(text: &str) -> Parsed<LogLevel> {
    match text.to_lowercase().as_str() {
        "error" => Ok(LogLevel::Error),
        "warn" | "warning" => Ok(LogLevel::Warn),
        "info" => Ok(LogLevel::Info),
        "debug" => Ok(LogLevel::Debug),
        _ => Err(format!("'{text}' is not error, warn, info or debug")),
    }
}

pub fn log_format(text: &str) -> Parsed<LogFormat> {
    match text.to_lowercase().as_str() {
        "text" => Ok(LogFormat::Text),
        "json" => Ok(LogFormat::Json),
        _ => Err(format!("'{text}' is not text or json")),
    }
}
