//! System variables.
//!
//! A few change what a statement does. Most are here because drivers read or set them on their
//! own; those tell the truth about Ebb, and refuse a value that Ebb would not honour.

mod known;
mod setting;

use std::time::Duration;

use cluster_config::{NodeId, TenantId};
use table::cluster::Client;
use table::consistency::{ConsistencyLevel, Token};
use table::value::{Value, Zone};
use table::{Code, Result};

use self::known::{GENERAL_CI, Kind, VARIABLES, WAIT_TIMEOUT_DEFAULT_S};
pub use self::setting::global_change;
use super::sql_mode::SqlMode;
use crate::charset::Charset;
use crate::server::Server;

const QUERY_TIMEOUT_DEFAULT: Duration = Duration::from_secs(10);
const GROUP_CONCAT_BYTES_DEFAULT: u64 = 1 << 20;
const ISOLATION: &str = "READ-UNCOMMITTED";

/// The values that differ between sessions.
#[derive(Clone)]
pub struct Variables {
    pub autocommit: bool,
    /// Holds the session token.
    pub client: Client,
    /// What SET has given for the token, until the whole statement is known to be good.
    pub new_token: Option<Token>,
    /// `None` follows the tenant's default, even as that changes.
    pub read_consistency: Option<ConsistencyLevel>,
    pub hide_expired_rows: bool,
    pub read_only: bool,
    /// Bounds each wait for a quorum, not the statement.
    pub query_timeout: Duration,
    /// Bounds a SELECT, unless it is zero.
    pub max_execution_time: Duration,
    /// Bounds any statement, unless it is zero.
    pub max_statement_time: Duration,
    pub wait_timeout: Duration,
    pub time_zone: Zone,
    pub client_charset: Charset,
    pub results_charset: Option<Charset>,
    pub sql_mode: SqlMode,
    pub sql_notes: bool,
    pub sql_select_limit: u64,
    pub group_concat_max_len: u64,
    max_connections: usize,
    has_tls: bool,
    requires_tls: bool,
    node: NodeId,
    port: u16,
}

impl Variables {
    /// The global values, which a session starts with.
    pub fn global(server: &Server, tenant: TenantId) -> Result<Self> {
        let catalog = server.cluster.catalog();
        let globals = &catalog.tenant(tenant)?.globals;
        Ok(Self {
            autocommit: true,
            client: server.cluster.client(tenant),
            new_token: None,
            read_consistency: None,
            hide_expired_rows: globals.hide_expired_rows,
            read_only: false,
            query_timeout: QUERY_TIMEOUT_DEFAULT,
            max_execution_time: Duration::ZERO,
            max_statement_time: Duration::ZERO,
            wait_timeout: Duration::from_secs(WAIT_TIMEOUT_DEFAULT_S),
            time_zone: globals.time_zone.clone(),
            client_charset: Charset::default(),
            results_charset: Some(Charset::default()),
            sql_mode: SqlMode::default(),
            sql_notes: true,
            sql_select_limit: u64::MAX,
            group_concat_max_len: GROUP_CONCAT_BYTES_DEFAULT,
            max_connections: server.limits.connections,
            has_tls: server.tls.is_some(),
            requires_tls: server.tls.as_ref().is_some_and(|tls| tls.is_required),
            node: server.cluster.node(),
            port: server.port,
        })
    }

    pub fn get(&self, name: &str) -> Result<Value> {
        Ok(self.value(kind_of(name)?))
    }

    fn value(&self, kind: Kind) -> Value {
        match kind {
            Kind::Autocommit => self.autocommit.into(),
            Kind::ClientCharset => self.client_charset.name().into(),
            Kind::ConnectionCollation => GENERAL_CI[0].into(),
            Kind::GroupConcatMaxLen => self.group_concat_max_len.into(),
            Kind::HaveSsl => if self.has_tls { "YES" } else { "DISABLED" }.into(),
            Kind::HideExpiredRows => self.hide_expired_rows.into(),
            Kind::Isolation => ISOLATION.into(),
            Kind::MaxConnections => (self.max_connections as u64).into(),
            Kind::MaxExecutionTime => (self.max_execution_time.as_millis() as u64).into(),
            Kind::MaxStatementTime => Value::Double(self.max_statement_time.as_secs_f64()),
            Kind::Node => u64::from(self.node.0).into(),
            Kind::Port => u64::from(self.port).into(),
            Kind::QueryTimeout => (self.query_timeout.as_micros() as u64).into(),
            Kind::ReadConsistency => {
                self.client.consistency(self.read_consistency).level.name().into()
            }
            Kind::ReadOnly => self.read_only.into(),
            Kind::RequireTls => self.requires_tls.into(),
            Kind::ResultsCharset => self.results_charset.map(Charset::name).into(),
            Kind::SelectLimit => self.sql_select_limit.into(),
            Kind::SessionToken => self.client.token().into(),
            Kind::SqlMode => self.sql_mode.to_string().into(),
            Kind::SqlNotes => self.sql_notes.into(),
            Kind::TimeZone => self.time_zone.name().into(),
            Kind::WaitTimeout => self.wait_timeout.as_secs().into(),
            Kind::ReadOnlyNumber(number) | Kind::Number(number) | Kind::InertNumber(number) => {
                number.into()
            }
            Kind::ReadOnlyText(text) | Kind::InertText(text) => text.into(),
            Kind::Switch(is_on) | Kind::InertSwitch(is_on) => is_on.into(),
            Kind::OneOf(spellings) => spellings[0].into(),
        }
    }

    /// Each name and value, as SHOW VARIABLES spells them.
    pub fn list(&self) -> impl Iterator<Item = (&'static str, String)> {
        VARIABLES.iter().map(|&(name, kind)| {
            let text = match self.value(kind) {
                value if kind.is_switch() => if value == true.into() { "ON" } else { "OFF" }.into(),
                value => value.to_text(&Zone::utc()).unwrap_or_default().into(),
            };
            (name, text)
        })
    }
}

fn kind_of(name: &str) -> Result<Kind> {
    let found = VARIABLES.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
    let unknown = || Code::UNKNOWN_VARIABLE.error(format!("Unknown system variable '{name:.64}'"));
    found.ok_or_else(unknown)
}
