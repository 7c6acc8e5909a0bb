//! Ebb beside MariaDB Galera: three nodes each on loopback, synced commits and strong reads, under
//! the same sysbench loads, one system at a time. Figures compare only within one run.

mod failover;
mod galera;
mod idle;
mod sysbench;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, ValueEnum};
use ebb::grid::Grid;
use ebb::launcher::Port;
use integration::TestCluster;
use tokio::process::Command;

use galera::Galera;
use sysbench::{Figures, Size, Target};

const TABLETS: u32 = 12;

/// Measures Ebb and MariaDB Galera under the same loads. Their data goes in TMPDIR.
#[derive(Debug, Parser)]
struct Arguments {
    /// The systems to run
    #[arg(long = "system", value_delimiter = ',', default_value = "ebb,galera")]
    systems: Vec<System>,
    /// The loads to run; `failover` and `idle` are for Ebb only
    #[arg(long = "load", value_delimiter = ',')]
    #[arg(default_value = "point-select,update-non-index,failover")]
    loads: Vec<Load>,
    /// The binary to measure [default: a release build of this checkout]
    #[arg(long, value_name = "PATH")]
    ebb: Option<PathBuf>,
    #[command(flatten)]
    size: Size,
    #[command(flatten)]
    idle: idle::Sizes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum System {
    Ebb,
    Galera,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Load {
    PointSelect,
    UpdateNonIndex,
    Failover,
    Idle,
}

impl Load {
    fn sysbench_script(&self) -> Option<&'static str> {
        match self {
            Self::PointSelect => Some("oltp_point_select"),
            Self::UpdateNonIndex => Some("oltp_update_non_index"),
            Self::Failover | Self::Idle => None,
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    // Dropping the run kills whatever it has started.
    tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
        outcome = run(arguments) => outcome,
    }
}

async fn run(Arguments { systems, loads, ebb, size, idle }: Arguments) -> Result<()> {
    let scripts: Vec<_> = loads.iter().filter_map(Load::sysbench_script).collect();
    let (mut ebb_figures, mut galera_figures, mut pauses) = (Vec::new(), Vec::new(), None);

    let binary = match (systems.contains(&System::Ebb), ebb) {
        (false, _) => None,
        (true, None) => Some(build_release().await?),
        (true, given) => given,
    };
    if let Some(binary) = binary.as_ref().filter(|_| loads.iter().any(|it| *it != Load::Idle)) {
        eprintln!("Starting Ebb: {}", binary.display());
        let cluster = TestCluster::up(binary, 3, &[]).await?;
        let ports =
            cluster.layout.nodes().map(|node| cluster.layout.address(node, Port::Sql).port());
        let target = Target { ports: ports.collect(), user: "root@test", tablets: Some(TABLETS) };
        ebb_figures = target.measure(&scripts, size).await?;
        if loads.contains(&Load::Failover) {
            pauses = Some(failover::measure(&cluster).await?);
        }
        cluster.finish()?;
    }
    if systems.contains(&System::Galera) && !scripts.is_empty() {
        eprintln!("Starting Galera");
        let galera = Galera::up().await?;
        // Its table stays whole, which is its faster form.
        let target = Target { ports: galera.sql_ports(), user: "root", tablets: None };
        galera_figures = target.measure(&scripts, size).await?;
    }

    if !scripts.is_empty() {
        println!("{size}, on {} cores", cluster_config::settings::cores());
        println!("{}", comparison(&scripts, &ebb_figures, &galera_figures));
    }
    if let Some(pauses) = pauses {
        println!("{pauses}");
    }
    if let Some(binary) = binary.filter(|_| loads.contains(&Load::Idle)) {
        let figures =
            idle::measure(&binary, &idle, Duration::from_secs(size.seconds.into())).await?;
        println!(
            "Idle for {} s; of the nodes, the one that needs the most\n{figures}",
            size.seconds
        );
    }
    Ok(())
}

/// A system that was not run has no figures, and gets empty cells.
fn comparison(scripts: &[&str], ebb: &[Figures], galera: &[Figures]) -> Grid {
    let rate = |it: Option<&Figures>| it.map(|it| format!("{:.0}", it.per_second));
    let p99 = |it: Option<&Figures>| it.map(|it| format!("{:.2}", it.p99_ms));
    let row = |(index, script): (usize, &&str)| {
        let (ebb, galera) = (ebb.get(index), galera.get(index));
        let ratio = ebb.zip(galera).map(|(a, b)| format!("{:.2}x", a.per_second / b.per_second));
        let cells =
            [Some(script.to_string()), rate(ebb), rate(galera), ratio, p99(ebb), p99(galera)];
        cells.map(Option::unwrap_or_default).into()
    };
    let columns = ["load", "Ebb /s", "Galera /s", "ratio", "Ebb p99 ms", "Galera p99 ms"];
    let rows = scripts.iter().enumerate().map(row).collect();
    Grid { columns: columns.map(String::from).into(), rows }
}

async fn build_release() -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--release", "-p", "ebb", "--message-format=json-render-diagnostics"]);
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR"))).stdout(Stdio::piped());
    let build = cargo.kill_on_drop(true).spawn().context("cannot run cargo: pass --ebb PATH")?;
    let output = build.wait_with_output().await?;
    ensure!(output.status.success(), "the release build failed");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let executable = |message: serde_json::Value| message["executable"].as_str().map(PathBuf::from);
    messages.flatten().filter_map(executable).last().context("cargo built no binary")
}

/// Runs a program to its end, and returns what it printed.
async fn output_of(command: &mut Command) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.with_context(|| format!("cannot run {program}: is it installed?"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{program} failed:\n{printed}");
    Ok(printed)
}
