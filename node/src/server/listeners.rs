//! A node's ports.

use std::net::TcpListener;

use anyhow::{Context, Result};
use cluster_config::settings::Settings;
use table::catalog::NodeInfo;

use crate::folder::DataFolder;

pub struct Listeners {
    pub sql: TcpListener,
    pub http: TcpListener,
    pub peer: TcpListener,
}

impl Listeners {
    pub fn bind(settings: &Settings, folder: &DataFolder) -> Result<Self> {
        Ok(Self {
            sql: bind("sql_address", &settings.sql_address)?,
            http: bind("http_address", &settings.http_address)?,
            peer: bind("peer_address", &folder.peer.listen)?,
        })
    }

    /// The addresses to tell others. Nobody can connect to 0.0.0.0, so the peer host stands in.
    pub fn advertised(&self, folder: &DataFolder) -> Result<NodeInfo> {
        let (peer_address, sql) = (folder.peer.advertised.clone(), self.sql.local_addr()?);
        let sql_address = match peer_address.rsplit_once(':') {
            Some((host, _)) if sql.ip().is_unspecified() => format!("{host}:{}", sql.port()),
            _ => sql.to_string(),
        };
        Ok(NodeInfo { peer_address, sql_address, zone: folder.zone.clone(), ..NodeInfo::default() })
    }
}

fn bind(setting: &str, address: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address)
        .with_context(|| format!("cannot listen on {address} (the setting {setting})"))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}
