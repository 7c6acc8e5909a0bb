//! System variables.
//!
//! A few change what a statement does. Most are here because drivers read or set them on their
//! own; those tell the truth about Ebb, and refuse a value that Ebb would not honour.

use std::time::Duration;

use cluster_config::TenantId;
use table::catalog::Global;
use table::cluster::Client;
use table::consistency::{ConsistencyLevel, Token};
use table::value::Value;
use table::{Code, Error, Result};
use ttl::Zone;

use super::sql_mode::SqlMode;
use crate::error::{code, unsupported};
use crate::server::Server;
use crate::wire::WRITE_TIMEOUT;
use crate::{SERVER_VERSION, STATEMENT_BYTES_MAX};

const QUERY_TIMEOUT_DEFAULT: Duration = Duration::from_secs(10);
const QUERY_TIMEOUT_US_MAX: u64 = 100 * 365 * 86_400 * 1_000_000;
const SQL_MODE: &str = "ONLY_FULL_GROUP_BY,STRICT_ALL_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,\
                        ERROR_FOR_DIVISION_BY_ZERO";
/// Modes that Ebb either has, or that change nothing in it.
const HARMLESS_SQL_MODES: &str = "STRICT_TRANS_TABLES,TRADITIONAL,NO_ENGINE_SUBSTITUTION,\
                                  NO_AUTO_CREATE_USER,NO_AUTO_VALUE_ON_ZERO,IGNORE_SPACE";
const UTF8: &[&str] = &["utf8mb4", "utf8mb3", "utf8"];
const UTF8_OR_UNCONVERTED: &[&str] = &["utf8mb4", "utf8mb3", "utf8", "binary", "NULL"];
const GENERAL_CI: &[&str] = &["utf8mb4_general_ci", "utf8mb3_general_ci", "utf8_general_ci"];
const ISOLATION: &str = "READ-UNCOMMITTED";
/// An idle connection is never closed. This is the most that MySQL can say.
const A_YEAR_S: u64 = 31_536_000;

#[derive(Clone, Copy)]
enum Kind {
    Autocommit,
    HideExpiredRows,
    /// Any level is taken, as for MyISAM, with a warning that nothing is isolated.
    Isolation,
    MaxConnections,
    QueryTimeout,
    ReadConsistency,
    SessionToken,
    SqlMode,
    TimeZone,
    ReadOnlyNumber(u64),
    ReadOnlyText(&'static str),
    /// Always on, or always off.
    Switch(bool),
    /// Always reads as the first. The others mean the same to Ebb.
    OneOf(&'static [&'static str]),
    /// Changes no result, so any value is taken, with a warning that it has no effect.
    Inert(u64),
}

/// In order of name.
const VARIABLES: &[(&str, Kind)] = &[
    ("auto_increment_increment", Kind::Inert(1)),
    ("autocommit", Kind::Autocommit),
    ("character_set_client", Kind::OneOf(UTF8)),
    ("character_set_connection", Kind::OneOf(UTF8)),
    ("character_set_database", Kind::OneOf(UTF8)),
    ("character_set_results", Kind::OneOf(UTF8_OR_UNCONVERTED)),
    ("character_set_server", Kind::OneOf(UTF8)),
    ("collation_connection", Kind::OneOf(GENERAL_CI)),
    ("collation_database", Kind::OneOf(GENERAL_CI)),
    ("collation_server", Kind::OneOf(GENERAL_CI)),
    ("foreign_key_checks", Kind::Inert(1)),
    ("hide_expired_rows", Kind::HideExpiredRows),
    ("init_connect", Kind::ReadOnlyText("")),
    ("interactive_timeout", Kind::Inert(A_YEAR_S)),
    ("license", Kind::ReadOnlyText("")),
    ("local_infile", Kind::Switch(true)),
    ("lower_case_table_names", Kind::ReadOnlyNumber(2)),
    ("max_allowed_packet", Kind::ReadOnlyNumber(STATEMENT_BYTES_MAX as u64)),
    ("max_connections", Kind::MaxConnections),
    ("net_buffer_length", Kind::ReadOnlyNumber(16_384)),
    ("net_write_timeout", Kind::Inert(WRITE_TIMEOUT.as_secs())),
    ("ob_query_timeout", Kind::QueryTimeout),
    ("ob_read_consistency", Kind::ReadConsistency),
    ("performance_schema", Kind::ReadOnlyNumber(0)),
    ("query_cache_size", Kind::ReadOnlyNumber(0)),
    ("query_cache_type", Kind::Switch(false)),
    ("read_only", Kind::Switch(false)),
    ("session_token", Kind::SessionToken),
    ("socket", Kind::ReadOnlyText("")),
    ("sql_auto_is_null", Kind::Switch(false)),
    ("sql_mode", Kind::SqlMode),
    ("sql_notes", Kind::Inert(1)),
    ("sql_safe_updates", Kind::Switch(false)),
    ("system_time_zone", Kind::ReadOnlyText("UTC")),
    ("time_zone", Kind::TimeZone),
    ("transaction_isolation", Kind::Isolation),
    ("transaction_read_only", Kind::Switch(false)),
    ("tx_isolation", Kind::Isolation),
    ("tx_read_only", Kind::Switch(false)),
    ("unique_checks", Kind::Inert(1)),
    ("version", Kind::ReadOnlyText(SERVER_VERSION)),
    ("version_comment", Kind::ReadOnlyText("Ebb")),
    ("wait_timeout", Kind::Inert(A_YEAR_S)),
];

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
    /// Bounds each wait for a quorum, not the statement.
    pub query_timeout: Duration,
    pub time_zone: Zone,
    pub sql_mode: SqlMode,
    max_connections: usize,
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
            query_timeout: QUERY_TIMEOUT_DEFAULT,
            time_zone: globals.time_zone.clone(),
            sql_mode: SqlMode::default(),
            max_connections: server.max_connections,
        })
    }

    pub fn get(&self, name: &str) -> Result<Value> {
        Ok(self.value(kind_of(name)?))
    }

    fn value(&self, kind: Kind) -> Value {
        match kind {
            Kind::Autocommit => self.autocommit.into(),
            Kind::HideExpiredRows => self.hide_expired_rows.into(),
            Kind::Isolation => ISOLATION.into(),
            Kind::MaxConnections => (self.max_connections as u64).into(),
            Kind::QueryTimeout => (self.query_timeout.as_micros() as u64).into(),
            Kind::ReadConsistency => {
                self.client.consistency(self.read_consistency).level.name().into()
            }
            Kind::SessionToken => self.client.token().into(),
            Kind::SqlMode => SQL_MODE.into(),
            Kind::TimeZone => self.time_zone.name().into(),
            Kind::ReadOnlyNumber(number) | Kind::Inert(number) => number.into(),
            Kind::ReadOnlyText(text) => text.into(),
            Kind::Switch(is_on) => is_on.into(),
            Kind::OneOf(spellings) => spellings[0].into(),
        }
    }

    /// Each name and value, as SHOW VARIABLES spells them.
    pub fn list(&self) -> impl Iterator<Item = (&'static str, String)> {
        VARIABLES.iter().map(|&(name, kind)| {
            let text = match (kind, self.value(kind)) {
                (Kind::Autocommit | Kind::HideExpiredRows | Kind::Switch(_), value) => {
                    if value == true.into() { "ON" } else { "OFF" }.to_owned()
                }
                (_, value) => spell(&value),
            };
            (name, text)
        })
    }

    /// Returns a warning if the value is taken but has no effect.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<Option<Error>> {
        let text = spell(value);
        let lacking = || unsupported(format!("{name} = '{text:.64}'"));
        let kind = kind_of(name)?;
        match kind {
            Kind::Autocommit => self.autocommit = switch(name, &text)?,
            Kind::HideExpiredRows => self.hide_expired_rows = switch(name, &text)?,
            Kind::QueryTimeout => match text.parse() {
                // Tools set a huge number to mean no limit.
                Ok(us @ 1..) => {
                    self.query_timeout = Duration::from_micros(QUERY_TIMEOUT_US_MAX.min(us))
                }
                _ => return Err(bad_value(name, &text, "a positive number of microseconds")),
            },
            Kind::ReadConsistency => self.read_consistency = Some(level(name, &text)?),
            Kind::SessionToken => self.new_token = Some(self.client.parse_token(&text)?),
            Kind::TimeZone => self.time_zone = zone(&text)?,
            Kind::SqlMode => {
                self.sql_mode.keeps_zero =
                    text.to_ascii_uppercase().contains("NO_AUTO_VALUE_ON_ZERO");
                return sql_mode(&text);
            }
            Kind::MaxConnections | Kind::ReadOnlyNumber(_) | Kind::ReadOnlyText(_) => {
                let message = format!("Variable '{name}' is a read only variable");
                return Err(code::READ_ONLY_VARIABLE.error(message));
            }
            Kind::Switch(is_on) if switch(name, &text)? == is_on => {}
            Kind::OneOf(spellings) if spellings.iter().any(|s| s.eq_ignore_ascii_case(&text)) => {}
            Kind::Switch(_) | Kind::OneOf(_) => return Err(lacking()),
            Kind::Inert(number) if text == number.to_string() => {}
            Kind::Isolation if text.eq_ignore_ascii_case(ISOLATION) => {}
            Kind::Inert(_) | Kind::Isolation => return Ok(Some(lacking())),
        }
        Ok(None)
    }

    /// `SET name = DEFAULT`.
    pub fn reset(&mut self, name: &str, global: &Self) -> Result<()> {
        match kind_of(name)? {
            Kind::ReadConsistency => self.read_consistency = None,
            Kind::SessionToken => self.new_token = Some(Token::default()),
            kind => drop(self.set(name, &global.value(kind))?),
        }
        Ok(())
    }
}

/// The change that `SET GLOBAL` makes. No value means the default.
pub fn global_change(name: &str, value: Option<&Value>) -> Result<Global> {
    let text = value.map(spell);
    match kind_of(name)? {
        Kind::TimeZone => Ok(Global::TimeZone(zone(text.as_deref().unwrap_or("UTC"))?)),
        Kind::HideExpiredRows => {
            Ok(Global::HideExpiredRows(switch(name, text.as_deref().unwrap_or("OFF"))?))
        }
        Kind::ReadConsistency => {
            let level = text.map(|text| level(name, &text)).transpose()?;
            Ok(Global::ReadConsistency(level.unwrap_or_default()))
        }
        _ => Err(unsupported(format!("SET GLOBAL {name}"))),
    }
}

fn kind_of(name: &str) -> Result<Kind> {
    let found = VARIABLES.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
    found.ok_or_else(|| code::UNKNOWN_VARIABLE.error(format!("Unknown system variable '{name}'")))
}

fn spell(value: &Value) -> String {
    value.to_text(&Zone::utc()).unwrap_or("NULL".into()).into()
}

fn bad_value(name: &str, text: &str, wanted: &str) -> Error {
    Code::BAD_VARIABLE_VALUE
        .error(format!("Variable '{name}' can't be set to the value of '{text:.64}': use {wanted}"))
}

fn switch(name: &str, text: &str) -> Result<bool> {
    crate::parse::switch(text).ok_or_else(|| bad_value(name, text, "ON or OFF"))
}

fn level(name: &str, text: &str) -> Result<ConsistencyLevel> {
    ConsistencyLevel::named(text).ok_or_else(|| bad_value(name, text, ConsistencyLevel::CHOICES))
}

/// The host's zone never counts, so SYSTEM is UTC.
fn zone(name: &str) -> Result<Zone> {
    if name.eq_ignore_ascii_case("SYSTEM") {
        return Ok(Zone::utc());
    }
    Zone::parse(name).map_err(|unknown| Code::UNKNOWN_TIME_ZONE.error(unknown.to_string()))
}

fn sql_mode(text: &str) -> Result<Option<Error>> {
    let text = text.to_ascii_uppercase();
    let known = || SQL_MODE.split(',').chain(HARMLESS_SQL_MODES.split(','));
    let mut modes = text.split(',').map(str::trim).filter(|mode| !mode.is_empty());
    if let Some(mode) = modes.find(|mode| !known().any(|known| known == *mode)) {
        return Err(unsupported(format!("sql_mode {mode}")));
    }
    let is_strict = text.contains("STRICT") || text.contains("TRADITIONAL");
    Ok((!is_strict).then(|| unsupported("leaving strict mode: bad values are still refused")))
}
