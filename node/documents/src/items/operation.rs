//! One operation on one document: by itself, or as a step of a transaction.

use std::sync::Arc;

use actix_web::http::StatusCode;
use table::document::{Document, Etag, Json, Scope};
use table::tablet::{Edit, Expectation};

use super::access::Access;
use super::form::{Name, absent};
use super::patch::Patch;
use super::transaction::{Transaction, transact};
use crate::container::Key;
use crate::error::{Error, Result};
use crate::query::Surroundings;
use crate::system::number_in_etag;
use crate::workers::Lane;

const CHARGE_PER_KIB_WRITTEN: f64 = 5.0;

#[derive(Clone)]
pub struct Operation {
    pub action: Action,
    pub if_match: Option<Match>,
    pub if_none_match: Option<Match>,
    /// `None` leaves it to the container's policy.
    pub is_indexed: Option<bool>,
}

#[derive(Clone)]
pub enum Action {
    Create(Json),
    Upsert(Json),
    Read(Name),
    /// A body with another id renames the document.
    Replace(Name, Json),
    Delete(Name),
    Patch(Name, Arc<Patch>),
}

#[derive(Clone, Copy)]
pub enum Match {
    Any,
    Etag(Etag),
}

pub struct Outcome {
    pub status: StatusCode,
    /// `None` after a delete.
    pub document: Option<Document>,
    /// For what it wrote.
    pub charge: f64,
}

impl Match {
    pub fn parse(text: &str) -> Self {
        if text == "*" { Self::Any } else { Self::Etag(Etag(number_in_etag(text))) }
    }

    fn holds(self, found: Option<&Document>) -> bool {
        found.is_some_and(|found| !matches!(self, Self::Etag(etag) if etag != found.etag))
    }
}

impl Action {
    pub fn body(&self) -> Option<&Json> {
        match self {
            Self::Create(body) | Self::Upsert(body) | Self::Replace(_, body) => Some(body),
            Self::Read(_) | Self::Delete(_) | Self::Patch(..) => None,
        }
    }

    /// Of the document that it looks for, unless that goes by its rid.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Create(body) | Self::Upsert(body) => body.get("id").as_str(),
            Self::Read(name)
            | Self::Replace(name, _)
            | Self::Delete(name)
            | Self::Patch(name, _) => {
                if let Name::Id(id) = name {
                    Some(id)
                } else {
                    None
                }
            }
        }
    }
}

impl Operation {
    pub fn new(action: Action) -> Self {
        Self { action, if_match: None, if_none_match: None, is_indexed: None }
    }

    pub async fn perform_alone(self, access: &Arc<Access>, key: Key) -> Result<Outcome> {
        if let Action::Read(name) = &self.action {
            return self.outcome_of_read(read(access, &key, name).await?);
        }
        match self.expectation() {
            Some(expects) => self.write_unread(access, &key, expects).await,
            None => transact(access, key, Lane::Plain, move |it| self.perform(it)).await,
        }
    }

    /// What the tablet can check by itself, if that is all there is to check. Such writes need no
    /// read, so they never conflict.
    fn expectation(&self) -> Option<Expectation> {
        let is_for_its_id =
            |id| self.action.body().is_none_or(|it| it.get("id").as_str() == Some(id));
        match (&self.action, self.if_match) {
            _ if self.if_none_match.is_some() || !self.action.id().is_some_and(is_for_its_id) => {
                None
            }
            (Action::Create(_), _) => Some(Expectation::Absent),
            (Action::Upsert(_), None) => Some(Expectation::Anything),
            (Action::Replace(..) | Action::Delete(_), Some(Match::Etag(etag))) => {
                Some(Expectation::Etag(etag))
            }
            (Action::Replace(..) | Action::Delete(_), _) => Some(Expectation::Present),
            (Action::Upsert(_) | Action::Read(_) | Action::Patch(..), _) => None,
        }
    }

    async fn write_unread(
        &self,
        access: &Access,
        key: &Key,
        expects: Expectation,
    ) -> Result<Outcome> {
        let (table, stored_key) = (&access.table, key.stored());
        let draft = self
            .action
            .body()
            .map(|body| access.draft(key, body.clone(), self.is_indexed))
            .transpose()?;
        let edit = match &draft {
            Some(draft) => Edit::put(&table.schema, &draft.document, &draft.filing, expects)?,
            None => Edit::delete(&stored_key, self.action.id().unwrap_or_default(), expects),
        };
        let committed = access.commit(&stored_key, Vec::new(), vec![edit]).await?;
        let document =
            draft.zip(committed.rids.first()).map(|(it, &rid)| Document { rid, ..it.document });
        Ok(Outcome::of_write(document, committed.created > 0))
    }

    pub fn perform(&self, transaction: &mut Transaction) -> Result<Outcome> {
        let (access, key) = (transaction.access.clone(), transaction.key.clone());
        let draft = |body: &Json| access.draft(&key, body.clone(), self.is_indexed);
        let (draft, old) = match &self.action {
            Action::Read(name) => return self.outcome_of_read(transaction.find(name)?),
            Action::Delete(name) => {
                let old = self.target(transaction, name)?;
                return transaction.delete(&old).map(|()| Outcome::of_write(None, false));
            }
            Action::Create(body) => (draft(body)?, None),
            Action::Upsert(body) => {
                let draft = draft(body)?;
                let old = transaction.find(&Name::Id(draft.document.id.clone()))?;
                self.check(old.as_ref())?;
                (draft, old)
            }
            Action::Replace(name, body) => (draft(body)?, Some(self.target(transaction, name)?)),
            Action::Patch(name, patch) => {
                let old = self.target(transaction, name)?;
                let (now, deadline) =
                    (access.call.service.cluster.estimated_now(), access.deadline());
                let surroundings = Surroundings { now, deadline, functions: None };
                (draft(&patch.apply(access.value_of(&old)?, &surroundings)?)?, Some(old))
            }
        };
        if old.as_ref().is_none_or(|old| old.id != draft.document.id) {
            if old.is_some() && access.call.is_by_token {
                return Err(Error::forbidden("A resource token cannot change a document's id"));
            }
            let holder = transaction.find(&Name::Id(draft.document.id.clone()))?;
            Expectation::Absent.check(holder.map(|holder| holder.etag))?;
        }
        Ok(Outcome::of_write(Some(transaction.put(draft, old.as_ref())?), old.is_none()))
    }

    fn target(&self, transaction: &mut Transaction, name: &Name) -> Result<Document> {
        let found = transaction.find(name)?.ok_or_else(absent)?;
        self.check(Some(&found)).map(|()| found)
    }

    fn check(&self, found: Option<&Document>) -> Result<()> {
        let why = if self.if_match.is_some_and(|it| !it.holds(found)) {
            "The document has changed: its etag is another"
        } else if self.if_none_match.is_some_and(|it| it.holds(found)) {
            "The document has the etag that If-None-Match rules out"
        } else {
            return Ok(());
        };
        Err(Error::new(StatusCode::PRECONDITION_FAILED, why))
    }

    fn outcome_of_read(&self, found: Option<Document>) -> Result<Outcome> {
        let is_known = self.if_none_match.is_some_and(|it| it.holds(found.as_ref()));
        let status = if is_known { StatusCode::NOT_MODIFIED } else { StatusCode::OK };
        Ok(Outcome { status, document: Some(found.ok_or_else(absent)?), charge: 0.0 })
    }
}

impl Outcome {
    fn of_write(document: Option<Document>, is_new: bool) -> Self {
        let status = match (&document, is_new) {
            (None, _) => StatusCode::NO_CONTENT,
            (Some(_), true) => StatusCode::CREATED,
            (Some(_), false) => StatusCode::OK,
        };
        let kib = document.as_ref().map_or(1, |document| document.body.len().div_ceil(1024));
        Self { status, document, charge: CHARGE_PER_KIB_WRITTEN * kib as f64 }
    }

    /// The document, unless the client has it already.
    pub fn shown(&self) -> Option<&Document> {
        self.document.as_ref().filter(|_| self.status != StatusCode::NOT_MODIFIED)
    }
}

async fn read(access: &Access, key: &Key, name: &Name) -> Result<Option<Document>> {
    let scope = match name {
        Name::Id(id) => Scope::Documents(vec![(key.stored(), id.clone())]),
        Name::Rid(rid) => Scope::Rid(key.stored(), *rid),
    };
    let Some(stretch) = access.table.schema.stretches(&scope, None).pop() else { return Ok(None) };
    let mut page = access.page(&mut access.reader(access.call.level), &stretch, None, 1).await?;
    Ok(page.documents.pop().map(|(_, document)| document))
}
