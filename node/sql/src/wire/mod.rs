//! The MySQL client/server protocol, version 10 with the 4.1 packets.
//!
//! Only [`Channel`] does I/O; the rest turns bytes into values and back. Nothing that a client
//! sends can panic a decoder, or make it allocate more than the payload's size.
//!
//! Left out, and so not advertised: compression and cursors.

mod channel;
mod command;
mod fields;
mod handshake;
mod heading;
pub mod narrow;
mod parameters;
pub mod response;
pub mod rows;
#[cfg(test)]
mod tests;

pub use channel::{Channel, Incoming, WRITE_TIMEOUT};
pub use command::Command;
pub use handshake::{Challenge, Login, Wishes, asks_for_tls};
pub use heading::{Heading, Origin};
pub use parameters::Parameters;
use table::value::Collation;

const UTF8MB4_GENERAL_CI: u8 = Collation::GeneralCi.number();
const BINARY: u8 = Collation::BINARY_NUMBER;

/// The protocol's numbers for the types of columns and parameters.
mod kind {
    pub const DECIMAL: u8 = 0;
    pub const TINY: u8 = 1;
    pub const SHORT: u8 = 2;
    pub const LONG: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const DOUBLE: u8 = 5;
    pub const NULL: u8 = 6;
    pub const TIMESTAMP: u8 = 7;
    pub const LONG_LONG: u8 = 8;
    pub const INT24: u8 = 9;
    pub const DATE: u8 = 10;
    pub const TIME: u8 = 11;
    pub const DATETIME: u8 = 12;
    pub const YEAR: u8 = 13;
    pub const BIT: u8 = 16;
    pub const JSON: u8 = 245;
    pub const NEW_DECIMAL: u8 = 246;
    pub const TINY_BLOB: u8 = 249;
    pub const BLOB: u8 = 252;
    pub const VAR_STRING: u8 = 253;
    pub const STRING: u8 = 254;
}
