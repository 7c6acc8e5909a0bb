//! Runs a stored procedure, and answers the calls that any script makes of its container.

use std::sync::Arc;

use actix_web::http::StatusCode;
use bytes::Bytes;
use table::document::Json;

use super::access::Access;
use super::form::Name;
use super::operation::{Action, Match, Operation};
use super::transaction::{Transaction, transact};
use crate::address::Address;
use crate::call::resolve;
use crate::error::{Error, Result};
use crate::message::{Response, parse_body, percent_encoded, required};
use crate::query::{Paging, Query};
use crate::resources::properties_of;
use crate::script::{self, Answer, Collection, Ended, Errand, Invocation, Task};
use crate::system::new_uuid;
use crate::workers::Lane;

/// All that a script can reach.
pub struct Partition<'a> {
    pub transaction: &'a mut Transaction,
    /// For what it has written.
    pub charge: f64,
}

pub async fn answer(access: &Arc<Access>, body: Bytes) -> Result<Response> {
    let source = required(&properties_of(&access.call.lineage[2])?, "body")?.to_owned();
    let arguments = match if body.is_empty() { Json::Null } else { parse_body(&body)? } {
        Json::Null => Json::array([]),
        list @ Json::Array(_) => list,
        only => Json::array([only]),
    };
    let invocation = Invocation::new(&access.self_link, access.named_link(), access.deadline());
    let invocation = Invocation { request: arguments, may_respond: true, ..invocation };
    let run = move |transaction: &mut Transaction| {
        let mut partition = Partition::new(transaction);
        Ok((partition.run(&source, &invocation)?, partition.charge))
    };
    let (ended, charge) = transact(access, access.whole_key()?, Lane::Scripted, run).await?;
    let body = ended.response.is_defined().then(|| ended.response.to_string());
    let wants_log = access.call.request.flag("x-ms-documentdb-script-enable-logging");
    let log = wants_log.then(|| percent_encoded(&ended.log));
    let response = Response { body, charge: charge.max(1.0), ..Response::empty(StatusCode::OK) };
    Ok(response.with_some("x-ms-documentdb-script-log-results", log))
}

impl<'a> Partition<'a> {
    pub fn new(transaction: &'a mut Transaction) -> Self {
        Self { transaction, charge: 0.0 }
    }

    pub fn run(&mut self, source: &str, invocation: &Invocation) -> Result<Ended> {
        let service = self.transaction.access.call.service.clone();
        script::run(&service.engines, source, invocation, self)
    }

    /// The document that `link` names, if any. It must lie in the script's own container.
    fn follow(&self, link: &str) -> Result<Option<Name>> {
        let access = &self.transaction.access;
        let is_own = |address: &Address| {
            let lineage =
                resolve(&access.call.catalog, access.call.tenant, address).unwrap_or_default();
            lineage.last().is_some_and(|last| last.id == access.container().id)
        };
        let foreign =
            || Error::bad(format!("A script can reach only its own container, not '{link:.200}'"));
        access.name_in(&Address::of_link(link).ok().filter(is_own).ok_or_else(foreign)?)
    }

    fn query(&mut self, query: &Query, options: &Json) -> Result<Answer> {
        let paging =
            Paging::new(options.get("pageSize").as_i64(), options.get("continuation").as_str())?;
        let page = self.transaction.query(query, &paging)?;
        Ok(Answer {
            result: Some(format!("[{}]", page.rows.join(","))),
            continuation: page.continuation,
        })
    }
}

impl Collection for Partition<'_> {
    fn perform(&mut self, Errand { task, link, mut body, options }: Errand) -> Result<Answer> {
        let makes_id = options.get("disableAutomaticIdGeneration").as_bool() != Some(true);
        if matches!(task, Task::Create | Task::Upsert) && makes_id && !body.get("id").is_defined() {
            body.set("id", new_uuid());
        }
        let action = match (task, self.follow(&link)?) {
            (Task::List, None) => return self.query(&Query::of_everything()?, &options),
            (Task::Query, None) => return self.query(&Query::of(&body)?, &options),
            (Task::Create, None) => Action::Create(body),
            (Task::Upsert, None) => Action::Upsert(body),
            (Task::Read, Some(name)) => Action::Read(name),
            (Task::Replace, Some(name)) => Action::Replace(name, body),
            (Task::Delete, Some(name)) => Action::Delete(name),
            (_, name) => {
                let wanted = if name.is_some() { "the container" } else { "a document" };
                return Err(Error::bad(format!("'{link:.200}' is not the link of {wanted}")));
            }
        };
        let if_match = options.get("etag").as_str().map(Match::parse);
        let outcome = Operation { if_match, ..Operation::new(action) }.perform(self.transaction)?;
        self.charge += outcome.charge;
        let result = outcome.shown().map(|document| self.transaction.access.show(document));
        Ok(Answer { result, continuation: None })
    }
}
