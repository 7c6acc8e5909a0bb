//! The schema module.
