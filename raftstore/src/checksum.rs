//! The checksum of audits and of snapshots. Nodes compare theirs, so it can never change.

/// A CRC-32 of a sequence of byte strings, with their lengths.
#[derive(Default)]
pub struct Checksum(crc32fast::Hasher);

impl Checksum {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(&(bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
    }

    pub fn so_far(&self) -> u32 {
        self.0.clone().finalize()
    }
}
