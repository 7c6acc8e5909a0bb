//! `ebb import`

use std::path::PathBuf;

use anyhow::Result;

use super::say;
use crate::import::{self, Duplicates, Job};
use crate::login::{self, Login};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// An existing table, or DATABASE.TABLE
    table: String,
    /// CSV with a header, JSON Lines or a JSON array; - is standard input
    file: PathBuf,
    /// What to do with a row whose key is taken
    #[arg(long, default_value = "refuse")]
    duplicates: Duplicates,
    /// The zone of the file's times, such as +08:00 or Europe/Berlin [default: the tenant's]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<String>,
    /// Check the file, and load nothing
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    login: login::Arguments,
    #[command(flatten)]
    reading: tabular::Options,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { table, file, duplicates, time_zone, check, login, reading } = arguments;
    let login = Login::new(login)?;
    let job = Job { login, table, file, duplicates, time_zone, only_checks: check, reading };
    import::run(job).await.map(say)
}
