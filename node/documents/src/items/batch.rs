//! Several operations in one request: a transaction on one partition key, or a bulk of single ones.

use std::collections::HashMap;
use std::sync::Arc;

use actix_web::http::StatusCode;
use bytes::Bytes;
use futures_util::future::join_all;
use table::document::Json;

use super::access::Access;
use super::form::Name;
use super::operation::{Action, Match, Operation, Outcome};
use super::patch::Patch;
use super::transaction::{Transaction, transact};
use crate::container::Key;
use crate::error::{Error, Result};
use crate::message::{Request, Response, choose, parse_body, required};
use crate::system::etag;
use crate::workers::Lane;

const OPERATIONS_MAX: usize = 100;
/// Of the documents in a transaction's answer.
const ANSWER_BYTES_MAX: usize = 16 << 20;

type Verdicts = Vec<Result<Outcome>>;

pub fn is_batch(request: &Request) -> bool {
    request.flag("x-ms-cosmos-is-batch-request")
}

/// Whether each operation has its own partition key.
pub fn is_bulk(request: &Request) -> bool {
    is_batch(request) && !request.flag("x-ms-cosmos-batch-atomic")
}

pub async fn answer(access: &Arc<Access>, body: Bytes) -> Result<Response> {
    let (request, given) = (&access.call.request, parse_body(&body)?);
    // The first sentences are the service's, which clients look for.
    let refused = |why| Error::bad(format!("{why} A batch is an array of 1 to {OPERATIONS_MAX}"));
    let given = match given.as_array().unwrap_or_default() {
        [] => return Err(refused("Batch request has no operations.")),
        many if many.len() > OPERATIONS_MAX => {
            return Err(refused("Batch request has more operations than what is supported."));
        }
        given => given,
    };
    if super::names_triggers(request) {
        return Err(Error::unsupported("triggers in a batch"));
    }
    let verdicts = match is_bulk(request) {
        true => in_bulk(access, given).await,
        false => {
            let operations = Vec::from_iter(given.iter().map(|it| operation(access, it)));
            transact(access, access.whole_key()?, Lane::Plain, move |it| {
                atomically(&operations, it)
            })
            .await?
        }
    };
    let entries = Vec::from_iter(verdicts.iter().map(|verdict| entry(access, verdict)));
    let status =
        if verdicts.iter().all(Result::is_ok) { StatusCode::OK } else { StatusCode::MULTI_STATUS };
    let charge = verdicts.iter().flatten().fold(0.0, |sum, outcome| sum + outcome.charge);
    Ok(Response { charge, ..Response::new(status, format_args!("[{}]", entries.join(","))) })
}

fn operation(access: &Access, given: &Json) -> Result<Operation> {
    type Make = fn(&Access, &Json) -> Result<Action>;
    fn name(given: &Json) -> Result<Name> {
        Name::of_id(required(given, "id")?)
    }
    fn body(given: &Json) -> Json {
        given.get("resourceBody").clone()
    }
    let kinds: [(&str, Make); 6] = [
        ("Create", |_, it| Ok(Action::Create(body(it)))),
        ("Upsert", |_, it| Ok(Action::Upsert(body(it)))),
        ("Read", |_, it| Ok(Action::Read(name(it)?))),
        ("Replace", |_, it| Ok(Action::Replace(name(it)?, body(it)))),
        ("Delete", |_, it| Ok(Action::Delete(name(it)?))),
        ("Patch", |access, it| {
            Ok(Action::Patch(name(it)?, Arc::new(Patch::of(&body(it), &access.settings.key)?)))
        }),
    ];
    let action =
        choose("operationType", required(given, "operationType")?, &kinds)?(access, given)?;
    let [if_match, if_none_match] =
        ["ifMatch", "ifNoneMatch"].map(|it| given.get(it).as_str().map(Match::parse));
    Ok(Operation { if_match, if_none_match, ..Operation::new(action) })
}

fn atomically(operations: &[Result<Operation>], transaction: &mut Transaction) -> Result<Verdicts> {
    transaction.fetch(operations.iter().flatten().filter_map(|it| it.action.id()))?;
    let (mut verdicts, mut bytes) = (Vec::new(), 0);
    for operation in operations {
        match operation.as_ref().map_err(Error::clone).and_then(|it| it.perform(transaction)) {
            Ok(outcome) => verdicts.push(Ok(limit_answer(&mut bytes, outcome)?)),
            Err(error) if error.is_failure() => return Err(error),
            Err(error) => {
                transaction.roll_back();
                let verdict =
                    |at| Err(if at == verdicts.len() { error.clone() } else { not_done() });
                return Ok((0..operations.len()).map(verdict).collect());
            }
        }
    }
    Ok(verdicts)
}

fn limit_answer(bytes: &mut usize, outcome: Outcome) -> Result<Outcome> {
    *bytes += outcome.shown().map_or(0, |document| document.body.len());
    if *bytes <= ANSWER_BYTES_MAX {
        Ok(outcome)
    } else {
        Err(Error::too_large("The batch's answer", ANSWER_BYTES_MAX))
    }
}

/// Operations on one partition key keep their order. The others go at once, unless a failure is to
/// stop the rest.
async fn in_bulk(access: &Arc<Access>, given: &[Json]) -> Verdicts {
    let goes_on = access.call.request.flag("x-ms-cosmos-batch-continue-on-error");
    let mut lines = HashMap::<_, Vec<_>>::new();
    for (at, given) in given.iter().enumerate() {
        let key = key(access, given);
        let line = key.as_ref().ok().filter(|_| goes_on).map(Key::stored);
        lines.entry(line).or_default().push((at, given, key));
    }
    let perform =
        async |given, key: Result<Key>| operation(access, given)?.perform_alone(access, key?).await;
    let work_off = async |line: Vec<(usize, _, _)>| {
        let (mut verdicts, mut has_stopped) = (Vec::new(), false);
        for (at, given, key) in line {
            let verdict = if has_stopped { Err(not_done()) } else { perform(given, key).await };
            has_stopped = verdict.is_err() && !goes_on;
            verdicts.push((at, verdict));
        }
        verdicts
    };
    let mut verdicts =
        Vec::from_iter(join_all(lines.into_values().map(work_off)).await.into_iter().flatten());
    verdicts.sort_by_key(|(at, _)| *at);
    verdicts.into_iter().map(|(_, verdict)| verdict).collect()
}

fn key(access: &Access, given: &Json) -> Result<Key> {
    let definition = &access.settings.key;
    definition.whole(given.get("partitionKey").as_str().map(|it| definition.parse(it)).transpose()?)
}

fn not_done() -> Error {
    Error::new(StatusCode::FAILED_DEPENDENCY, "Another operation of the batch has failed")
}

fn entry(access: &Access, verdict: &Result<Outcome>) -> String {
    let (status, charge) =
        verdict.as_ref().map_or_else(|it| (it.status, 0.0), |it| (it.status, it.charge));
    let mut entry = format!(r#"{{"statusCode":{},"requestCharge":{charge}"#, status.as_u16());
    match verdict {
        Err(error) => entry += &format!(r#","message":{}"#, Json::from(error.message.as_str())),
        Ok(outcome) => {
            if let Some(document) = &outcome.document {
                entry += &format!(r#","eTag":{}"#, Json::from(etag(document.etag.0)));
            }
            let is_wanted = outcome.charge == 0.0 || !access.call.request.wants_no_body();
            if let Some(document) = outcome.shown().filter(|_| is_wanted) {
                entry += &format!(r#","resourceBody":{}"#, access.show(document));
            }
        }
    }
    entry + "}"
}
