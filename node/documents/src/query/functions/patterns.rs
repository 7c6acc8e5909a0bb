//! LIKE and REGEXMATCH. Both run on an engine whose time is linear in the text.

use std::cell::RefCell;
use std::collections::HashMap;

use regex::{Regex, RegexBuilder};

use super::{Arguments, Fault, Function, Outcome, function};
use crate::error::Error;

const PATTERN_BYTES_MAX: usize = 4096;
const COMPILED_BYTES_MAX: usize = 1 << 20;
const KEPT_MAX: usize = 16;
const WILDCARDS: [char; 3] = ['%', '_', '['];
/// These are ASCII, as in Perl and JavaScript. With all of Unicode, `\w{30}` would not compile.
const CLASSES: [(char, &str); 6] = [
    ('w', "[[:word:]]"),
    ('W', "[[:^word:]]"),
    ('d', "[[:digit:]]"),
    ('D', "[[:^digit:]]"),
    ('b', r"(?-u:\b)"),
    ('B', r"(?-u:\B)"),
];

pub static ALL: &[Function] =
    &[function("LIKE", 2..=3, like), function("REGEXMATCH", 2..=3, regex_match)];

/// Those that one query has compiled.
#[derive(Default)]
pub struct Patterns(RefCell<HashMap<String, Regex>>);

impl Patterns {
    fn test(&self, pattern: String, text: &str) -> Outcome {
        let mut kept = self.0.borrow_mut();
        if let Some(regex) = kept.get(&pattern) {
            return Ok(regex.is_match(text).into());
        }
        let regex = RegexBuilder::new(&pattern).size_limit(COMPILED_BYTES_MAX).build();
        let regex = regex.map_err(|error| refused(&error.to_string()))?;
        if kept.len() == KEPT_MAX {
            kept.clear();
        }
        Ok(kept.entry(pattern).or_insert(regex).is_match(text).into())
    }
}

/// What every string that is like `pattern` starts with.
pub fn like_prefix(pattern: &str) -> &str {
    pattern.split(WILDCARDS).next().unwrap_or_default()
}

fn like(arguments: &Arguments) -> Outcome {
    let (text, mut pattern) = (arguments.text(0)?, pattern(arguments)?.chars());
    let escape = arguments.has(2).then(|| arguments.text(2)).transpose()?;
    let escape = escape
        .map(|it| it.parse().map_err(|_| refused("ESCAPE takes one character")))
        .transpose()?;
    let plain = |character: char| regex::escape(character.encode_utf8(&mut [0; 4]));
    let mut regex = "(?s)^".to_owned();
    while let Some(character) = pattern.next() {
        regex += &match character {
            _ if Some(character) == escape => plain(pattern.next().unwrap_or(character)),
            '%' => ".*".to_owned(),
            '_' => ".".to_owned(),
            '[' => match pattern.as_str().split_once(']') {
                Some((class, rest)) if !class.is_empty() => {
                    pattern = rest.chars();
                    let member = |(at, it)| match (at, it) {
                        (0, '^') if class.len() > 1 => it.to_string(),
                        (1.., '-') => it.to_string(),
                        _ => plain(it),
                    };
                    format!("[{}]", String::from_iter(class.char_indices().map(member)))
                }
                _ => plain(character),
            },
            _ => plain(character),
        };
    }
    arguments.patterns.test(regex + "$", text)
}

fn regex_match(arguments: &Arguments) -> Outcome {
    let (text, pattern) = (arguments.text(0)?, pattern(arguments)?);
    let modifiers = if arguments.has(2) { arguments.text(2)? } else { "" };
    let flags = String::from_iter("imsx".chars().filter(|flag| modifiers.contains(*flag)));
    if modifiers.chars().any(|modifier| !flags.contains(modifier)) {
        return Err(refused("the modifiers are i, m, s and x"));
    }
    let flags = if flags.is_empty() { flags } else { format!("(?{flags})") };
    arguments.patterns.test(flags + &with_ascii_classes(pattern), text)
}

fn with_ascii_classes(pattern: &str) -> String {
    let (mut regex, mut rest) = (String::new(), pattern.chars());
    while let Some(character) = rest.next() {
        let escaped = if character == '\\' { rest.next() } else { None };
        match CLASSES.iter().find(|(letter, _)| Some(*letter) == escaped) {
            Some((_, class)) => regex += class,
            None => regex.extend([character].into_iter().chain(escaped)),
        }
    }
    regex
}

fn pattern<'a>(arguments: &Arguments<'a>) -> Outcome<&'a str> {
    match arguments.text(1)? {
        pattern if pattern.len() <= PATTERN_BYTES_MAX => Ok(pattern),
        _ => Err(refused(&format!("it is longer than {PATTERN_BYTES_MAX} bytes"))),
    }
}

fn refused(why: &str) -> Fault {
    Fault::Refused(Error::bad(format!("The pattern cannot be used: {why:.300}")))
}
