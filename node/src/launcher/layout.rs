//! The shape of a local cluster, and where its files are.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cluster_config::NodeId;
use cluster_config::settings::{self, Members};
use serde::{Deserialize, Serialize};

use super::ports::{self, PORTS_PER_NODE, PROXIED_NODES_MAX, Port};
use crate::files;

const LAYOUT_FILE: &str = "cluster.toml";
const NODES_MAX: u32 = 64;
const DEFAULT_NODES: u32 = 3;
const DEFAULT_BASE_PORT: u16 = 2881;

/// What `up` is asked for. What is left out stays as it was, or takes its default.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Shape {
    /// How many nodes a new cluster has [default: 3]
    #[arg(long, value_name = "COUNT")]
    pub nodes: Option<u32>,
    /// The first node's SQL port; each node takes the next ten ports [default: 2881]
    #[arg(long, value_name = "PORT")]
    pub base_port: Option<u16>,
    /// Allow `pause`, `isolate` and `lag`, until the cluster is next down
    #[arg(long)]
    pub faults: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    #[serde(skip)]
    pub dir: PathBuf,
    /// Random, so that two local clusters never take each other's nodes for their own.
    pub cluster_name: String,
    nodes: u32,
    pub base_port: u16,
    /// Whether the nodes reach each other through the proxy.
    #[serde(default)]
    pub faults: bool,
}

impl Layout {
    pub(super) fn load(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(LAYOUT_FILE);
        let parse = |text: String| {
            let stored: Self = toml::from_str(&text)?;
            Self { dir: dir.to_owned(), ..stored }.checked()
        };
        let layout =
            files::read(&path).map_err(Into::into).and_then(|text| text.map(parse).transpose());
        layout.with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn new(dir: &Path, shape: Shape) -> Result<Self> {
        let cluster_name = format!("local-{:08x}", fastrand::u32(..));
        let nodes = shape.nodes.unwrap_or(DEFAULT_NODES);
        let base_port = shape.base_port.unwrap_or(DEFAULT_BASE_PORT);
        Self { dir: dir.to_owned(), cluster_name, nodes, base_port, faults: shape.faults }.checked()
    }

    pub(super) fn reshaped(&self, shape: Shape) -> Result<Self> {
        let nodes = shape.nodes.unwrap_or(self.nodes);
        let holds_data = self.nodes().any(|node| self.data_dir(node).exists());
        ensure!(
            nodes == self.nodes || !holds_data,
            "the cluster in {} was created with --nodes {}: leave that out, or choose another --dir",
            self.dir.display(),
            self.nodes,
        );
        let base_port = shape.base_port.unwrap_or(self.base_port);
        Self { nodes, base_port, faults: shape.faults, ..self.clone() }.checked()
    }

    fn checked(self) -> Result<Self> {
        let Self { nodes, base_port, .. } = self;
        ensure!((1..=NODES_MAX).contains(&nodes), "a local cluster has 1 to {NODES_MAX} nodes");
        ensure!(
            !self.faults || nodes <= PROXIED_NODES_MAX,
            "a cluster with --faults has at most {PROXIED_NODES_MAX} nodes"
        );
        let base_max = u16::MAX - PORTS_PER_NODE * nodes as u16;
        ensure!(
            (1..=base_max).contains(&base_port),
            "the base port for {nodes} nodes is from 1 to {base_max}, not {base_port}"
        );
        Ok(self)
    }

    pub(super) fn save(&self) -> Result<()> {
        let save = || {
            files::create_folder(&self.dir)?;
            if !self.settings_file().exists() {
                files::replace(&self.settings_file(), &self.first_settings())?;
            }
            anyhow::Ok(files::replace(&self.dir.join(LAYOUT_FILE), &toml::to_string(self)?)?)
        };
        save().with_context(|| format!("cannot write to {}", self.dir.display()))
    }

    fn first_settings(&self) -> String {
        let threads = (settings::cores() / self.nodes as usize).max(1);
        format!(
            "# Settings for every node of this cluster. A node reads them when it starts.\n\n\
             # The nodes share this machine's cores.\n\
             worker_threads = {threads}\n"
        )
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        (1..self.nodes + 1).map(NodeId)
    }

    pub(super) fn ensure_has(&self, node: NodeId) -> Result<()> {
        let last = self.nodes;
        ensure!((1..=last).contains(&node.0), "there is no node {node}: they are 1 to {last}");
        Ok(())
    }

    /// The addresses at which `from` finds each node.
    pub(super) fn members(&self, from: NodeId) -> Members {
        let address = |to| match self.faults && from != to {
            true => self.link_address(from, to),
            false => self.address(to, Port::Peer),
        };
        self.nodes().map(|to| (to, address(to).to_string())).collect()
    }

    /// Where the proxy takes the connections that `from` opens to `to`.
    pub(super) fn link_address(&self, from: NodeId, to: NodeId) -> SocketAddr {
        ports::link_address(self.base_port, from, to)
    }

    /// Where the proxy takes orders: the port of a link that no node needs.
    pub(super) fn proxy_address(&self) -> SocketAddr {
        self.link_address(NodeId(1), NodeId(1))
    }

    pub fn address(&self, node: NodeId, port: Port) -> SocketAddr {
        port.address(self.base_port, node)
    }

    pub fn data_dir(&self, node: NodeId) -> PathBuf {
        self.dir.join(format!("node-{node}"))
    }

    /// Beside the data folder, so that a folder which is refused stays untouched.
    pub fn log_file(&self, node: NodeId) -> PathBuf {
        self.data_dir(node).with_extension("log")
    }

    pub fn settings_file(&self) -> PathBuf {
        self.dir.join("settings.toml")
    }
}
