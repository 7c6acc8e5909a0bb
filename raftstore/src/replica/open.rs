//! Brings a replica to life, from its files or from nothing.
//!
//! Opening writes nothing. A new replica has promised nothing until its first vote or entry, which
//! is synced with those of other groups, and its tree has no files until it needs them.

use std::sync::Arc;

use actix::dev::channel::channel;
use actix::{Addr, ArbiterHandle, Context};
use cluster_config::{ReplicaId, TabletId, TenantId};
use parking_lot::Mutex;
use slog::{Drain, Level, Logger, o};
use tokio::sync::watch;

use super::actor::{Outlets, ReplicaActor, report_damage};
use super::consensus::Consensus;
use super::handle::Board;
use super::{Applier, Replica};
use crate::audit::Checksums;
use crate::log::ReplicaLog;
use crate::node::Node;
use crate::storage::Tree;
use crate::{MachineFactory, Members, StorageError};

#[derive(Clone)]
pub struct ReplicaSpec {
    pub tablet: TabletId,
    /// Whose memstore the replica counts towards.
    pub tenant: TenantId,
    pub id: ReplicaId,
    /// The group's first members, the same on each of them. The first voter leads at first if it
    /// is up. They count only if nothing is stored. A replica that is not among them starts blank,
    /// and waits for a snapshot.
    pub founders: Option<Members>,
    pub machine: MachineFactory,
}

/// Opens the stored generation if there is one. Blocks on the disk.
pub fn open(node: &Arc<Node>, spec: ReplicaSpec) -> Result<Replica, StorageError> {
    let ReplicaSpec { tablet, tenant, id, founders, machine } = spec;
    assert_eq!(id.node(), node.id(), "a node opens only the replicas that are placed on it");
    let founders = founders.filter(|founders| founders.contains(id));
    let state = node.log.state(tablet)?;
    let state = state.unwrap_or_else(|| ReplicaLog::first_state(id.generation(), founders));
    let id = ReplicaId::new(node.id(), state.generation);
    let mut log = ReplicaLog::open(tablet, node.log.clone(), state)?;

    let (account, logger) = (node.account(tenant), node.logger.new(o!("tablet" => tablet.0)));
    let folder = node.forest.folder(tablet, log.tree());
    let opened = (!log.is_blank()).then(|| {
        let tree = node.forest.open_tree(folder.clone(), account.clone())?;
        resume(tablet, tree, &log, &machine)
    });
    let mut applier = match opened.transpose() {
        Err(StorageError::Damaged(what)) => {
            report_damage(&logger, &what);
            None
        }
        opened => opened?,
    };
    log.set_damaged(applier.is_none() && !log.is_blank());
    let applied = applier.as_ref().map_or(0, Applier::index);
    log.raise_commit(applied);

    // raft-rs narrates every vote at the level of information.
    let raft_logger = Logger::root(logger.clone().filter_level(Level::Error).ignore_res(), o!());
    let consensus = Consensus::new(id, log, applied, &raft_logger)
        .map_err(|error| StorageError::Undecodable(format!("state of tablet {tablet}: {error}")))?;

    let board = Arc::new(Mutex::new(Board::new(consensus.status())));
    let (views, view) = watch::channel(applier.as_mut().map(Applier::view));
    let checksums = Arc::<Checksums>::default();
    let outlets = Outlets { board: board.clone(), views, checksums: checksums.clone(), logger };
    let actor = ReplicaActor::new(
        node.clone(),
        tablet,
        account.clone(),
        consensus,
        folder,
        applier,
        outlets,
    );
    let arbiter = &node.arbiters[node.arbiter_of(tablet)];
    Ok(Replica {
        tablet,
        id,
        tenant,
        account,
        machine,
        freshness: Mutex::default(),
        checksums,
        flush_turn: Default::default(),
        compaction_turn: Default::default(),
        mailbox: start(actor, arbiter),
        board,
        view,
    })
}

/// `Actor::start_in_arbiter` holds the arbiter's queue up until all its tasks have had a turn, so
/// the time to start many actors would grow with the square of their number.
fn start(actor: ReplicaActor, arbiter: &ArbiterHandle) -> Addr<ReplicaActor> {
    let (sender, receiver) = channel(0);
    arbiter.spawn(async move { _ = Context::with_receiver(receiver).run(actor) });
    Addr::new(sender)
}

/// A tree that was damaged gets another chance, since its files may have been put back.
fn resume(
    tablet: TabletId,
    tree: Tree,
    log: &ReplicaLog,
    machine: &MachineFactory,
) -> Result<Applier, StorageError> {
    if log.is_damaged() {
        tree.verify()?;
    }
    let applier = Applier::open(Arc::new(tree), machine)?;
    let (applied, folder) = (applier.index(), applier.tree().folder.path().display());
    if applied < log.cut_index() {
        Err(StorageError::Damaged(format!("{folder}: files are missing, or older than the log")))
    } else if !log.continues(applied) {
        Err(StorageError::LogDamaged(format!("it ends before tablet {tablet}'s files do")))
    } else {
        Ok(applier)
    }
}
