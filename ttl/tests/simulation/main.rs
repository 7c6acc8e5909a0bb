//! The coordinator and the executors, without a cluster.
//!
//! The cores, the task table and the tablets' progress are the product's own. The Raft groups are
//! plain values, and every message between them waits until the test lets it through.

mod faults;
mod node;
mod stories;
mod world;
mod yielding;
