//! Writes to a container.
//!
//! A [`Commit`] holds results, and the conditions under which they stand. A single write has an
//! [`Expectation`] of its own document, so it needs no read first. A transaction has a [`Guard`]
//! for each read that it made. If all of those would give the same answer at the entry, it is as
//! if the whole transaction had run there, and so transactions are serializable.

mod guard;
mod upkeep;

use std::collections::BTreeMap;

use bytes::Bytes;
pub use guard::Guard;
use raftstore::{Batch, Position, Source};
use ttl::Zone;
pub(super) use upkeep::catch_up;
pub(crate) use upkeep::lagging_indexes;

use self::upkeep::Touched;
use super::failure::Failure;
use super::{
    Assignment, OnDuplicate, Operation, Outcome, Selection, TabletState, Visibility, Write, write,
};
use crate::codec::row::Body;
use crate::codec::{Keys, RowKey};
use crate::document::layout::{ETAG, RID};
use crate::document::{Document, Etag, Filing, PartitionKey};
use crate::expr::{Context, Expr};
use crate::schema::{NewRow, Schema};
use crate::{Code, Result};

/// Parsing and indexing this much is quick enough for a thread that must not stall.
const QUICK_BYTES_MAX: usize = 8 << 10;

/// Edits of the documents of one tablet, which it applies in order, all or none.
#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub schema_version: u64,
    pub guards: Vec<Guard>,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub(super) key: RowKey,
    /// The new row's body, or `None` to delete. A document that is replaced keeps its rid.
    pub(super) body: Option<Bytes>,
    pub(super) expects: Expectation,
}

/// Of the document that an edit finds. One that has expired is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    Anything,
    Absent,
    Present,
    Etag(Etag),
}

impl Edit {
    pub fn put(
        schema: &Schema,
        document: &Document,
        filing: &Filing,
        expects: Expectation,
    ) -> Result<Self> {
        let key = document.key.row_key(&document.id);
        Ok(Self { key, body: Some(schema.row_of(document, filing)?.body), expects })
    }

    pub fn delete(key: &PartitionKey, id: &str, expects: Expectation) -> Self {
        Self { key: key.row_key(id), body: None, expects }
    }

    pub fn bytes(&self) -> usize {
        self.key.0.len() + self.body.as_ref().map_or(0, Bytes::len)
    }
}

impl Expectation {
    pub fn check(self, found: Option<Etag>) -> Result<()> {
        match (self, found) {
            (Self::Absent, Some(_)) => {
                Err(Code::DOCUMENT_EXISTS.error("A document with this id already exists"))
            }
            (Self::Present | Self::Etag(_), None) => {
                Err(Code::NOT_FOUND.error("No document has this id and partition key"))
            }
            (Self::Etag(expected), Some(found)) if expected != found => {
                Err(Code::VERSION_DIFFERS.error("The document has changed: its etag is another"))
            }
            _ => Ok(()),
        }
    }
}

impl Commit {
    pub(super) fn is_quick(&self) -> bool {
        let guarded = self.guards.iter().map(|guard| guard.keys.rows_max());
        Keys::are_few(guarded.chain([Some(self.edits.len())]).sum())
            && self.edits.iter().map(Edit::bytes).sum::<usize>() <= QUICK_BYTES_MAX
    }

    pub(super) fn adds_data(&self) -> bool {
        self.edits.iter().any(|edit| edit.body.is_some())
    }
}

/// Changes `state` only on success. The outcome has the rid of each document that was put.
pub(super) fn apply(
    commit: Commit,
    at: Position,
    state: &mut TabletState,
    batch: &mut Batch,
    bytes_max: usize,
) -> Result<Outcome, Failure> {
    let schema = state.schema_at(commit.schema_version)?;
    for guard in &commit.guards {
        guard.check(batch, schema, state.rows, at.stamp)?;
    }
    let (mut touched, mut etags, mut operations) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let live_etag =
        |body: Option<Body>| body.map_or(Ok(None), |it| guard::live_etag(schema, it, at.stamp));
    let mut old_bytes = 0;
    for Edit { key, body, expects } in commit.edits {
        if !touched.contains_key(&key) {
            let old = batch.get(&key.0)?;
            old_bytes += old.as_ref().map_or(0, |row| row.len());
            if old_bytes > bytes_max {
                let message = "These documents are too large to replace or delete at once";
                return Err(Code::WRITE_TOO_LARGE.error(message).into());
            }
            let etag = live_etag(old.as_deref().map(Body::of_row).transpose()?)?;
            etags.insert(key.clone(), etag);
            touched.insert(key.clone(), Touched { old, keeps_entries: etag.is_some() });
        }
        // A document can expire on its way here, and is then absent to the edits that follow.
        let new_etag = live_etag(body.as_deref().map(Body))?;
        let found = etags.insert(key.clone(), new_etag).flatten();
        expects.check(found)?;
        if let Some(touched) = touched.get_mut(&key) {
            touched.keeps_entries &= new_etag.is_some();
        }
        operations.push(operation(schema, key, body, found.is_some())?);
    }
    let context = Context::new(Zone::utc(), at.stamp);
    let write = Write::new(schema, context, Visibility::HideExpired, operations);
    let write = Write { returning: vec![RID], ..write };
    let (rows, hidden_keys) = (state.rows, state.hidden_keys);
    let outcome = write::apply(&write, at, state, batch, bytes_max)?;
    upkeep::follow(touched, state, batch, bytes_max)
        .inspect_err(|_| state.set_counts(rows, hidden_keys, batch))?;
    Ok(outcome)
}

fn operation(
    schema: &Schema,
    key: RowKey,
    body: Option<Bytes>,
    is_present: bool,
) -> Result<Operation, Failure> {
    // A partition's number matters only to an update that changes the key.
    let rows = |key| Selection::new(0, Keys::exact(vec![key]));
    Ok(match body {
        None => Operation::Delete { rows: rows(key) },
        Some(body) if is_present => {
            let values = Body(&body).values(schema, ETAG..schema.columns.len())?;
            let assign = |(column, value)| Assignment { column, value: Expr::Literal(value) };
            let assignments = values.into_iter().enumerate().skip(ETAG).map(assign).collect();
            Operation::Update { rows: rows(key), assignments }
        }
        Some(body) => {
            let row = NewRow { partition: 0, key: Some(key), body };
            Operation::Insert { row, on_duplicate: OnDuplicate::Refuse }
        }
    })
}
