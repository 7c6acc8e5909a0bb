//! A SQL connection whose errors name their statement.

use std::net::SocketAddr;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use ebb::client;
use ebb::grid::Grid;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, OptsBuilder, Value};

pub struct Session(Conn);

impl Session {
    /// Logs in as the tenant's `root`.
    pub async fn open(address: SocketAddr, tenant: &str) -> Result<Self> {
        let database = (tenant != "sys").then_some("test");
        Self::open_as(address, &format!("root@{tenant}"), database).await
    }

    pub async fn open_as(address: SocketAddr, user: &str, database: Option<&str>) -> Result<Self> {
        let connection = client::connect(address, user, database).await;
        connection.map(Self).with_context(|| format!("cannot log in as {user} at {address}"))
    }

    /// In no database.
    pub async fn log_in(address: SocketAddr, user: &str, password: &str) -> Result<Self> {
        let options = OptsBuilder::default().ip_or_hostname(address.ip().to_string());
        let options = options.tcp_port(address.port()).prefer_socket(false);
        Ok(Self(Conn::new(options.user(Some(user)).pass(Some(password))).await?))
    }

    /// Returns the rows affected.
    pub async fn run(&mut self, statement: &str) -> Result<u64> {
        self.query(statement).await?;
        Ok(self.0.affected_rows())
    }

    pub async fn query(&mut self, statement: &str) -> Result<Grid> {
        client::query(&mut self.0, statement).await.with_context(|| format!("{statement:.200}"))
    }

    /// The first column of the result.
    pub async fn column<T: FromStr>(&mut self, query: &str) -> Result<Vec<T>> {
        let grid = self.query(query).await?;
        let parse = |row: &Vec<String>| row.first()?.parse().ok();
        let cells: Option<_> = grid.rows.iter().map(parse).collect();
        cells.ok_or_else(|| anyhow!("{query} gave cells of the wrong type:\n{grid}"))
    }

    /// The one cell of the result.
    pub async fn cell<T: FromStr>(&mut self, query: &str) -> Result<T> {
        let cells = <[T; 1]>::try_from(self.column(query).await?);
        let [cell] = cells.map_err(|cells| anyhow!("{query} gave {} rows", cells.len()))?;
        Ok(cell)
    }

    pub async fn count(&mut self, table: &str) -> Result<u64> {
        self.cell(&format!("SELECT COUNT(*) FROM {table}")).await
    }

    /// Fails unless every replica of the table has the same rows.
    pub async fn compare_replicas(&mut self, table: &str) -> Result<()> {
        let report = self.query(&format!("CHECK TABLE {table}")).await?;
        ensure!(report.column("Msg_text") == ["OK"], "the replicas differ:\n{report}");
        Ok(())
    }

    /// Inserts whole rows with one prepared statement.
    pub async fn insert<const N: usize>(&mut self, table: &str, rows: &[[Value; N]]) -> Result<()> {
        let row = format!("({})", ["?"; N].join(","));
        let statement = format!("INSERT INTO {table} VALUES {}", vec![row; rows.len()].join(","));
        let inserted = self.0.exec_drop(statement, rows.concat()).await;
        inserted.with_context(|| format!("cannot insert {} rows into {table}", rows.len()))
    }

    /// For what the text form would mangle, such as random bytes.
    pub fn connection(&mut self) -> &mut Conn {
        &mut self.0
    }
}

/// The number of the error, if the server sent it. `None` means that the connection failed.
pub fn error_code(error: &anyhow::Error) -> Option<u16> {
    match error.downcast_ref()? {
        mysql_async::Error::Server(error) => Some(error.code),
        _ => None,
    }
}
