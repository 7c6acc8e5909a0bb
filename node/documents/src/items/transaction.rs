//! Reads and writes of one partition key, as if at one moment.
//!
//! The work runs here, on strong reads, and its writes are kept aside. They then go to the tablet
//! as one commit, with a guard for each read. If a guard fails, nothing has happened, and the work
//! is run again from the start.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use actix_web::http::StatusCode;
use table::Code;
use table::cluster::Deadline;
use table::consistency::ConsistencyLevel;
use table::document::{Document, PartitionKey, Place, Scope};
use table::tablet::{Edit, Expectation, Guard};
use tokio::time::{sleep, timeout_at};

use super::access::Access;
use super::documents::Documents;
use super::feed::Selected;
use super::form::{Draft, Name};
use super::overlay::{Mark, Overlay};
use super::selection::{Extent, Selection};
use crate::container::Key;
use crate::error::{Error, Result, unique_key_taken};
use crate::query::{Page, Paging, Query};
use crate::workers::{Bridge, Lane};

const WRITTEN_BYTES_MAX: usize = 8 << 20;
const GUARDS_MAX: usize = 20_000;
/// It keeps this much of what it has read, to save reading it again.
const REMEMBERED_BYTES_MAX: usize = 8 << 20;
/// The pause before another try is random, up to a limit that doubles from the first to the last.
const PAUSES: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(200)];

pub struct Transaction {
    pub access: Arc<Access>,
    pub key: Key,
    stored_key: PartitionKey,
    documents: Documents,
    /// As they are stored, by id.
    remembered: HashMap<String, Option<Document>>,
    remembered_bytes: usize,
    overlay: Overlay,
    edits: Vec<Edit>,
    written_bytes: usize,
}

/// What the work gave, and the commit that makes it so.
struct Attempt<T> {
    outcome: Result<T>,
    commit: Option<(Vec<Guard>, Vec<Edit>)>,
}

/// If `work` fails, none of its writes is made.
pub async fn transact<T: Send + 'static>(
    access: &Arc<Access>,
    key: Key,
    lane: Lane,
    work: impl Fn(&mut Transaction) -> Result<T> + Send + Sync + 'static,
) -> Result<T> {
    let (service, deadline, stored_key) = (&access.call.service, access.deadline(), key.stored());
    let turn = service.turns.take(access.container().id, stored_key.clone());
    let _turn = timeout_at(deadline, turn).await.map_err(|_| contended())?;
    let (work, [mut pause_max, longest_pause]) = (Arc::new(work), PAUSES);
    loop {
        let (own, key, work) = (access.clone(), key.clone(), work.clone());
        let attempt = move |bridge| Ok(Transaction::new(own, key, bridge).attempt(&*work));
        let Attempt { outcome, commit } = service.workers.run(lane, deadline, attempt).await?;
        let Some((guards, edits)) = commit else { return outcome };
        match access.commit(&stored_key, guards, edits).await {
            Ok(_) => return outcome,
            Err(error) if error.code != Code::READ_OUTDATED => return Err(error.into()),
            Err(_) if Deadline::now() + 2 * pause_max >= deadline => return Err(contended()),
            Err(_) => sleep(pause_max.mul_f64(fastrand::f64())).await,
        }
        pause_max = longest_pause.min(2 * pause_max);
    }
}

fn contended() -> Error {
    let message = "Other requests kept using the documents of this partition key";
    Error::new(StatusCode::TOO_MANY_REQUESTS, message)
}

impl Transaction {
    fn new(access: Arc<Access>, key: Key, bridge: Bridge) -> Self {
        let mut documents = Documents::new(access.clone(), bridge, ConsistencyLevel::Strong);
        documents.guards = Some(Vec::new());
        let (remembered, overlay, edits) = Default::default();
        let stored_key = key.stored();
        Self {
            access,
            key,
            stored_key,
            documents,
            remembered,
            remembered_bytes: 0,
            overlay,
            edits,
            written_bytes: 0,
        }
    }

    /// Even a refusal must follow from one state of the documents. So reads that were made at
    /// different entries are checked, though nothing is written.
    fn attempt<T>(mut self, work: impl Fn(&mut Self) -> Result<T>) -> Attempt<T> {
        let outcome = work(&mut self);
        let edits = if outcome.is_ok() { self.edits } else { Vec::new() };
        let (guards, entries): (Vec<_>, Vec<_>) =
            self.documents.guards.into_iter().flatten().unzip();
        let is_torn = entries.iter().any(|entry| *entry != entries[0]);
        let has_failed = outcome.as_ref().is_err_and(Error::is_failure);
        Attempt {
            commit: (!edits.is_empty() || (is_torn && !has_failed)).then_some((guards, edits)),
            outcome,
        }
    }

    /// Forgets every write so far.
    pub fn roll_back(&mut self) {
        (self.overlay, self.edits, self.written_bytes) = Default::default();
    }

    /// Reads these together, so that finding each costs nothing more.
    pub fn fetch<'a>(&mut self, ids: impl Iterator<Item = &'a str>) -> Result<()> {
        if self.remembered_bytes > REMEMBERED_BYTES_MAX {
            (self.remembered, self.remembered_bytes) = Default::default();
        }
        let is_new = |id: &&str| Name::of_id(id).is_ok() && !self.remembered.contains_key(*id);
        let names =
            Vec::from_iter(ids.filter(is_new).map(|id| (self.stored_key.clone(), id.to_owned())));
        let Some(found) = self.read(&Scope::Documents(names.clone()))? else { return Ok(()) };
        self.remembered.extend(names.into_iter().map(|(_, id)| (id, None)));
        for document in found {
            self.remembered_bytes += document.body.len();
            self.remembered.insert(document.id.clone(), Some(document));
        }
        Ok(())
    }

    /// `None` if they are too large to hold together, which one document never is.
    fn read(&mut self, scope: &Scope) -> Result<Option<Vec<Document>>> {
        self.check_guards()?;
        let (stretches, mut found, mut bytes) =
            (self.access.table.schema.stretches(scope, None), Vec::new(), 0);
        let flow =
            self.documents.scan(stretches, &Place::default(), usize::MAX, |_, document| {
                bytes += document.body.len();
                found.push(document);
                Ok(if bytes > REMEMBERED_BYTES_MAX {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
        Ok(flow.is_continue().then_some(found))
    }

    fn check_guards(&self) -> Result<()> {
        match self.documents.guards.as_ref().is_some_and(|guards| guards.len() >= GUARDS_MAX) {
            true => Err(Error::bad(format!("A transaction may make at most {GUARDS_MAX} reads"))),
            false => Ok(()),
        }
    }

    pub fn find(&mut self, name: &Name) -> Result<Option<Document>> {
        match name {
            Name::Rid(rid) => self.holder(Mark::Rid(*rid)),
            Name::Id(id) if self.overlay.has_written(&self.place(id)) => {
                Ok(self.overlay.get(&self.place(id)).cloned())
            }
            Name::Id(id) => {
                self.fetch([id.as_str()].into_iter())?;
                Ok(self.remembered.get(id).cloned().flatten())
            }
        }
    }

    fn holder(&mut self, mark: Mark) -> Result<Option<Document>> {
        if let Some(written) = self.overlay.holder(mark) {
            return Ok(Some(written.clone()));
        }
        let scope = match mark {
            Mark::Rid(rid) => Scope::Rid(self.stored_key.clone(), rid),
            Mark::Unique(number, value) => Scope::Unique(self.stored_key.clone(), number, value),
        };
        let stored = self.read(&scope)?.and_then(|mut found| found.pop());
        Ok(stored.filter(|stored| !self.overlay.has_written(&self.place(&stored.id))))
    }

    /// Puts `draft` in the place of `old`, whose rid it takes. Its id must be free, or that one's.
    pub fn put(&mut self, mut draft: Draft, old: Option<&Document>) -> Result<Document> {
        for mark in draft.unique_marks() {
            if self.holder(mark)?.is_some_and(|holder| old.is_none_or(|old| old.id != holder.id)) {
                return Err(unique_key_taken());
            }
        }
        draft.document.rid = old.unwrap_or(&draft.document).rid;
        let edit = Edit::put(
            &self.access.table.schema,
            &draft.document,
            &draft.filing,
            Expectation::Anything,
        )?;
        self.make_room_for(&edit)?;
        if let Some(renamed) = old.filter(|old| old.id != draft.document.id) {
            self.delete(renamed)?;
        }
        let document = draft.document.clone();
        self.edits.push(edit);
        self.overlay.write(self.place(&document.id), Some(draft));
        Ok(document)
    }

    pub fn delete(&mut self, document: &Document) -> Result<()> {
        let edit = Edit::delete(&self.stored_key, &document.id, Expectation::Anything);
        self.make_room_for(&edit)?;
        self.edits.push(edit);
        self.overlay.write(self.place(&document.id), None);
        Ok(())
    }

    fn make_room_for(&mut self, edit: &Edit) -> Result<()> {
        if self.written_bytes + edit.bytes() > WRITTEN_BYTES_MAX {
            return Err(Error::too_large("What the transaction writes", WRITTEN_BYTES_MAX));
        }
        self.written_bytes += edit.bytes();
        Ok(())
    }

    /// A lazy index may lack a match, so it is not used.
    pub fn query(&mut self, query: &Query, paging: &Paging) -> Result<Page> {
        self.check_guards()?;
        let (settings, extent) = (&self.access.settings, Extent::Prefix(self.key.clone()));
        let selection = Selection::new(&settings.key, extent, query.need(), false);
        Selected { documents: &mut self.documents, selection, overlay: &self.overlay }
            .run(query, paging)
    }

    fn place(&self, id: &str) -> Place {
        self.access.table.schema.place_of(&self.stored_key, id)
    }
}
