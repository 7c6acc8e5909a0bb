//! A file of rows is the line `ebb-rows`, and then a run of blocks:
//!
//! ```text
//! block = length, checksum, body
//! body  = how many rows, their length, the rows as an LZ4 block
//! ```
//!
//! Each number is 32 bits, big-endian. A file's SHA-256 is known only at its end, so each block has
//! a CRC-32 of its body, which keeps damage out of a tablet's log.

use bytes::{Buf, BufMut};
use raftstore::COMMAND_BYTES_MAX;

use super::StoredFile;
use super::file::{FileReader, FileWriter};
use crate::tablet::Block;
use crate::{Code, Result};

const MAGIC: &[u8] = b"ebb-rows\n";
const HEADER_BYTES: usize = 8;
/// A restore takes a block to its tablet in one entry, and LZ4 may add a 255th.
const PACKED_BYTES_MAX: usize = COMMAND_BYTES_MAX - (1 << 20);

pub struct BlockWriter(FileWriter);

impl BlockWriter {
    pub(super) fn new(mut file: FileWriter) -> Result<Self> {
        file.write(MAGIC).map(|()| Self(file))
    }

    pub fn write(&mut self, block: &Block) -> Result<()> {
        if block.packed.len() > PACKED_BYTES_MAX {
            let mib = PACKED_BYTES_MAX >> 20;
            let message = format!("A row takes about {mib} MiB or more, and could not be restored");
            return Err(Code::TOO_LARGE.error(message));
        }
        let mut body = Vec::new();
        body.put_u32(block.rows);
        body.put_u32(block.packed.len() as u32);
        body.extend(lz4_flex::block::compress(&block.packed));
        let header = [body.len() as u32, crc32fast::hash(&body)].map(u32::to_be_bytes);
        self.0.write(&[header.as_flattened(), &body].concat())
    }

    pub fn finish(self) -> Result<StoredFile> {
        self.0.finish()
    }

    pub fn discard(self) -> Result<()> {
        self.0.discard()
    }
}

pub struct BlockReader(FileReader);

impl BlockReader {
    pub(super) fn new(mut file: FileReader) -> Result<Self> {
        if file.read(MAGIC.len())? == MAGIC { Ok(Self(file)) } else { Err(file.altered()) }
    }

    /// `None` only after a whole file that has passed its checksum.
    pub fn read(&mut self) -> Result<Option<Block>> {
        if self.0.left_bytes() == 0 {
            return Ok(None);
        }
        let mut header = &self.0.read(HEADER_BYTES)?[..];
        let (length, checksum) = (header.get_u32() as usize, header.get_u32());
        if length > COMMAND_BYTES_MAX {
            return Err(self.0.altered());
        }
        let body = self.0.read(length)?;
        let block = (crc32fast::hash(&body) == checksum).then(|| unpack(&body)).flatten();
        block.map(Some).ok_or_else(|| self.0.altered())
    }
}

fn unpack(mut body: &[u8]) -> Option<Block> {
    let (rows, length) = (body.try_get_u32().ok()?, body.try_get_u32().ok()? as usize);
    let packed = (length < COMMAND_BYTES_MAX).then(|| lz4_flex::block::decompress(body, length));
    Some(Block { rows, packed: packed?.ok()?.into() })
}
