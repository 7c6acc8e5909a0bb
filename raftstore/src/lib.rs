//! Many Raft groups on one node. This crate knows keys and bytes, never rows.
//!
//! Each group replicates a [`StateMachine`]. The layer above says which replicas this node holds
//! ([`Store::open`]), and then writes and reads through the [`Store`] of any node.
//!
//! # A write
//!
//! [`Store::write`] gives the command an id and takes it to the leader (`write`). The leader's
//! actor stamps and proposes it (`replica`). One thread appends the entries of all groups to one
//! log, and syncs them together (`log`). Once a majority has synced the entry, each replica
//! applies it to its own tree (`storage`), and the leader replies. If the reply is lost the write
//! is sent again, and its id makes sure that it applies once.
//!
//! # A read
//!
//! After each run of entries a replica publishes a [`View`]. Readers take it without entering the
//! actor's mailbox. [`Store::read`] first learns from a majority how far the view must have come,
//! in one round for all the reads that wait on this node (`read`). A read that may be stale
//! takes the view as it is, and asks [`Store::staleness`] how far behind that can be.
//!
//! # Durability
//!
//! The Raft log is the only write-ahead log. A tree's memtable is lost in a crash, so the applied
//! index is saved into the memtable just before it is flushed, a restart replays from there, and
//! the log is never cut beyond it. A replica that needs entries that were cut is sent the whole
//! tree (`snapshot`).
//!
//! # Time
//!
//! A leader stamps each entry with a time that a majority of nodes has confirmed (`clock`), and
//! takes no write without one. A state machine sees only the stamp, which never goes back.
//!
//! # Members
//!
//! Every node tells its own replica where the group should be ([`Store::steer`]), and whichever
//! replica leads takes it there a step at a time (`replica::steering`). A new member starts blank,
//! is sent a snapshot as a learner, and votes once it has caught up. Only then does an old one
//! leave. Each change is an entry that names all the members and their epoch, and the log keeps the
//! latest. The layer above destroys what is left over, once [`Store::progress`] says that it may.
//!
//! # Sleep
//!
//! An idle group has no ticks and sends nothing (`replica::rest`). The node pings its peers for all
//! of them, and wakes those that a change concerns (`vigil`).
//!
//! # Damage
//!
//! A replica whose files fail a checksum gives up its tree, but keeps its log and its vote, and is
//! rebuilt from a snapshot (`storage::damage`). A damaged log keeps the node from starting
//! (`log::ledger`).
//!
//! # Threads
//!
//! Actors and peer links share a few arbiters, and nothing slow runs on those: syncs, flushes,
//! compactions and large applies each have other threads. Any other failure of the local disk
//! panics, because carrying on could fork the replica. The process is expected to abort on a panic.
//!
//! # Left out
//!
//! Files are checked when they are read, and nothing reads them only for that but an audit. A
//! snapshot that is cut off starts over. Peers are trusted once they name the right cluster and, on
//! a [`Secured`] network, have shown a certificate from its CA.

mod audit;
mod checksum;
mod clock;
mod config;
mod data;
mod drain;
mod error;
pub mod failpoints;
mod log;
mod machine;
mod members;
mod net;
mod node;
mod overlay;
mod proto;
mod read;
mod replica;
mod snapshot;
mod storage;
mod store;
mod vigil;
mod write;

pub use audit::Audit;
pub use clock::{SystemClock, WallClock};
pub use config::{Config, Seams};
pub use data::{Batch, Direction, KEY_BYTES_MAX, KeyRange, Pairs, Slice, Source};
pub use error::{CallError, ReadError, Refusal, StorageError, WriteError};
pub use log::{Disk, LogEngine, SystemDisk};
pub use machine::{
    Applied, COMMAND_BYTES_MAX, Command, MachineFactory, Position, Priority, Published,
    StateMachine,
};
pub use members::{Members, Progress, Stage, Wanted};
pub use net::{Connection, Expulsion, Network, PeerStatus, Roster, Secured, Tcp, knock};
pub use read::Staleness;
pub use replica::{Leader, ReplicaSpec};
pub use storage::{Budget, Footprint, Memstore, View};
pub use store::Store;

/// When a caller stops waiting.
pub type Deadline = tokio::time::Instant;
