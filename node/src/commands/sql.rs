//! `ebb sql`

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStringExt;

use anyhow::Result;
use tabular::text::{Encoding, encoding_named};

use crate::login::{self, Login};
use crate::shell::{self, Format, OnError, Style};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The database to use, as with -D
    #[arg(id = "name", value_name = "DATABASE", conflicts_with = "database")]
    database: Option<String>,
    /// Run these statements, and exit
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    execute: Option<OsString>,
    /// How to print results
    #[arg(long, default_value = "table")]
    format: Format,
    /// Of the script on standard input, such as windows-1252 or gbk [default: UTF-8 or UTF-16]
    #[arg(long, value_parser = encoding_named, conflicts_with = "execute")]
    encoding: Option<&'static Encoding>,
    /// Go on after an error in a script; the exit status is still 1
    #[arg(short, long)]
    force: bool,
    /// Print each statement's row count and time, as at the prompt
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    login: login::Arguments,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { database, execute, format, encoding, force, verbose, mut login } = arguments;
    login.database = login.database.or(database);
    let (login, style) = (Login::new(login)?, Style { format, summarizes: verbose });
    let on_error = if force { OnError::GoOn } else { OnError::Stop };
    match execute {
        Some(text) => {
            shell::run_script(login, style, on_error, io::Cursor::new(text.into_vec()), None).await
        }
        None if io::stdin().is_terminal() => {
            shell::converse(login, Style { summarizes: true, ..style }).await
        }
        None => shell::run_script(login, style, on_error, io::stdin(), encoding).await,
    }
}
