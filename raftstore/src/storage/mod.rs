//! Where replicas keep their keys: an lsm-tree each, with one block cache between them.
//!
//! lsm-tree writes, reads and merges the [`files`]. A [`Tree`] puts a [`memtable`] over them, and
//! [`memstore`] counts memtables by tenant. The [`Worker`] decides what to flush and compact, and
//! [`background`] threads do those [`chores`], with [`courtesy`] to clients. The [`reserve`] keeps
//! disk free for them. Whoever finds [`damage`] marks the tree, and its replica is then rebuilt.

mod background;
mod chores;
mod courtesy;
mod damage;
mod files;
mod folders;
mod keys;
mod memstore;
mod memtable;
mod merging;
mod reserve;
mod tree;
mod view;
mod worker;

pub use background::Lane;
pub use folders::{Folder, Forest};
pub use memstore::{Account, Budget, Memstore};
pub use reserve::{Reserve, watch_disk};
pub use tree::{Footprint, Tree};
pub use view::View;
pub use worker::{Chore, Review, Worker};
