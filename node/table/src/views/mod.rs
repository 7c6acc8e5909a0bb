//! The views module.
