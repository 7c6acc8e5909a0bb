//! Node settings: what one process is told when it starts.
//!
//! They come from a TOML file, then `EBB_*` variables, then flags, and a later source wins. All
//! three use the names in [`KEYS`]. A mistake is never ignored, since a misspelt `data_dir` would
//! found a new, empty cluster: it is an error that says where the mistake was made.
//!
//! What an operator changes while the cluster runs is a tenant parameter instead: see
//! [`crate::parameters`].

mod sources;
#[cfg(test)]
mod tests;
mod text_file;
mod tls;
mod values;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use crate::NodeId;
use sources::Merged;
pub use sources::Sources;
pub use text_file::read_text;
pub use tls::{IdentityFiles, PeerFiles, TlsSettings};
use values::{
    address, count, duration, log_format, log_level, members, name, node_id, path, size, switch,
};

/// Each node's peer address, as `host:port`.
pub type Members = BTreeMap<NodeId, String>;

pub const DEFAULT_BLOCK_CACHE_BYTES: u64 = 256 << 20;

/// The name and meaning of every setting.
pub const KEYS: &[(&str, &str)] = &[
    ("data_dir", "The folder for this node's data"),
    ("cluster_name", "Nodes talk only to nodes with the same cluster name"),
    ("node_id", "This node's id among the members"),
    ("members", "The founding nodes and their peer addresses, as 1=host:port,2=host:port"),
    ("join", "The peer address of any node of the cluster that a new node should join"),
    ("zone", "The rack or site that fails as one; a tablet's replicas avoid sharing it"),
    ("sql_address", "Where to listen for MySQL clients"),
    ("obkv_address", "Where to listen for OBKV-Table clients, if not one port above sql_address"),
    ("http_address", "Where to serve the document API, the console, metrics and health checks"),
    ("peer_address", "Where to listen for other nodes"),
    ("advertise_address", "Where other nodes reach this one, if not at peer_address"),
    ("peer_routes", "Where to dial some peers instead, through NAT or a proxy, as 2=host:port"),
    ("tls_dir", "A folder with this node's ca.crt, tls.crt and tls.key, as `ebb certs` makes it"),
    ("tls_ca", "The CA that signs the nodes' certificates, if not ca.crt in tls_dir"),
    ("tls_cert", "This node's certificate, if not tls.crt in tls_dir"),
    ("tls_key", "Its key, if not tls.key in tls_dir"),
    ("tls_service_cert", "Another certificate to show SQL and HTTP clients"),
    ("tls_service_key", "Its key"),
    ("require_tls", "Whether SQL and document clients on other machines must use TLS"),
    ("insecure", "Listen beyond loopback even without certificates, so that anyone can join"),
    ("root_password_file", "A file whose first line becomes root@sys's password at each start"),
    ("worker_threads", "Threads that run replicas and connections"),
    ("max_connections", "The most connections at once, for each of SQL, OBKV and HTTP"),
    ("max_handshakes", "The most connections that have yet to log in, for each of those ports"),
    ("handshake_timeout", "How long a client has from connecting to having logged in"),
    ("block_cache_size", "Memory for blocks read from disk"),
    ("raft_log_limit", "Log kept for a lagging replica, which needs a snapshot beyond it"),
    ("disk_reserve", "Free disk below which new data is refused"),
    ("snapshot_rate", "Bytes a second that a node may send to move or rebuild replicas"),
    ("max_clock_offset", "How far a node's clock may be from the majority's"),
    ("log_level", "error, warn, info or debug"),
    ("log_format", "text or json"),
];

/// The settings that are true or false. As flags they need no value.
pub const SWITCHES: &[&str] = &["require_tls", "insecure"];

/// A field that is `None` was not given, and a data folder that is in use remembers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub data_dir: PathBuf,
    pub cluster_name: Option<String>,
    pub node_id: Option<NodeId>,
    pub members: Option<Members>,
    pub join: Option<String>,
    pub zone: Option<String>,
    pub sql_address: String,
    pub obkv_address: Option<String>,
    pub http_address: String,
    pub peer_address: Option<String>,
    pub advertise_address: Option<String>,
    pub peer_routes: Members,
    pub tls: TlsSettings,
    pub insecure: bool,
    pub root_password_file: Option<PathBuf>,
    pub worker_threads: usize,
    pub max_connections: usize,
    pub max_handshakes: usize,
    pub handshake_timeout: Duration,
    pub block_cache_bytes: u64,
    pub raft_log_limit_bytes: u64,
    pub disk_reserve_bytes: u64,
    pub snapshot_bytes_per_second: u64,
    pub max_clock_offset: Duration,
    pub log_level: LogLevel,
    pub log_format: LogFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("cannot read {origin}: {reason}")]
    Unreadable { origin: String, reason: String },
    #[error("unknown setting '{key}' in {origin}: the nearest known one is '{nearest}'")]
    Unknown { key: String, origin: String, nearest: String },
    #[error("bad value for '{key}' in {origin}: {reason}")]
    Invalid { key: String, origin: String, reason: String },
    #[error("the setting '{given}' needs '{missing}' too")]
    Incomplete { given: &'static str, missing: &'static str },
}

impl Settings {
    pub fn load(sources: &Sources) -> Result<Self, SettingsError> {
        let given = Merged::from_sources(sources)?;
        let loopback = |port| format!("127.0.0.1:{port}");
        let offsets = Duration::from_millis(10)..=Duration::from_secs(60);
        let handshakes = Duration::from_secs(1)..=Duration::from_secs(600);
        Ok(Self {
            data_dir: given.get("data_dir", path)?.unwrap_or("ebb-data".into()),
            cluster_name: given.get("cluster_name", name)?,
            node_id: given.get("node_id", node_id)?,
            members: given.get("members", members)?,
            join: given.get("join", address)?,
            zone: given.get("zone", name)?,
            sql_address: given.get("sql_address", address)?.unwrap_or(loopback(2881)),
            obkv_address: given.get("obkv_address", address)?,
            http_address: given.get("http_address", address)?.unwrap_or(loopback(2883)),
            peer_address: given.get("peer_address", address)?,
            advertise_address: given.get("advertise_address", address)?,
            peer_routes: given.get("peer_routes", members)?.unwrap_or_default(),
            tls: TlsSettings::read(&given)?,
            insecure: given.get("insecure", switch)?.unwrap_or(false),
            root_password_file: given.get("root_password_file", path)?,
            worker_threads: given.get("worker_threads", count(1..=256))?.unwrap_or_else(cores),
            max_connections: given.get("max_connections", count(1..=100_000))?.unwrap_or(4096),
            max_handshakes: given.get("max_handshakes", count(1..=100_000))?.unwrap_or(512),
            handshake_timeout: given
                .get("handshake_timeout", duration(handshakes))?
                .unwrap_or(Duration::from_secs(10)),
            block_cache_bytes: given
                .get("block_cache_size", size(1 << 20))?
                .unwrap_or(DEFAULT_BLOCK_CACHE_BYTES),
            raft_log_limit_bytes: given.get("raft_log_limit", size(64 << 10))?.unwrap_or(128 << 20),
            disk_reserve_bytes: given.get("disk_reserve", size(0))?.unwrap_or(512 << 20),
            snapshot_bytes_per_second: given
                .get("snapshot_rate", size(64 << 10))?
                .unwrap_or(128 << 20),
            max_clock_offset: given
                .get("max_clock_offset", duration(offsets))?
                .unwrap_or(Duration::from_millis(500)),
            log_level: given.get("log_level", log_level)?.unwrap_or(LogLevel::Info),
            log_format: given.get("log_format", log_format)?.unwrap_or(LogFormat::Text),
        })
    }
}

/// The cores that this process may use.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The form that the `members` setting takes in a variable or a flag.
pub fn format_members(members: &Members) -> String {
    let pairs: Vec<_> = members.iter().map(|(id, address)| format!("{id}={address}")).collect();
    pairs.join(",")
}
