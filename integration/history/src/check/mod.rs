//! Judges a history, offline.
//!
//! A checker objects only to what no correct server could have done. It knows three things:
//!
//! - An ok operation took effect between its call and its return. One operation is *before*
//!   another only if it returned strictly before the other was called.
//! - A refused operation had no effect.
//! - An unknown write takes effect once at most, at any time after its call. An unknown read says
//!   nothing.
//!
//! Most rules have the form "this read must show at least what those operations had established
//! by then", which a [`frontier::Frontier`] answers by binary search. So a history of n operations
//! is judged in n log n. The exception is [`register`], whose search is exponential, and whose
//! workload therefore keeps each key's history short.

mod activity;
mod expiry;
mod frontier;
mod provenance;
mod register;
mod replicas;
mod rule;
mod totals;
mod verdict;
mod versions;

use std::collections::BTreeMap;

pub use activity::Activity;
pub use rule::Rule;
pub use verdict::{Verdict, Verdicts, Violation};

use crate::operation::Operation;
use crate::{History, Level, Phase, Workload};

pub fn check(history: &History) -> Verdicts {
    let (plan, mut verdicts) = (&history.plan, Verdicts::default());
    activity::check(history, &mut verdicts);
    for &workload in &plan.workloads {
        let mut operations: Vec<_> =
            history.operations.iter().filter(|it| it.workload == workload).collect();
        operations.sort_by_key(|it| it.call_us);

        replicas::check(history, workload, &operations, &mut verdicts);
        if !matches!(workload, Workload::Counter | Workload::Bank) {
            provenance::check(&operations, &mut verdicts);
        }
        match workload {
            Workload::Register => register::check(&operations, &mut verdicts),
            Workload::Set => totals::check_set(&operations, &mut verdicts),
            Workload::Counter => totals::check_counter(&operations, &mut verdicts),
            Workload::Staleness
            | Workload::Session
            | Workload::Prefix
            | Workload::DocumentStaleness
            | Workload::DocumentSession => {
                versions::check(plan, workload, &operations, &mut verdicts);
            }
            Workload::Bank => totals::check_bank(&operations, &mut verdicts),
            Workload::Convergence => {}
            Workload::Ttl => expiry::check(plan, &operations, &mut verdicts),
            Workload::TtlCounters => totals::check_tasks(&operations, &mut verdicts),
        }
    }
    verdicts
}

/// The strong scan that ends a workload. [`Rule::Converge`] fails if there is none.
fn final_scan<'a>(operations: &[&'a Operation]) -> Option<&'a Operation> {
    let is_it = |it: &&Operation| it.phase == Phase::Final && it.level() == Some(Level::Strong);
    operations.iter().copied().rfind(is_it)
}

/// Keeps the order within each group.
pub fn group<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}
