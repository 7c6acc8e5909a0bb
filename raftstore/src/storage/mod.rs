//! Where replicas keep their keys: an lsm-tree each, with one block cache between them.
//!
//! lsm-tree has no log and no threads of its own. A [`Tree`] adds the read points that keep old
//! versions alive, [`memstore`] counts memtables by tenant, and the [`Worker`] decides what to
//! flush and compact, and has [`background`] threads do it.

mod background;
mod folders;
mod memstore;
mod tree;
mod view;
mod worker;

pub use folders::Forest;
pub use memstore::{Account, Budget, Memstore};
pub use tree::{Footprint, Tree};
pub use view::View;
pub use worker::{Chore, Review, Worker};
