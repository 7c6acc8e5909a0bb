//! A throwaway MariaDB server on loopback.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use ebb::client;
use ebb::launcher::PortBlock;
use integration::eventually;
use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use nix::unistd::Uid;
use tempfile::TempDir;
use tokio::process::{Child, Command};

/// As near to MySQL's strict mode as MariaDB goes.
const SETTINGS: &[&str] = &[
    "--sql-mode=STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ZERO_IN_DATE,TIME_ROUND_FRACTIONAL",
    "--character-set-server=utf8mb4",
    "--collation-server=utf8mb4_general_ci",
    "--default-time-zone=+00:00",
    "--explicit-defaults-for-timestamp",
    "--bind-address=127.0.0.1",
    // It holds nothing, and so needs no system tables and no syncs.
    "--skip-grant-tables",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-log-file-size=16M",
    "--innodb-file-per-table=0",
    "--innodb-stats-persistent=0",
];

/// Dropping it kills the server and deletes its data.
pub struct MariaDb {
    _server: Child,
    address: SocketAddr,
    _dir: TempDir,
    _ports: PortBlock,
}

impl MariaDb {
    pub async fn up() -> Result<Self> {
        let (dir, ports) = (tempfile::tempdir()?, PortBlock::reserve()?);
        let address = SocketAddr::from(([127, 0, 0, 1], ports.base_port));
        let log_file = dir.path().join("log");
        let mut command = Command::new("mariadbd");
        // Debian keeps the server outside an ordinary user's PATH.
        command.env("PATH", std::env::var("PATH").unwrap_or_default() + ":/usr/sbin");
        command.arg("--no-defaults").args(SETTINGS).args([
            format!("--datadir={}", dir.path().display()),
            format!("--socket={}", dir.path().join("socket").display()),
            format!("--port={}", address.port()),
        ]);
        command.args(Uid::effective().is_root().then_some("--user=root"));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log_file)?);
        let server = command.kill_on_drop(true).spawn();
        let mut server = server.context("cannot run mariadbd: is mariadb-server installed?")?;
        let exit = eventually(async || match server.try_wait()? {
            None => Ok(client::connect(address, "root", None).await.map(|_| None)?),
            exit => Ok(exit),
        });
        if let Some(status) = exit.await? {
            bail!("MariaDB ended with {status}:\n{}", fs::read_to_string(log_file)?);
        }
        Ok(Self { _server: server, address, _dir: dir, _ports: ports })
    }

    pub async fn connect(&self) -> Result<Conn> {
        let mut connection = client::connect(self.address, "root", None).await?;
        connection.query_drop("CREATE DATABASE IF NOT EXISTS test; USE test").await?;
        Ok(connection)
    }
}
