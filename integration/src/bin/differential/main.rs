//! Runs random statements on Ebb and on MariaDB, and reports where their answers differ.
//!
//! A seed fixes a table and the statements for it, which `grammar.txt` spells out. After each write
//! the two tables are compared too. `known.toml` lists the differences that are meant.

mod answer;
mod grammar;
mod known;
mod mariadb;
mod pair;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use cluster_config::NodeId;
use integration::TestCluster;

use self::grammar::Grammar;
use self::known::Known;
use self::mariadb::MariaDb;
use self::pair::Pair;

/// Compares Ebb with MariaDB on random single-table statements. It needs mariadb-server.
#[derive(Debug, Parser)]
#[command(after_help = "Exits with 1 if the two differ.")]
struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many seeds to run, each with a table of its own
    #[arg(long, default_value_t = 200)]
    seeds: u64,
    /// Cut this many differences down to the statements that they need
    #[arg(long, default_value_t = 5)]
    repros: usize,
    /// Read grammar.txt and known.toml from this folder, to try changes without a build
    #[arg(long, value_name = "DIR")]
    rules: Option<PathBuf>,
    /// The binary to test [default: the `ebb` beside this program]
    #[arg(long, value_name = "PATH")]
    ebb: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    // Dropping the run kills whatever it has started.
    tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
        outcome = run(Arguments::parse()) => outcome,
    }
}

async fn run(Arguments { seed, seeds, repros, rules, ebb }: Arguments) -> Result<ExitCode> {
    let read = |name: &str, built_in: &str| match &rules {
        Some(dir) => std::fs::read_to_string(dir.join(name)),
        None => Ok(built_in.to_owned()),
    };
    let grammar = Grammar::parse(&read("grammar.txt", include_str!("grammar.txt"))?)?;
    let known: Known = toml::from_str(&read("known.toml", include_str!("known.toml"))?)?;
    let ebb = ebb.unwrap_or(std::env::current_exe()?.with_file_name("ebb"));
    let (cluster, mariadb) = tokio::try_join!(TestCluster::up(&ebb, 1, &[]), MariaDb::up())?;
    let mut pair = Pair::new(cluster.session(NodeId(1)).await?, mariadb.connect().await?, known);

    let mut found = 0;
    for seed in seed..seed.saturating_add(seeds) {
        let script = grammar.script(seed)?;
        for difference in pair.play(&script).await? {
            found += 1;
            println!("-- Seed {seed}");
            let steps = match found <= repros {
                true => pair.shrink(&script[..=difference.step]).await?,
                false => vec![script[0].clone(), script[difference.step].clone()],
            };
            steps.iter().for_each(|statement| println!("{statement};"));
            println!("{difference}\n");
        }
    }
    println!("{seeds} seeds: {}; {found} differences", pair.tally);
    cluster.finish()?;
    Ok(if found == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
