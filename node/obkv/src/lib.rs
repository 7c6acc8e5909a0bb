//! The OBKV-Table front door: OceanBase's key-value protocol, translated into calls on [`table`].
//!
//! `server` accepts connections, and `connection` keeps many requests in flight on each. A request
//! is decoded by [`wire`], and answered in `call`: it finds the table, has `translate` turn names
//! and values into the table's terms, and words the outcome with `codes`. A query that has more
//! pages waits in `cursors`.
//!
//! A client in direct mode first fetches [`root_service`] from the HTTP port, and then its routes
//! from the SQL port. Here both modes are alike, since any node serves any row.
//!
//! Invariants:
//!
//! - The door holds no rule about expiry, routing or consistency.
//! - A code that makes clients send a request again is given only if nothing was applied.
//! - Connections share their threads with Raft, so a large request is answered on another.
//! - Whatever a client can pile up is bounded: requests, unread answers and cursors.
//!
//! Left out: the HBase API, log-stream batches, compression, and the column types that the
//! official clients cannot read.

mod account;
mod call;
mod codes;
mod connection;
mod cursors;
mod root_service;
mod server;
mod translate;
pub mod wire;

pub use root_service::root_service;
pub use server::serve;

pub const REQUEST_BYTES_MAX: usize = 16 << 20;

type Answer<T> = Result<T, wire::Status>;
