//! A container's indexing policy.

use table::document::{Json, PathIndex, PathRule, Step};

use super::path::{Segment, segments};
use crate::error::{Error, Result};
use crate::message::{choose, elements};

/// Each value that is written is held against every rule.
const RULES_MAX: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Consistent,
    Lazy,
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Indexing {
    pub mode: Mode,
    is_automatic: bool,
    rules: Vec<PathRule>,
}

impl Indexing {
    pub(super) fn of(policy: &Json) -> Result<Self> {
        let modes = [("consistent", Mode::Consistent), ("lazy", Mode::Lazy), ("none", Mode::None)];
        let mode = policy.get("indexingMode").as_str().unwrap_or_default();
        let is_automatic = policy.get("automatic").as_bool();
        let mut rules = Vec::new();
        for (member, is_included) in [("includedPaths", true), ("excludedPaths", false)] {
            for entry in elements(policy, member)? {
                rules.push(rule(entry.get("path"), is_included)?);
            }
        }
        if rules.len() > RULES_MAX {
            return Err(Error::bad(format!("An indexing policy has at most {RULES_MAX} paths")));
        }
        Ok(Self {
            mode: choose("indexingMode", mode, &modes)?,
            is_automatic: is_automatic
                .ok_or_else(|| Error::bad("'automatic' must be true or false"))?,
            rules,
        })
    }

    /// Whether a write that says nothing about it is indexed. One that is made while there is no
    /// index belongs in the next.
    pub fn takes_by_default(&self) -> bool {
        self.is_automatic || self.mode == Mode::None
    }

    pub(super) fn index(&self) -> Option<PathIndex> {
        let index = PathIndex { is_lazy: self.mode == Mode::Lazy, rules: self.rules.clone() };
        (self.mode != Mode::None).then_some(index)
    }
}

/// The policy with its defaults, as it is stored and echoed.
pub(super) fn completed(given: &Json) -> Result<Json> {
    let mut policy = match given {
        Json::Undefined | Json::Null => Json::object::<&str>([]),
        Json::Object(_) => given.clone(),
        _ => return Err(Error::bad("'indexingPolicy' must be an object")),
    };
    let mode = match given.get("indexingMode") {
        Json::Undefined => "consistent".into(),
        mode => mode.as_str().map_or(mode.clone(), |mode| mode.to_lowercase().into()),
    };
    let is_indexed = mode.as_str() != Some("none");
    policy.set("indexingMode", mode);
    if !given.get("automatic").is_defined() {
        policy.set("automatic", is_indexed);
    }
    let paths = |member| -> Result<Vec<Json>> {
        Ok(elements(given, member)?.iter().map(|entry| entry.get("path").clone()).collect())
    };
    let (mut included, mut excluded) = (paths("includedPaths")?, paths("excludedPaths")?);
    let [everything, etag] = ["/*", "/\"_etag\"/?"].map(Json::from);
    if is_indexed && included.is_empty() && !excluded.contains(&everything) {
        included.push(everything);
    }
    if is_indexed && !included.contains(&etag) && !excluded.contains(&etag) {
        excluded.push(etag);
    }
    for (member, paths) in [("includedPaths", included), ("excludedPaths", excluded)] {
        let entry = |path| Json::object([("path", path)]);
        policy.set(member, Json::array(paths.into_iter().map(entry)));
    }
    Ok(policy)
}

fn rule(path: &Json, is_included: bool) -> Result<PathRule> {
    let mut segments = segments(path)?;
    let ending = segments.pop();
    let is_subtree = ending.as_ref().is_none_or(|ending| ending.is("*"));
    let is_misplaced = |segment: &Segment| segment.is("*") || segment.is("?");
    if !(is_subtree || ending.is_some_and(|it| it.is("?"))) || segments.iter().any(is_misplaced) {
        return Err(Error::bad(format!("The indexing path {path:.100} must end in /? or /*")));
    }
    let step =
        |it: &Segment| if it.is("[]") { Step::Element } else { Step::Member(it.text.into()) };
    Ok(PathRule { path: segments.iter().map(step).collect(), is_subtree, is_included })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::parse_body;

    fn indexing(policy: &str) -> Result<Indexing> {
        Indexing::of(&completed(&parse_body(policy.as_bytes())?)?)
    }

    #[test]
    fn the_most_specific_path_decides() {
        let policy = r#"{"includedPaths": [{"path": "/*"}, {"path": "/a/[]/\"b/c\"/?"}],
                         "excludedPaths": [{"path": "/a/*"}, {"path": "/id/?"}]}"#;
        let index = indexing(policy).unwrap().index().unwrap();
        let step =
            |name: &str| if name == "[]" { Step::Element } else { Step::Member(Into::into(name)) };
        let covers = |path: &str| index.covers(&Vec::from_iter(path.split('.').map(step)));
        assert!(["z", "z.y", "a.[].b/c", "id"].into_iter().all(covers));
        assert!(!["a", "a.[]", "a.[].b/c.d", "_etag"].into_iter().any(covers));
    }

    #[test]
    fn a_bad_policy_is_refused_with_its_cause() {
        let refusal = |policy| indexing(policy).unwrap_err().message;
        assert!(refusal(r#"{"indexingMode": "eager"}"#).contains("consistent, lazy, none"));
        assert!(refusal(r#"{"includedPaths": [{"path": "/a"}]}"#).contains("end in /? or /*"));
        assert!(refusal(r#"{"includedPaths": [{"path": "a/?"}]}"#).contains("is not a path"));
    }
}
