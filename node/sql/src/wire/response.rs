//! The packets that end an answer, or are all of it.

use bytes::BufMut;
use table::Error;

use super::fields::{put_count, put_counted};
use crate::charset::Charset;
use crate::error::sql_state;

/// Clients keep this much of a message.
const MESSAGE_BYTES_MAX: usize = 511;

/// What every answer says about the connection.
#[derive(Clone, Copy, Debug, Default)]
pub struct Status {
    pub autocommit: bool,
    pub in_transaction: bool,
    /// Whether the answer to another statement of the same query follows.
    pub has_more_results: bool,
    pub warnings: u16,
}

impl Status {
    pub(super) fn flags(self) -> u16 {
        u16::from(self.in_transaction)
            | u16::from(self.autocommit) << 1
            | u16::from(self.has_more_results) << 3
    }
}

pub fn put_ok(out: &mut Vec<u8>, affected_rows: u64, insert_id: u64, info: &str, status: Status) {
    out.push(0);
    put_count(out, affected_rows);
    put_count(out, insert_id);
    out.put_u16_le(status.flags());
    out.put_u16_le(status.warnings);
    if !info.is_empty() {
        put_counted(out, info.as_bytes());
    }
}

/// Asks the client for the contents of its file.
pub fn put_file_request(out: &mut Vec<u8>, name: &[u8]) {
    out.push(0xfb);
    out.extend(name);
}

/// Follows a column's heading, in the answer to COM_FIELD_LIST.
pub fn put_default(out: &mut Vec<u8>, default: Option<&[u8]>) {
    match default {
        Some(default) => put_counted(out, default),
        None => out.push(0xfb),
    }
}

/// Ends a list of columns or rows.
pub fn put_end(out: &mut Vec<u8>, status: Status) {
    out.push(0xfe);
    out.put_u16_le(status.warnings);
    out.put_u16_le(status.flags());
}

pub fn put_error(out: &mut Vec<u8>, Error { code, message, .. }: &Error, charset: Charset) {
    out.push(0xff);
    out.put_u16_le(code.0);
    out.push(b'#');
    out.extend(sql_state(*code));
    out.extend(&*charset.encode(&message[..message.floor_char_boundary(MESSAGE_BYTES_MAX)]));
}

/// Starts the answer to a prepare. The parameters and the columns follow.
pub fn put_prepared(out: &mut Vec<u8>, statement: u32, columns: u16, parameters: u16) {
    out.push(0);
    out.put_u32_le(statement);
    out.put_u16_le(columns);
    out.put_u16_le(parameters);
    // Padding, and no warnings.
    out.put_bytes(0, 3);
}
