//! A folder and some ports in which to run `ebb`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Lines, PipeReader};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use ebb::launcher::{PortBlock, State, Status};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

/// Dropping it stops the cluster in `.ebb`, if there is one.
pub struct Sandbox {
    dir: TempDir,
    ports: PortBlock,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        Ok(Self { dir: tempfile::tempdir()?, ports: PortBlock::reserve()? })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn address(&self, offset: u16) -> SocketAddr {
        ([127, 0, 0, 1], self.ports.base_port + offset).into()
    }

    /// `line` is the words after `ebb`, with any `NAME=value` variables in front.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ebb"));
        let variables: Vec<_> = line.split(' ').map_while(|word| word.split_once('=')).collect();
        command.args(line.split(' ').skip(variables.len())).envs(variables);
        command.current_dir(&self.dir).env("TMPDIR", self.dir.path()).stdin(Stdio::null());
        command
    }

    /// Runs a command that must succeed, and returns what it printed. It would hang here if a node
    /// inherited its streams.
    pub fn ebb(&self, line: &str) -> Result<String> {
        let output = self.command(line).output()?;
        ensure!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Runs a command that must fail with one line, which names `cause`.
    pub fn refuses(&self, line: &str, cause: &str) -> Result<()> {
        let mut running = self.spawn(line)?;
        let message = running.read_until("error: ")?;
        ensure!(message.lines().count() == 1 && message.contains(cause), "{line}: {message}");
        ensure!(running.child.wait()?.code() == Some(1), "{line} did not exit with 1");
        ensure!(running.output.next().is_none(), "{line} said more");
        Ok(())
    }

    pub fn spawn(&self, line: &str) -> Result<Running> {
        let (reader, writer) = std::io::pipe()?;
        let child = self.command(line).stdout(writer.try_clone()?).stderr(writer).spawn()?;
        Ok(Running { child, output: BufReader::new(reader).lines() })
    }

    /// The command that starts a cluster in the foreground, on this sandbox's ports.
    pub fn up(&self) -> String {
        format!("cluster up --base-port {}", self.ports.base_port)
    }

    pub fn status(&self) -> Result<Status> {
        Ok(serde_json::from_str(&self.ebb("cluster status --json")?)?)
    }

    pub fn states(&self) -> Result<Vec<State>> {
        Ok(self.status()?.nodes.iter().map(|node| node.state).collect())
    }

    /// Runs statements in the tenant `test`, and returns the cells of the last one's result.
    pub fn sql(&self, port_offset: u16, statements: &[&str]) -> Result<Vec<String>> {
        self.sql_in("test", port_offset, statements)
    }

    pub fn sql_in(
        &self,
        tenant: &str,
        port_offset: u16,
        statements: &[&str],
    ) -> Result<Vec<String>> {
        let (user, database) = (format!("root@{tenant}"), (tenant != "sys").then_some("test"));
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let address = self.address(port_offset);
            let mut connection = ebb::client::connect(address, &user, database).await?;
            let mut cells = Vec::new();
            for statement in statements {
                cells = ebb::client::query(&mut connection, statement).await?.rows.concat();
            }
            Ok(cells)
        })
    }

    pub fn is_listening(&self, port_offset: u16) -> bool {
        TcpStream::connect(self.address(port_offset)).is_ok()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        _ = self.ebb("cluster down");
    }
}

/// A command that is still running. Dropping it kills it.
pub struct Running {
    child: Child,
    output: Lines<BufReader<PipeReader>>,
}

impl Running {
    /// Returns what it printed, up to the line that holds `text`.
    pub fn read_until(&mut self, text: &str) -> Result<String> {
        let mut printed = String::new();
        for line in &mut self.output {
            printed += &format!("{}\n", line?);
            if printed.contains(text) {
                return Ok(printed);
            }
        }
        bail!("it ended without printing '{text}':\n{printed}")
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    pub fn end_by(&mut self, signal: Signal) -> Result<ExitStatus> {
        kill(self.pid(), signal)?;
        self.wait()
    }

    pub fn wait(&mut self) -> Result<ExitStatus> {
        eventually(|| self.child.try_wait()?.context("it is still running"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        match attempt() {
            Err(_) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(50)),
            outcome => return outcome,
        }
    }
}

/// Every file and folder under `path`, with its size and the time of its last change.
pub fn inventory(path: &Path) -> Result<BTreeMap<PathBuf, (u64, SystemTime)>> {
    let metadata = fs::metadata(path)?;
    let mut found = BTreeMap::from([(path.to_owned(), (metadata.len(), metadata.modified()?))]);
    if metadata.is_dir() {
        for entry in fs::read_dir(path)? {
            found.extend(inventory(&entry?.path())?);
        }
    }
    Ok(found)
}
