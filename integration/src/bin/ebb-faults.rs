//! The fault harness's command. It is also the node that it tests, so one binary is enough.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use clap::Parser;
use cluster_config::units::parse_duration;
use history::{History, Workload};
use integration::harness::{self, BUGS, Fault, Protocol, REPORT_FILE, Run};

/// The launcher runs nodes and its proxy by these words, a test makes certificates, and a node runs
/// its script engines.
const EBB_COMMANDS: [&str; 4] = ["start", "cluster", "certs", documents::ENGINE_COMMAND];
const DURATION_MAX: Duration = Duration::from_secs(30 * 86_400);

/// Runs clients against a cluster of real processes under faults, and checks what they were told
#[derive(Debug, Parser)]
#[command(after_help = "Exits with 1 if a rule was broken, and with 2 if it could not tell.")]
enum Command {
    /// Start a cluster, inject faults, and judge the history
    Run(Arguments),
    /// Judge a saved history again, and write its report beside it
    Check { history: PathBuf },
}

#[derive(Debug, clap::Args)]
struct Arguments {
    /// all, or some of: register, set, counter, staleness, session, prefix, convergence, ttl,
    /// ttl-counters
    #[arg(long, value_delimiter = ',', default_value = "all")]
    workload: Vec<String>,
    /// How the clients read and write single rows
    #[arg(long, default_value = "sql")]
    protocol: Protocol,
    /// all, none, or some of: kill, pause, partition, delay, clock, crash, slow-sweeps, disk,
    /// member, or single kinds such as kill:leader
    #[arg(long, value_delimiter = ',', default_value = "all")]
    faults: Vec<String>,
    /// The size of the cluster, 1 to 6
    #[arg(long, default_value_t = 3, value_parser = |it: &str| harness::check_nodes(it.parse()?))]
    nodes: u32,
    /// Faults go on for this long, and until each kind has had its turn
    #[arg(long, default_value = "30s", value_parser = duration)]
    duration: Duration,
    /// Fixes the faults and the clients' choices [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Go on with the next seeds until this much time has passed
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    soak: Option<Duration>,
    /// Switch on a seeded bug in the nodes, to see the harness catch it
    #[arg(long, value_parser = BUGS)]
    bug: Option<String>,
    /// Each run gets a new folder here, with its history, report and logs
    #[arg(long, value_name = "DIR", default_value = "fault-runs")]
    out: PathBuf,
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| EBB_COMMANDS.iter().any(|it| word == *it)) {
        return integration::node::main();
    }
    let passed = match Command::parse() {
        Command::Run(arguments) => run_seeds(&arguments),
        Command::Check { history } => check(&history),
    };
    match passed {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Nodes stop when this process ends, so Ctrl-C needs no handler.
#[tokio::main(flavor = "current_thread")]
async fn run_seeds(arguments: &Arguments) -> Result<bool> {
    let (binary, started) = (std::env::current_exe()?, Instant::now());
    let (mut run, mut runs, mut operations, mut failed) = (arguments.first_run()?, 0, 0, 0);
    let progress = |line: &str| say(&format!("{:7.1} s  {line}", started.elapsed().as_secs_f64()));
    while runs == 0 || arguments.soak.is_some_and(|soak| started.elapsed() < soak) {
        say(&format!("Seed {}", run.seed));
        let outcome = run.perform(&binary, &arguments.out, &progress).await?;
        if arguments.soak.is_none() || !outcome.verdicts.passed() {
            say(&format!("\n{}", outcome.verdicts));
        }
        say(&format!("Report: {}", outcome.dir.join(REPORT_FILE).display()));
        say(&format!("Rerun:  {}\n", run.command()));
        runs += 1;
        operations += outcome.operations;
        failed += u32::from(!outcome.verdicts.passed());
        run.seed = run.seed.wrapping_add(1);
    }
    let (word, seconds) =
        (if failed == 0 { "PASSED" } else { "FAILED" }, started.elapsed().as_secs());
    say(&format!(
        "{word}: runs {runs}, failed {failed}, seconds {seconds}, operations {operations}"
    ));
    Ok(failed == 0)
}

fn check(file: &Path) -> Result<bool> {
    let report = file.with_file_name(REPORT_FILE);
    let verdicts = harness::judge(&History::load(file)?, &report)?;
    say(&format!("{verdicts}\nReport: {}", report.display()));
    Ok(verdicts.passed())
}

impl Arguments {
    fn first_run(&self) -> Result<Run> {
        let (mut workloads, mut faults) = (Vec::new(), Vec::new());
        for name in &self.workload {
            match name.eq_ignore_ascii_case("all") {
                true => workloads.extend(Workload::ALL),
                false => workloads.push(name.parse().map_err(Error::msg)?),
            }
        }
        for name in &self.faults {
            faults.extend(Fault::named(name, &workloads).map_err(Error::msg)?);
        }
        Ok(Run {
            workloads,
            protocol: self.protocol,
            faults,
            nodes: self.nodes,
            duration: self.duration,
            seed: self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)),
            bug: self.bug.clone(),
        })
    }
}

fn duration(text: &str) -> Result<Duration> {
    let duration = parse_duration(text)?;
    anyhow::ensure!(duration <= DURATION_MAX, "the most is 30d");
    Ok(duration)
}

/// A reader that has gone, as in `| head`, must not end a run half done.
fn say(line: &str) {
    _ = writeln!(io::stdout(), "{line}");
}
