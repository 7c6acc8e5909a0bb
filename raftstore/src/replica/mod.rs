//! One member of one Raft group.
//!
//! - [`consensus`] wraps raft-rs. Ticks, messages and proposals go in, and duties come out.
//! - [`applier`] runs committed entries through the state machine, each write once ([`retries`]).
//! - [`actor`] is the shell that carries the duties out. Only it knows actix.
//! - [`Replica`] is what the rest of the node holds. Besides the mailbox it has the latest status
//!   and view, so that no read has to queue behind writes.

mod actor;
mod applier;
mod consensus;
mod entry;
mod handle;
mod open;
mod proposals;
mod retries;

pub use actor::{Input, tick_replicas};
pub use applier::{Applier, Checkpoint};
pub use consensus::{Laggards, Leader, Status};
pub use entry::{Mark, Proposal, WriteId};
pub use handle::Replica;
pub use open::{ReplicaSpec, open};
pub use proposals::{Outcome, Responder};
