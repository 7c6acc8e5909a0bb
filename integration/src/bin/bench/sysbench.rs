//! sysbench, with its connections spread over all of a system's nodes.

use std::fmt;

use anyhow::{Context, Result};
use tokio::process::Command;

use crate::output_of;

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Size {
    /// Rows in the table
    #[arg(long, default_value_t = 200_000)]
    rows: u64,
    /// Client connections
    #[arg(long, default_value_t = 64)]
    threads: u32,
    /// How long each load runs
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    pub seconds: u32,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows, {} connections, {} s a load", self.rows, self.threads, self.seconds)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub per_second: f64,
    pub p99_ms: f64,
}

pub struct Target {
    pub ports: Vec<u16>,
    pub user: &'static str,
    pub tablets: Option<u32>,
}

impl Target {
    /// Loads the table once, then runs each script on it.
    pub async fn measure(&self, scripts: &[&str], size: Size) -> Result<Vec<Figures>> {
        let mut measured = Vec::new();
        if let Some(script) = scripts.first() {
            eprintln!("  loading {} rows", size.rows);
            output_of(self.command(script, size).args(["--threads=1", "prepare"])).await?;
        }
        for script in scripts {
            let mut run = self.command(script, size);
            run.args([format!("--threads={}", size.threads), format!("--time={}", size.seconds)]);
            let report = output_of(run.args(["--percentile=99", "run"])).await?;
            let figures = parse(&report).with_context(|| format!("no figures in:\n{report}"))?;
            eprintln!("  {script}: {:.0} a second", figures.per_second);
            measured.push(figures);
        }
        Ok(measured)
    }

    fn command(&self, script: &str, size: Size) -> Command {
        let ports: Vec<_> = self.ports.iter().map(u16::to_string).collect();
        let mut command = Command::new("sysbench");
        command.args([script, "--db-driver=mysql", "--mysql-host=127.0.0.1", "--mysql-db=test"]);
        command.arg(format!("--mysql-port={}", ports.join(",")));
        command.arg(format!("--mysql-user={}", self.user));
        command.arg(format!("--table-size={}", size.rows));
        command.args(["--auto_inc=off", "--create_secondary=off", "--rand-type=uniform"]);
        if let Some(tablets) = self.tablets {
            // sysbench has no flag for partitions, but pastes the engine's name inside a comment.
            let clause = format!("partition by hash(id) partitions {tablets}");
            command.arg(format!("--mysql_storage_engine=innodb */ {clause} /*"));
        }
        command
    }
}

/// Reads `transactions: 300 (30.00 per sec.)` and `99th percentile: 4.10`.
fn parse(report: &str) -> Option<Figures> {
    let number = |text: &str| text.split_whitespace().next()?.parse().ok();
    Some(Figures {
        per_second: number(report.split_once("transactions:")?.1.split_once('(')?.1)?,
        p99_ms: number(report.split_once("99th percentile:")?.1)?,
    })
}
