//! The types of columns.
