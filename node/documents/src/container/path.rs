//! Paths as a container's properties spell them: `/address/"post code"`.

use std::sync::Arc;

use table::document::{Json, Step};

use crate::error::{Error, Result};
use crate::message::elements;
use crate::system::SYSTEM_MEMBERS;

/// Names of members, from the document inwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path(pub Vec<Arc<str>>);

/// One that is quoted has no special meaning.
pub struct Segment<'a> {
    pub text: &'a str,
    pub is_quoted: bool,
}

impl Path {
    /// Those in the member `paths`.
    pub fn list_in(definition: &Json) -> Result<Vec<Self>> {
        elements(definition, "paths")?.iter().map(Self::parse).collect()
    }

    fn parse(path: &Json) -> Result<Self> {
        let segments = segments(path)?;
        if segments.is_empty() || segments.iter().any(Segment::is_wildcard) {
            return Err(Error::bad(format!("The path {path:.100} must name one property")));
        }
        // A document is filed before it has these.
        if SYSTEM_MEMBERS.contains(&segments[0].text) {
            return Err(Error::bad(format!("A key cannot be the system property {path:.100}")));
        }
        Ok(Self(segments.iter().map(|segment| segment.text.into()).collect()))
    }

    pub fn value_in<'a>(&self, document: &'a Json) -> &'a Json {
        self.0.iter().fold(document, |value, name| value.get(name))
    }

    pub fn steps(&self) -> Vec<Step> {
        self.0.iter().cloned().map(Step::Member).collect()
    }
}

impl Segment<'_> {
    pub fn is(&self, symbol: &str) -> bool {
        !self.is_quoted && self.text == symbol
    }

    pub fn is_wildcard(&self) -> bool {
        ["*", "?", "[]"].into_iter().any(|symbol| self.is(symbol))
    }
}

pub fn segments(path: &Json) -> Result<Vec<Segment<'_>>> {
    let malformed = || Error::bad(format!("{path:.100} is not a path, such as \"/address/city\""));
    let (mut rest, mut segments) = (path.as_str().ok_or_else(malformed)?, Vec::new());
    while rest != "/" && (segments.is_empty() || !rest.is_empty()) {
        rest = rest.strip_prefix('/').ok_or_else(malformed)?;
        let quote = rest.chars().next().filter(|first| matches!(first, '"' | '\''));
        let (text, after) = match quote {
            Some(quote) => rest[1..].split_once(quote).ok_or_else(malformed)?,
            None => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        };
        let text = if quote.is_some() { text } else { text.trim() };
        segments.push(Segment { text, is_quoted: quote.is_some() });
        rest = after;
    }
    Ok(segments)
}
