//! The `ebb` command: a node (`server`), a cluster of them on one machine ([`launcher`]), two
//! clients (`shell` and `import`), and the command line over them all (`commands`).
//!
//! This crate only wires. Every rule about rows, expiry and replication lives in the crates below.
//! It is a library so that tests can drive the launcher, and can build a node with their own
//! [`Seams`]. The `ebb` binary passes the real ones, so it holds no fault hook to switch on.

mod certs;
pub mod client;
mod commands;
mod files;
mod folder;
pub mod grid;
mod health;
mod import;
pub mod launcher;
mod lock;
mod login;
mod server;
mod shell;
mod signals;
mod terminal;

use std::io::{self, Write};
use std::process::{self, ExitCode};

use clap::Parser;
use raftstore::Seams;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Begins a failed command's last words, by which the launcher finds them in a node's log.
const ERROR_PREFIX: &str = "error: ";

pub fn main(seams: Seams) -> ExitCode {
    abort_on_panic();
    match commands::Command::parse().run(seams) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // One write, so that a log line from another thread cannot split it.
            _ = io::stderr().write_all(format!("{ERROR_PREFIX}{error:#}\n").as_bytes());
            ExitCode::FAILURE
        }
    }
}

/// A node that has lost a thread would look alive and do nothing. A dead one is failed over.
fn abort_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::abort();
    }));
}
