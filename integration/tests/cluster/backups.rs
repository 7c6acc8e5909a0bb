//! Backups and restores, with nodes killed in the middle of them.
