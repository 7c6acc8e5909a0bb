//! What a client may ask once it has logged in.

use bytes::Bytes;
use table::{Code, Result};

use super::fields::{Fields, malformed};
use crate::error::unsupported;

#[derive(Debug, PartialEq)]
pub enum Command {
    Quit,
    UseDatabase(Bytes),
    Query(Bytes),
    Ping,
    ResetConnection,
    /// For [`Login::decode_change`](super::Login::decode_change).
    ChangeUser(Bytes),
    /// The columns of this table.
    ListFields(Bytes),
    Statistics,
    AllowMultiStatements(bool),
    Prepare(Bytes),
    /// `arguments` are for the statement's [`Parameters`](super::Parameters) to decode.
    Execute {
        statement: u32,
        arguments: Bytes,
    },
    /// Gets no answer.
    LongData {
        statement: u32,
        parameter: u16,
        data: Bytes,
    },
    /// Gets no answer.
    CloseStatement(u32),
    ResetStatement(u32),
}

impl Command {
    pub fn decode(payload: &Bytes) -> Result<Self> {
        let mut fields = Fields(payload);
        Ok(match fields.u8()? {
            0x01 => Self::Quit,
            0x02 => Self::UseDatabase(payload.slice_ref(fields.0)),
            0x03 => Self::Query(payload.slice_ref(fields.0)),
            0x04 => match (fields.terminated(), fields.terminated()) {
                (table, b"" | b"%") => Self::ListFields(payload.slice_ref(table)),
                _ => return Err(unsupported("a pattern in COM_FIELD_LIST: use SHOW COLUMNS")),
            },
            0x09 => Self::Statistics,
            0x0a => Self::Query(Bytes::from_static(b"SHOW PROCESSLIST")),
            0x0c => Self::Query(format!("KILL {}", fields.u32()?).into()),
            0x0e => Self::Ping,
            0x11 => Self::ChangeUser(payload.slice_ref(fields.0)),
            0x16 => Self::Prepare(payload.slice_ref(fields.0)),
            0x17 => {
                let statement = fields.u32()?;
                // A wish for a cursor, which a server may decline, and a count that is always 1.
                fields.bytes(1 + 4)?;
                Self::Execute { statement, arguments: payload.slice_ref(fields.0) }
            }
            0x18 => Self::LongData {
                statement: fields.u32()?,
                parameter: fields.u16()?,
                data: payload.slice_ref(fields.0),
            },
            0x19 => Self::CloseStatement(fields.u32()?),
            0x1a => Self::ResetStatement(fields.u32()?),
            0x1b => match fields.u16()? {
                option @ (0 | 1) => Self::AllowMultiStatements(option == 0),
                _ => return Err(malformed()),
            },
            0x1f => Self::ResetConnection,
            other => {
                let message = format!("Ebb does not support protocol command {other:#04x}");
                return Err(Code::UNKNOWN_COMMAND.error(message));
            }
        })
    }
}
