//! Sizes and durations as people type them.
