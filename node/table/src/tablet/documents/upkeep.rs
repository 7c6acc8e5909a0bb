//! Keeps the path indexes in step with the documents that a commit has changed.
//!
//! A lazy index only queues the row as it was. To catch up is to remove that row's entries, and add
//! those of the row as it is by then. Whatever deletes a row removes its current entries at once,
//! as with any index. So each stored entry belongs to a row as it is, or to one in the queue.

use std::collections::BTreeMap;
use std::ops::Range;

use raftstore::{Batch, Slice, Source, StorageError};

use crate::Code;
use crate::codec::RowKey;
use crate::codec::row::Body;
use crate::document::{PathIndex, Section, section};
use crate::schema::{IndexId, Readiness, Schema};
use crate::tablet::failure::Failure;
use crate::tablet::{Reply, TabletState};

/// With a queue this long, writes index their own documents.
const QUEUED_MAX: u64 = 100_000;
/// They do so sooner if a queue of rows like theirs would take this much.
const QUEUED_BYTES_MAX: u64 = 256 << 20;
/// A step holds up the tablet's writes, so it ends once it has read and written this much.
const STEP_BYTES: usize = 512 << 10;

/// A row that a commit has changed.
pub(super) struct Touched {
    /// As it was stored before, expired or not.
    pub old: Option<Slice>,
    /// Whether it was never deleted or expired on the way.
    pub keeps_entries: bool,
}

pub(super) fn follow(
    touched: BTreeMap<RowKey, Touched>,
    state: &TabletState,
    batch: &mut Batch,
    bytes_max: usize,
) -> Result<(), Failure> {
    let Some(schema) = state.live_schema() else { return Ok(()) };
    for index in &schema.indexes {
        let Some(paths) = &index.paths else { continue };
        let upkeep = Upkeep { schema, id: index.id, paths };
        let mut queue = if paths.is_lazy { Some(upkeep.queue(batch)?) } else { None };
        for (RowKey(key), Touched { old, keeps_entries }) in &touched {
            if index.state == Readiness::Building && !state.backlog.has_visited(key) {
                continue;
            }
            let old_bytes = old.as_ref().map_or(1, |row| row.len() as u64);
            let queued_max = QUEUED_MAX.min(QUEUED_BYTES_MAX / old_bytes);
            match queue.as_mut().filter(|queue| queue.end - queue.start < queued_max) {
                Some(queue) => {
                    let length = (key.len() as u16).to_be_bytes();
                    let item = [&length[..], key, old.as_deref().unwrap_or_default()].concat();
                    batch.put(upkeep.item_key(queue.end), item);
                    queue.end += 1;
                }
                None => {
                    upkeep.index(key, old.as_deref(), *keeps_entries && !paths.is_lazy, batch)?
                }
            }
            if batch.bytes() > bytes_max {
                let message = "The index entries of these documents are too many to write at once";
                return Err(Code::WRITE_TOO_LARGE.error(message).into());
            }
        }
        queue.into_iter().for_each(|queue| upkeep.save(queue, batch));
    }
    Ok(())
}

/// Works off the start of each lazy index's queue.
pub(in crate::tablet) fn catch_up(
    state: &TabletState,
    batch: &mut Batch,
) -> Result<Reply, StorageError> {
    let (Some(schema), mut reply) = (state.live_schema(), Reply::Done) else {
        return Ok(Reply::Done);
    };
    let undecodable = || StorageError::Undecodable("queue of a lazy index".to_owned());
    for (index, paths) in schema.lazy_indexes() {
        let upkeep = Upkeep { schema, id: index.id, paths };
        let (mut queue, mut read_bytes) = (upkeep.queue(batch)?, 0);
        while !queue.is_empty() && read_bytes + batch.bytes() < STEP_BYTES {
            let item = batch.get(&upkeep.item_key(queue.start))?.ok_or_else(undecodable)?;
            let (length, rest) = item.split_first_chunk().ok_or_else(undecodable)?;
            let parts = rest.split_at_checked(u16::from_be_bytes(*length).into());
            let (key, old) = parts.ok_or_else(undecodable)?;
            read_bytes += item.len() + batch.get(key)?.map_or(0, |row| row.len());
            upkeep.index(key, (!old.is_empty()).then_some(old), false, batch)?;
            batch.delete(upkeep.item_key(queue.start));
            queue.start += 1;
        }
        if !queue.is_empty() {
            reply = Reply::Unfinished;
        }
        upkeep.save(queue, batch);
    }
    Ok(reply)
}

/// The lazy indexes that have yet to take in some writes.
pub(crate) fn lagging_indexes(
    source: &dyn Source,
    state: &TabletState,
) -> Result<Vec<IndexId>, StorageError> {
    let mut lagging = Vec::new();
    for (index, _) in state.live_schema().into_iter().flat_map(Schema::lazy_indexes) {
        lagging.extend(source.get(&section(index.id, Section::QueueEnds))?.map(|_| index.id));
    }
    Ok(lagging)
}

struct Upkeep<'a> {
    schema: &'a Schema,
    id: IndexId,
    paths: &'a PathIndex,
}

impl Upkeep<'_> {
    /// Replaces the entries of `old` with those of the row that is under `key` now.
    fn index(
        &self,
        key: &[u8],
        old: Option<&[u8]>,
        has_old_entries: bool,
        batch: &mut Batch,
    ) -> Result<(), StorageError> {
        let entries = |row: Option<&[u8]>| match row {
            Some(row) => self.paths.entries(self.id, self.schema, key, Body::of_row(row)?),
            None => Ok(Vec::new()),
        };
        let (old, new) = (entries(old)?, entries(batch.get(key)?.as_deref())?);
        for entry in old.iter().filter(|entry| new.binary_search(entry).is_err()) {
            batch.delete(entry.clone());
        }
        for entry in new.into_iter().filter(|it| !has_old_entries || old.binary_search(it).is_err())
        {
            batch.put(entry, key);
        }
        Ok(())
    }

    fn item_key(&self, number: u64) -> Vec<u8> {
        [&section(self.id, Section::Queue)[..], &number.to_be_bytes()].concat()
    }

    /// The numbers of the items. They are looked up, so nothing crawls over those that are done.
    fn queue(&self, source: &dyn Source) -> Result<Range<u64>, StorageError> {
        match source.get(&section(self.id, Section::QueueEnds))?.as_deref().map(<[u8]>::as_chunks) {
            None => Ok(0..0),
            Some((&[start, end], [])) => Ok(u64::from_be_bytes(start)..u64::from_be_bytes(end)),
            Some(_) => Err(StorageError::Undecodable("ends of a lazy index's queue".to_owned())),
        }
    }

    fn save(&self, queue: Range<u64>, batch: &mut Batch) {
        let key = section(self.id, Section::QueueEnds);
        match queue.is_empty() {
            true => batch.delete(key),
            false => batch.put(key, [queue.start, queue.end].map(u64::to_be_bytes).concat()),
        }
    }
}
