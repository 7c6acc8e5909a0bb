//! Frames: a prefix that gives the length, a header, and a payload with a checksum.

use std::ops::BitOr;

use bytes::{Buf, BufMut, Bytes, BytesMut};

const MAGIC: [u8; 4] = [0x01, 0xdb, 0xdb, 0xce];
const PREFIX_BYTES: usize = 16;
const HEADER_BYTES: usize = 184;
/// Up to the last field that is read. Older clients send fewer after it.
const HEADER_BYTES_MIN: usize = 72;
const LENGTH_AT: usize = 4;
const CHECKSUM_AT: usize = 24;
const PRIORITY: u8 = 5;
const TIMING_BYTES: usize = 40;
const NO_CLUSTER: i64 = -1;

/// OceanBase's "pcode".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Call(pub u32);

impl Call {
    pub const LOGIN: Self = Self(0x1101);
    pub const EXECUTE: Self = Self(0x1102);
    pub const BATCH: Self = Self(0x1103);
    /// Its later pages are asked for in the header.
    pub const QUERY: Self = Self(0x1104);
    pub const QUERY_AND_MUTATE: Self = Self(0x1105);
    /// Its later pages are asked for in the payload.
    pub const SESSION_QUERY: Self = Self(0x1106);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(pub u16);

impl Flags {
    pub const RESPONSE: Self = Self(0x8000);
    pub const STREAM: Self = Self(0x4000);
    pub const LAST: Self = Self(0x2000);
    /// On an error, it makes the Go client send the request again.
    pub const STALE_ROUTE: Self = Self(0x0200);

    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 == flag.0
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Pairs a response with its request.
    pub channel: u32,
    pub call: Call,
    pub flags: Flags,
    /// The present tenant and the previous. They are echoed, and never believed.
    pub tenants: [u64; 2],
    pub stream: u64,
    pub trace: [u64; 2],
    pub timeout_us: i64,
    pub sent_at: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub header: Header,
    checksum: u64,
    payload: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadFrame {
    /// The next frame cannot be found either.
    #[error("the bytes are not an OBKV frame")]
    Foreign,
    /// None of its bytes has been taken.
    #[error("a frame of {frame_bytes} bytes is too large")]
    TooLarge { header: Header, frame_bytes: usize },
}

impl Frame {
    /// Takes the first frame off `buffer`, once it is all there. One that is too large is refused
    /// as soon as its header is.
    pub fn split(
        buffer: &mut BytesMut,
        payload_bytes_max: usize,
    ) -> Result<Option<Self>, BadFrame> {
        if !buffer.iter().zip(MAGIC).all(|(byte, magic)| *byte == magic) {
            return Err(BadFrame::Foreign);
        }
        let Some(mut length) = buffer.get(LENGTH_AT..PREFIX_BYTES) else { return Ok(None) };
        let (length, channel) = (length.get_u32() as usize, length.get_u32());
        if length < HEADER_BYTES_MIN {
            return Err(BadFrame::Foreign);
        }
        let Some(mut fields) = buffer.get(PREFIX_BYTES..PREFIX_BYTES + HEADER_BYTES_MIN) else {
            return Ok(None);
        };
        let (call, header_bytes) = (Call(fields.get_u32()), usize::from(fields.get_u8()));
        let (_priority, flags, checksum) = (fields.get_u8(), fields.get_u16(), fields.get_u64());
        let header = Header {
            channel,
            call,
            flags: Flags(flags),
            tenants: [fields.get_u64(), fields.get_u64()],
            stream: fields.get_u64(),
            trace: [fields.get_u64(), fields.get_u64()],
            timeout_us: fields.get_i64(),
            sent_at: fields.get_i64(),
        };
        if !(HEADER_BYTES_MIN..=length).contains(&header_bytes) {
            return Err(BadFrame::Foreign);
        }
        let bytes = length - header_bytes;
        if bytes > payload_bytes_max {
            return Err(BadFrame::TooLarge { header, frame_bytes: PREFIX_BYTES + length });
        }
        if buffer.len() < PREFIX_BYTES + length {
            return Ok(None);
        }
        buffer.advance(PREFIX_BYTES + header_bytes);
        Ok(Some(Self { header, checksum, payload: buffer.split_to(bytes).freeze() }))
    }

    pub fn payload_bytes(&self) -> usize {
        self.payload.len()
    }

    /// `None` if it does not match its checksum.
    pub fn payload(&self) -> Option<&[u8]> {
        (checksum(&self.payload) == self.checksum).then_some(&self.payload)
    }
}

impl Header {
    /// The header of the response to this request.
    pub fn reply(self) -> Self {
        Self { flags: Flags::RESPONSE, stream: 0, ..self }
    }

    /// A whole frame, with what `payload` writes.
    pub fn frame(&self, payload: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut out = Vec::with_capacity(512);
        out.put_slice(&MAGIC);
        [0, self.channel, 0, self.call.0].into_iter().for_each(|field| out.put_u32(field));
        out.put_slice(&[HEADER_BYTES as u8, PRIORITY]);
        out.put_u16(self.flags.0);
        let ([tenant, previous], [trace, sequence]) = (self.tenants, self.trace);
        [0, tenant, previous, self.stream, trace, sequence]
            .into_iter()
            .for_each(|it| out.put_u64(it));
        out.put_i64(self.timeout_us);
        out.put_i64(self.sent_at);
        out.put_u32(TIMING_BYTES as u32);
        out.put_bytes(0, TIMING_BYTES - size_of::<u32>());
        let no_compression = 0;
        [NO_CLUSTER, no_compression, NO_CLUSTER].into_iter().for_each(|field| out.put_i64(field));
        out.resize(PREFIX_BYTES + HEADER_BYTES, 0);

        payload(&mut out);
        let length = u32::try_from(out.len() - PREFIX_BYTES).expect("payloads are bounded");
        let checksum = checksum(&out[PREFIX_BYTES + HEADER_BYTES..]);
        (&mut out[LENGTH_AT..]).put_u32(length);
        (&mut out[CHECKSUM_AT..]).put_u64(checksum);
        out
    }
}

/// CRC-32C, but starting from zero and not inverted at the end.
pub(super) fn checksum(bytes: &[u8]) -> u64 {
    (!crc32c::crc32c_append(!0, bytes)).into()
}
