//! Tables of JSON documents, which the document API calls containers.
//!
//! A document is a row (`layout`), so it is replicated, moved and expired as any other. What a
//! container adds is an index of the values at each path of its documents (`paths`), and the
//! search of it (`search`). Its writes are in [`tablet`](crate::tablet), as a `Commit`.
//!
//! # Invariants
//!
//! - A search only narrows. It may name documents that do not match, and its caller tests each
//!   one. So an entry may be shortened or shared, and a search may give up and name them all.
//! - An index that is not lazy names every document that matches. One that was kept out of it, or
//!   would need too many entries, is named by every search.
//! - Only a commit changes a container's rows. SQL can read them.
//!
//! # Left out
//!
//! The query language, and what a partition key means. Both are the front door's.

mod json;
pub(crate) mod layout;
mod paths;
mod scope;
mod search;

pub use json::{DEPTH_MAX, Json, Object};
pub use layout::{
    ContainerDefinition, DefaultLifetime, Document, Etag, Filing, Lifetime, PartitionKey, Rid,
    UniqueValue,
};
pub use paths::{IndexedValue, PathIndex, PathRule, Step};
pub(crate) use paths::{Section, section};
pub use scope::{Place, Scope, Stretch};
pub use search::{Condition, PathSearch};
