//! The command line: what each command takes, and what it prints.

mod certs;
mod cluster;
mod completions;
mod demo;
mod examples;
mod import;
mod sql;
mod start;

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use raftstore::Seams;

use crate::launcher::{LocalCluster, Port};

/// A replicated table store for data that expires
#[derive(Debug, clap::Parser)]
#[command(name = "ebb", version, after_help = examples::EBB)]
pub enum Command {
    /// Watch rows expire on a temporary three-node cluster
    #[command(after_help = examples::DEMO)]
    Demo(demo::Arguments),
    /// Run a cluster on this machine
    #[command(after_help = examples::CLUSTER)]
    Cluster(cluster::Arguments),
    /// Run one node; alone, it is a one-node cluster
    #[command(after_help = examples::START)]
    Start(start::Arguments),
    /// Make the certificates of a cluster, for TLS
    #[command(after_help = examples::CERTS)]
    Certs(certs::Arguments),
    /// Run SQL: at a prompt, from -e, or from standard input
    #[command(after_help = examples::SQL)]
    Sql(sql::Arguments),
    /// Load a CSV or JSON file into a table
    #[command(after_help = examples::IMPORT)]
    Import(Box<import::Arguments>),
    /// Print a script with which a shell completes ebb's commands
    #[command(after_help = examples::COMPLETIONS)]
    Completions(completions::Arguments),
    /// For a node: run the document API's scripts
    #[command(name = documents::ENGINE_COMMAND, hide = true)]
    ScriptEngine,
}

impl Command {
    pub fn run(self, seams: Seams) -> Result<()> {
        match self {
            Self::Demo(arguments) => block_on(demo::run(arguments)),
            Self::Cluster(arguments) => block_on(cluster::run(arguments)),
            Self::Start(arguments) => start::run(arguments, seams),
            Self::Certs(arguments) => certs::run(arguments),
            Self::Sql(arguments) => block_on(sql::run(arguments)),
            Self::Import(arguments) => block_on(import::run(*arguments)),
            Self::Completions(arguments) => {
                completions::run(arguments);
                Ok(())
            }
            Self::ScriptEngine => Ok(documents::run_engine()?),
        }
    }
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}

/// Prints a line. A reader that has gone, as in `| head`, must not stop a job half done.
fn say(line: impl Display) {
    _ = writeln!(io::stdout(), "{line}");
}

/// What to paste to connect to a running cluster.
fn say_how_to_connect(cluster: &LocalCluster) {
    let Some(node) = cluster.layout.nodes().next() else { return };
    let address = cluster.layout.address(node, Port::Sql);
    let ca = cluster.layout.ca_file().map(|path| shell_word(&path.to_string_lossy()));
    let (scheme, checked, verified) = match &ca {
        Some(ca) => ("https", format!(" --ssl-ca={ca}"), " --ssl-verify-server-cert"),
        None => ("http", String::new(), ""),
    };
    let (host, port) = (address.ip(), address.port());
    let shell = format!("{} sql -P{port}{checked}", own_name());
    say("Connect to any node with Ebb's shell, or with any MySQL client:");
    say(format!("  {shell}"));
    say(format!("  mariadb -h{host} -P{port} -uroot@test{checked}{verified} test"));
    let [obkv, http] = [Port::Obkv, Port::Http].map(|port| cluster.layout.address(node, port));
    say(format!("OBKV clients log in as root@test#ebb, at {obkv} or by way of:"));
    say(format!("  'http://{http}/services?Action=ObRootServiceInfo&ObRegion=ebb&database=test'"));
    let trusting = ca.map(|ca| format!(", the CA {ca}")).unwrap_or_default();
    say(format!(
        "Document clients take the endpoint {scheme}://{http}{trusting} and the key from:"
    ));
    say(format!("  {shell} -e 'SHOW DOCUMENT KEY'"));
    // Loopback needs no TLS, and a browser would not know the cluster's CA.
    say("Watch it in a browser, as root@test or root@sys:");
    say(format!("  http://{http}/ui/"));
}

/// What to paste to stop it.
fn say_how_to_stop(cluster: &LocalCluster) {
    let dir = cluster.layout.dir.to_string_lossy();
    say("Stop it with:");
    match &*dir {
        cluster::DEFAULT_DIR => say(format!("  {} cluster down", own_name())),
        dir if dir.starts_with('-') => {
            say(format!("  {} cluster down --dir={}", own_name(), shell_word(dir)));
        }
        dir => say(format!("  {} cluster down --dir {}", own_name(), shell_word(dir))),
    }
}

/// This program as it was called. After `cargo run`, a bare `ebb` would not be found.
fn own_name() -> String {
    shell_word(&std::env::args_os().next().unwrap_or("ebb".into()).to_string_lossy())
}

fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_command_line_is_consistent() {
        Command::command().debug_assert();
    }

    #[test]
    fn a_folder_name_stays_one_word_when_pasted() {
        assert_eq!(shell_word("/tmp/ebb-1"), "/tmp/ebb-1");
        assert_eq!(shell_word("it's $HOME"), r"'it'\''s $HOME'");
    }
}
