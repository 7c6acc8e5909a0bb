//! Types and functions.
