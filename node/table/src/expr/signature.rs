//! How many operands a function takes, and what it takes each for.
//!
//! A signature has a letter for each operand's [`Role`]. Those after `|` may be left out, and `*`
//! allows any more of the last.

use std::ops::RangeInclusive;

use super::Function;
use crate::{Code, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `n`
    Number,
    /// `s`: a string that shares a collation with the others.
    String,
    /// `c`: compared with the others.
    Compared,
    /// `r`: one of the values that may be the result, which share a type.
    Branch,
    /// `d`
    Date,
    /// `j`: a value to be put into a document.
    Json,
    /// `v`
    Other,
}

impl Function {
    pub(crate) fn arity(self) -> RangeInclusive<usize> {
        let signature = self.definition().signature;
        let letters = self.letters().count();
        let most = if signature.ends_with('*') { usize::MAX } else { letters };
        signature.find('|').unwrap_or(letters)..=most
    }

    /// Refuses a call with this many operands, if that is wrong.
    pub fn check_arity(self, count: usize) -> Result<()> {
        let is_paired = match self {
            Self::JsonObject => count.is_multiple_of(2),
            Self::JsonSet | Self::JsonInsert | Self::JsonReplace | Self::JsonArrayAppend => {
                !count.is_multiple_of(2)
            }
            _ => true,
        };
        if is_paired && self.arity().contains(&count) { Ok(()) } else { Err(self.wrong_arity()) }
    }

    pub(super) fn wrong_arity(self) -> Error {
        let message = format!("Incorrect parameter count in the call to '{}'", self.name());
        Code::PARAMETER_COUNT.error(message)
    }

    /// The role of the operand at `position`, among `count`.
    pub fn role(self, position: usize, count: usize) -> Role {
        let (is_last, is_even) = (position + 1 == count, position.is_multiple_of(2));
        match self {
            Self::Case if is_even && !is_last => return Role::Number,
            Self::CaseOf if !is_even && !is_last => return Role::Compared,
            _ => {}
        }
        match self.letters().take(position + 1).last() {
            Some(b'n') => Role::Number,
            Some(b's') => Role::String,
            Some(b'c') => Role::Compared,
            Some(b'r') => Role::Branch,
            Some(b'd') => Role::Date,
            Some(b'j') => Role::Json,
            _ => Role::Other,
        }
    }

    fn letters(self) -> impl Iterator<Item = u8> {
        self.definition().signature.bytes().filter(u8::is_ascii_lowercase)
    }
}
