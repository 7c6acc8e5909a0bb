//! The leader's end of a snapshot.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cluster_config::{ReplicaId, TabletId};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::CHUNKS_QUEUED;
use super::chunks::{read_chunks, size_of_chunk};
use crate::failpoints::{self, SNAPSHOT_SENDING};
use crate::net::{Purpose, dial, expect_consent};
use crate::node::Node;
use crate::proto::peer::SnapshotOffer;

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
        let bytes = size_of_chunk(&chunk);
        throttle.pass(bytes).await;
        failpoints::hit(SNAPSHOT_SENDING);
        framed.say(&chunk).await?;
        bytes_sent.fetch_add(bytes, Relaxed);
    }
    reading.await?.map_err(io::Error::other)?;
    expect_consent(&mut framed).await
}
