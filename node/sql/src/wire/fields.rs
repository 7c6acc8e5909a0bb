//! The integers and strings that payloads are made of.

use bytes::BufMut;
use table::{Code, Error, Result};

/// Reads fields off the front of a payload. Running out of bytes is an error, never a panic.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(malformed)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.bytes(N)?.try_into().map_err(|_| malformed())
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// A little-endian integer of up to eight bytes.
    pub fn uint(&mut self, width: usize) -> Result<u64> {
        Ok(self.bytes(width)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// A string that follows its length.
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let length = match self.u8()? {
            0xfc => self.uint(2)?,
            0xfd => self.uint(3)?,
            0xfe => self.uint(8)?,
            0xfb | 0xff => return Err(malformed()),
            short => short.into(),
        };
        self.bytes(length.try_into().map_err(|_| malformed())?)
    }

    /// A string that ends at a zero byte, or with the payload.
    pub fn terminated(&mut self) -> &'a [u8] {
        let mut parts = self.0.splitn(2, |&byte| byte == 0);
        let string = parts.next().unwrap_or_default();
        self.0 = parts.next().unwrap_or_default();
        string
    }
}

pub fn malformed() -> Error {
    Code::MALFORMED_PACKET.error("Malformed communication packet")
}

pub fn put_count(out: &mut Vec<u8>, count: u64) {
    let (marker, width) = match count {
        0..0xfb => return out.push(count as u8),
        0xfb..0x1_0000 => (0xfc, 2),
        0x1_0000..0x100_0000 => (0xfd, 3),
        _ => (0xfe, 8),
    };
    out.push(marker);
    out.put_uint_le(count, width);
}

pub fn put_counted(out: &mut Vec<u8>, bytes: &[u8]) {
    put_count(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

pub fn put_terminated(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(bytes);
    out.push(0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_strings_read_back_at_each_width() {
        for length in [0, 250, 251, 0xffff, 0x1_0000, 0x100_0000] {
            let mut out = Vec::new();
            put_counted(&mut out, &vec![7; length]);
            let mut fields = Fields(&out);
            assert_eq!(fields.counted().unwrap().len(), length);
            assert!(fields.0.is_empty());
        }
    }

    #[test]
    fn a_length_beyond_the_payload_is_malformed() {
        assert_eq!(Fields(b"\xfe\xff\xff\xff\xff\xff\xff\xff\xffabc").counted(), Err(malformed()));
    }
}
