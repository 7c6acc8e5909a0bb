//! A backup as it lies on disk.
//!
//! ```text
//! <destination>/shop_20300101T020000.000000Z/     one backup: its tenant, and when it began
//!     tenant-<tag>.json                           the tenant's part of the catalog
//!     <table>-p<partition>-<tag>.rows             one tablet's rows, at one log index
//!     manifest                                    each file's size and SHA-256; written last
//! ```
//!
//! A backup holds rows and no index entries, which a restore makes anew. So it is small, and has
//! no trace of a tablet's log, its sweeps or its queues.
//!
//! # Invariants
//!
//! - A file is written once. Each attempt draws a new tag, so a node that lingers at its work
//!   cannot touch a file that the manifest names.
//! - A file and its name are synced before anything refers to them.
//! - A manifest names only plain files in its own folder.
//! - Every release opens the backups of those before it. The tests of real processes restore one
//!   of each format.
//!
//! The jobs are decided in [`catalog`](crate::catalog), and carried out in
//! [`cluster`](crate::cluster). All I/O here blocks.
//!
//! # Left out
//!
//! Checksums find damage, not forgery, and nothing is encrypted.

mod blocks;
mod file;
mod folder;
mod location;
mod manifest;
mod search;
#[cfg(test)]
mod tests;

pub(crate) use self::blocks::{BlockReader, BlockWriter};
pub(crate) use self::folder::Folder;
pub use self::location::Location;
pub use self::manifest::{Manifest, StoredFile, TabletCopy};
pub(crate) use self::search::{backup_name, find_backup};
