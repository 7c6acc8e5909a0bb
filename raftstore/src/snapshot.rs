//! Streams a whole tree to a replica that needs entries which were cut.
//!
//! The sender offers Raft's snapshot message, which carries no data, and then the keys of one view
//! in checksummed chunks. The receiver writes them straight to the files of a new tree, and only
//! then shows the message to its replica. Either side holds a few chunks at most.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cluster_config::{ReplicaId, TabletId};
use raft::eraftpb::{Message, MessageType};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use crate::audit::Checksum;
use crate::failpoints::{self, SNAPSHOT_RECEIVED, SNAPSHOT_SENDING};
use crate::net::{Framed, Purpose, dial, expect_consent, give_verdict, invalid};
use crate::node::Node;
use crate::proto::peer::{SnapshotChunk, SnapshotOffer};
use crate::replica::{Applier, Checkpoint, Input, Replica};
use crate::{Direction, KEY_BYTES_MAX, KeyRange, Slice, Source, StorageError};

/// A node sends this many at once, and receives as many.
pub const TRANSFERS_MAX: usize = 2;
pub const RETRY_PAUSE: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 1 << 20;
const CHUNKS_QUEUED: usize = 2;

pub async fn send(
    node: &Node,
    tablet: TabletId,
    message: Message,
    checkpoint: Checkpoint,
) -> io::Result<()> {
    let _turn = node.snapshots_out.acquire().await;
    let mut framed = dial(node, ReplicaId(message.to).node(), Purpose::Snapshot).await?;
    let message = protobuf::Message::write_to_bytes(&message)?.into();
    framed.say(&SnapshotOffer { tablet: tablet.0, message, ..Default::default() }).await?;
    expect_consent(&mut framed).await?;

    let (sender, mut chunks) = mpsc::channel(CHUNKS_QUEUED);
    let reading = spawn_blocking(move || read_chunks(checkpoint, &sender));
    while let Some(chunk) = chunks.recv().await {
        failpoints::hit(SNAPSHOT_SENDING);
        framed.say(&chunk).await?;
    }
    reading.await?.map_err(io::Error::other)?;
    expect_consent(&mut framed).await
}

fn read_chunks(from: Checkpoint, chunks: &mpsc::Sender<SnapshotChunk>) -> Result<(), StorageError> {
    let keys = from.view.range(&KeyRange::default(), Direction::Forward);
    let mut pairs = std::iter::once(Ok(from.record)).chain(keys).peekable();
    let mut checksum = Checksum::default();
    while pairs.peek().is_some() {
        let (mut chunk, mut bytes) = (SnapshotChunk::default(), 0);
        while let Some(pair) = pairs.next_if(|_| bytes < CHUNK_BYTES) {
            let (key, value) = pair?;
            bytes += key.len() + value.len();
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

pub async fn receive(node: &Arc<Node>, mut framed: Framed) -> io::Result<()> {
    let offer: SnapshotOffer = framed.hear().await?;
    let message: Message = crate::net::decode(&offer.message)?;
    let admitted = match (node.replica(TabletId(offer.tablet)), node.snapshots_in.try_acquire()) {
        (Some(replica), Ok(turn)) => Ok((replica, turn)),
        (None, _) => Err("the replica is not open there".to_owned()),
        (_, Err(_)) => Err("the node is busy with other snapshots".to_owned()),
    };
    let (replica, _turn) = give_verdict(&mut framed, admitted).await?;

    let applier = stage(node, &replica, &mut framed).await?;
    let index = message.get_snapshot().get_metadata().index;
    if message.msg_type != MessageType::MsgSnapshot || applier.index() != index {
        return Err(invalid("a snapshot's keys do not match its message"));
    }
    failpoints::hit(SNAPSHOT_RECEIVED);
    replica.send(Input::SnapshotReceived(Box::new(message), Box::new(applier)));
    give_verdict(&mut framed, Ok(())).await
}

/// Receives the chunks into a new tree, whose files vanish again unless the replica keeps it.
async fn stage(node: &Arc<Node>, replica: &Replica, framed: &mut Framed) -> io::Result<Applier> {
    let folder = node.forest.folder(replica.tablet, node.unique_number());
    folder.discard();
    let (sender, mut chunks) = mpsc::channel::<SnapshotChunk>(CHUNKS_QUEUED);
    let (node, account) = (node.clone(), replica.account.clone());
    let writing = spawn_blocking(move || {
        let tree = node.forest.open_tree(folder, account)?;
        let chunks = std::iter::from_fn(|| chunks.blocking_recv());
        let pairs = chunks.flat_map(|chunk| chunk.keys.into_iter().zip(chunk.values));
        tree.ingest(pairs.map(|(key, value)| (Slice::from(&key[..]), Slice::from(&value[..]))))?;
        Ok::<_, StorageError>(tree)
    });

    let mut inspector = Inspector::default();
    loop {
        let chunk = inspector.pass(framed.hear().await?)?;
        let is_last = chunk.last;
        if sender.send(chunk).await.is_err() || is_last {
            break;
        }
    }
    drop(sender);
    let (tree, machine) = (writing.await?.map_err(io::Error::other)?, replica.machine.clone());
    spawn_blocking(move || Applier::open(Arc::new(tree), &machine)).await?.map_err(io::Error::other)
}

fn extend(checksum: &mut Checksum, chunk: &SnapshotChunk) -> u32 {
    chunk.keys.iter().chain(&chunk.values).for_each(|bytes| checksum.add(bytes));
    checksum.so_far()
}

/// Checks all that lsm-tree would panic on, or store unnoticed.
#[derive(Default)]
struct Inspector {
    checksum: Checksum,
    last_key: Bytes,
}

impl Inspector {
    fn pass(&mut self, chunk: SnapshotChunk) -> io::Result<SnapshotChunk> {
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
