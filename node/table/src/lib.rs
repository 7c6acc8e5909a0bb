//! Tables on Raft groups: the one API that every front door calls.
//!
//! From the bottom up:
//!
//! - [`value`], [`expr`] and [`schema`] say what a row is, and [`codec`] how it is stored.
//! - [`spelling`] writes text and names as SQL does.
//! - [`document`] says how a table holds JSON documents, and indexes their paths.
//! - [`tablet`] is the state machine of one partition: the row operations, reads and sweeps.
//! - [`access`] says what an account may do.
//! - [`catalog`] is the state machine of the meta group: tenants, tables and TTL tasks.
//! - [`backup`] is the files of a backup.
//! - [`consistency`] decides which replica may answer a read.
//! - [`cluster`] is the shell around them. It routes, refreshes and retries, and runs the jobs
//!   that carry the catalog's decisions out.
//! - [`expiry`] connects the `ttl` crate to all this, and [`views`] shows it as system tables.
//! - [`monitor`] measures the node, for its metrics and its console.
//!
//! What comes before `cluster` is free of clocks and actors, and all of it but `backup` of I/O.

pub mod access;
pub mod backup;
pub mod catalog;
pub mod cluster;
pub mod codec;
pub mod consistency;
pub mod document;
mod error;
pub mod expiry;
pub mod expr;
pub mod failpoints;
pub mod monitor;
pub mod schema;
pub mod spelling;
pub mod tablet;
pub mod value;
pub mod views;

mod proto {
    include!(concat!(env!("OUT_DIR"), "/protos/mod.rs"));
}

pub use error::{Code, Error, Result};
