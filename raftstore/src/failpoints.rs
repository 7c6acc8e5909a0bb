//! Places where a fault test can crash, delay or mislead a node.
//!
//! Without the `failpoints` feature, which only the test node of `integration` turns on, all of
//! this compiles to nothing. With it, the `fail` crate decides by name what happens.

pub const BEFORE_SYNC: &str = "before-sync";
pub const AFTER_SYNC: &str = "after-sync";
pub const BEFORE_APPLY: &str = "before-apply";
pub const AFTER_APPLY: &str = "after-apply";
/// Also takes `return`, which fails the flush as a broken disk would.
pub const BEFORE_FLUSH: &str = "before-flush";
pub const AFTER_FLUSH: &str = "after-flush";
pub const BEFORE_LOG_CUT: &str = "before-log-cut";
pub const AFTER_LOG_CUT: &str = "after-log-cut";
pub const SNAPSHOT_SENDING: &str = "snapshot-sending";
pub const SNAPSHOT_RECEIVED: &str = "snapshot-received";
pub const BEFORE_SNAPSHOT_INSTALL: &str = "before-snapshot-install";
pub const AFTER_SNAPSHOT_INSTALL: &str = "after-snapshot-install";

// Seeded bugs, switched on with `return`. They show that the checkers can fail.
pub const BUG_SKIP_SYNC: &str = "skip-sync";
pub const BUG_SKIP_QUORUM: &str = "skip-quorum";
pub const BUG_APPLY_RETRIES: &str = "apply-retries";

/// Carries out whatever is set for `name`. True if that is `return`.
#[inline]
#[cfg_attr(not(feature = "failpoints"), allow(unused_variables, reason = "no point is compiled"))]
pub fn hit(name: &str) -> bool {
    fail::fail_point!(name, |_| true);
    false
}
