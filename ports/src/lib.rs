//! What all of a node's ports share: who is let in, and TLS.
//!
//! A connection is a *stranger* until its protocol has found out who it is, and calls
//! [`Pass::admit`]. Strangers are few, are read little from, and have little time. Only those that
//! were admitted count towards a port's limit on connections, so strangers cannot use that up.
//!
//! Invariant: whatever strangers do, a port holds at most [`Limits::strangers`] of them, and has
//! read at most [`STRANGER_BYTES_MAX`] from each.
//!
//! # Left out
//!
//! Strangers are not told apart by their addresses, so those who arrive faster than a port turns
//! them over delay everyone else who connects. Certificates are read once, and never revoked.

mod complaints;
mod lobby;
mod origin;
mod pass;
mod port;
mod socket;
mod spread;
mod stream;
pub mod tls;

pub use lobby::Limits;
pub use origin::Origin;
pub use pass::{NoSeat, Pass};
pub use port::{Arrival, Port};
pub use socket::{STRANGER_BYTES_MAX, Socket};
pub use stream::{Cipher, Stream};
