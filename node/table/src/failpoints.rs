//! Places where a fault test can delay or mislead a node, through [`raftstore::failpoints::hit`].

/// Between an executor's scan for expired rows and its proposal to delete them.
pub const BEFORE_SWEEP: &str = "before-sweep";
/// In the middle of a tablet's backup or restore, which `return` holds there until it is lifted.
pub const BETWEEN_BLOCKS: &str = "between-blocks";

// Seeded bugs, switched on with `return`. They show that the checkers can fail.
pub const BUG_IGNORE_TOKEN: &str = "ignore-token";
pub const BUG_IGNORE_BOUND: &str = "ignore-bound";
pub const BUG_SKIP_SWEEP_RECHECK: &str = "skip-sweep-recheck";
pub const BUG_SKIP_GUARDS: &str = "skip-guards";
