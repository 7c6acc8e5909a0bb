//! A node that is started by hand, as on a machine of its own, with no launcher to vouch for it.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use ebb::launcher::{Port, PortBlock};
use tempfile::TempDir;

use crate::{Session, eventually};

/// Dropping it kills the node and deletes its data.
pub struct Host {
    binary: PathBuf,
    process: Option<Child>,
    dir: TempDir,
    ports: PortBlock,
}

impl Host {
    pub fn new(binary: impl AsRef<Path>) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("ebb-test-").tempdir()?;
        Ok(Self {
            binary: binary.as_ref().into(),
            process: None,
            dir,
            ports: PortBlock::reserve()?,
        })
    }

    pub fn port(&self, port: Port) -> u16 {
        self.ports.base_port + port as u16
    }

    pub fn address(&self, port: Port) -> SocketAddr {
        ([127, 0, 0, 1], self.port(port)).into()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir.path().join("data")
    }

    /// Kills the node, and gives it other ports for its next start.
    pub fn change_ports(&mut self) -> Result<()> {
        self.kill();
        self.ports = PortBlock::reserve()?;
        Ok(())
    }

    /// Starts the node with a new log, in place of any that runs. `flags` are split at spaces.
    pub fn start(&mut self, flags: &str) -> Result<()> {
        self.kill();
        let log = File::create(self.dir.path().join("log"))?;
        let mut command = Command::new(&self.binary);
        command.args(["start", "--worker-threads=1", "--data-dir"]).arg(self.data_dir());
        command.arg(format!("--stop-with-parent={}", process::id()));
        for (name, port) in [("sql", Port::Sql), ("http", Port::Http), ("peer", Port::Peer)] {
            command.arg(format!("--{name}-address={}", self.address(port)));
        }
        command.args(flags.split_whitespace()).stdin(Stdio::null());
        self.process = Some(command.stdout(log.try_clone()?).stderr(log).spawn()?);
        Ok(())
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }

    /// Waits until it takes a login.
    pub async fn session(&self, tenant: &str) -> Result<Session> {
        let login = eventually(async || Session::open(self.address(Port::Sql), tenant).await).await;
        login.with_context(|| self.log())
    }

    /// Waits until it has ended by itself.
    pub async fn exit(&mut self) -> Result<ExitStatus> {
        let process = self.process.as_mut().context("it was not started")?;
        let status = eventually(async || process.try_wait()?.context("it still runs")).await;
        status.with_context(|| self.log())
    }

    /// Starts a node that must fail, with last words that hold each of `phrases`.
    pub async fn is_turned_away(&mut self, flags: &str, phrases: &[&str]) -> Result<()> {
        self.start(flags)?;
        let (status, log) = (self.exit().await?, self.log());
        let last_words = log.lines().rfind(|line| line.starts_with("error: ")).unwrap_or_default();
        let says_why = phrases.iter().all(|phrase| last_words.contains(phrase));
        ensure!(status.code() == Some(1) && says_why, "{status}, without {phrases:?}:\n{log}");
        Ok(())
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).unwrap_or_default()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill();
    }
}
