//! The process of a node or of the proxy, from its spawning until it is ready.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{self, PathBuf};
use std::process::{self, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, anyhow};
use cluster_config::NodeId;
use cluster_config::settings::format_members;

use super::{Layout, Port};
use crate::ERROR_PREFIX;

/// How to run a node.
#[derive(Clone, Debug)]
pub struct Program {
    /// A binary whose `main` is [`crate::main`].
    pub path: PathBuf,
    /// Added to the environment that a node inherits.
    pub variables: Vec<(String, String)>,
    pub lifetime: Lifetime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// A node stops when the process that started it ends, even by `kill -9`.
    WithLauncher,
    Detached,
}

impl Program {
    pub fn new(path: impl Into<PathBuf>, lifetime: Lifetime) -> Self {
        Self { path: path.into(), variables: Vec::new(), lifetime }
    }

    /// The binary that is running now.
    pub fn current(lifetime: Lifetime) -> Result<Self> {
        Ok(Self::new(std::env::current_exe().context("cannot find the ebb binary")?, lifetime))
    }
}

/// Killed when dropped, unless it was released. So a start that fails, or that is cancelled by
/// Ctrl-C, leaves no process behind.
pub struct Child {
    name: String,
    process: Option<process::Child>,
    log_file: PathBuf,
    log_bytes_before: u64,
}

impl Child {
    /// A node that is no founder joins through `sponsor`.
    pub fn node(
        program: &Program,
        layout: &Layout,
        node: NodeId,
        sponsor: Option<NodeId>,
    ) -> Result<Self> {
        let command = start_command(program, layout, node, sponsor)?;
        Self::spawn(format!("node {node}"), program, command, layout.log_file(node))
    }

    pub fn proxy(program: &Program, layout: &Layout) -> Result<Self> {
        let mut command = Command::new(&program.path);
        command.args(["cluster", "proxy", "--dir"]).arg(path::absolute(&layout.dir)?);
        Self::spawn("the proxy".into(), program, command, layout.dir.join("proxy.log"))
    }

    fn spawn(
        name: String,
        program: &Program,
        mut command: Command,
        log_file: PathBuf,
    ) -> Result<Self> {
        let log = File::options().create(true).append(true).open(&log_file);
        let log = log.with_context(|| format!("cannot write to {}", log_file.display()))?;
        let log_bytes_before = log.metadata()?.len();

        if program.lifetime == Lifetime::WithLauncher {
            command.args(["--stop-with-parent", &process::id().to_string()]);
        }
        // A group of its own keeps the terminal's signals away: the launcher decides what stops.
        command.process_group(0).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let process =
            command.spawn().with_context(|| format!("cannot run {}", program.path.display()))?;
        Ok(Self { name, process: Some(process), log_file, log_bytes_before })
    }

    /// Fails, with its own last words, if it has exited.
    pub fn ensure_running(&mut self) -> Result<()> {
        let Some(process) = &mut self.process else { return Ok(()) };
        process.try_wait()?.map_or(Ok(()), |status| Err(self.failure(status)))
    }

    fn failure(&self, status: ExitStatus) -> anyhow::Error {
        let log = format!("\n{}", self.new_log_text().unwrap_or_default());
        let cause = match log.rsplit_once(&format!("\n{ERROR_PREFIX}")) {
            Some((_, message)) => message.trim_end().to_owned(),
            None => format!("it ended with {status}; see {}", self.log_file.display()),
        };
        anyhow!("{} did not start: {cause}", self.name)
    }

    fn new_log_text(&self) -> io::Result<String> {
        let mut file = File::open(&self.log_file)?;
        file.seek(SeekFrom::Start(self.log_bytes_before))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Lets it run on. A thread waits for it, so that it does not end as a zombie.
    pub fn release(mut self) {
        if let Some(mut process) = self.process.take() {
            std::thread::spawn(move || process.wait());
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            // Either fails only if the process is already gone.
            _ = process.kill();
            _ = process.wait();
        }
    }
}

fn start_command(
    program: &Program,
    layout: &Layout,
    node: NodeId,
    sponsor: Option<NodeId>,
) -> Result<Command> {
    let entry = layout.entry(node)?;
    let address = |node, port| layout.address(node, port).to_string();
    let (members, routes) = (layout.members(node), layout.routes(entry));
    let flags = [
        ("cluster-name", Some(layout.cluster_name.clone())),
        ("node-id", Some(node.to_string())),
        ("zone", entry.zone.clone()),
        ("members", members.as_ref().map(format_members)),
        ("join", sponsor.filter(|_| members.is_none()).map(|it| address(it, Port::Peer))),
        ("peer-routes", (!routes.is_empty()).then(|| format_members(&routes))),
        ("sql-address", Some(address(node, Port::Sql))),
        ("obkv-address", Some(address(node, Port::Obkv))),
        ("http-address", Some(address(node, Port::Http))),
        ("peer-address", Some(address(node, Port::Peer))),
    ];
    let mut command = Command::new(&program.path);
    command.envs(program.variables.iter().cloned()).arg("start");
    command.arg("--data-dir").arg(path::absolute(layout.data_dir(node))?);
    command.arg("--config").arg(path::absolute(layout.settings_file())?);
    if let Some(dir) = layout.tls_dir() {
        command.arg("--tls-dir").arg(path::absolute(dir)?);
    }
    command
        .args(flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))));
    Ok(command)
}
