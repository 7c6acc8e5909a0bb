//! The receiver's end of a snapshot.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cluster_config::TabletId;
use raft::eraftpb::{Message, MessageType};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::CHUNKS_QUEUED;
use super::chunks::{Inspector, size_of_chunk};
use crate::failpoints::{self, SNAPSHOT_RECEIVED};
use crate::net::{Framed, decode, give_verdict, invalid};
use crate::node::Node;
use crate::proto::peer::{SnapshotChunk, SnapshotOffer};
use crate::replica::{Applier, Replica};
use crate::{Slice, StorageError};

/// How long an offer waits for the receiver to finish another snapshot.
const TURN_PATIENCE: Duration = Duration::from_secs(5);
const NO_ROOM: &str = "the node is too low on disk for a new replica";

pub async fn receive(node: &Arc<Node>, mut framed: Framed) -> io::Result<()> {
    let offer: SnapshotOffer = framed.hear().await?;
    let message: Message = decode(&offer.message)?;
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
    node.reserve.is_low()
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
        node.snapshots_in.pass(size_of_chunk(&chunk)).await;
        let is_last = chunk.last;
        if sender.send(chunk).await.is_err() || is_last {
            break;
        }
    }
    drop(sender);
    let (tree, machine) = (writing.await?.map_err(io::Error::other)?, replica.machine.clone());
    spawn_blocking(move || Applier::open(Arc::new(tree), &machine)).await?.map_err(io::Error::other)
}
