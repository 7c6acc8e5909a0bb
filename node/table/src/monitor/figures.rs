//! All that one node can say of itself at once.

use std::time::Duration;

use cluster_config::TenantId;

use super::meter::Counts;
use super::placement::Shortfall;
use super::task::{Tally, TaskFigures, TaskState};
use crate::cluster::Cluster;

#[derive(Debug, Default)]
pub struct Figures {
    pub is_ready: bool,
    pub leads_meta: bool,
    pub nodes: usize,
    /// This one included.
    pub nodes_reachable: usize,
    pub clock_is_confirmed: bool,
    /// How far the host's clock is ahead of the median of the nodes' clocks, if a majority answers.
    pub clock_offset_us: Option<i64>,
    pub connections: Vec<(&'static str, usize)>,
    pub counts: Counts,
    /// These count the meta group, like any other.
    pub replicas: usize,
    pub replicas_damaged: usize,
    pub leaders: usize,
    pub moves: usize,
    pub shortfall: Shortfall,
    pub disk_free_bytes: u64,
    pub disk_is_low: bool,
    /// The user tenants, by id.
    pub tenants: Vec<(TenantId, TenantFigures)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TenantFigures {
    pub memstore_bytes: u64,
    pub memstore_limit_bytes: u64,
    pub disk_bytes: u64,
    /// Of the oldest expired row in the tablets that this node leads.
    pub overdue: Duration,
    pub task_state: TaskState,
    pub task: Tally,
    /// For how long a task that should be moving has not.
    pub stalled: Duration,
}

impl Cluster {
    /// Asks no other node, and reads no row.
    pub fn figures(&self) -> Figures {
        let (catalog, store, status) = (self.catalog(), self.store(), self.status());
        let (monitor, up, now) = (self.monitor(), self.nodes_up(&catalog), self.estimated_now());
        let mut shortfall = Shortfall::default();
        let founded = catalog.groups().filter(|group| !group.hosts.is_empty());
        founded.for_each(|group| shortfall.add(group, &up));

        let ages = monitor.overdue.ages();
        let tenants = self.stored_here(&catalog).into_iter().filter_map(|(id, stored)| {
            let tasks = catalog.tasks(id)?;
            let task_state = TaskState::of(catalog.tenant(id).ok()?, tasks);
            let task = TaskFigures::of(tasks);
            let due_to_move = task.filter(|_| task_state.expects_progress());
            let figures = TenantFigures {
                memstore_bytes: stored.memstore_bytes,
                memstore_limit_bytes: store.memstore(id).budget.limit_bytes,
                disk_bytes: stored.disk_bytes,
                overdue: ages.get(&id).copied().unwrap_or_default(),
                task_state,
                task: task.map(|task| task.tally).unwrap_or_default(),
                stalled: due_to_move.map(|task| now.since(task.changed)).unwrap_or_default(),
            };
            Some((id, figures))
        });
        let damaged = store.stored_tablets().into_iter().filter(|&id| store.is_damaged(id));
        Figures {
            is_ready: self.waiting_for().is_none(),
            leads_meta: self.leads_meta(),
            nodes: status.members.len(),
            nodes_reachable: up.len(),
            clock_is_confirmed: store.now().is_some(),
            clock_offset_us: store.clock_offset_us(),
            connections: monitor
                .ports
                .lock()
                .iter()
                .map(|(&port, count)| (port, count()))
                .collect(),
            counts: monitor.meters.total(),
            replicas: status.replicas,
            replicas_damaged: damaged.count(),
            leaders: status.leaders,
            moves: status.moves.len(),
            shortfall,
            disk_free_bytes: store.free_bytes(),
            disk_is_low: status.disk_is_low,
            tenants: tenants.collect(),
        }
    }
}
