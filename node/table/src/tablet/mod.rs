//! The tablet module.
