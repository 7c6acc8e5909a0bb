//! `LIKE`. It matches character by character, so trailing spaces count.

use super::call::{Call, Eval, optional};
use crate::Code;

/// A pattern can be made to backtrack for the square of its subject's length. Beyond these steps
/// for each byte of input, plus a fixed allowance, it is refused.
const STEPS_PER_BYTE: usize = 64;
const STEPS_ALLOWED: usize = 1 << 24;

const DEFAULT_ESCAPE: char = '\\';

#[derive(Clone, Copy, PartialEq)]
enum Token {
    /// `%`
    AnyRun,
    /// `_`
    AnyOne,
    Literal(char),
}

fn tokens(
    mut pattern: impl Iterator<Item = char> + Clone,
    escape: Option<char>,
) -> impl Iterator<Item = Token> + Clone {
    std::iter::from_fn(move || {
        Some(match pattern.next()? {
            character if Some(character) == escape => {
                Token::Literal(pattern.next().unwrap_or(character))
            }
            '%' => Token::AnyRun,
            '_' => Token::AnyOne,
            character => Token::Literal(character),
        })
    })
}

/// What every match of `pattern` starts with, under the default escape.
pub(crate) fn literal_prefix(pattern: &str) -> String {
    let literal =
        |token| if let Token::Literal(character) = token { Some(character) } else { None };
    tokens(pattern.chars(), Some(DEFAULT_ESCAPE)).map_while(literal).collect()
}

pub(super) fn like(call: &Call) -> Eval {
    let escape = match call.has(2).then(|| optional(call.text(2))).transpose()?.flatten() {
        None => Some(DEFAULT_ESCAPE),
        Some(text) if text.chars().nth(1).is_none() => text.chars().next(),
        Some(_) => return Err(Code::BAD_ARGUMENTS.error("ESCAPE takes one character").into()),
    };
    let [subject, pattern] = call.strings([0, 1])?;
    let steps = STEPS_ALLOWED + STEPS_PER_BYTE * (subject.len() + pattern.len());
    let weight = |character| subject.collation.map_or(character, |it| it.weight(character));
    let matched = matches(subject.chars(), tokens(pattern.chars(), escape), weight, steps);
    let too_costly = || Code::BAD_ARGUMENTS.error("The LIKE pattern takes too long to match");
    Ok(matched.ok_or_else(too_costly)?.into())
}

/// `None` if the steps run out. Only the latest `%` ever needs to take more.
fn matches(
    mut subject: impl Iterator<Item = char> + Clone,
    mut pattern: impl Iterator<Item = Token> + Clone,
    weight: impl Fn(char) -> char,
    steps: usize,
) -> Option<bool> {
    let mut after_run = None;
    for _ in 0..steps {
        let agrees = match pattern.next() {
            Some(Token::AnyRun) => {
                after_run = Some((subject.clone(), pattern.clone()));
                true
            }
            Some(Token::AnyOne) => subject.next().is_some(),
            Some(Token::Literal(wanted)) => subject.next().map(&weight) == Some(weight(wanted)),
            None if subject.next().is_none() => return Some(true),
            None => false,
        };
        if !agrees {
            let Some((rest, pattern_rest)) = &mut after_run else { return Some(false) };
            if rest.next().is_none() {
                return Some(false);
            }
            (subject, pattern) = (rest.clone(), pattern_rest.clone());
        }
    }
    None
}
