//! Reads and commits of a container's documents.

use std::sync::Arc;

use raftstore::Direction;

use super::read::Origin;
use super::{Client, Deadline, Reader};
use crate::catalog::Table;
use crate::codec::{Keys, RowKey};
use crate::consistency::Served;
use crate::document::layout::BODY;
use crate::document::{Document, IndexedValue, PartitionKey, Place, Rid, Step, Stretch};
use crate::expr::{Context, Expr};
use crate::tablet::{Command, Commit, Edit, Guard, Output, ReadRequest, Reply, Visibility};
use crate::value::Value;
use crate::{Code, Result};

/// Makes one request's reads of one container. Those of a tablet share a snapshot where they can.
pub struct DocumentReader {
    reader: Reader,
    table: Arc<Table>,
    last: Option<LastPage>,
}

struct LastPage {
    partition: usize,
    origin: Origin,
    next: Option<Place>,
}

pub struct DocumentPage {
    pub documents: Vec<(Place, Document)>,
    /// Where the next page starts. A page may be empty and still not be the last.
    pub next: Option<Place>,
    pub served: Served,
    /// For a commit that rests on this page.
    pub guard: Guard,
}

pub struct Committed {
    /// Of each document that was put, in order.
    pub rids: Vec<Rid>,
    /// How many of those were new.
    pub created: u64,
    /// The commit's entry in its tablet's log.
    pub index: u64,
}

impl DocumentReader {
    pub fn new(reader: Reader, table: Arc<Table>) -> Self {
        Self { reader, table, last: None }
    }

    /// Call before reading these in turn: see [`Reader::ask_ahead`].
    pub fn ask_ahead(&mut self, stretches: &[Stretch]) {
        self.reader.ask_ahead(&self.table, stretches.iter().map(|stretch| stretch.partition));
    }

    /// Examines up to `rows` documents of `stretch`, starting at `from` if that lies in it.
    pub async fn page(
        &mut self,
        stretch: &Stretch,
        from: Option<&Place>,
        rows: usize,
        deadline: Deadline,
    ) -> Result<DocumentPage> {
        let Stretch { partition, ref keys, ref search } = *stretch;
        let first = from.map(Place::split).filter(|(at, _)| *at == partition).map(|(_, row)| row);
        let keys = keys.between(first.as_ref(), None);
        let output = Output::RowsWithKeys((0..=BODY).map(Expr::Column).collect());
        let request = self.request(keys, output);
        let mut request = Arc::new(ReadRequest {
            search: search.clone(),
            page_rows: Some(rows.max(1)),
            ..request
        });

        // A snapshot's time is recent enough only for the rows of the read that took it.
        let is_timeless = self.table.schema.ttl.is_none();
        let goes_on =
            |last: &LastPage| is_timeless || (from.is_some() && last.next.as_ref() == from);
        let last = self.last.take().filter(|last| last.partition == partition && goes_on(last));
        let (table, last) = (&*self.table, last.map(|last| last.origin));
        let read = self.reader.page(table, table.tablet(partition)?, &mut request, last, deadline);
        let (page, origin) = read.await?;

        let places = page.keys.iter().map(|row| Place::new(partition, row));
        let documents =
            page.rows.into_iter().map(Document::of_row).collect::<Result<Vec<_>, _>>()?;
        let etags = Vec::from_iter(documents.iter().map(|document| document.etag));
        let guard =
            Guard::new(request.keys.between(None, page.resume.as_ref()), search.clone(), &etags);
        let (next, served) = (page.resume.map(|row| Place::new(partition, &row)), origin.served());
        self.last = Some(LastPage { partition, origin, next: next.clone() });
        Ok(DocumentPage { documents: places.zip(documents).collect(), next, served, guard })
    }

    /// A value that `count` documents reach at `path`, going up from `first` or down from `last`. It
    /// is only a guess at how far an ordered query must look. `None` if fewer lie between them.
    pub async fn value_reached(
        &self,
        path: &[Step],
        (first, last): (Option<&IndexedValue>, Option<&IndexedValue>),
        descending: bool,
        count: usize,
        deadline: Deadline,
    ) -> Result<Option<IndexedValue>> {
        let Some((keys, offset)) = self.table.schema.entries_between(path, first, last) else {
            return Ok(None);
        };
        let direction = if descending { Direction::Backward } else { Direction::Forward };
        let (request, limit) = (self.request(keys, Output::Found), Some(count as u64));
        let request = ReadRequest { follows_index: true, direction, limit, ..request };
        let mut entries: Vec<RowKey> = Vec::new();
        for partition in 0..self.table.tablets.len() {
            let mut scan = self.reader.scan(self.table.clone(), partition, request.clone());
            entries.extend(scan.next(deadline).await?.into_iter().flat_map(|page| page.keys));
        }
        entries.sort_unstable();
        let at = if descending { entries.len().checked_sub(count) } else { count.checked_sub(1) };
        Ok(at.and_then(|at| IndexedValue::starting(entries.get(at)?.0.get(offset..)?)))
    }

    fn request(&self, keys: Keys, output: Output) -> ReadRequest {
        let (schema, context) = (&self.table.schema, Context::default());
        ReadRequest::new(schema, context, Visibility::HideExpired, keys, output)
    }
}

impl Client {
    /// The guards and the edits must all be of `key`. Fails as [`Code::READ_OUTDATED`] if a guard
    /// does, and as [`Code::SCHEMA_CHANGED`] if the container is gone. Neither has any effect.
    pub async fn commit(
        &self,
        table: &Table,
        key: &PartitionKey,
        guards: Vec<Guard>,
        edits: Vec<Edit>,
        deadline: Deadline,
    ) -> Result<Committed> {
        let partition = table.schema.partition_of_key(key);
        let commit =
            Command::Commit(Commit { schema_version: table.schema.version, guards, edits });
        let (Reply::Written(outcome), index) =
            self.send_realigning(table, partition, commit, deadline).await?
        else {
            return Err(Code::OUTCOME_UNKNOWN.error("The reply was not a commit's"));
        };
        let rid = |it: &Value| if let Value::UInt(rid) = it { Some(Rid(*rid)) } else { None };
        let rids = outcome.rows.iter().flatten().filter_map(rid).collect();
        Ok(Committed { rids, created: outcome.inserted, index })
    }
}
