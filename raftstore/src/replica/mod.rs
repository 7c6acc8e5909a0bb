//! One member of one Raft group.
//!
//! - [`consensus`] wraps raft-rs. Ticks, messages and proposals go in, and duties come out.
//! - [`steering`] says what a leader does next about its group's members and leadership.
//! - [`rest`] says when a group may sleep, and so leave its arbiter's [`ticker`].
//! - [`applier`] runs committed entries through the state machine, each write once ([`retries`]).
//! - [`actor`] is the shell that carries the duties out. Only it knows actix.
//! - [`Replica`] is what the rest of the node holds. Besides the mailbox it has the latest status
//!   and view, so that no read has to queue behind writes.
//!
//! A replica may have no tree: it is blank until its first snapshot, and it gives up a tree that is
//! damaged. It then applies and serves nothing, but keeps its log and votes like any other.

mod actor;
mod applier;
mod consensus;
mod deferral;
mod entry;
mod handle;
mod lifecycle;
mod open;
mod proposals;
mod rest;
mod retries;
mod steering;
mod ticker;

pub use actor::Input;
pub use applier::{Applier, Checkpoint};
pub use consensus::{Laggards, Leader, Status};
pub use entry::{ENTRY_VERSION, Mark, Proposal, WriteId};
pub use handle::{Replica, Testimony};
pub use lifecycle::Lifecycle;
pub use open::ReplicaSpec;
pub use proposals::{Outcome, Responder};
pub use ticker::Ticker;
