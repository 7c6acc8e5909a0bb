//! Ebb as its own MySQL client, for the shell, imports, the launcher, the demo and tests.

use std::net::SocketAddr;

use anyhow::{Context, bail};
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Error, IoError, OptsBuilder, ServerError, Value};
use table::Code;

use crate::grid::Grid;
use crate::terminal::harmless;

pub(crate) const PASSWORD_VARIABLE: &str = "MYSQL_PWD";
pub(crate) const STATEMENT_BYTES_MAX: usize = 16 << 20;
/// Room for the longest row of a result.
const PACKET_BYTES_MAX: usize = 128 << 20;

pub(crate) fn options(host: &str, port: u16, user: &str) -> OptsBuilder {
    OptsBuilder::default()
        .ip_or_hostname(host)
        .tcp_port(port)
        .user(Some(user))
        .prefer_socket(false)
        .max_allowed_packet(Some(PACKET_BYTES_MAX))
}

/// Logs in as a `user@tenant` that has no password.
pub async fn connect(
    address: SocketAddr,
    user: &str,
    database: Option<&str>,
) -> Result<Conn, Error> {
    Conn::new(options(&address.ip().to_string(), address.port(), user).db_name(database)).await
}

/// For the launcher's own statements. Of two `root`s, one may have a password and the other none.
pub(crate) async fn connect_as_root(address: SocketAddr, tenant: &str) -> anyhow::Result<Conn> {
    let options = options(&address.ip().to_string(), address.port(), &format!("root@{tenant}"));
    for password in [None, std::env::var(PASSWORD_VARIABLE).ok()] {
        match Conn::new(options.clone().pass(password)).await {
            Err(Error::Server(refusal)) if Code(refusal.code) == Code::LOGIN_DENIED => {}
            result => return result.with_context(|| format!("cannot log in at {address}")),
        }
    }
    bail!("cannot log in as root@{tenant}: give its password in the variable {PASSWORD_VARIABLE}")
}

/// An error as MySQL's client words it, and safe to print.
pub(crate) fn explain(error: &Error) -> String {
    let message = match error {
        Error::Server(ServerError { code, state, message }) => {
            format!("ERROR {code} ({state}): {message}")
        }
        Error::Io(IoError::Io(cause)) => {
            format!(
                "the connection failed: {}",
                ports::tls::cause_of(cause).unwrap_or(cause.to_string())
            )
        }
        Error::Driver(cause) => cause.to_string(),
        other => other.to_string(),
    };
    harmless(&message).into()
}

/// A statement's result as text. One that returns no result set gives a grid without columns.
pub async fn query(connection: &mut Conn, statement: &str) -> Result<Grid, Error> {
    let result = connection.query_iter(statement).await?;
    let columns = result.columns_ref().iter().map(|column| column.name_str().into()).collect();
    let rows = result.map_and_drop(|row| row.unwrap().into_iter().map(text).collect()).await?;
    Ok(Grid { columns, rows })
}

fn text(value: Value) -> String {
    match value {
        Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        other => other.as_sql(false),
    }
}
