//! A node's ports.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};

use anyhow::{Context, Result};
use cluster_config::settings::Settings;
use table::catalog::NodeInfo;

use crate::folder::DataFolder;

pub struct Listeners {
    pub sql: TcpListener,
    pub http: TcpListener,
    pub peer: TcpListener,
    /// The error is for the log: a port that no setting asked for must not keep a node from starting.
    pub obkv: Result<TcpListener>,
}

impl Listeners {
    pub fn bind(settings: &Settings, folder: &DataFolder) -> Result<Self> {
        let sql = bind("sql_address", &settings.sql_address)?;
        let mut above_sql = sql.local_addr()?;
        above_sql.set_port(above_sql.port().saturating_add(1));
        Ok(Self {
            sql,
            http: bind("http_address", &settings.http_address)?,
            peer: bind("peer_address", &folder.peer.listen)?,
            obkv: match &settings.obkv_address {
                Some(address) => Ok(bind("obkv_address", address)?),
                None => bind("obkv_address", &above_sql.to_string()),
            },
        })
    }

    /// The setting and the address of a port that other machines can reach, if there is one.
    pub fn beyond_loopback(&self) -> Result<Option<(&'static str, SocketAddr)>> {
        let always = [
            ("peer_address", &self.peer),
            ("sql_address", &self.sql),
            ("http_address", &self.http),
        ];
        for (setting, listener) in
            always.into_iter().chain(self.obkv.iter().map(|it| ("obkv_address", it)))
        {
            let address = listener.local_addr()?;
            if !address.ip().to_canonical().is_loopback() {
                return Ok(Some((setting, address)));
            }
        }
        Ok(None)
    }

    /// The addresses to tell others. Nobody can connect to 0.0.0.0, so the peer host stands in.
    pub fn advertised(&self, settings: &Settings, folder: &DataFolder) -> Result<NodeInfo> {
        let peer_address = folder.peer.advertised.clone();
        let reachable = |own: SocketAddr| match peer_address.rsplit_once(':') {
            Some((host, _)) if own.ip().is_unspecified() => format!("{host}:{}", own.port()),
            _ => own.to_string(),
        };
        let sql_address = reachable(self.sql.local_addr()?);
        let obkv_address = match &self.obkv {
            Ok(listener) => as_ipv4(reachable(listener.local_addr()?)),
            Err(_) => String::new(),
        };
        let http_address = match self.http.local_addr()? {
            own if own.ip().is_unspecified() => reachable(own),
            // A name stays a name, since that is what a certificate has.
            _ => settings.http_address.clone(),
        };
        Ok(NodeInfo {
            peer_address,
            sql_address,
            obkv_address,
            http_address,
            zone: folder.zone.clone(),
            ..NodeInfo::default()
        })
    }
}

/// The routes of OBKV clients hold nothing else.
fn as_ipv4(address: String) -> String {
    let found = address.to_socket_addrs().ok().and_then(|mut all| all.find(SocketAddr::is_ipv4));
    found.map_or(address, |found| found.to_string())
}

fn bind(setting: &str, address: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address)
        .with_context(|| format!("cannot listen on {address} (the setting {setting})"))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}
