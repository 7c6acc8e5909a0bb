//! A node's ports.

use std::net::TcpListener;

use anyhow::{Context, Result};
use cluster_config::settings::Settings;
use table::catalog::NodeInfo;

use crate::folder::Identity;

pub struct Listeners {
    pub sql: TcpListener,
    pub http: TcpListener,
    pub peer: TcpListener,
}

impl Listeners {
    pub fn bind(settings: &Settings, identity: &Identity) -> Result<Self> {
        let peer_address = settings.peer_address.as_deref().unwrap_or(identity.peer_address());
        Ok(Self {
            sql: bind("sql_address", &settings.sql_address)?,
            http: bind("http_address", &settings.http_address)?,
            peer: bind("peer_address", peer_address)?,
        })
    }

    /// The addresses to tell others. Nobody can connect to 0.0.0.0, so the peer host stands in.
    pub fn advertised(&self, identity: &Identity) -> Result<NodeInfo> {
        let (peer_address, sql) = (identity.peer_address().to_owned(), self.sql.local_addr()?);
        let sql_address = match peer_address.rsplit_once(':') {
            Some((host, _)) if sql.ip().is_unspecified() => format!("{host}:{}", sql.port()),
            _ => sql.to_string(),
        };
        Ok(NodeInfo { peer_address, sql_address })
    }
}

fn bind(setting: &str, address: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address)
        .with_context(|| format!("cannot listen on {address} (the setting {setting})"))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}
