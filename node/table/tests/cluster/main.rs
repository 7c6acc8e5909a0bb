//! `Cluster` on real stores, with several nodes in one process.

#![expect(clippy::unwrap_used, reason = "the helpers of tests may panic, as tests do")]

mod ddl;
mod expiry;
mod freezes;
mod harness;
mod levels;
mod reads;
mod rows;
mod session;
mod tables;
mod tenants;
