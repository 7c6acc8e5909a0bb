//! The shape of a local cluster: its nodes, and from them its addresses and its files.

mod addresses;
mod paths;

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cluster_config::NodeId;
use serde::{Deserialize, Serialize};

use super::ports::{PORTS_PER_NODE, PROXIED_NODES_MAX};
use crate::terminal::counted;

/// Those that were removed count too, since ids are never reused.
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
    /// Make certificates, use TLS between the nodes and offer it to clients; it is remembered
    #[arg(long, value_name = "true|false", num_args = 0..=1, default_missing_value = "true")]
    pub tls: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    #[serde(skip)]
    pub dir: PathBuf,
    /// Random, so that two local clusters never take each other's nodes for their own.
    pub cluster_name: String,
    pub base_port: u16,
    /// Whether the nodes reach each other through the proxy.
    #[serde(default)]
    pub faults: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tls: bool,
    /// The nodes from 1 to this founded the cluster. The others joined it.
    founders: u32,
    /// The highest id that was ever given.
    last_id: u32,
    /// In the order of their ids.
    nodes: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    pub id: NodeId,
    pub zone: Option<String>,
    /// Which of the proxy's ports it dials, from 1. A later node may get it once this one is gone.
    lane: u32,
    /// The `add` that made it has not returned.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adding: bool,
}

impl Layout {
    pub fn new(dir: &Path, shape: Shape) -> Result<Self> {
        let founders = shape.nodes.unwrap_or(DEFAULT_NODES);
        let founder = |id| Entry { id: NodeId(id), zone: None, lane: id, adding: false };
        let layout = Self {
            dir: dir.to_owned(),
            cluster_name: format!("local-{:08x}", fastrand::u32(..)),
            base_port: shape.base_port.unwrap_or(DEFAULT_BASE_PORT),
            faults: shape.faults,
            tls: shape.tls.unwrap_or(false),
            founders,
            last_id: founders,
            nodes: (1..=founders.min(NODES_MAX)).map(founder).collect(),
        };
        layout.checked()
    }

    pub(super) fn reshaped(&self, shape: Shape, is_running: bool) -> Result<Self> {
        let base_port = shape.base_port.unwrap_or(self.base_port);
        let tls = shape.tls.unwrap_or(self.tls);
        let count = self.nodes.len();
        if shape.nodes.is_some_and(|wanted| wanted as usize != count) {
            ensure!(
                !self.nodes().any(|node| self.data_dir(node).exists()),
                "the cluster in {} has {}: leave --nodes out, and use \
                 `ebb cluster add` or `remove` to change that",
                self.dir.display(),
                counted(count as u64, "node"),
            );
            return Self::new(
                &self.dir,
                Shape { base_port: Some(base_port), tls: Some(tls), ..shape },
            );
        }
        let mut layout = Self { base_port, faults: shape.faults, tls, ..self.clone() };
        if !is_running {
            layout.nodes.iter_mut().zip(1..).for_each(|(entry, lane)| entry.lane = lane);
        }
        layout.checked()
    }

    /// With the next id, which is [`Self::adding`].
    pub(super) fn with_new_node(&self, zone: Option<&str>) -> Result<Self> {
        ensure!(
            self.last_id < NODES_MAX,
            "this cluster has used all the {NODES_MAX} node ids that a local one has"
        );
        let taken: BTreeSet<_> = self.nodes.iter().map(|entry| entry.lane).collect();
        let lane = (1..NODES_MAX).find(|lane| !taken.contains(lane)).unwrap_or(NODES_MAX);
        let mut layout = Self { last_id: self.last_id + 1, ..self.clone() };
        let (id, zone) = (NodeId(layout.last_id), zone.map(str::to_owned));
        layout.nodes.push(Entry { id, zone, lane, adding: true });
        layout.checked()
    }

    /// Takes back [`Self::with_new_node`], for a node that the cluster has never met.
    pub(super) fn withdraw_new_node(&mut self) {
        self.forget(NodeId(self.last_id));
        self.last_id -= 1;
    }

    pub(super) fn finish_adding(&mut self) {
        self.nodes.iter_mut().for_each(|entry| entry.adding = false);
    }

    pub(super) fn forget(&mut self, node: NodeId) {
        self.nodes.retain(|entry| entry.id != node);
    }

    fn checked(self) -> Result<Self> {
        let Self { last_id, base_port, .. } = self;
        let is_given = |id| (1..=last_id).contains(&id);
        ensure!(
            last_id <= NODES_MAX
                && is_given(self.founders)
                && !self.nodes.is_empty()
                && self.nodes().all(|node| is_given(node.0)),
            "a local cluster has 1 to {NODES_MAX} nodes"
        );
        ensure!(
            !self.faults || self.nodes.iter().all(|it| (1..=PROXIED_NODES_MAX).contains(&it.lane)),
            "a cluster with --faults has at most {PROXIED_NODES_MAX} nodes"
        );
        let base_max = u16::MAX - PORTS_PER_NODE * last_id as u16;
        ensure!(
            (1..=base_max).contains(&base_port),
            "the base port for {last_id} nodes is from 1 to {base_max}, not {base_port}"
        );
        // A node takes its folder as a setting, and settings are text.
        let dir = path::absolute(&self.dir)?;
        ensure!(dir.to_str().is_some(), "{dir:?} is not UTF-8: choose another --dir");
        Ok(self)
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        Vec::from_iter(self.nodes.iter().map(|entry| entry.id)).into_iter()
    }

    pub(super) fn entry(&self, node: NodeId) -> Result<&Entry> {
        if let Some(entry) = self.nodes.iter().find(|entry| entry.id == node) {
            return Ok(entry);
        }
        let ids: Vec<_> = self.nodes().map(|id| id.to_string()).collect();
        let why = if self.had(node) { "it was removed, and " } else { "" };
        bail!("there is no node {node}: {why}the cluster has {}", ids.join(", "))
    }

    /// Whether the id was given to a node that is gone.
    pub(super) fn had(&self, node: NodeId) -> bool {
        (1..=self.last_id).contains(&node.0) && !self.nodes().any(|id| id == node)
    }

    /// The node of an `add` that has not returned.
    pub fn adding(&self) -> Option<NodeId> {
        self.nodes.iter().find(|entry| entry.adding).map(|entry| entry.id)
    }

    /// That node, if an `add` with this zone goes on with it.
    pub fn taken_up_by(&self, zone: Option<&str>) -> Option<NodeId> {
        let fits = |entry: &&Entry| zone.is_none() || zone == entry.zone.as_deref();
        self.nodes.iter().find(|entry| entry.adding).filter(fits).map(|entry| entry.id)
    }

    /// The id that the next new node will get.
    pub fn next_id(&self) -> NodeId {
        NodeId(self.last_id + 1)
    }
}
