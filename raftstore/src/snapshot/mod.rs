//! Streams a whole tree to a replica that is new, is damaged, or needs entries which were cut.
//!
//! The sender offers Raft's snapshot message, which names the members but carries no keys, and then
//! the keys of one view in checksummed chunks. The receiver writes them straight to the files of a
//! new tree, and only then shows the message to its replica. Either side holds a few chunks at
//! most. Nothing counts before the receiver's log names the new tree, so after a crash on either
//! side the leader simply starts again.

mod throttle;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use cluster_config::{ReplicaId, TabletId};
use raft::eraftpb::{Message, MessageType};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::audit::Checksum;
use crate::failpoints::{self, SNAPSHOT_RECEIVED, SNAPSHOT_SENDING};
use crate::net::{Framed, Purpose, dial, expect_consent, give_verdict, invalid};
use crate::node::Node;
use crate::proto::peer::{SnapshotChunk, SnapshotOffer};
use crate::replica::{Applier, Checkpoint, Replica};
use crate::{Direction, KEY_BYTES_MAX, KeyRange, Slice, Source, StorageError};
pub use throttle::Throttle;
use throttle::size_of_chunk;

pub const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// How long an offer waits for the receiver to finish another snapshot.
const TURN_PATIENCE: Duration = Duration::from_secs(5);
const CHUNKS_QUEUED: usize = 2;
const NO_ROOM: &str = "the node is too low on disk for a new replica";

/// Returns once the member `to` has installed the snapshot.
pub async fn send(
    node: &Node,
    tablet: TabletId,
    to: ReplicaId,
    is_repair: bool,
    bytes_sent: &AtomicU64,
) -> io::Result<()> {
    let throttle = &node.snapshots_out;
    let _turn = throttle.turns.acquire().await;
    let mut framed = dial(node, to.node(), Purpose::Snapshot).await?;
    // Only now, since a view pins memory for as long as it waits.
    let checkpoint = async { node.replica(tablet)?.checkpoint(to).await };
    let (message, checkpoint) =
        checkpoint.await.ok_or_else(|| io::Error::other("this replica has no tree to offer"))?;
    let message = protobuf::Message::write_to_bytes(&message)?.into();
    let offer = SnapshotOffer { tablet: tablet.0, message, is_repair, ..Default::default() };
    framed.say(&offer).await?;
    expect_consent(&mut framed).await?;

    let ((sender, mut chunks), chunk_bytes) =
        (mpsc::channel(CHUNKS_QUEUED), throttle.chunk_bytes());
    let reading = spawn_blocking(move || read_chunks(checkpoint, chunk_bytes, &sender));
    while let Some(chunk) = chunks.recv().await {
        throttle.pass(&chunk).await;
        failpoints::hit(SNAPSHOT_SENDING);
        framed.say(&chunk).await?;
        bytes_sent.fetch_add(size_of_chunk(&chunk), Relaxed);
    }
    reading.await?.map_err(io::Error::other)?;
    expect_consent(&mut framed).await
}

fn read_chunks(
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

pub async fn receive(node: &Arc<Node>, mut framed: Framed) -> io::Result<()> {
    let offer: SnapshotOffer = framed.hear().await?;
    let message: Message = crate::net::decode(&offer.message)?;
    let admitted = async {
        let replica = node.replica(TabletId(offer.tablet)).filter(|it| it.id.0 == message.to);
        let replica = replica.ok_or("the replica is not open there")?;
        if offer.is_repair && replica.view().is_some() {
            return Err("the replica is sound again");
        }
        if lacks_room(node, &replica) {
            return Err(NO_ROOM);
        }
        let turn = timeout(TURN_PATIENCE, node.snapshots_in.turns.acquire()).await;
        Ok((replica, turn.map_err(|_| "the node is busy with other snapshots")?))
    };
    let admitted = admitted.await.map_err(str::to_owned);
    let (replica, _turn) = give_verdict(&mut framed, admitted).await?;

    let applier = stage(node, &replica, &mut framed).await?;
    let index = message.get_snapshot().get_metadata().index;
    if message.msg_type != MessageType::MsgSnapshot || applier.index() != index {
        return Err(invalid("a snapshot's keys do not match its message"));
    }
    failpoints::hit(SNAPSHOT_RECEIVED);
    let installed = replica.install(message, applier).await.then_some(());
    give_verdict(&mut framed, installed.ok_or("the replica had no use for it".to_owned())).await
}

/// A snapshot for a replica that the node already holds replaces as much as it adds. And without
/// the meta group's, which is small, a node could not even say what is wrong.
fn lacks_room(node: &Node, replica: &Replica) -> bool {
    node.disk_is_low.load(Relaxed)
        && replica.tablet != TabletId::META
        && replica.status().configuration.members.voters.is_empty()
}

/// Receives the chunks into a new tree, whose files vanish again unless the replica keeps it.
async fn stage(node: &Arc<Node>, replica: &Replica, framed: &mut Framed) -> io::Result<Applier> {
    let folder = node.forest.folder(replica.tablet, node.unique_number());
    folder.discard();
    let (sender, mut chunks) = mpsc::channel::<SnapshotChunk>(CHUNKS_QUEUED);
    let (forest, account) = (node.forest.clone(), replica.account.clone());
    let writing = spawn_blocking(move || {
        let tree = forest.open_tree(folder, account)?;
        let chunks = std::iter::from_fn(|| chunks.blocking_recv());
        let pairs = chunks.flat_map(|chunk| chunk.keys.into_iter().zip(chunk.values));
        tree.ingest(pairs.map(|(key, value)| (Slice::from(&key[..]), Slice::from(&value[..]))))?;
        Ok::<_, StorageError>(tree)
    });

    let mut inspector = Inspector::default();
    loop {
        let chunk = inspector.pass(framed.hear().await?)?;
        if lacks_room(node, replica) {
            return Err(io::Error::other(NO_ROOM));
        }
        node.snapshots_in.pass(&chunk).await;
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
