//! Brings a replica to life, from its files or from nothing.

use std::sync::Arc;

use actix::Actor;
use cluster_config::{ReplicaId, TabletId, TenantId};
use parking_lot::Mutex;
use raft::eraftpb::ConfState;
use slog::{Drain, Level, Logger, o};
use tokio::sync::watch;

use super::actor::{Outlets, ReplicaActor};
use super::consensus::Consensus;
use super::{Applier, Replica};
use crate::audit::Checksums;
use crate::log::ReplicaLog;
use crate::node::Node;
use crate::{MachineFactory, StorageError};

#[derive(Clone)]
pub struct ReplicaSpec {
    pub tablet: TabletId,
    /// Whose memstore the replica counts towards.
    pub tenant: TenantId,
    /// The same on every member. The first is the founder, which leads at first if it is up.
    pub voters: Vec<ReplicaId>,
    pub learners: Vec<ReplicaId>,
    pub machine: MachineFactory,
}

/// Blocks on the disk.
pub fn open(node: &Arc<Node>, spec: ReplicaSpec) -> Result<Replica, StorageError> {
    let ReplicaSpec { tablet, tenant, voters, learners, machine } = spec;
    let id = voters.iter().chain(&learners).copied().find(|id| id.node() == node.id());
    let id = id.expect("a node opens only the replicas that are placed on it");
    let members = ConfState::from((voters.iter().map(|id| id.0), learners.iter().map(|id| id.0)));

    let state = node.log.state(tablet)?.unwrap_or_else(ReplicaLog::founding_state);
    let account = node.account(tenant);
    let tree = node.forest.open_tree(node.forest.folder(tablet, state.tree), account.clone())?;
    let mut applier = Applier::open(Arc::new(tree), &machine)?;
    let log = ReplicaLog::open(tablet, node.log.clone(), state, members, applier.index())?;

    let logger = node.logger.new(o!("tablet" => tablet.0));
    // raft-rs narrates every vote at the level of information.
    let raft_logger = Logger::root(logger.clone().filter_level(Level::Error).ignore_res(), o!());
    let consensus =
        Consensus::new(id, voters.first() == Some(&id), log, applier.index(), &raft_logger)
            .map_err(|error| {
                StorageError::Undecodable(format!("state of tablet {tablet}: {error}"))
            })?;

    let status = Arc::new(Mutex::new(consensus.status()));
    let (views, view) = watch::channel(applier.view());
    let checksums = Arc::<Checksums>::default();
    let outlets = Outlets { status: status.clone(), views, checksums: checksums.clone(), logger };
    let actor =
        ReplicaActor::new(node.clone(), tablet, account.clone(), consensus, applier, outlets);
    let arbiter = &node.arbiters[node.arbiter_of(tablet)];
    Ok(Replica {
        tablet,
        tenant,
        account,
        voters: voters.iter().map(|id| id.node()).collect(),
        machine,
        freshness: Mutex::default(),
        checksums,
        flush_turn: Default::default(),
        compaction_turn: Default::default(),
        mailbox: ReplicaActor::start_in_arbiter(arbiter, |_| actor),
        status,
        view,
    })
}
