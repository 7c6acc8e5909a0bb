//! The expr module.
