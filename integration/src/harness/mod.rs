//! The fault harness: a cluster of real processes, the `history` crate's clients, and faults.
//!
//! A [`Run`] starts a cluster through the product's launcher, proxy included. While the clients
//! work, the `nemesis` picks faults by the seed, a `strike` or a `resize` carries each one out
//! and gathers its evidence, and the `stage` puts the cluster right again. Then every replica is
//! inspected, and the history is judged.
//!
//! Invariants: whatever a server does wrong ends as a verdict, with the history saved. An `Err`
//! means that the run could not be made. No process outlives its run.
//!
//! Left out: faults that overlap. Each is healed before the next begins, though its victim may
//! still be catching up.

mod fault;
mod nemesis;
mod protocol;
mod resize;
mod stage;
mod strike;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use cluster_config::units::format_duration;
use ebb::launcher::{PROXIED_NODES_MAX, Port};
use history::{History, Plan, Recorder, Verdicts, Workload};

pub use fault::{BUGS, Fault};
use nemesis::Nemesis;
pub use protocol::Protocol;
use stage::Stage;

pub const HISTORY_FILE: &str = "history.jsonl";
pub const REPORT_FILE: &str = "report.html";
const COMMAND: &str = "cargo run -p integration --bin ebb-faults -- run";

/// Takes a line for each fault as it ends.
pub type Progress<'a> = &'a dyn Fn(&str);

#[derive(Clone, Debug)]
pub struct Run {
    pub workloads: Vec<Workload>,
    pub protocol: Protocol,
    pub faults: Vec<Fault>,
    pub nodes: u32,
    /// Faults go on for this long, and until each has had its turn.
    pub duration: Duration,
    pub seed: u64,
    /// One of [`BUGS`].
    pub bug: Option<String>,
}

pub struct Outcome {
    /// Holds the history, the report and the logs, and after a failure the nodes' data.
    pub dir: PathBuf,
    pub operations: usize,
    pub verdicts: Verdicts,
}

impl Run {
    /// Runs in a new folder under `out`. The `main` of `binary` is [`crate::node::main`].
    pub async fn perform(
        &self,
        binary: &Path,
        out: &Path,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        check_nodes(self.nodes)?;
        let dir = new_folder(out, self.seed);
        let dir = dir.with_context(|| format!("cannot create a folder in {}", out.display()))?;
        let mut stage = Stage::up(binary, &dir, self.nodes, self.bug.as_deref()).await?;
        let recorder = Recorder::new(self.plan(&stage));
        let played = self.play(&mut stage, &recorder, progress).await;
        stage.kill(&stage.nodes()).await?;
        stage.cluster.down().await?;

        let history = recorder.history();
        history.save(&dir.join(HISTORY_FILE))?;
        played.with_context(|| format!("the run in {} broke off", dir.display()))?;
        let verdicts = judge(&history, &dir.join(REPORT_FILE))?;
        if verdicts.passed() {
            let layout = &stage.cluster.layout;
            layout.nodes().try_for_each(|node| fs::remove_dir_all(layout.data_dir(node)))?;
        }
        Ok(Outcome { dir, operations: history.operation_count(), verdicts })
    }

    /// The command that makes this run again.
    pub fn command(&self) -> String {
        let Self { nodes, seed, .. } = self;
        let workloads = names(&self.workloads, &Workload::ALL);
        let faults = names(&self.faults, &Fault::ALL);
        let duration = format_duration(self.duration);
        let bug = self.bug.as_ref().map(|bug| format!(" --bug {bug}")).unwrap_or_default();
        let protocol = if self.protocol == Protocol::Obkv { " --protocol obkv" } else { "" };
        format!(
            "{COMMAND} --workload {workloads} --faults {faults} --nodes {nodes} \
             --duration {duration} --seed {seed}{protocol}{bug}"
        )
    }

    fn plan(&self, stage: &Stage) -> Plan {
        let layout = &stage.cluster.layout;
        let nodes = layout.nodes().map(|node| layout.address(node, Port::Sql)).collect();
        let title = format!("Ebb {} on {} nodes", version(), self.nodes);
        let plan = Plan::new(title, self.seed, self.workloads.clone(), nodes);
        Plan { has_faults: !self.faults.is_empty(), rerun: self.command(), ..plan }
    }

    async fn play(
        &self,
        stage: &mut Stage,
        recorder: &Recorder,
        progress: Progress<'_>,
    ) -> Result<()> {
        stage.shrink_memstores().await?;
        history::set_up(recorder).await?;
        stage.calm.bug.clone_from(&self.bug);
        stage.steer(&stage.nodes(), &stage.calm).await?;

        let nemesis = Nemesis { run: self, stage, recorder, progress };
        let mut is_whole = Ok(false);
        history::drive(recorder, self.protocol.door(), async { is_whole = nemesis.play().await })
            .await;
        if is_whole? {
            history::finish(recorder).await;
            stage.restore(recorder).await?;
        }
        Ok(())
    }
}

pub fn check_nodes(nodes: u32) -> Result<u32> {
    ensure!(
        (1..=PROXIED_NODES_MAX).contains(&nodes),
        "a run has 1 to {PROXIED_NODES_MAX} nodes, since the proxy has ports for no more"
    );
    Ok(nodes)
}

/// Checks a history, and writes its report.
pub fn judge(history: &History, report_file: &Path) -> Result<Verdicts> {
    let verdicts = history::check(history);
    let written = fs::write(report_file, history::report(history, &verdicts));
    written.with_context(|| format!("cannot write {}", report_file.display()))?;
    Ok(verdicts)
}

/// Never an existing one, so that no run spoils the evidence of another.
fn new_folder(out: &Path, seed: u64) -> io::Result<PathBuf> {
    fs::create_dir_all(out)?;
    let (mut dir, mut number) = (out.join(format!("seed-{seed}")), 1);
    loop {
        match fs::create_dir(&dir) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return created.map(|()| dir),
        }
        dir = out.join(format!("seed-{seed}-{number}"));
    }
}

fn names<T: ToString + PartialEq>(chosen: &[T], all: &[T]) -> String {
    match chosen {
        [] => "none".into(),
        _ if chosen == all => "all".into(),
        _ => chosen.iter().map(T::to_string).collect::<Vec<_>>().join(","),
    }
}

/// With the commit of the checkout that this was built in, if that can be found out.
fn version() -> String {
    let mut git = std::process::Command::new("git");
    git.args(["describe", "--always", "--dirty"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    let commit = git.output().map(|output| output.stdout).unwrap_or_default();
    format!("{} {}", env!("CARGO_PKG_VERSION"), String::from_utf8_lossy(&commit)).trim().into()
}
