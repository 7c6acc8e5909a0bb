//! The work that a new schema leaves a tablet, and the bounded steps in which it is done.
//!
//! A *build* goes through the rows that were there before the schema, in key order. It gives each
//! its entries in the new indexes, and tests it against the new constraints. Writes leave the new
//! indexes alone where the build has yet to come, and keep them everywhere else. So at every entry
//! of the log, a new index holds exactly the rows outside [`Backlog::unvisited`].
//!
//! A schema with conversions has the rows rewritten, in the same order.
//!
//! The entries of a dropped index are *litter*. Nothing reads them, and steps delete them.
//!
//! A step names no keys: apply takes the next ones from the backlog, which is saved in the same
//! batch. So any node may send a step at any time, and a failover repeats no work.

use cluster_config::Timestamp;
use raftstore::{Batch, Direction, KEY_BYTES_MAX, KeyRange, Source, StorageError};
use ttl::{Span, Zone};

use super::failure::{Failure, dangling_entry};
use super::indexer::Indexer;
use super::{Reply, TabletState, Visibility};
use crate::codec::key;
use crate::codec::row::{self, Body};
use crate::schema::{Readiness, Schema};

/// A step holds up the tablet's writes, so it is kept to a few milliseconds.
pub(super) const STEP_ROWS: usize = 2048;
const STEP_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Backlog {
    /// The keys of the rows that the build has yet to come to.
    pub unvisited: Option<Span>,
    /// What is left of each dropped index.
    pub litter: Vec<Span>,
}

impl Backlog {
    pub fn reply(&self) -> Reply {
        if *self == Self::default() { Reply::Done } else { Reply::Unfinished }
    }

    pub fn has_visited(&self, key: &[u8]) -> bool {
        !self.unvisited.as_ref().is_some_and(|span| (&*span.start..&*span.end).contains(&key))
    }

    /// The backlog of a tablet that holds `rows`, once `new` has replaced `old`.
    pub fn after(&self, old: &Schema, new: &Schema, rows: u64) -> Self {
        let mut litter = self.litter.clone();
        let dropped = old.indexes.iter().filter(|it| new.indexes.iter().all(|new| new.id != it.id));
        litter.extend(dropped.map(|index| span(KeyRange::prefixed(&key::index_prefix(index.id)))));
        let has_work = new.is_building() || !new.conversions.is_empty();
        Self { unvisited: (has_work && rows > 0).then(|| span(key::rows())), litter }
    }
}

/// Changes `state` only on success. A refusal means that a row does not allow the new schema.
pub(super) fn step(
    version: u64,
    stamp: Timestamp,
    state: &mut TabletState,
    batch: &mut Batch,
    rows_max: usize,
) -> Result<(), Failure> {
    let schema = state.schema_at(version)?;
    let (mut backlog, mut evicted) = (state.backlog.clone(), 0);
    let stored = batch.stored();
    if let Some(unvisited) = backlog.unvisited.take() {
        let unvisited = up_to_last_row(stored, unvisited)?;
        backlog.unvisited = match Indexer::of(state).filter(|_| schema.is_building()) {
            Some(indexer) => {
                let mut build = Build { schema, indexer, stamp, batch, evicted: &mut evicted };
                visit(stored, unvisited, rows_max, |key, row| build.add(key, Body::of_row(row)?))?
            }
            None => visit(stored, unvisited, rows_max, |key, row| {
                batch.put(key.to_vec(), row::converted(row, schema)?);
                Ok(batch.bytes())
            })?,
        };
    } else if let Some(litter) = backlog.litter.pop() {
        backlog.litter.extend(visit(stored, litter, rows_max, |key, _| {
            batch.delete(key.to_vec());
            Ok(batch.bytes())
        })?);
    }
    state.set_backlog(backlog, batch);
    state.set_counts(state.rows - evicted, state.hidden_keys, batch);
    Ok(())
}

/// Rows that are appended from now on need no visit, so a load cannot outrun the steps.
fn up_to_last_row(stored: &dyn Source, mut unvisited: Span) -> Result<Span, StorageError> {
    if unvisited == span(key::rows())
        && let Some(last) = stored.range(&key::rows(), Direction::Backward).next()
    {
        unvisited.end = key::after(&last?.0);
    }
    Ok(unvisited)
}

/// A row that is hidden from everyone is absent, and nobody could correct it. So if it stands in
/// the way, it is evicted.
struct Build<'a, 'b> {
    schema: &'a Schema,
    indexer: Indexer<'a>,
    stamp: Timestamp,
    batch: &'a mut Batch<'b>,
    evicted: &'a mut u64,
}

impl Build<'_, '_> {
    /// Returns how many bytes the step has written so far.
    fn add(&mut self, key: &[u8], body: Body) -> Result<usize, Failure> {
        self.indexer.load(body)?;
        match self.schema.check_row(&self.indexer.row) {
            Ok(()) => self.add_entries(key, body)?,
            Err(_) if self.is_hidden(body)? => self.evict(key, body)?,
            Err(refusal) => return Err(refusal.into()),
        }
        Ok(self.batch.bytes())
    }

    fn add_entries(&mut self, key: &[u8], body: Body) -> Result<(), Failure> {
        for index in self.schema.indexes.iter().filter(|it| it.state == Readiness::Building) {
            if let Some(paths) = &index.paths {
                let entries = paths.entries(index.id, self.schema, key, body)?;
                entries.into_iter().for_each(|entry| self.batch.put(entry, key));
                continue;
            }
            let entry = index.entry(key, &self.indexer.row);
            if entry.is_exclusive
                && let Some(holder) = self.batch.get(&entry.key)?
            {
                if self.is_hidden(body)? {
                    return Ok(self.evict(key, body)?);
                }
                let held = self.batch.get(&holder)?.ok_or_else(dangling_entry)?;
                if !self.is_hidden(Body::of_row(&held)?)? {
                    return Err(self.schema.duplicate_in(Some(index), body, &Zone::utc()).into());
                }
                self.evict(&holder, Body::of_row(&held)?)?;
                self.indexer.load(body)?;
            }
            self.batch.put(entry.key, key);
        }
        Ok(())
    }

    fn is_hidden(&self, body: Body) -> Result<bool, StorageError> {
        body.is_expired(Visibility::ShowExpired.hiding(self.schema), self.stamp)
    }

    /// In mid-step the backlog does not say which entries a row has, so each is looked up.
    fn evict(&mut self, key: &[u8], body: Body) -> Result<(), StorageError> {
        self.indexer.load(body)?;
        for index in &self.schema.indexes {
            let entry = index.entry(key, &self.indexer.row);
            // A row that does not fit its column's new type may not fit in a key either.
            if entry.key.len() <= KEY_BYTES_MAX
                && self.batch.get(&entry.key)?.is_some_and(|holder| *holder == *key)
            {
                self.batch.delete(entry.key);
            }
        }
        self.batch.delete(key.to_vec());
        *self.evicted += 1;
        Ok(())
    }
}

/// Shows a step's worth of `span` to `each`, which says how many bytes the step has written so
/// far. Returns the rest.
fn visit(
    source: &dyn Source,
    span: Span,
    rows_max: usize,
    mut each: impl FnMut(&[u8], &[u8]) -> Result<usize, Failure>,
) -> Result<Option<Span>, Failure> {
    let range = KeyRange { start: span.start, end: Some(span.end.clone()) };
    let (mut read_bytes, mut written_bytes) = (0, 0);
    for (visited, pair) in source.range(&range, Direction::Forward).enumerate() {
        let (key, value) = pair?;
        if visited >= rows_max || read_bytes + written_bytes >= STEP_BYTES {
            return Ok(Some(Span { start: key.to_vec(), end: span.end }));
        }
        read_bytes += key.len() + value.len();
        written_bytes = each(&key, &value)?;
    }
    Ok(None)
}

fn span(KeyRange { start, end }: KeyRange) -> Span {
    Span { start, end: end.expect("no kind of key is the last byte") }
}
