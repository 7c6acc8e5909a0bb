//! One member of one Raft group.
//!
//! These decide, and hold no actor, clock or socket:
//! - [`consensus`] wraps raft-rs. Ticks, messages and proposals go in, and duties come out.
//! - [`proposals`] bounds the writes that a leader has yet to answer, and [`entry`] encodes them.
//! - [`steering`] says what a leader does next about its group's members and leadership.
//! - [`rest`] says when a group may sleep, and [`deferral`] when a follower may apply late.
//! - [`applier`] runs committed entries through the state machine, each write once ([`retries`]).
//!
//! These are the shell:
//! - [`actor`] carries the duties out, and gets its ticks from its arbiter's [`ticker`].
//! - [`Replica`] is what the rest of the node holds. Besides the mailbox it has the latest status
//!   and view, so that no read has to queue behind writes.
//! - [`lifecycle`] destroys replicas, and has [`open`] bring them to life.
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
pub use consensus::{Laggards, Leader, Status, Testimony};
pub use entry::{Mark, Proposal, WriteId};
pub use handle::Replica;
pub use lifecycle::Lifecycle;
pub use open::ReplicaSpec;
pub use proposals::{Outcome, Responder};
pub use steering::Fitness;
pub use ticker::Ticker;
