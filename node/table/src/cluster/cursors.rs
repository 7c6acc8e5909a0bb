//! The snapshots that this node holds for other nodes' scans, between two of their pages.
//!
//! A snapshot pins memory and files, and nothing says when its scan is abandoned. So there are
//! few, and each is dropped after a while. A scan that has lost its own goes on with a new one.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Cluster;
use super::local_read::Snapshot;

const CURSORS_MAX: usize = 1024;
/// Longer than a front door waits for its client to take more rows.
const IDLE_MAX: Duration = Duration::from_secs(90);

/// Random, so that one from before a restart names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct CursorId(pub u64);

/// Dropping a sender stops its cursor's timer.
#[derive(Default)]
pub(super) struct Cursors(Mutex<HashMap<CursorId, (Snapshot, oneshot::Sender<()>)>>);

impl Cluster {
    /// `None` if there is no room.
    pub(super) fn keep_cursor(&self, snapshot: Snapshot) -> Option<CursorId> {
        let mut cursors = self.0.cursors.0.lock();
        if cursors.len() >= CURSORS_MAX {
            return None;
        }
        let (id, (kept, taken)) = (CursorId(fastrand::u64(..)), oneshot::channel());
        cursors.insert(id, (snapshot, kept));
        let cluster = self.clone();
        self.spawn(async move {
            timeout(IDLE_MAX, taken).await.ok();
            cluster.take_cursor(id);
        });
        Some(id)
    }

    pub(super) fn take_cursor(&self, id: CursorId) -> Option<Snapshot> {
        self.0.cursors.0.lock().remove(&id).map(|(snapshot, _)| snapshot)
    }
}
