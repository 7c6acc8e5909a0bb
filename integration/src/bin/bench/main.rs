//! Ebb beside MariaDB Galera and MongoDB: three nodes each on loopback, with synced commits and
//! strong reads, one system at a time. Figures compare only within one run.
//!
//! Each load starts a cluster of its own and notes [`Readings`]. The systems take turns, so that a
//! machine whose speed drifts favours none. [`targets`] then sets the medians side by side.

mod chart;
mod dataset;
mod drain;
mod failover;
mod foreground;
mod galera;
mod idle;
mod mongodb;
mod oltp;
mod programs;
mod readings;
mod servers;
mod steady;
mod sysbench;
mod table;
mod targets;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Parser, ValueEnum, value_parser};

use readings::Readings;
use servers::{Servers, System};

/// Measures Ebb and its peers under the same loads, for about an hour. It needs sysbench, MariaDB
/// with Galera, and MongoDB. Their data goes in TMPDIR.
#[derive(Debug, Parser)]
struct Arguments {
    /// The systems to run. MongoDB takes only the drain.
    #[arg(long = "system", value_delimiter = ',', default_value = "ebb,galera,mongodb")]
    systems: Vec<System>,
    /// The loads to run
    #[arg(long = "load", value_delimiter = ',')]
    #[arg(default_value = "reads,writes,drain,foreground,scale,steady,failover")]
    loads: Vec<Load>,
    /// How often each system runs each load, on a new cluster each time
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    runs: u32,
    /// The binary to measure [default: a release build of this checkout]
    #[arg(long, value_name = "PATH")]
    ebb: Option<PathBuf>,
    /// MongoDB's server
    #[arg(long, value_name = "PATH", default_value = "mongod")]
    mongod: PathBuf,
    /// Where to draw the ratios, as SVG
    #[arg(long, value_name = "PATH")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    size: Size,
    #[command(flatten)]
    steady: steady::Size,
    #[command(flatten)]
    idle: idle::Sizes,
}

#[derive(Clone, Copy, Debug, clap::Args)]
struct Size {
    /// Rows in sysbench's table
    #[arg(long, default_value_t = 200_000, value_parser = value_parser!(u64).range(1..))]
    rows: u64,
    /// Rows in the table that is drained
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(100..))]
    drain_rows: u64,
    /// Client connections
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u32).range(1..))]
    threads: u32,
    /// How long each of sysbench's loads lasts
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u64).range(1..))]
    seconds: u64,
}

impl Size {
    fn period(&self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Load {
    /// sysbench's point selects
    Reads,
    /// sysbench's updates and inserts, and one hot row
    Writes,
    /// Multi-row inserts, and the deletion of the expired rows
    Drain,
    /// Ebb's p99 during a drain
    Foreground,
    /// Ebb's costs with ten times the rows of the drain
    Scale,
    /// Ebb under inserts that soon expire; runs once
    Steady,
    /// Ebb's pause when a leader is killed; runs once
    Failover,
    /// What an unused Ebb costs; runs once
    Idle,
}

impl Load {
    fn runs_on(self, system: System) -> bool {
        match self {
            Self::Drain => true,
            Self::Reads | Self::Writes => system != System::MongoDb,
            _ => system == System::Ebb,
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut arguments = Arguments::parse();
    // Dropping the run kills whatever it has started.
    tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
        outcome = arguments.run() => outcome,
    }
}

impl Arguments {
    async fn run(&mut self) -> Result<()> {
        self.check().await?;
        if self.systems.contains(&System::Ebb) && self.ebb.is_none() {
            self.ebb = Some(programs::build_release().await?);
        }
        let mut readings = Readings::default();
        let outcome = self.measure(&mut readings).await;

        // What was measured before a failure is worth seeing all the same.
        let verdicts = targets::judge(&readings);
        if !verdicts.is_empty() {
            let (runs, cores) = (self.runs, cluster_config::settings::cores());
            println!("Median (least to most) of {runs} runs, on {cores} cores");
            println!("{}", targets::grid(&verdicts));
            if self.loads.contains(&Load::Steady) {
                println!("The steady load runs once: its figures are of the samples in that run.");
            }
        }
        if let Some(path) = &self.chart {
            fs::write(path, chart::draw(&verdicts))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        outcome
    }

    fn wants(&self, load: Load, system: System) -> bool {
        self.loads.contains(&load) && self.systems.contains(&system) && load.runs_on(system)
    }

    /// So that an hour's run does not fail on what could be known at its start.
    async fn check(&self) -> Result<()> {
        let has_work = |load: &Load| self.systems.iter().any(|&system| load.runs_on(system));
        ensure!(self.loads.iter().any(has_work), "none of these loads runs on these systems");
        if let Some(path) = &self.chart {
            let file = fs::File::options().append(true).create(true).open(path);
            file.with_context(|| format!("cannot write {}", path.display()))?;
        }
        programs::check("sysbench".as_ref()).await?;
        if self.loads.iter().any(|&load| self.wants(load, System::Galera)) {
            galera::Galera::installed().await?;
        }
        if self.wants(Load::Drain, System::MongoDb) {
            let advice = "Pass --mongod PATH, or leave MongoDB out with --system ebb,galera.";
            programs::check(&self.mongod).await.map_err(|error| anyhow!("{error:#}\n{advice}"))?;
        }
        Ok(())
    }

    async fn measure(&self, readings: &mut Readings) -> Result<()> {
        for run in 1..=self.runs {
            for &system in &self.systems {
                eprintln!("Run {run} of {}: {system}", self.runs);
                self.measure_once(system, readings).await?;
            }
        }
        let Some(ebb) = self.ebb.as_ref().filter(|_| self.systems.contains(&System::Ebb)) else {
            return Ok(());
        };
        if self.loads.contains(&Load::Steady) {
            let series = steady::measure(self.ebb().await?, self.size, self.steady).await?;
            series.note(readings);
            println!("{series}");
        }
        if self.loads.contains(&Load::Failover) {
            println!("{}", failover::measure(ebb).await?);
        }
        if self.loads.contains(&Load::Idle) {
            let costs = idle::measure(ebb, &self.idle, self.size.period()).await?;
            println!("Idle; of the nodes, the one that needs the most\n{costs}");
        }
        Ok(())
    }

    async fn measure_once(&self, system: System, readings: &mut Readings) -> Result<()> {
        let (size, wants) = (self.size, |load| self.wants(load, system));
        let start = async || match system {
            System::Ebb => self.ebb().await,
            _ => Servers::galera().await,
        };
        if system == System::MongoDb {
            if wants(Load::Drain) {
                mongodb::drain_half(&self.mongod, size, readings).await?;
            }
            return Ok(());
        }
        if wants(Load::Reads) || wants(Load::Writes) {
            let servers = start().await?;
            oltp::prepare(&servers, size).await?;
            if wants(Load::Reads) {
                oltp::reads(&servers, size, readings).await?;
            }
            if wants(Load::Writes) {
                oltp::writes(&servers, size, readings).await?;
            }
            servers.finish()?;
        }
        if wants(Load::Drain) {
            drain::one_percent(start().await?, size, readings).await?;
        }
        if wants(Load::Drain) || wants(Load::Scale) {
            drain::half(start().await?, size, readings).await?;
        }
        if wants(Load::Foreground) {
            foreground::measure(start().await?, size, readings).await?;
        }
        // After the latencies, which a disk that has just freed gigabytes would distort.
        if wants(Load::Scale) {
            drain::half_of_tenfold(start().await?, size, readings).await?;
        }
        Ok(())
    }

    async fn ebb(&self) -> Result<Servers> {
        Servers::ebb(self.ebb.as_ref().context("no binary to measure")?).await
    }
}
