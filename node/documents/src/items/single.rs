//! A request for one document, with the triggers that it names.

use std::sync::Arc;

use actix_web::http::Method;
use bytes::Bytes;
use table::catalog::ResourceKind;
use table::document::Json;

use super::Access;
use super::operation::{Action, Match, Operation, Outcome};
use super::patch::Patch;
use super::procedure::Partition;
use super::transaction::{Transaction, transact};
use crate::error::{Error, Result};
use crate::message::{Request, Response, choose, parse_body, required};
use crate::script::{Invocation, Moment, TriggerRule, Verb};
use crate::system::etag;
use crate::workers::Lane;

const TRIGGER_HEADERS: [(Moment, &str); 2] = [
    (Moment::Before, "x-ms-documentdb-pre-trigger-include"),
    (Moment::After, "x-ms-documentdb-post-trigger-include"),
];

/// A write, and the sources of the triggers that run before and after it.
struct Triggered {
    operation: Operation,
    verb: Verb,
    sources: [Option<String>; 2],
}

pub fn names_triggers(request: &Request) -> bool {
    TRIGGER_HEADERS.iter().any(|(_, header)| request.has(header))
}

pub async fn answer(access: &Arc<Access>, body: Bytes) -> Result<Response> {
    let (operation, key) = (operation(access, &body)?, access.whole_key()?);
    let outcome = match verb(&operation.action).filter(|_| names_triggers(&access.call.request)) {
        None => operation.perform_alone(access, key).await?,
        Some(verb) => {
            let [before, after] =
                TRIGGER_HEADERS.map(|(moment, it)| trigger(access, it, moment, verb));
            let write = Triggered { operation, verb, sources: [before?, after?] };
            transact(access, key, Lane::Scripted, move |it| write.perform(it)).await?
        }
    };
    let body = outcome.shown().map(|document| access.show(document));
    let response = Response { body, charge: outcome.charge, ..Response::empty(outcome.status) };
    Ok(response.with_some("etag", outcome.document.map(|document| etag(document.etag.0))))
}

fn operation(access: &Access, body: &[u8]) -> Result<Operation> {
    let request = &access.call.request;
    let action = match (&request.method, access.name_in(&request.address)?) {
        (&Method::POST, None) if request.is_upsert() => Action::Upsert(parse_body(body)?),
        (&Method::POST, None) => Action::Create(parse_body(body)?),
        (&Method::GET, Some(name)) => Action::Read(name),
        (&Method::PUT, Some(name)) => Action::Replace(name, parse_body(body)?),
        (&Method::DELETE, Some(name)) => Action::Delete(name),
        (&Method::PATCH, Some(name)) => {
            Action::Patch(name, Arc::new(Patch::of(&parse_body(body)?, &access.settings.key)?))
        }
        _ => return Err(request.wrong_method()),
    };
    Ok(Operation {
        action,
        if_match: request.header("if-match")?.map(Match::parse),
        if_none_match: request.header("if-none-match")?.map(Match::parse),
        is_indexed: directive(request)?,
    })
}

/// The Python SDK gives the numbers.
fn directive(request: &Request) -> Result<Option<bool>> {
    let (header, [default, exclude, include]) =
        ("x-ms-indexing-directive", [None, Some(false), Some(true)]);
    let choices = [
        ("Default", default),
        ("Exclude", exclude),
        ("Include", include),
        ("0", default),
        ("1", exclude),
        ("2", include),
    ];
    request.header(header)?.map_or(Ok(None), |word| choose(header, word, &choices))
}

fn verb(action: &Action) -> Option<Verb> {
    match action {
        Action::Create(_) => Some(Verb::Create),
        Action::Upsert(_) => Some(Verb::Upsert),
        Action::Replace(..) | Action::Patch(..) => Some(Verb::Replace),
        Action::Delete(_) => Some(Verb::Delete),
        Action::Read(_) => None,
    }
}

fn trigger(access: &Access, header: &str, moment: Moment, verb: Verb) -> Result<Option<String>> {
    let Some(id) = access.call.request.header(header)? else { return Ok(None) };
    let trigger = access.script(ResourceKind::Trigger, id)?;
    if !TriggerRule::of(&trigger)?.applies(moment, verb) {
        return Err(Error::bad(format!(
            "The trigger '{id}' is of another type, or for another operation"
        )));
    }
    Ok(Some(required(&trigger, "body")?.to_owned()))
}

impl Triggered {
    fn perform(&self, transaction: &mut Transaction) -> Result<Outcome> {
        let (access, mut operation) = (transaction.access.clone(), self.operation.clone());
        let mut partition = Partition::new(transaction);
        let invocation = |operation: &Operation, response: Json| Invocation {
            verb: Some(self.verb),
            request: operation.action.body().cloned().into(),
            response,
            ..Invocation::new(&access.self_link, access.named_link(), access.deadline())
        };
        if let Some(source) = &self.sources[0] {
            let ended = partition.run(source, &invocation(&operation, Json::Undefined))?;
            if let Action::Create(body) | Action::Upsert(body) | Action::Replace(_, body) =
                &mut operation.action
            {
                *body = ended.request;
            }
        }
        let mut outcome = operation.perform(partition.transaction)?;
        if let Some(source) = &self.sources[1] {
            let stored = outcome.document.as_ref().map(|it| access.value_of(it)).transpose()?;
            let invocation =
                Invocation { may_respond: true, ..invocation(&operation, stored.into()) };
            partition.run(source, &invocation)?;
        }
        outcome.charge += partition.charge;
        Ok(outcome)
    }
}
