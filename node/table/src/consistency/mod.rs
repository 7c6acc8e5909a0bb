//! The consistency levels: which replica may answer a read.
//!
//! Writes are the same at every level, and every replica applies one log, so whatever a replica
//! shows is a prefix of its tablet's history. The levels differ only in how long that prefix must
//! be. A read states this as a [`Demand`], made of its [`Consistency`] and its session's
//! [`Token`]. The demand is held against a replica's [`Standing`], one [`Step`] at a time, and a
//! [`Report`] tells the client what it got.
//!
//! # Invariants
//!
//! - Only a majority can say how far the log has got. So a limit in versions asks one on each
//!   request, while a limit in time can rest on an earlier answer.
//! - A bounded read needs an answer that was given since its node started. A restart loses the
//!   memstore, and this is what keeps the replica from showing less than it did before.
//! - A token never claims less than its session has seen. Where it cannot say, it says so, and
//!   the read asks a majority.
//!
//! # Left out
//!
//! Each guarantee holds per tablet: nothing orders two tablets' logs. There is no I/O here; that
//! is in [`cluster`](crate::cluster).

mod demand;
mod relax;
mod report;
mod token;

pub use cluster_config::parameters::{ConsistencyLevel, StalenessBound};

pub use self::demand::Consistency;
pub(crate) use self::demand::{Demand, Standing, Step};
pub use self::relax::relaxed;
pub use self::report::{Report, Served};
pub(crate) use self::token::refused as refused_token;
pub use self::token::{Floor, Token};
