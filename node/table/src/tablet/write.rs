//! Applies a write: inserts, updates or deletes its rows, and their index entries with them.

use raftstore::{Batch, Position, Slice, Source};
use ttl::Policy;

use super::failure::{Failure, dangling_entry};
use super::indexer::Indexer;
use super::update::Update;
use super::{OnDuplicate, Operation, Outcome, TabletState, Write};
use crate::codec::RowKey;
use crate::codec::row::{self, Body};
use crate::schema::{Entry, Index, NewRow, Readiness, Schema};
use crate::{Code, Error};

/// The most that one command may write in one tablet, all of which is in memory at once. A row or
/// an entry counts as its key, its value unless it is deleted, and [`ROW_OVERHEAD_BYTES`].
pub const WRITE_BYTES_MAX: usize = 512 << 20;
pub(super) const ROW_OVERHEAD_BYTES: usize = 64;

/// The most that a write may send back.
const RETURNED_BYTES_MAX: usize = 16 << 20;

/// Changes `state` only on success. On a refusal the caller discards `batch`.
pub(super) fn apply(
    write: &Write,
    at: Position,
    state: &mut TabletState,
    batch: &mut Batch,
    bytes_max: usize,
) -> Result<Outcome, Failure> {
    let schema = state.schema_at(write.schema_version)?;
    let mut writer = Writer {
        write,
        schema,
        hiding: write.visibility.hiding(schema),
        indexer: Indexer::of(state),
        at,
        batch,
        bytes_max,
        rows: state.rows,
        hidden_keys: state.hidden_keys,
        keys_written: 0,
        returned_bytes: 0,
        buffer: Vec::new(),
        outcome: Outcome::default(),
    };
    write.operations.iter().try_for_each(|operation| writer.run(operation))?;
    let Writer { rows, hidden_keys, mut outcome, .. } = writer;
    let (warnings, count) = write.context.take_warnings();
    outcome.add_warnings(warnings, count);
    state.set_counts(rows, hidden_keys, batch);
    Ok(outcome)
}

pub(super) struct Writer<'a, 'b> {
    pub write: &'a Write,
    pub schema: &'a Schema,
    hiding: Option<&'a Policy>,
    indexer: Option<Indexer<'a>>,
    at: Position,
    pub batch: &'a mut Batch<'b>,
    bytes_max: usize,
    rows: u64,
    hidden_keys: u64,
    keys_written: usize,
    returned_bytes: usize,
    /// The row that is being written.
    buffer: Vec<u8>,
    outcome: Outcome,
}

/// A stored row that has a key which the row being written needs.
struct Rival<'a> {
    /// `None` for the primary key.
    index: Option<&'a Index>,
    key: Vec<u8>,
    row: Slice,
    /// It is expired, and this write does not see it. So it gives way.
    is_hidden: bool,
}

impl Rival<'_> {
    fn is_unproved(&self) -> bool {
        self.index.is_some_and(|index| index.state == Readiness::Building)
    }
}

impl<'a> Writer<'a, '_> {
    fn run(&mut self, operation: &Operation) -> Result<(), Failure> {
        match operation {
            Operation::Insert { row, on_duplicate } => self.insert(row, on_duplicate)?,
            Operation::Update { rows, assignments } => {
                let mut update = Update::new(self.schema, assignments, rows.partition)?;
                for row in self.select(rows, true)? {
                    self.update(&mut update, row.key, Body(&row.body))?;
                }
            }
            Operation::Delete { rows } => {
                for row in self.select(rows, self.indexer.is_some())? {
                    self.delete_row(row.key, Body(&row.body))?;
                    self.outcome.deleted += 1;
                }
            }
        }
        Ok(self.check_size(0)?)
    }

    fn insert(&mut self, new: &NewRow, on_duplicate: &OnDuplicate) -> Result<(), Failure> {
        let key = new.key().cloned().unwrap_or_else(|| {
            self.hidden_keys += 1;
            RowKey::hidden(self.hidden_keys)
        });
        let (key, body) = (key.0, Body(&new.body));
        let entries = self.entries(&key, body)?;
        // First, since only a row that passes is sure to have entries that are short enough.
        match self.check_loaded_row() {
            Err(error) if self.write.ignore => {
                self.outcome.warn(|| error);
                return Ok(());
            }
            verdict => verdict?,
        }
        let rivals = self.rivals(new.key().map(|_| &key[..]), &entries, &[])?;
        let mut seen = rivals.iter().filter(|rival| !rival.is_hidden);
        let rival = match on_duplicate {
            OnDuplicate::Replace => seen.find(|rival| rival.is_unproved()),
            _ => seen.next(),
        };
        // An index that may yet be abandoned can refuse a row, but must not cost one.
        let on_duplicate = match rival.is_some_and(Rival::is_unproved) {
            true => &OnDuplicate::Refuse,
            false => on_duplicate,
        };
        match (rival, on_duplicate) {
            (None, _) | (_, OnDuplicate::Replace) => {}
            (Some(rival), OnDuplicate::Refuse) => return Err(self.duplicate(rival, body).into()),
            (Some(rival), OnDuplicate::Ignore) => {
                self.outcome
                    .warn(|| self.schema.duplicate_in(rival.index, body, self.write.zone()));
                return Ok(());
            }
            (Some(rival), OnDuplicate::Update(assignments)) => {
                let mut update = Update::new(self.schema, assignments, new.partition())?;
                return self.update(&mut update, rival.key.clone(), Body::of_row(&rival.row)?);
            }
        }
        let is_uncounted = match &rivals[..] {
            [rival] if !rival.is_hidden && self.has_one_unique_key() => {
                body.is_like(Body::of_row(&rival.row)?, self.schema)?
            }
            _ => false,
        };
        self.remove_rivals(rivals)?;
        self.outcome.deleted -= u64::from(is_uncounted);
        self.outcome.replaced_alike += u64::from(is_uncounted);
        row::start(self.at, &mut self.buffer);
        self.buffer.extend_from_slice(body.0);
        self.outcome.inserted += 1;
        self.rows += 1;
        self.put_buffer(key, entries)
    }

    fn has_one_unique_key(&self) -> bool {
        let unique = self.schema.ready_indexes().filter(|index| index.unique).count();
        unique + usize::from(!self.schema.primary_key.is_empty()) == 1
    }

    fn update(&mut self, update: &mut Update, key: Vec<u8>, old: Body) -> Result<(), Failure> {
        self.outcome.matched += 1;
        row::start(self.at, &mut self.buffer);
        if !update.rewrite(old, self.write, &mut self.buffer, &mut self.outcome)? {
            self.buffer.extend_from_slice(old.0);
            return self.return_buffer();
        }
        let moved_to = update.new_key()?.map(|new| new.0).filter(|new| *new != key);
        let is_indexed = self.indexer.as_ref().is_some_and(|it| it.read.overlaps(&update.written));
        let mut entries = Vec::new();
        if moved_to.is_some() || is_indexed {
            let buffer = std::mem::take(&mut self.buffer);
            let room = self.make_room(&key, old, moved_to.as_deref(), Body::of_row(&buffer)?);
            self.buffer = buffer;
            entries = match room {
                Err(Failure::Refused(error)) if self.write.ignore => {
                    self.outcome.warn(|| error);
                    return Ok(());
                }
                room => room?,
            };
        }
        self.outcome.changed += 1;
        self.outcome.highest_id = self.outcome.highest_id.max(update.assigned_id());
        self.put_buffer(moved_to.unwrap_or(key), entries)
    }

    /// Removes what the row under `key` leaves behind as it changes, and returns the entries that
    /// it gains. If it refuses, it has changed nothing.
    fn make_room(
        &mut self,
        key: &[u8],
        old: Body,
        moved_to: Option<&[u8]>,
        new: Body,
    ) -> Result<Vec<Entry<'a>>, Failure> {
        let mut lost = self.entries(key, old)?;
        let mut gained = self.entries(moved_to.unwrap_or(key), new)?;
        self.check_loaded_row()?;
        if moved_to.is_none() {
            let differing = lost.into_iter().zip(gained).filter(|(old, new)| old.key != new.key);
            (lost, gained) = differing.unzip();
        }
        let rivals = self.rivals(moved_to, &gained, key)?;
        if let Some(rival) = rivals.iter().find(|rival| !rival.is_hidden) {
            return Err(self.duplicate(rival, new).into());
        }
        self.remove_rivals(rivals)?;
        let left = lost.into_iter().map(|entry| entry.key).chain(moved_to.map(|_| key.to_vec()));
        left.for_each(|key| self.delete(key));
        Ok(gained)
    }

    fn entries(&mut self, key: &[u8], body: Body) -> Result<Vec<Entry<'a>>, Failure> {
        Ok(self.indexer.as_mut().map_or(Ok(Vec::new()), |it| it.column_entries(key, body))?)
    }

    /// Tests the row whose entries were last asked for.
    fn check_loaded_row(&self) -> Result<(), Error> {
        self.indexer.as_ref().map_or(Ok(()), |indexer| self.schema.check_row(&indexer.row))
    }

    /// The rows, other than `own`, that have `key` or one of `entries`, in the order of the keys.
    fn rivals(
        &self,
        key: Option<&[u8]>,
        entries: &[Entry<'a>],
        own: &[u8],
    ) -> Result<Vec<Rival<'a>>, Failure> {
        let rival = |index, key: &[u8], row: Slice| {
            let is_hidden = self.hides(Body::of_row(&row)?)?;
            Ok::<_, Failure>(Rival { index, key: key.to_vec(), row, is_hidden })
        };
        let mut rivals = Vec::new();
        if let Some(key) = key
            && let Some(row) = self.batch.get(key)?
        {
            rivals.push(rival(None, key, row)?);
        }
        for entry in entries.iter().filter(|entry| entry.is_exclusive) {
            if let Some(holder) = self.batch.get(&entry.key)?
                && *holder != *own
                && rivals.iter().all(|rival| rival.key != *holder)
            {
                let row = self.batch.get(&holder)?.ok_or_else(dangling_entry)?;
                rivals.push(rival(Some(entry.index), &holder, row)?);
            }
        }
        Ok(rivals)
    }

    fn remove_rivals(&mut self, rivals: Vec<Rival>) -> Result<(), Failure> {
        for Rival { key, row, is_hidden, .. } in rivals {
            self.outcome.deleted += u64::from(!is_hidden);
            self.delete_row(key, Body::of_row(&row)?)?;
        }
        Ok(())
    }

    fn duplicate(&self, rival: &Rival, body: Body) -> Error {
        self.schema.duplicate_in(rival.index, body, self.write.zone())
    }

    pub fn hides(&self, row: Body) -> Result<bool, Failure> {
        Ok(row.is_expired(self.hiding, self.at.stamp)?)
    }

    fn delete_row(&mut self, key: Vec<u8>, body: Body) -> Result<(), Failure> {
        let entries = self.indexer.as_mut().map(|it| it.entries(&key, body)).transpose()?;
        entries.into_iter().flatten().for_each(|entry| self.delete(entry.key));
        self.delete(key);
        self.rows -= 1;
        Ok(self.check_size(0)?)
    }

    fn delete(&mut self, key: Vec<u8>) {
        self.batch.delete(key);
        self.keys_written += 1;
    }

    fn put_buffer(&mut self, key: Vec<u8>, entries: Vec<Entry>) -> Result<(), Failure> {
        self.keys_written += 1 + entries.len();
        entries.into_iter().for_each(|entry| self.batch.put(entry.key, key.as_slice()));
        self.batch.put(key, self.buffer.as_slice());
        self.check_size(0)?;
        self.return_buffer()
    }

    fn return_buffer(&mut self) -> Result<(), Failure> {
        let returning = &self.write.returning;
        if returning.is_empty() {
            return Ok(());
        }
        let row = Body::of_row(&self.buffer)?.values(self.schema, returning.iter().copied())?;
        let mut returned = Vec::new();
        for &position in returning {
            self.schema.column(position)?;
            self.returned_bytes += row[position].footprint_bytes();
            if self.returned_bytes > RETURNED_BYTES_MAX {
                return Err(too_large("return", RETURNED_BYTES_MAX).into());
            }
            returned.push(row[position].clone());
        }
        self.outcome.rows.push(returned);
        Ok(())
    }

    /// Refuses the command if what it has written, with `pending_bytes` more, is too much.
    pub fn check_size(&self, pending_bytes: usize) -> Result<(), Error> {
        let bytes = self.batch.bytes() + self.keys_written * ROW_OVERHEAD_BYTES + pending_bytes;
        if bytes > self.bytes_max { Err(too_large("write", self.bytes_max)) } else { Ok(()) }
    }
}

fn too_large(verb: &str, bytes_max: usize) -> Error {
    Code::WRITE_TOO_LARGE.error(format!(
        "The statement would {verb} more than {} MiB in one partition: do it in parts, with LIMIT \
         or a narrower WHERE",
        bytes_max >> 20
    ))
}
