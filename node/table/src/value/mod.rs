//! The value module.
