//! Proves that a read would give the same documents again.

use std::ops::ControlFlow;

use cluster_config::Timestamp;
use raftstore::{Direction, Source, StorageError, failpoints};
use sha2::{Digest, Sha256};

use crate::Code;
use crate::codec::Keys;
use crate::codec::row::Body;
use crate::document::layout::{ETAG, number_in};
use crate::document::{Etag, PathSearch};
use crate::failpoints::BUG_SKIP_GUARDS;
use crate::schema::Schema;
use crate::tablet::failure::Failure;

/// Where a read looked, and what it found. So a document that has appeared there breaks it too.
#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    pub(in crate::tablet) keys: Keys,
    pub(in crate::tablet) search: Option<PathSearch>,
    pub(in crate::tablet) count: u64,
    /// Of the documents' etags, in order.
    pub(in crate::tablet) digest: Vec<u8>,
}

impl Guard {
    pub(crate) fn new(keys: Keys, search: Option<PathSearch>, found: &[Etag]) -> Self {
        Self { keys, search, count: found.len() as u64, digest: digest(found) }
    }

    pub(super) fn check(
        &self,
        source: &dyn Source,
        schema: &Schema,
        stored_rows: u64,
        stamp: Timestamp,
    ) -> Result<(), Failure> {
        let search = self.search.as_ref();
        let named =
            search.map(|it| it.candidates(source, schema, stored_rows, &self.keys, usize::MAX));
        let named = named.transpose()?.flatten();
        let (keys, mut found) = (named.as_ref().map_or(&self.keys, |it| &it.keys), Vec::new());
        keys.walk(source, Direction::Forward, None, |_, row| {
            found.extend(live_etag(schema, Body::of_row(row)?, stamp)?);
            Ok::<_, StorageError>(match found.len() as u64 > self.count {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            })
        })?;
        if digest(&found) == self.digest || failpoints::hit(BUG_SKIP_GUARDS) {
            return Ok(());
        }
        Err(Code::READ_OUTDATED.error("What the transaction read has changed since").into())
    }
}

fn digest(etags: &[Etag]) -> Vec<u8> {
    let hash = etags.iter().fold(Sha256::new(), |hash, it| hash.chain_update(it.0.to_le_bytes()));
    hash.finalize()[..16].to_vec()
}

/// `None` if the row has expired.
pub(super) fn live_etag(
    schema: &Schema,
    body: Body,
    stamp: Timestamp,
) -> Result<Option<Etag>, StorageError> {
    let is_live = !body.is_expired(schema.ttl.as_ref(), stamp)?;
    let etag = Etag(number_in(schema, body, ETAG)?);
    Ok(is_live.then_some(etag))
}
