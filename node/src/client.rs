//! Ebb as its own MySQL client, for the launcher, the demo and tests.

use std::net::SocketAddr;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Error, OptsBuilder, Value};

use crate::grid::Grid;

const PACKET_BYTES_MAX: usize = 16 << 20;

/// Logs in as a `user@tenant` that has no password.
pub async fn connect(
    address: SocketAddr,
    user: &str,
    database: Option<&str>,
) -> Result<Conn, Error> {
    let options = OptsBuilder::default()
        .ip_or_hostname(address.ip().to_string())
        .tcp_port(address.port())
        .user(Some(user))
        .db_name(database)
        .prefer_socket(false)
        .max_allowed_packet(Some(PACKET_BYTES_MAX));
    Conn::new(options).await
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
