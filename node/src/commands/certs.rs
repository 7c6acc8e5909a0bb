//! `ebb certs`

use std::path::PathBuf;

use anyhow::Result;
use ports::tls::Host;

use super::{own_name, say, shell_word};
use crate::certs::{self, CertFolder, DEFAULT_DAYS};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// For each node, all the names and addresses that it is reached by, with commas between them
    #[arg(required = true, value_name = "HOST[,HOST...]", value_parser = node)]
    nodes: Vec<Node>,
    /// The folder of the CA, which gets a folder for each node
    #[arg(long, default_value = "certs")]
    dir: PathBuf,
    /// How long the nodes' certificates last
    #[arg(long, default_value_t = DEFAULT_DAYS, value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
}

#[derive(Clone, Debug)]
struct Node {
    name: Host,
    aliases: Vec<Host>,
}

fn node(text: &str) -> Result<Node, String> {
    let mut aliases = text.split(',').map(str::parse).collect::<Result<Vec<_>, _>>()?;
    Ok(Node { name: aliases.remove(0), aliases })
}

pub fn run(Arguments { nodes, dir, days }: Arguments) -> Result<()> {
    let (folder, ca) = (CertFolder::open(&dir)?, certs::ca_file(&dir));
    if folder.is_new {
        say(format!("Made a CA in {}. Keep its ca.key safe, and off the nodes.", dir.display()));
    }
    for Node { name, aliases } in &nodes {
        let until = folder.issue(name, aliases, days)?.until;
        let hosts: String = [name].into_iter().chain(aliases).map(|it| format!("{it}, ")).collect();
        let dir = folder.node_dir(name);
        say(format!("{} is for {hosts}and loopback, until {until}.", dir.display()));
    }
    let first = shell_word(&folder.node_dir(&nodes[0].name).to_string_lossy());
    say("Copy each folder to its node, and start the node with it:");
    say(format!("  {} start --tls-dir {first}", own_name()));
    say(format!("Clients check the nodes by {}.", ca.display()));
    Ok(())
}
