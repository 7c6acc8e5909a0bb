//! The nodes of the cluster, and the rules for joining and leaving it.
//!
//! ```text
//! Add ──▶ Joining ──Register──▶ Active ◀──SetOffline──▶ Offline
//!            └───────────────────┴──Delete──▶ Deleting ◀──┘
//!                                                └──Remove, once it holds nothing──▶ gone
//! ```
//!
//! A node's id is never given out again, so a removed node that returns is always recognized.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use cluster_config::balance::REPLICAS;
use cluster_config::{NodeId, TabletId};
use raftstore::Roster;
use serde::{Deserialize, Serialize};

use super::change::Draft;
use super::records::Key;
use super::{Catalog, Tablet};
use crate::{Code, Result};

/// Each node keeps a connection to every other, and a copy of the catalog.
const NODES_MAX: usize = 1024;

/// What a node says of itself. Addresses are `host:port`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeInfo {
    pub peer_address: String,
    /// These three are empty until the node has first started.
    pub sql_address: String,
    pub obkv_address: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub http_address: String,
    pub zone: Option<String>,
    /// Tells its folder from any other. It is known from the node's first start, and never changes.
    pub disk: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub info: NodeInfo,
    pub state: NodeState,
    /// Of a node that joined. It lets the node ask again, if the answer was lost.
    pub token: Option<JoinToken>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct JoinToken(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeState {
    /// It has an id, and has yet to receive the catalog.
    Joining,
    Active,
    /// It has been silent for `server_permanent_offline_time`.
    Offline,
    Deleting,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum NodeChange {
    /// Without `node`, it gets the next id.
    Add {
        node: Option<NodeId>,
        token: JoinToken,
        info: NodeInfo,
    },
    Register {
        node: NodeId,
        info: NodeInfo,
    },
    SetOffline {
        node: NodeId,
        is_offline: bool,
    },
    Delete(Vec<NodeId>),
    CancelDelete(Vec<NodeId>),
    Remove(NodeId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Membership {
    /// Its hosts are its voters. Every other node is a learner.
    pub meta: Tablet,
    removed: BTreeSet<NodeId>,
}

impl Default for Membership {
    fn default() -> Self {
        Self { meta: Tablet::new(TabletId::META, Vec::new()), removed: BTreeSet::new() }
    }
}

impl Catalog {
    pub(crate) fn members(&self) -> impl Iterator<Item = (NodeId, &Member)> {
        self.nodes.iter().map(|(id, member)| (*id, member))
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &NodeInfo)> {
        self.members().map(|(id, member)| (id, &member.info))
    }

    pub fn node(&self, id: NodeId) -> Option<&NodeInfo> {
        self.nodes.get(&id).map(|member| &member.info)
    }

    pub fn state_of(&self, id: NodeId) -> Option<NodeState> {
        self.nodes.get(&id).map(|member| member.state)
    }

    pub(crate) fn meta(&self) -> &Tablet {
        &self.membership.meta
    }

    /// Finds a node by its id, its peer address or its SQL address.
    pub(crate) fn node_named(&self, name: &str) -> Result<NodeId> {
        let by = |key: fn(NodeId, &NodeInfo) -> String| {
            self.nodes().find(|&(id, info)| key(id, info).eq_ignore_ascii_case(name.trim()))
        };
        let found = by(|id, _| id.to_string())
            .or_else(|| by(|_, info| info.peer_address.clone()))
            .or_else(|| by(|_, info| info.sql_address.clone()).filter(|_| !name.trim().is_empty()));
        found.map(|(id, _)| id).ok_or_else(|| unknown(name))
    }

    pub(crate) fn holder_of_token(&self, token: JoinToken) -> Option<NodeId> {
        self.members().find(|(_, member)| member.token == Some(token)).map(|(id, _)| id)
    }

    pub(crate) fn roster(&self) -> Roster {
        let absent = self.members().filter(|(_, member)| member.state != NodeState::Active);
        Roster {
            version: self.version(),
            cluster: Some(self.cluster_id),
            addresses: self.nodes().map(|(id, info)| (id, info.peer_address.clone())).collect(),
            disks: self.nodes().filter_map(|(id, info)| Some((id, info.disk?))).collect(),
            absent: absent.map(|(id, _)| id).collect(),
            removed: self.membership.removed.clone(),
        }
    }

    /// Cheap, and errs only towards `false`.
    pub(crate) fn has_same_nodes(&self, other: &Self) -> bool {
        self.nodes.ptr_eq(&other.nodes) && self.meta() == other.meta()
    }

    /// Whether nothing is placed on the node.
    pub(crate) fn is_emptied(&self, node: NodeId) -> bool {
        !self.groups().any(|tablet| tablet.hosts.contains(&node))
    }
}

impl Draft {
    pub(super) fn add_founders(&mut self, addresses: BTreeMap<NodeId, String>) {
        let voters = addresses.keys().copied().take(REPLICAS).collect();
        self.membership_mut().meta = Tablet::new(TabletId::META, voters);
        for (node, peer_address) in addresses {
            let info = NodeInfo { peer_address, ..NodeInfo::default() };
            self.put_node(node, Member { info, state: NodeState::Active, token: None });
        }
    }

    pub(super) fn change_nodes(&mut self, change: NodeChange) -> Result<()> {
        use NodeState::*;
        match change {
            NodeChange::Add { node, token, info } => self.add_node(node, token, info)?,
            NodeChange::Register { node, info } => {
                let known = &mut self.member_mut(node)?.info;
                if known.disk.is_some_and(|disk| Some(disk) != info.disk) {
                    return Err(Code::NOT_ALLOWED.error(format!("Node {node} had another folder")));
                }
                *known = info;
                self.shift(node, &[Joining, Offline], Active)?;
            }
            NodeChange::SetOffline { node, is_offline: true } => {
                self.shift(node, &[Active], Offline)?;
            }
            NodeChange::SetOffline { node, .. } => self.shift(node, &[Offline], Active)?,
            NodeChange::Delete(nodes) => self.delete_nodes(&nodes)?,
            NodeChange::CancelDelete(nodes) => {
                nodes.into_iter().try_for_each(|node| self.shift(node, &[Deleting], Active))?;
            }
            NodeChange::Remove(node) => self.remove_node(node),
        }
        Ok(())
    }

    fn add_node(&mut self, node: Option<NodeId>, token: JoinToken, info: NodeInfo) -> Result<()> {
        if self.catalog.holder_of_token(token).is_some() {
            return Ok(());
        }
        let Catalog { nodes, membership, .. } = &self.catalog;
        let last = nodes.keys().chain(&membership.removed).max().map_or(0, |id| id.0);
        let node = node.unwrap_or(NodeId(last.saturating_add(1)));
        self.check_address(&info.peer_address)?;
        let refusal = if nodes.contains_key(&node) || membership.removed.contains(&node) {
            format!("The id {node} has been used, and no id is used twice: leave 'node_id' out")
        } else if nodes.len() >= NODES_MAX {
            format!("A cluster has at most {NODES_MAX} nodes")
        } else {
            self.put_node(node, Member { info, state: NodeState::Joining, token: Some(token) });
            self.membership_mut().meta.begin_epoch();
            return Ok(());
        };
        Err(Code::NOT_ALLOWED.error(refusal))
    }

    fn check_address(&self, address: &str) -> Result<()> {
        let holder = self.catalog.members().find(|(_, it)| it.info.peer_address == address);
        let is_local = self.catalog.nodes().any(|(_, it)| is_loopback(&it.peer_address));
        match holder {
            Some((id, member)) if member.state == NodeState::Deleting => {
                Err(Code::NAME_BUSY.error(format!("Node {id} at {address} is still being removed")))
            }
            Some((id, _)) => Err(Code::NOT_ALLOWED.error(format!(
                "The address {address} belongs to node {id}. If that node has lost its data, run \
                 ALTER SYSTEM DELETE SERVER {id} as root@sys, and then join again"
            ))),
            None if is_loopback(address) && !is_local => Err(Code::NOT_ALLOWED.error(format!(
                "Other hosts cannot reach {address}: set 'peer_address' to an address of this host"
            ))),
            None => Ok(()),
        }
    }

    fn delete_nodes(&mut self, nodes: &[NodeId]) -> Result<()> {
        for &node in nodes {
            self.member_mut(node)?.state = NodeState::Deleting;
        }
        if !self.catalog.members().any(|(_, member)| member.state == NodeState::Active) {
            let message = "That would leave no node to hold the data: add another first";
            return Err(Code::NOT_ALLOWED.error(message));
        }
        Ok(())
    }

    /// The proposer may be late: the removal may have been cancelled, or a table placed there.
    fn remove_node(&mut self, node: NodeId) {
        if self.catalog.state_of(node) == Some(NodeState::Deleting) && self.catalog.is_emptied(node)
        {
            self.catalog.nodes.remove(&node);
            self.touched.insert(Key::Node(node));
            self.membership_mut().removed.insert(node);
            self.membership_mut().meta.begin_epoch();
        }
    }

    fn shift(&mut self, node: NodeId, from: &[NodeState], to: NodeState) -> Result<()> {
        let member = self.member_mut(node)?;
        if from.contains(&member.state) {
            member.state = to;
        }
        Ok(())
    }

    fn put_node(&mut self, node: NodeId, member: Member) {
        self.catalog.nodes.insert(node, member);
        self.touched.insert(Key::Node(node));
    }

    fn member_mut(&mut self, node: NodeId) -> Result<&mut Member> {
        self.touched.insert(Key::Node(node));
        self.catalog.nodes.get_mut(&node).ok_or_else(|| unknown(&node.to_string()))
    }

    pub(super) fn membership_mut(&mut self) -> &mut Membership {
        self.touched.insert(Key::Membership);
        &mut self.catalog.membership
    }
}

fn is_loopback(address: &str) -> bool {
    let is_ip = address.parse::<SocketAddr>().is_ok_and(|it| it.ip().is_loopback());
    is_ip || address.to_ascii_lowercase().starts_with("localhost:")
}

fn unknown(name: &str) -> crate::Error {
    Code::UNKNOWN_SERVER.error(format!(
        "Unknown server '{name:.64}': give an ID, or 'SVR_IP:SVR_PORT', from oceanbase.DBA_OB_SERVERS"
    ))
}
