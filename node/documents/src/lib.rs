//! The DocumentDB REST API, as Microsoft's SDKs speak it in gateway mode.
//!
//! A request goes through these in turn:
//!
//! - `http` takes it from actix-web, and `address` reads its path.
//! - `call` finds its tenant by its signature (`auth`), and the resources that it names.
//! - `account`, `resources` or `items` answers it.
//!
//! Everything that is stored is `table`'s: this crate translates. It has two languages of its own,
//! which no replica ever runs: that of queries (`query`), and JavaScript (`script`). Both run
//! on the node that took the request, from threads that may stall (`workers`).
//!
//! # Invariants
//!
//! - The SDKs send a write again after 429 or 503, so those mean that nothing was applied. A write
//!   whose outcome is unknown gets 408.
//! - A transaction's reads and writes all have one partition key.
//! - A continuation holds a place in the result, and no node remembers anything about it.
//!
//! # Left out
//!
//! The change feed, attachments, and spatial, vector and full-text search. Throughput is stored and
//! not enforced.

mod account;
mod address;
mod auth;
mod call;
mod container;
mod error;
mod http;
mod items;
mod level;
mod message;
mod query;
mod resources;
mod rid;
mod script;
mod service;
mod system;
mod workers;

pub use http::answer;
pub use script::{ENGINE_COMMAND, run_engine};
pub use service::Service;
