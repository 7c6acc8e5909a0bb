//! Paths into documents, such as `$.a[0]`.

use std::collections::HashSet;

use crate::value::json::{self, Json};
use crate::{Code, Result};

pub(super) struct Path(pub Vec<Leg>);

#[derive(PartialEq)]
pub(super) enum Leg {
    Key(String),
    Item(Index),
    /// `.*`
    AnyKey,
    /// `[1 to 3]`
    Items(Index, Index),
    /// `[*]`
    AnyItem,
    /// `**`
    Descendants,
}

/// From 0 up, or from -1, which is the last, down.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Index(i64);

impl Index {
    /// It may be out of bounds, on either side.
    pub fn among(self, count: usize) -> i64 {
        if self.0 < 0 { count as i64 + self.0 } else { self.0 }
    }

    /// `None` out of bounds.
    pub fn within(self, count: usize) -> Option<usize> {
        self.among(count).try_into().ok().filter(|&index| index < count)
    }

    fn parse(text: &str) -> Option<Self> {
        let number = |digits: &str| digits.trim_ascii().parse::<u32>().ok().map(i64::from);
        Some(Self(match text.trim_ascii().strip_prefix("last") {
            None => number(text)?,
            Some("") => -1,
            Some(back) => -1 - number(back.trim_ascii().strip_prefix('-')?)?,
        }))
    }
}

impl Path {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid =
            || Code::BAD_JSON_PATH.error(format!("Invalid JSON path expression: '{text:.64}'"));
        let mut rest = text.trim_ascii().strip_prefix('$').ok_or_else(invalid)?;
        let mut legs = Vec::new();
        while !rest.is_empty() {
            let next = leg(rest.trim_ascii_start()).filter(|_| legs.len() < json::DEPTH_MAX);
            let (leg, after) = next.ok_or_else(invalid)?;
            legs.push(leg);
            rest = after;
        }
        if legs.last() == Some(&Leg::Descendants) { Err(invalid()) } else { Ok(Self(legs)) }
    }

    pub fn has_wildcard(&self) -> bool {
        !self.0.iter().all(|leg| matches!(leg, Leg::Key(_) | Leg::Item(_)))
    }

    /// Each part that the path leads to, once.
    pub fn find<'a>(&self, document: &'a Json) -> Vec<&'a Json> {
        self.0.iter().fold(vec![document], |parts, leg| {
            let mut found = Found::default();
            parts.into_iter().for_each(|part| found.follow(leg, part));
            found.parts
        })
    }
}

/// The leg that `text` starts with, and the rest.
fn leg(text: &str) -> Option<(Leg, &str)> {
    if let Some(rest) = text.strip_prefix("**") {
        return Some((Leg::Descendants, rest));
    }
    if let Some((inside, rest)) = text.strip_prefix('[').and_then(|it| it.split_once(']')) {
        let leg = match inside.split_once(" to ") {
            Some((first, last)) => Leg::Items(Index::parse(first)?, Index::parse(last)?),
            None if inside.trim_ascii() == "*" => Leg::AnyItem,
            None => Leg::Item(Index::parse(inside)?),
        };
        return Some((leg, rest));
    }
    let text = text.strip_prefix('.')?.trim_ascii_start();
    if let Some(rest) = text.strip_prefix('*') {
        return Some((Leg::AnyKey, rest));
    }
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter();
        return Some((Leg::Key(strings.next()?.ok()?), &text[strings.byte_offset()..]));
    }
    let rest = text.trim_start_matches(|it: char| it.is_alphanumeric() || "_$".contains(it));
    let key = &text[..text.len() - rest.len()];
    key.starts_with(|it: char| !it.is_ascii_digit()).then(|| (Leg::Key(key.to_owned()), rest))
}

#[derive(Default)]
struct Found<'a> {
    parts: Vec<&'a Json>,
    seen: HashSet<*const Json>,
}

impl<'a> Found<'a> {
    /// Returns whether `part` is new.
    fn add(&mut self, part: &'a Json) -> bool {
        let is_new = self.seen.insert(part);
        self.parts.extend(is_new.then_some(part));
        is_new
    }

    fn follow(&mut self, leg: &Leg, part: &'a Json) {
        let items = super::items(part);
        let next = match leg {
            Leg::Key(key) => Vec::from_iter(part.get(key)),
            Leg::Item(index) => Vec::from_iter(index.within(items.len()).map(|at| &items[at])),
            Leg::Items(first, last) => {
                let [start, end] = [first.among(items.len()), last.among(items.len()) + 1];
                items.iter().take(end.max(0) as usize).skip(start.max(0) as usize).collect()
            }
            Leg::AnyKey if part.is_object() => children(part),
            Leg::AnyItem if part.is_array() => children(part),
            Leg::Descendants if self.add(part) => {
                return children(part).into_iter().for_each(|child| self.follow(leg, child));
            }
            _ => return,
        };
        for part in next {
            self.add(part);
        }
    }
}

fn children(part: &Json) -> Vec<&Json> {
    match part {
        Json::Array(items) => items.iter().collect(),
        Json::Object(object) => json::members(object).into_iter().map(|(_, it)| it).collect(),
        _ => Vec::new(),
    }
}
