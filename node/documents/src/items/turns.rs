//! One node's transactions on one partition key take turns.
//!
//! Nothing rests on this. It saves them from outdating each other's reads and running again.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use table::catalog::ResourceId;
use table::document::PartitionKey;
use tokio::sync::OwnedMutexGuard;

type Queue = tokio::sync::Mutex<()>;

#[derive(Default)]
pub struct Turns(Mutex<HashMap<(ResourceId, PartitionKey), Weak<Queue>>>);

impl Turns {
    pub async fn take(&self, container: ResourceId, key: PartitionKey) -> OwnedMutexGuard<()> {
        self.queue((container, key)).lock_owned().await
    }

    fn queue(&self, name: (ResourceId, PartitionKey)) -> Arc<Queue> {
        let mut queues = self.0.lock();
        if let Some(queue) = queues.get(&name).and_then(Weak::upgrade) {
            return queue;
        }
        // So the map grows only with the queues that are in use.
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
        }
        let queue = Arc::default();
        queues.insert(name, Arc::downgrade(&queue));
        queue
    }
}
