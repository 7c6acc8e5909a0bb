//! The store's promises, on three nodes in one process.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod harness;
mod replication;
mod seams;
mod storage;
