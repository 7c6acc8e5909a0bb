//! Takes a tablet's rows out for a backup, and puts them into a new tablet for a restore.
//!
//! Only rows travel, expired or not. The new tablet works out their index entries and its outlook
//! as it does for any write, and gives each row the index of its own log.
//!
//! A tablet counts the rows that it has loaded, and passes over those when they come again. So a
//! new leader goes on where the last one stopped, and a load that arrives after the restore has
//! ended brings no deleted row back.

use bytes::{Buf, BufMut, Bytes};
use raftstore::{Batch, Direction, KEY_BYTES_MAX, Source, StorageError};

use super::failure::Failure;
use super::indexer::Indexer;
use super::state::record;
use super::{TabletState, wire};
use crate::codec::row::{self, Body};
use crate::codec::{ColumnSet, key};
use crate::proto::tablet as pb;
use crate::schema::{Schema, id_in};
use crate::{Code, Error};

const BLOCK_BYTES: usize = 256 << 10;
/// Index entries can take far more than their rows, so a load may stop short of its block's end.
const LOAD_BYTES: usize = 4 << 20;

/// Rows in key order. Each is its key and then its value, behind their lengths in 32 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub rows: u32,
    pub packed: Bytes,
}

/// A walk through the rows of one view.
#[derive(Default)]
pub struct Export {
    last_key: Option<Vec<u8>>,
    pub rows: u64,
    /// Of the AUTO_INCREMENT column.
    pub highest_id: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Load {
    /// How many rows come before the block.
    pub first: u64,
    pub block: Block,
    pub hidden_keys: u64,
}

impl Export {
    /// `None` after the last row.
    pub fn next_block(
        &mut self,
        source: &dyn Source,
        schema: &Schema,
    ) -> Result<Option<Block>, StorageError> {
        let mut range = key::rows();
        range.start = self.last_key.as_deref().map_or(range.start, key::after);
        let (counter, mut wanted) = (schema.auto_increment(), ColumnSet::default());
        wanted.extend(counter);
        let (mut rows, mut packed, mut values) = (0, Vec::new(), schema.blank_row());
        let mut last_key = None;
        for pair in source.range(&range, Direction::Forward) {
            let (key, row) = pair?;
            Body::of_row(&row)?.decode(schema, &wanted, &mut values)?;
            let id = counter.and_then(|at| id_in(&values[at]));
            self.highest_id = self.highest_id.max(id.unwrap_or(0));
            for part in [&key, &row] {
                packed.put_u32(part.len() as u32);
                packed.put_slice(part);
            }
            (rows, last_key) = (rows + 1, Some(key));
            if packed.len() >= BLOCK_BYTES {
                break;
            }
        }
        let Some(last_key) = last_key else { return Ok(None) };
        (self.last_key, self.rows) = (Some(last_key.to_vec()), self.rows + u64::from(rows));
        Ok(Some(Block { rows, packed: packed.into() }))
    }
}

/// Changes `state` only on success. Returns how many rows have been loaded so far.
pub(super) fn load(
    load: &Load,
    index: u64,
    state: &mut TabletState,
    batch: &mut Batch,
) -> Result<u64, Failure> {
    let schema = state.live_schema();
    let schema = schema.ok_or_else(|| Code::SCHEMA_CHANGED.error("The tablet takes no rows"))?;
    let pb::Loaded { rows: before, last_key, .. } = record(batch, key::LOADED)?;
    let known = before.checked_sub(load.first).ok_or_else(|| unfit("some are missing"))?;
    if known >= load.block.rows.into() {
        return Ok(before);
    }
    let (mut packed, mut loaded, mut last_key) = (&load.block.packed[..], before, &last_key[..]);
    let mut loader = Loader { schema, indexer: Indexer::of(state), index, batch };
    for number in 0..u64::from(load.block.rows) {
        let pair = take(&mut packed).zip(take(&mut packed));
        let (key, row) = pair.ok_or_else(|| unfit("a block ends early"))?;
        if number < known {
            continue;
        }
        if !key::is_row(key) || key <= last_key {
            return Err(unfit("their keys do not ascend").into());
        }
        // The bytes are the entry's, so every replica finds the same fault in them.
        loader.add(key, row).map_err(unfit)?;
        (loaded, last_key) = (loaded + 1, key);
        if loader.batch.bytes() >= LOAD_BYTES {
            break;
        }
    }
    let last_key = Bytes::copy_from_slice(last_key);
    let record = pb::Loaded { rows: loaded, last_key, ..Default::default() };
    batch.put(key::LOADED.into(), wire::serialize(&record));
    state.set_counts(loaded, load.hidden_keys, batch);
    Ok(loaded)
}

struct Loader<'a, 'b> {
    schema: &'a Schema,
    indexer: Option<Indexer<'a>>,
    index: u64,
    batch: &'a mut Batch<'b>,
}

impl Loader<'_, '_> {
    /// Decodes all of the row, since one that a later write could not read would stop the node.
    fn add(&mut self, key: &[u8], row: &[u8]) -> Result<(), StorageError> {
        let body = Body::of_row(row)?;
        body.values(self.schema, 0..self.schema.columns.len())?;
        self.schema.ttl.as_ref().map(|policy| body.expires_at(policy)).transpose()?;
        let entries = self.indexer.as_mut().map(|indexer| indexer.entries(key, body));
        for entry in entries.transpose()?.unwrap_or_default() {
            if entry.key.len() > KEY_BYTES_MAX {
                return Err(StorageError::Undecodable("index entry".to_owned()));
            }
            self.batch.put(entry.key, key);
        }
        self.batch.put(key.to_vec(), row::with_index(row, self.index)?);
        Ok(())
    }
}

fn take<'a>(packed: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = packed.try_get_u32().ok()?;
    packed.split_off(..length as usize)
}

/// The message goes on from "the file".
fn unfit(fault: impl std::fmt::Display) -> Error {
    Code::BAD_BACKUP.error(format!("holds rows that do not fit their table: {fault}"))
}
