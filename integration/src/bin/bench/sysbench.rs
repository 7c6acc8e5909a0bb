//! sysbench, with its connections spread over all of a system's nodes.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use tokio::process::Command;

use crate::Size;
use crate::programs::output_of;
use crate::servers::Servers;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figures {
    pub per_second: f64,
    pub p99_ms: f64,
}

pub struct Sysbench {
    script: String,
    addresses: Vec<SocketAddr>,
    /// Of two with one name, the later counts.
    options: Vec<(&'static str, String)>,
}

impl Sysbench {
    /// `script` is one of sysbench's own, or the path of another.
    pub fn new(script: &str, servers: &Servers, size: Size) -> Self {
        Self { script: script.to_owned(), addresses: servers.addresses(), options: Vec::new() }
            .with("mysql-user", servers.user())
            .with("threads", size.threads)
            .with("time", size.seconds)
    }

    /// For one of sysbench's own scripts.
    pub fn oltp(script: &str, servers: &Servers, size: Size) -> Self {
        Self::new(script, servers, size)
            .with("table-size", size.rows)
            .with("auto_inc", "off")
            .with("create_secondary", "off")
    }

    pub fn with(mut self, option: &'static str, value: impl ToString) -> Self {
        self.options.retain(|(name, _)| *name != option);
        self.options.push((option, value.to_string()));
        self
    }

    pub fn on_one_node(mut self) -> Self {
        self.addresses.truncate(1);
        self
    }

    pub async fn run(self) -> Result<Figures> {
        let report = self.execute("run").await?;
        totals(&report).with_context(|| format!("no figures in:\n{report}"))
    }

    /// The figures of each period of so many seconds.
    pub async fn run_in_periods(self, seconds: u64) -> Result<Vec<Figures>> {
        let report = self.with("report-interval", seconds).execute("run").await?;
        Ok(report.lines().filter_map(period).collect())
    }

    pub async fn execute(self, verb: &str) -> Result<String> {
        let ports: Vec<_> = self.addresses.iter().map(|it| it.port().to_string()).collect();
        let mut command = Command::new("sysbench");
        command.args([&self.script, "--db-driver=mysql", "--mysql-db=test", "--percentile=99"]);
        command.args(["--rand-type=uniform", "--mysql-host=127.0.0.1"]);
        command.arg(format!("--mysql-port={}", ports.join(",")));
        command.args(self.options.iter().map(|(name, value)| format!("--{name}={value}")));
        output_of(command.arg(verb)).await
    }
}

fn number_after(text: &str, label: &str) -> Option<f64> {
    text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

/// Reads `transactions: 300 (30.00 per sec.)` and `99th percentile: 4.10`.
fn totals(report: &str) -> Option<Figures> {
    Some(Figures {
        per_second: number_after(report.split_once("transactions:")?.1, "(")?,
        p99_ms: number_after(report, "99th percentile:")?,
    })
}

/// Reads `[ 10s ] thds: 64 tps: 30.00 qps: … lat (ms,99%): 4.10 …`.
fn period(line: &str) -> Option<Figures> {
    let (per_second, p99_ms) = (number_after(line, "tps:")?, number_after(line, "(ms,99%):")?);
    Some(Figures { per_second, p99_ms })
}
