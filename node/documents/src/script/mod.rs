//! Stored procedures, triggers and user-defined functions, on QuickJS.
//!
//! A script runs in a child process of the node (`engines`), in a fresh runtime there (`engine`).
//! QuickJS cannot be interrupted in some of its built-in functions, so only a process can be ended
//! on time. A crash of it spares the node, too.
//!
//! A script's calls of the container only queue errands, in `context.js`. When its code has
//! returned, [`run`] performs the first errand and has it called back, until none is left.
//!
//! # Invariants
//!
//! - No limit rests on `context.js`, which a script could tamper with. It only warns of them.
//! - A script can catch what it is refused. It cannot catch a failure of the cluster, or the end of
//!   its time.

mod engine;
mod engines;
mod library;
#[cfg(test)]
mod tests;
mod trigger;
mod wire;

use std::time::Duration;

use table::cluster::Deadline;
use table::document::Json;

pub use self::engine::run_engine;
pub use self::engines::{ENGINE_COMMAND, Engines};
pub use self::library::Library;
pub use self::trigger::{Moment, TriggerRule, Verb};
use self::wire::{Order, Report};
use crate::error::{Error, Result};
use crate::message::{choose, parse_json};

const TIME_MAX: Duration = Duration::from_secs(5);
/// The log goes in a header.
const LOG_CHARS_MAX: usize = 1024;

pub struct Invocation {
    /// The container's links, by rid and by name.
    pub links: [String; 2],
    pub deadline: Deadline,
    /// Of the write that a trigger belongs to.
    pub verb: Option<Verb>,
    /// A procedure's is its arguments.
    pub request: Json,
    pub response: Json,
    pub may_respond: bool,
}

/// The bodies as the script has left them.
#[derive(Debug)]
pub struct Ended {
    pub request: Json,
    pub response: Json,
    pub log: String,
}

pub trait Collection {
    fn perform(&mut self, errand: Errand) -> Result<Answer>;
}

pub struct Errand {
    pub task: Task,
    pub link: String,
    /// A document or a query.
    pub body: Json,
    pub options: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Create,
    Upsert,
    Read,
    Replace,
    Delete,
    List,
    Query,
}

pub struct Answer {
    /// JSON.
    pub result: Option<String>,
    pub continuation: Option<String>,
}

impl Invocation {
    pub fn new(self_link: &str, named_link: String, deadline: Deadline) -> Self {
        let (links, request, response) =
            ([self_link.to_owned(), named_link], Json::Undefined, Json::Undefined);
        Self { links, deadline, verb: None, request, response, may_respond: false }
    }

    fn text(&self) -> String {
        let setting = Json::object([
            ("selfLink", self.links[0].as_str().into()),
            ("altLink", self.links[1].as_str().into()),
            ("operationType", self.verb.map(|verb| format!("{verb:?}")).into()),
            ("request", self.request.clone()),
            ("response", self.response.clone()),
            ("mayRespond", self.may_respond.into()),
        ]);
        setting.to_string()
    }
}

pub fn check_source(engines: &Engines, source: String, deadline: Deadline) -> Result<()> {
    engines.lease()?.exchange(&Order::Check(source), time_limit(deadline)).map(drop)
}

pub fn run(
    engines: &Engines,
    source: &str,
    invocation: &Invocation,
    collection: &mut dyn Collection,
) -> Result<Ended> {
    let (mut engine, deadline) = (engines.lease()?, time_limit(invocation.deadline));
    let mut report = engine.exchange(
        &Order::Run { source: source.to_owned(), setting: invocation.text() },
        deadline,
    )?;
    while let Report::Errand(errand) = &report {
        let order = match errand_in(errand).and_then(|errand| collection.perform(errand)) {
            Ok(Answer { result, continuation }) => Order::Answer { result, continuation },
            Err(failure) if failure.is_failure() => return Err(failure),
            Err(Error { status, message, .. }) => {
                Order::Refuse { status: status.as_u16(), message }
            }
        };
        report = engine.exchange(&order, deadline)?;
    }
    let ended = match report {
        Report::Done(Some(text)) => {
            parse_json("The body that the script has set", text.as_bytes())?
        }
        _ => Json::Undefined,
    };
    let log = ended.get("log").as_str().unwrap_or_default().chars().take(LOG_CHARS_MAX).collect();
    Ok(Ended {
        request: ended.get("request").clone(),
        response: ended.get("response").clone(),
        log,
    })
}

/// For a script that starts now, in a request with that deadline.
fn time_limit(deadline: Deadline) -> Deadline {
    deadline.min(Deadline::now() + TIME_MAX)
}

fn errand_in(text: &str) -> Result<Errand> {
    use Task::*;
    let tasks = [
        ("createDocument", Create),
        ("upsertDocument", Upsert),
        ("readDocument", Read),
        ("replaceDocument", Replace),
        ("deleteDocument", Delete),
        ("readDocuments", List),
        ("queryDocuments", Query),
    ];
    let errand = parse_json("The argument of the script's call", text.as_bytes())?;
    let link = errand.get("link").as_str().ok_or_else(|| Error::bad("A link must be a string"))?;
    Ok(Errand {
        task: choose("A script's call", errand.get("task").as_str().unwrap_or_default(), &tasks)?,
        link: link.to_owned(),
        body: errand.get("body").clone(),
        options: errand.get("options").clone(),
    })
}
