//! The bytes of the protocol, in both directions, so that a client can use them too.
//!
//! A [`Frame`] is a header and a payload. A request's payload is one of the records in `request`.
//! A response's is a status, and on success one of those in `response`.
//!
//! The two sides read differently. A server goes by each record's length: it skips fields that it
//! does not know, and gives defaults to those that are missing. The official clients ignore the
//! length, so a response must have exactly the fields that they expect.

mod encoding;
mod frame;
mod obj;
mod request;
mod response;
#[cfg(test)]
mod tests;

pub use encoding::{Blob, Malformed, Wire};
pub use frame::{BadFrame, Call, Flags, Frame, Header};
pub use obj::{Obj, ObjType};
pub use request::*;
pub use response::*;
