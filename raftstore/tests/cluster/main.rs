//! The store's promises, on a few nodes in one process.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod catalog;
mod damage;
mod harness;
mod moves;
mod replication;
mod reserve;
mod seams;
mod sleep;
mod storage;
