//! Partial updates of a document.

use std::sync::Arc;

use actix_web::http::StatusCode;
use table::document::{DEPTH_MAX, Json};

use crate::container::KeyDefinition;
use crate::error::{Error, Result};
use crate::message::{choose, elements, required};
use crate::query::{Query, Surroundings};
use crate::system::SYSTEM_MEMBERS;

const CHANGES_MAX: usize = 10;

pub struct Patch {
    changes: Vec<Change>,
    condition: Option<Query>,
}

struct Change {
    verb: Verb,
    path: Pointer,
    /// For a move, which has no value.
    from: Option<Pointer>,
    value: Json,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Add,
    Set,
    Replace,
    Remove,
    Increment,
    Move,
}

/// A JSON Pointer's segments, of which there is at least one.
struct Pointer(Vec<String>);

impl Patch {
    /// From an array of operations, or an object with those and a condition.
    pub fn of(given: &Json, key: &KeyDefinition) -> Result<Self> {
        let changes = given.as_array().map_or_else(|| elements(given, "operations"), Ok)?;
        if !(1..=CHANGES_MAX).contains(&changes.len()) {
            return Err(Error::bad(format!("A patch has from 1 to {CHANGES_MAX} operations")));
        }
        let changes =
            changes.iter().map(|change| Change::of(change, key)).collect::<Result<_>>()?;
        let condition = match given.get("condition") {
            Json::Undefined | Json::Null => None,
            _ => Some(Query::of(
                &format!("SELECT VALUE 1 {}", required(given, "condition")?).into(),
            )?),
        };
        Ok(Self { changes, condition })
    }

    pub fn apply(&self, mut document: Json, surroundings: &Surroundings) -> Result<Json> {
        if let Some(condition) = &self.condition
            && !condition.matches(&document, surroundings)?
        {
            let message = "The document does not meet the patch's condition";
            return Err(Error::new(StatusCode::PRECONDITION_FAILED, message));
        }
        for (number, change) in (1..).zip(&self.changes) {
            let failed = |why| Error::bad(format!("Operation {number} of the patch fails: {why}"));
            change.apply(&mut document).map_err(failed)?;
        }
        Ok(document)
    }
}

impl Change {
    fn of(given: &Json, key: &KeyDefinition) -> Result<Self> {
        use Verb::*;
        let verbs = [
            ("add", Add),
            ("set", Set),
            ("replace", Replace),
            ("remove", Remove),
            ("incr", Increment),
            ("move", Move),
        ];
        let (verb, value) =
            (choose("A patch's op", required(given, "op")?, &verbs)?, given.get("value"));
        if !value.is_defined() && !matches!(verb, Remove | Move) {
            return Err(Error::bad("This operation of a patch needs a value"));
        }
        let pointer = |member| Pointer::parse(required(given, member)?, key);
        let from = (verb == Move).then(|| pointer("from")).transpose()?;
        Ok(Self { verb, path: pointer("path")?, from, value: value.clone() })
    }

    fn apply(&self, document: &mut Json) -> Result<(), &'static str> {
        let value = match &self.from {
            Some(from) if self.path.0.len() > from.0.len() && self.path.0.starts_with(&from.0) => {
                return Err("a value cannot be moved into itself");
            }
            Some(from) => from.edit(document, Verb::Remove, Json::Undefined)?,
            None => self.value.clone(),
        };
        self.path.edit(document, self.verb, value).map(drop)
    }
}

impl Pointer {
    fn parse(text: &str, key: &KeyDefinition) -> Result<Self> {
        let refused = |why| Error::bad(format!("The path '{text:.100}' of a patch {why}"));
        let segments =
            text.strip_prefix('/').ok_or_else(|| refused("must start with /"))?.split('/');
        let segments =
            segments.take(DEPTH_MAX + 1).map(|it| it.replace("~1", "/").replace("~0", "~"));
        let segments = Vec::from_iter(segments);
        let is_key = |path: &[Arc<str>]| path.iter().map(|it| &**it).eq(&segments);
        if segments.len() > DEPTH_MAX {
            Err(refused("is too deep"))
        } else if segments[0] == "id" || SYSTEM_MEMBERS.contains(&&*segments[0]) {
            Err(refused("is the id or a system property, which it cannot change"))
        } else if key.paths().iter().any(|path| is_key(&path.0)) {
            Err(refused("is the partition key, which it cannot change"))
        } else {
            Ok(Self(segments))
        }
    }

    /// Returns what it removed.
    fn edit(&self, document: &mut Json, verb: Verb, value: Json) -> Result<Json, &'static str> {
        let (last, above) = self.0.split_last().ok_or(MISSING)?;
        let parent =
            above.iter().try_fold(document, |value, name| child(value, name)).ok_or(MISSING)?;
        let is_inserted = matches!(verb, Verb::Add | Verb::Move) && parent.as_array().is_some();
        match (verb, child(parent, last)) {
            (Verb::Replace | Verb::Remove, None) => return Err(MISSING),
            (Verb::Remove, Some(old)) => {
                let old = old.clone();
                remove(parent, last);
                return Ok(old);
            }
            (Verb::Increment, Some(old)) => *old = sum(old, &value)?,
            (Verb::Increment, None) => insert(parent, last, sum(&0_i64.into(), &value)?)?,
            (_, Some(old)) if !is_inserted => *old = value,
            _ => insert(parent, last, value)?,
        }
        Ok(Json::Undefined)
    }
}

const MISSING: &str = "its path leads to nothing";

fn child<'a>(parent: &'a mut Json, name: &str) -> Option<&'a mut Json> {
    match parent {
        Json::Object(members) => Arc::make_mut(members).get_mut(name),
        Json::Array(elements) => Arc::make_mut(elements).get_mut(name.parse::<usize>().ok()?),
        _ => None,
    }
}

fn insert(parent: &mut Json, name: &str, value: Json) -> Result<(), &'static str> {
    match parent {
        Json::Object(_) => parent.set(name, value),
        Json::Array(elements) => {
            let at = if name == "-" { Some(elements.len()) } else { name.parse().ok() };
            let at =
                at.filter(|at| *at <= elements.len()).ok_or("the array has no such position")?;
            Arc::make_mut(elements).insert(at, value);
        }
        _ => return Err(MISSING),
    }
    Ok(())
}

/// The child must exist.
fn remove(parent: &mut Json, name: &str) {
    match (parent, name.parse()) {
        (Json::Array(elements), Ok(at)) => drop(Arc::make_mut(elements).remove(at)),
        (parent, _) => parent.set(name, Json::Undefined),
    }
}

/// Whole numbers add exactly.
fn sum(old: &Json, step: &Json) -> Result<Json, &'static str> {
    let exact = old.as_i64().zip(step.as_i64()).and_then(|(old, step)| old.checked_add(step));
    let (old, step) =
        old.as_f64().zip(step.as_f64()).ok_or("only a number can be added to a number")?;
    Some(exact.map_or((old + step).into(), Json::from))
        .filter(Json::is_defined)
        .ok_or("the sum is too large")
}

#[cfg(test)]
mod tests {
    use table::cluster::Deadline;

    use super::*;
    use crate::message::parse_body;

    /// Each change is `op path value`, or `move path from`.
    fn patched(document: &str, changes: &[&str]) -> Result<String> {
        let json = |text: &str| parse_body(text.as_bytes()).unwrap();
        let change = |text: &&str| {
            let words = Vec::from_iter(text.splitn(3, ' '));
            let last =
                words.get(2).map(|it| if words[0] == "move" { Json::from(*it) } else { json(it) });
            let last = (if words[0] == "move" { "from" } else { "value" }, last.into());
            Json::object([("op", words[0].into()), ("path", words[1].into()), last])
        };
        let key = KeyDefinition::of(&json(r#"{"kind": "Hash", "paths": ["/k"]}"#))?;
        let surroundings =
            Surroundings { now: Default::default(), deadline: Deadline::now(), functions: None };
        let patch = Patch::of(&Json::array(changes.iter().map(change)), &key)?;
        Ok(patch.apply(json(document), &surroundings)?.to_string())
    }

    #[test]
    fn each_operation_does_its_own_thing_to_members_and_to_elements() {
        for (changes, expected) in [
            (
                &["add /a/0 0", "add /a/- 3", "add /a/4 4", "add /n 7"][..],
                r#"{"a":[0,1,2,3,4],"n":7}"#,
            ),
            (&["set /a/0 0", "set /a/2 3", "set /x~1y null"], r#"{"a":[0,2,3],"n":1,"x/y":null}"#),
            (
                &["replace /a/1 {}", "add /a/1/b 1", "remove /a/0", "remove /n"],
                r#"{"a":[{"b":1}]}"#,
            ),
            (
                &["incr /n 9007199254740992", "incr /m 0.5"],
                r#"{"a":[1,2],"n":9007199254740993,"m":0.5}"#,
            ),
            (&["move /a/0 /n", "move /z /a/2"], r#"{"a":[1,1],"z":2}"#),
        ] {
            assert_eq!(patched(r#"{"a":[1,2],"n":1}"#, changes).unwrap(), expected);
        }
    }

    #[test]
    fn a_bad_operation_is_refused_with_its_cause() {
        for (change, cause) in [
            ("replace /x 1", "leads to nothing"),
            ("remove /a/2", "leads to nothing"),
            ("add /n/x 1", "leads to nothing"),
            ("add /a/3 1", "no such position"),
            ("incr /a 1", "only a number"),
            ("move /a/0 /a", "into itself"),
            ("set /id 1", "the id"),
            ("move /x /k", "the partition key"),
            ("set n 1", "must start with /"),
            ("set /n", "needs a value"),
            ("copy /n 1", "choose one of"),
        ] {
            let message = patched(r#"{"a":[1,2],"n":1}"#, &[change]).unwrap_err().message;
            assert!(message.contains(cause), "{change}: {message}");
        }
    }
}
