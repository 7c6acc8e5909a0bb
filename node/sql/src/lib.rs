//! The SQL front door: MySQL's protocol and dialect, translated into calls on [`table`].
//!
//! A statement goes through four steps, of which only the last does I/O:
//!
//! 1. `parse` turns its bytes into an `ast`, in which names are still names.
//! 2. `plan` resolves the names against one version of a table. A prepared statement keeps its
//!    plan until the table changes.
//! 3. The plan is *bound*: given this execution's parameters and time, it yields the keys and
//!    requests for the tablets.
//! 4. `execute` sends those, and merges, groups and sorts what comes back, a page at a time.
//!
//! Around that, `wire` knows the packets, `connection` the conversation, and `session` what is
//! remembered between statements.
//!
//! Invariants:
//!
//! - The door holds no rule about expiry, routing or consistency. Those are in `table`, where
//!   the other doors find them too.
//! - Nothing is ignored. A clause is carried out, or refused by name.
//! - Connections share their threads with Raft, so whatever grows with the input runs elsewhere
//!   (see `offload`), and whatever grows with the data has a limit.
//!
//! Left out: joins, subqueries, isolation and rollback. `docs/sql.md` has the
//! grammar and the limits.

mod ast;
mod charset;
pub mod client;
mod connection;
mod error;
mod execute;
mod information;
mod offload;
mod parse;
mod plan;
mod render;
mod room;
mod server;
mod session;
#[cfg(test)]
mod trial;
mod wire;

pub use error::sql_state;
pub use server::serve;

/// Drivers choose their features by the MySQL version that this starts with.
const SERVER_VERSION: &str = concat!("5.7.25-Ebb-", env!("CARGO_PKG_VERSION"));
/// The same version, as executable comments write it.
const SERVER_VERSION_NUMBER: u32 = 50725;

/// What tools are told that each table is stored in.
const ENGINE: &str = "Ebb";

const STATEMENT_BYTES_MAX: usize = 16 << 20;
