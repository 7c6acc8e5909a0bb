//! What a cluster is told, and the rules that follow from it: node settings, tenant parameters
//! and the placement of replicas. Nothing here touches the network.
//!
//! Every other crate imports this one, so the ids and the time that they share live here too.

pub mod balance;
mod ids;
pub mod parameters;
pub mod settings;
mod timestamp;
pub mod units;

pub use ids::{ClusterId, ColumnId, DatabaseId, NodeId, ReplicaId, TableId, TabletId, TenantId};
pub use timestamp::Timestamp;

/// The fewest of `voters` that are more than half, so that any two such sets overlap.
pub const fn majority_of(voters: usize) -> usize {
    voters / 2 + 1
}
