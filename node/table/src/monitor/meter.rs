//! Counts what each tenant does through this node.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use cluster_config::TenantId;
use parking_lot::RwLock;

use super::latency::{Histogram, Latencies};
use crate::catalog::Catalog;
use crate::consistency::ConsistencyLevel;
use crate::{Code, Error};

pub(super) const LEVELS: usize = ConsistencyLevel::ALL.len();

/// Why a read or a write failed, by what an operator would look at next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Unavailable,
    OutcomeUnknown,
    Overloaded,
    DiskFull,
    Storage,
    /// The request itself was at fault, as with a duplicate key.
    Refused,
}

impl Failure {
    pub const ALL: [Self; 6] = [
        Self::Unavailable,
        Self::OutcomeUnknown,
        Self::Overloaded,
        Self::DiskFull,
        Self::Storage,
        Self::Refused,
    ];

    /// `None` for what the client never sees, since the node tries again.
    fn of(error: &Error) -> Option<Self> {
        Some(match error.code {
            Code::SCHEMA_CHANGED => return None,
            Code::UNAVAILABLE => Self::Unavailable,
            Code::OUTCOME_UNKNOWN => Self::OutcomeUnknown,
            Code::OVERLOADED => Self::Overloaded,
            Code::DISK_FULL => Self::DiskFull,
            Code::STORAGE_FAILED => Self::Storage,
            _ => Self::Refused,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Unavailable => "unavailable",
            Self::OutcomeUnknown => "outcome_unknown",
            Self::Overloaded => "overloaded",
            Self::DiskFull => "disk_full",
            Self::Storage => "storage",
            Self::Refused => "refused",
        }
    }
}

#[derive(Default)]
pub(crate) struct Meter {
    reads: [Histogram; LEVELS],
    writes: Histogram,
    failures: [AtomicU64; Failure::ALL.len()],
    swept_rows: AtomicU64,
}

/// Since the node started. A read is one page of one tablet, and a write is one tablet's share.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// In the order of [`ConsistencyLevel::ALL`].
    pub reads: [Latencies; LEVELS],
    pub writes: Latencies,
    /// In the order of [`Failure::ALL`].
    pub failures: [u64; Failure::ALL.len()],
    /// By this node's TTL executors.
    pub swept_rows: u64,
}

impl Meter {
    pub fn note_read(&self, level: ConsistencyLevel, took: Duration, error: Option<&Error>) {
        self.reads[level as usize].record(took);
        error.inspect(|error| self.note_failure(error));
    }

    pub fn note_write(&self, took: Duration, error: Option<&Error>) {
        self.writes.record(took);
        error.inspect(|error| self.note_failure(error));
    }

    pub fn note_failure(&self, error: &Error) {
        if let Some(failure) = Failure::of(error) {
            self.failures[failure as usize].fetch_add(1, Relaxed);
        }
    }

    pub fn note_sweep(&self, rows: u64) {
        self.swept_rows.fetch_add(rows, Relaxed);
    }

    pub(super) fn read(&self) -> Counts {
        Counts {
            reads: self.reads.each_ref().map(Histogram::read),
            writes: self.writes.read(),
            failures: self.failures.each_ref().map(|count| count.load(Relaxed)),
            swept_rows: self.swept_rows.load(Relaxed),
        }
    }
}

impl Counts {
    fn add(&mut self, other: &Self) {
        self.reads.iter_mut().zip(&other.reads).for_each(|(own, other)| own.add(other));
        self.writes.add(&other.writes);
        self.failures.iter_mut().zip(other.failures).for_each(|(own, other)| *own += other);
        self.swept_rows += other.swept_rows;
    }
}

#[derive(Default)]
pub(crate) struct Meters(RwLock<Registry>);

#[derive(Default)]
struct Registry {
    by_tenant: BTreeMap<TenantId, Arc<Meter>>,
    /// Of the tenants that have been dropped, so that the node's totals never fall.
    retired: Counts,
}

impl Meters {
    pub fn of(&self, tenant: TenantId) -> Arc<Meter> {
        let known = self.0.read().by_tenant.get(&tenant).cloned();
        known.unwrap_or_else(|| self.0.write().by_tenant.entry(tenant).or_default().clone())
    }

    pub(super) fn total(&self) -> Counts {
        let registry = self.0.read();
        let mut total = registry.retired.clone();
        registry.by_tenant.values().for_each(|meter| total.add(&meter.read()));
        total
    }

    pub(super) fn retire_dropped(&self, catalog: &Catalog) {
        let Registry { by_tenant, retired } = &mut *self.0.write();
        let is_over = |&tenant: &TenantId, meter: &mut Arc<Meter>| {
            catalog.tenant(tenant).is_err() && Arc::strong_count(meter) == 1
        };
        by_tenant.extract_if(.., is_over).for_each(|(_, meter)| retired.add(&meter.read()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_in_the_order_of_their_names() {
        assert!(ConsistencyLevel::ALL.iter().enumerate().all(|(at, &it)| at == it as usize));
        assert!(Failure::ALL.iter().enumerate().all(|(at, &it)| at == it as usize));
    }

    #[test]
    fn the_total_keeps_what_a_dropped_tenant_did() {
        let meters = Meters::default();
        let still_connected = meters.of(TenantId(1002));
        meters.of(TenantId(1003)).note_sweep(5);
        meters.retire_dropped(&Catalog::default());
        still_connected.note_sweep(2);
        assert_eq!((meters.total().swept_rows, meters.0.read().by_tenant.len()), (7, 1));
    }
}
