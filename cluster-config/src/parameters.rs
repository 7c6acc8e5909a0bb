//! Tenant parameters.
