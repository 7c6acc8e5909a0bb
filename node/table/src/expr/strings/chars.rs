//! A string operand as characters, so that one body serves both text and bytes.

use std::borrow::Cow;
use std::ops::Deref;

use crate::expr::call::{Call, Eval, Stop};
use crate::value::{Collation, Value};

#[derive(Default)]
pub(in crate::expr) struct Chars<'a> {
    text: Cow<'a, str>,
    /// Without one the string is binary, and each character, up to U+00FF, stands for a byte.
    pub collation: Option<Collation>,
}

impl<'a> Call<'a> {
    pub fn string(&self, at: usize) -> Eval<Chars<'a>> {
        let value = self.value(at)?;
        let collation = value.collation();
        let text = match value {
            Cow::Borrowed(Value::Bytes(bytes)) => Some(of_bytes(bytes)),
            Cow::Owned(Value::Bytes(bytes)) => Some(of_bytes(&bytes)),
            Cow::Owned(Value::Text(text, _)) => Some(text.into()),
            Cow::Borrowed(value) => value.to_text(self.zone()),
            Cow::Owned(value) => value.to_text(self.zone()).map(|it| it.into_owned().into()),
        };
        Ok(Chars { text: text.ok_or(Stop::Null)?, collation })
    }

    /// Operands under the collation that they share.
    pub fn strings<const N: usize>(&self, positions: [usize; N]) -> Eval<[Chars<'a>; N]> {
        let mut strings = positions.map(|_| Chars::default());
        for (string, at) in strings.iter_mut().zip(positions) {
            *string = self.string(at)?;
        }
        let collation = strings.iter().map(|it| it.collation).reduce(shared).flatten();
        Ok(strings.map(|string| match (string.collation, collation) {
            (Some(_), None) => Chars { text: of_bytes(string.as_bytes()), collation },
            _ => Chars { collation, ..string },
        }))
    }
}

pub(super) fn shared(one: Option<Collation>, another: Option<Collation>) -> Option<Collation> {
    one.zip(another).map(|(one, another)| one.max(another))
}

fn of_bytes(bytes: &[u8]) -> Cow<'static, str> {
    bytes.iter().copied().map(char::from).collect()
}

impl Chars<'_> {
    /// A string of the same kind.
    pub fn result(&self, text: impl Into<String>) -> Value {
        match self.collation {
            Some(collation) => Value::Text(text.into(), collation),
            None => Value::Bytes(text.into().chars().map(|byte| byte as u8).collect()),
        }
    }

    pub fn count(&self) -> i64 {
        self.chars().count() as i64
    }

    /// The bytes that `part`, of the same kind, takes in a result.
    pub fn size_of(&self, part: &str) -> usize {
        if self.collation.is_some() { part.len() } else { part.chars().count() }
    }

    /// Where the character at `index`, from 0, starts; or the nearer end.
    pub fn offset(&self, index: i64) -> usize {
        self.char_indices().nth(index.max(0) as usize).map_or(self.len(), |(offset, _)| offset)
    }

    /// Each character replaced by the one that it compares as.
    pub fn weights(&self) -> Cow<'_, str> {
        match self.collation {
            Some(collation) => self.chars().map(|it| collation.weight(it)).collect(),
            None => Cow::Borrowed(&self.text),
        }
    }
}

impl Deref for Chars<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}
