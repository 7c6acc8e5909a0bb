//! Cuts a tree into chunks, and checks them as they arrive.
//!
//! Each chunk's checksum covers all the chunks so far, so one that goes missing is noticed too.

use std::io;

use bytes::Bytes;
use tokio::sync::mpsc;

use crate::checksum::Checksum;
use crate::net::invalid;
use crate::proto::peer::SnapshotChunk;
use crate::replica::Checkpoint;
use crate::{Direction, KEY_BYTES_MAX, KeyRange, Source, StorageError};

/// Blocks on the disk, and ends early if nobody takes the chunks.
pub fn read_chunks(
    from: Checkpoint,
    chunk_bytes: u64,
    chunks: &mpsc::Sender<SnapshotChunk>,
) -> Result<(), StorageError> {
    let keys = from.view.range(&KeyRange::default(), Direction::Forward);
    let mut pairs = std::iter::once(Ok(from.record)).chain(keys).peekable();
    let mut checksum = Checksum::default();
    while pairs.peek().is_some() {
        let (mut chunk, mut bytes) = (SnapshotChunk::default(), 0);
        while let Some(pair) = pairs.next_if(|_| bytes < chunk_bytes) {
            let (key, value) = pair?;
            bytes += (key.len() + value.len()) as u64;
            chunk.keys.push(Bytes::copy_from_slice(&key));
            chunk.values.push(Bytes::copy_from_slice(&value));
        }
        chunk.checksum = extend(&mut checksum, &chunk);
        chunk.last = pairs.peek().is_none();
        if chunks.blocking_send(chunk).is_err() {
            break;
        }
    }
    Ok(())
}

pub fn size_of_chunk(chunk: &SnapshotChunk) -> u64 {
    chunk.keys.iter().chain(&chunk.values).map(|bytes| bytes.len() as u64).sum()
}

fn extend(checksum: &mut Checksum, chunk: &SnapshotChunk) -> u32 {
    chunk.keys.iter().chain(&chunk.values).for_each(|bytes| checksum.add(bytes));
    checksum.so_far()
}

/// Checks all that lsm-tree would panic on, or store unnoticed.
#[derive(Default)]
pub struct Inspector {
    checksum: Checksum,
    last_key: Bytes,
}

impl Inspector {
    pub fn pass(&mut self, chunk: SnapshotChunk) -> io::Result<SnapshotChunk> {
        let keys_ascend = chunk.keys.iter().all(|key| {
            key.len() <= KEY_BYTES_MAX && std::mem::replace(&mut self.last_key, key.clone()) < key
        });
        let is_whole = chunk.keys.len() == chunk.values.len();
        let is_sound =
            keys_ascend && is_whole && extend(&mut self.checksum, &chunk) == chunk.checksum;
        is_sound.then_some(chunk).ok_or_else(|| invalid("a snapshot's chunk is damaged"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunks(keys: [&'static str; 2]) -> [SnapshotChunk; 2] {
        let mut checksum = Checksum::default();
        keys.map(|key| {
            let (keys, values) = (vec![key.into()], vec!["value".into()]);
            let chunk = SnapshotChunk { keys, values, ..Default::default() };
            SnapshotChunk { checksum: extend(&mut checksum, &chunk), ..chunk }
        })
    }

    fn passes(chunks: impl IntoIterator<Item = SnapshotChunk>) -> bool {
        let mut inspector = Inspector::default();
        chunks.into_iter().all(|chunk| inspector.pass(chunk).is_ok())
    }

    #[test]
    fn damaged_missing_and_unordered_chunks_are_noticed() {
        let [first, second] = chunks(["a", "b"]);
        assert!(passes([first.clone(), second.clone()]));
        assert!(!passes([second]));
        assert!(!passes([SnapshotChunk { values: vec!["valve".into()], ..first }]));
        assert!(!passes(chunks(["b", "a"])));
        assert!(!passes(chunks(["", "a"])));
    }
}
