//! The meta group's state machine.

use std::sync::Arc;

use bytes::Bytes;
use raftstore::{Batch, Position, Published, Source, StateMachine, StorageError};
use serde::{Deserialize, Serialize};

use super::records::{decode, encode};
use super::{Accepted, Catalog, Change};
use crate::Result;

/// Publishes a [`Catalog`].
pub struct MetaMachine {
    catalog: Arc<Catalog>,
}

/// The reply to a [`Change`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    /// The catalog of this version shows the change, or the reason why it was refused.
    pub version: u64,
    pub result: Result<Accepted>,
}

impl MetaMachine {
    pub fn open(source: &dyn Source) -> Result<Self, StorageError> {
        Ok(Self { catalog: Arc::new(Catalog::load(source)?) })
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }
}

impl StateMachine for MetaMachine {
    fn apply(
        &mut self,
        at: Position,
        command: &Bytes,
        batch: &mut Batch<'_>,
    ) -> Result<Vec<u8>, StorageError> {
        let result = self.catalog.draft(decode(command)?, at.stamp).map(|draft| {
            for key in draft.touched {
                draft.catalog.store(key, batch);
            }
            for (id, record) in draft.history {
                match record {
                    Some(record) => batch.put(id.key(), encode(&(id.tenant, record))),
                    None => batch.delete(id.key()),
                }
            }
            self.catalog = Arc::new(draft.catalog);
            draft.accepted
        });
        Ok(encode(&Answer { version: self.catalog.version(), result }))
    }

    fn publish(&mut self) -> Published {
        self.catalog.clone()
    }
}

impl Change {
    pub fn encode(&self) -> Bytes {
        encode(self).into()
    }
}

impl Answer {
    pub fn decode(reply: &[u8]) -> Result<Self, StorageError> {
        decode(reply)
    }
}
