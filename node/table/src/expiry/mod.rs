//! The expiry module.
