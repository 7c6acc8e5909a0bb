//! Regular expressions. They never backtrack, so they lack back-references and look-around.

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Captures, Regex, RegexBuilder};
use regex_syntax::ast::ErrorKind;
use regex_syntax::hir::{Hir, HirKind};

use super::call::{Call, Eval, Stop};
use super::strings::Chars;
use crate::value::{Collation, Value};
use crate::{Code, Error, Result};

const PATTERN_BYTES_MAX: usize = 32 << 10;
const COMPILED_BYTES_MAX: usize = 4 << 20;
/// At worst a search takes a step for each state of the pattern at each byte that is left.
const STEPS_MAX: usize = 1 << 32;
const CACHED_MAX: usize = 8;

struct Pattern {
    source: String,
    regex: Regex,
    states: usize,
}

thread_local! {
    /// A statement asks for the same few patterns at every row.
    static RECENT: RefCell<Vec<Rc<Pattern>>> = const { RefCell::new(Vec::new()) };
}

impl Pattern {
    fn cached(source: String) -> Result<Rc<Self>> {
        RECENT.with_borrow_mut(|recent| {
            if let Some(known) = recent.iter().find(|known| known.source == source) {
                return Ok(Rc::clone(known));
            }
            let pattern = Rc::new(Self::compile(source)?);
            recent.truncate(CACHED_MAX - 1);
            recent.insert(0, Rc::clone(&pattern));
            Ok(pattern)
        })
    }

    fn compile(source: String) -> Result<Self> {
        let too_large = || Code::REGEXP_TOO_COSTLY.error("The regular expression is too large");
        if source.len() > PATTERN_BYTES_MAX {
            return Err(too_large());
        }
        let states = states(&regex_syntax::parse(&source).map_err(|error| explain(&error))?);
        let regex = RegexBuilder::new(&source).size_limit(COMPILED_BYTES_MAX).build();
        Ok(Self { regex: regex.map_err(|_| too_large())?, source, states })
    }
}

/// The pattern's length, were its counted repetitions written out.
fn states(pattern: &Hir) -> usize {
    let inner = pattern.kind().subs().iter().map(states).fold(1, usize::saturating_add);
    match pattern.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(it) => inner.saturating_mul(it.max.unwrap_or(it.min).max(1) as usize),
        _ => inner,
    }
}

fn explain(error: &regex_syntax::Error) -> Error {
    let (code, problem) = match error {
        regex_syntax::Error::Parse(error) => {
            let code = match error.kind() {
                ErrorKind::UnsupportedBackreference | ErrorKind::UnsupportedLookAround => {
                    Code::NOT_SUPPORTED
                }
                ErrorKind::GroupUnclosed | ErrorKind::GroupUnopened => Code::REGEXP_GROUP_UNMATCHED,
                ErrorKind::ClassUnclosed => Code::REGEXP_CLASS_UNCLOSED,
                ErrorKind::ClassRangeInvalid => Code::BAD_REGEXP_RANGE,
                _ => Code::BAD_REGEXP,
            };
            (code, error.kind().to_string())
        }
        regex_syntax::Error::Translate(error) => (Code::BAD_REGEXP, error.kind().to_string()),
        _ => (Code::BAD_REGEXP, "unknown syntax".to_owned()),
    };
    code.error(format!("In the regular expression: {problem}"))
}

struct Search<'a> {
    call: &'a Call<'a>,
    subject: &'a Chars<'a>,
    pattern: Rc<Pattern>,
    /// Where the next match may start. Past the end, none can.
    offset: usize,
    steps: usize,
}

impl<'a> Search<'a> {
    /// `flags_at` is the position of the operand that MySQL calls the match type.
    fn new(call: &'a Call, subject: &'a Chars, pattern: &str, flags_at: usize) -> Eval<Self> {
        let (mut ignores_case, mut flags) =
            (subject.collation == Some(Collation::GeneralCi), String::new());
        for flag in
            call.has(flags_at).then(|| call.text(flags_at)).transpose()?.unwrap_or_default().chars()
        {
            match flag {
                'c' | 'i' => ignores_case = flag == 'i',
                'm' => flags.push_str("(?m)"),
                'n' => flags.push_str("(?s)"),
                'u' => {}
                _ => return Err(call.bad_arguments().into()),
            }
        }
        if pattern.is_empty() {
            return Err(Code::BAD_REGEXP_ARGUMENT.error("The regular expression is empty").into());
        }
        // MySQL 5.7 spells the edges of a word so.
        let pattern = pattern.replace("[[:<:]]", r"\<").replace("[[:>:]]", r"\>");
        let pattern =
            Pattern::cached([if ignores_case { "(?i)" } else { "" }, &flags, &pattern].concat())?;
        Ok(Self { call, subject, pattern, offset: 0, steps: 0 })
    }

    /// Starts at the position that this operand gives.
    fn starting(self, position_at: usize) -> Eval<Self> {
        let position = self.call.integer_or(position_at, 1)?;
        if !(1..=self.subject.count() + 1).contains(&position) {
            let message = "Index out of bounds in regular expression search";
            return Err(Code::REGEXP_INDEX_OUT_OF_BOUNDS.error(message).into());
        }
        Ok(Self { offset: self.subject.offset(position - 1), ..self })
    }

    /// Whether anything is left to search, which must not be too much.
    fn can_go_on(&mut self) -> Result<bool> {
        let Some(left) = self.subject.len().checked_sub(self.offset) else { return Ok(false) };
        self.steps = self.steps.saturating_add(left.saturating_mul(self.pattern.states));
        if self.steps > STEPS_MAX {
            return Err(Code::REGEXP_TOO_COSTLY
                .error("The regular expression could take too long to match"));
        }
        Ok(true)
    }

    fn next(&mut self) -> Result<Option<Captures<'a>>> {
        let subject: &'a str = self.subject;
        let found = self.can_go_on()?.then(|| self.pattern.regex.captures_at(subject, self.offset));
        let Some(found) = found.flatten() else { return Ok(None) };
        let whole = found.get_match();
        let next_character = subject[whole.end()..].chars().next().map_or(1, char::len_utf8);
        self.offset = whole.end() + if whole.is_empty() { next_character } else { 0 };
        Ok(Some(found))
    }

    /// Counts from 1.
    fn occurrence(&mut self, number: i64) -> Result<Option<Captures<'a>>> {
        for _ in 1..number {
            if self.next()?.is_none() {
                return Ok(None);
            }
        }
        self.next()
    }
}

pub(super) fn like(call: &Call) -> Eval {
    let [subject, pattern] = call.strings([0, 1])?;
    let mut search = Search::new(call, &subject, &pattern, 2)?;
    Ok((search.can_go_on()? && search.pattern.regex.is_match(&subject)).into())
}

pub(super) fn instr(call: &Call) -> Eval {
    let [subject, pattern] = call.strings([0, 1])?;
    let mut search = Search::new(call, &subject, &pattern, 5)?.starting(2)?;
    let wants_end = match call.integer_or(4, 0)? {
        option @ (0 | 1) => option == 1,
        _ => return Err(call.bad_arguments().into()),
    };
    let found = search.occurrence(call.integer_or(3, 1)?)?.map(|found| found.get_match());
    let offset = found.map(|found| if wants_end { found.end() } else { found.start() });
    Ok(Value::Int(offset.map_or(0, |offset| subject[..offset].chars().count() as i64 + 1)))
}

pub(super) fn substr(call: &Call) -> Eval {
    let [subject, pattern] = call.strings([0, 1])?;
    let mut search = Search::new(call, &subject, &pattern, 4)?.starting(2)?;
    Ok(subject.result(&search.occurrence(call.integer_or(3, 1)?)?.ok_or(Stop::Null)?[0]))
}

/// The occurrence 0 is all of them.
pub(super) fn replace(call: &Call) -> Eval {
    let [subject, pattern, replacement] = call.strings([0, 1, 2])?;
    let mut search = Search::new(call, &subject, &pattern, 5)?.starting(3)?;
    let occurrence = call.integer_or(4, 0)?;
    let (mut replaced, mut copied) = (String::new(), 0);
    while let Some(found) = search.occurrence(occurrence)? {
        call.scope.count(replacement.len())?;
        replaced.push_str(&subject[copied..found.get_match().start()]);
        expand(call, &replacement, &found, &mut replaced)?;
        copied = found.get_match().end();
        if occurrence != 0 {
            break;
        }
    }
    replaced.push_str(&subject[copied..]);
    call.reserve(replaced.len())?;
    Ok(subject.result(replaced))
}

/// `$1` stands for a group, and a backslash quotes what follows it.
fn expand(call: &Call, replacement: &str, found: &Captures, replaced: &mut String) -> Eval<()> {
    let mut rest = replacement.chars().peekable();
    while let Some(character) = rest.next() {
        match (character, rest.peek().and_then(|next| next.to_digit(10))) {
            ('\\', _) => replaced.extend(rest.next()),
            ('$', Some(group)) if (group as usize) < found.len() => {
                replaced.push_str(found.get(group as usize).map_or("", |it| it.as_str()));
                rest.next();
            }
            ('$', Some(group)) => {
                let message = format!("The regular expression has no group {group}");
                return Err(Code::REGEXP_INDEX_OUT_OF_BOUNDS.error(message).into());
            }
            _ => replaced.push(character),
        }
        call.reserve(replaced.len())?;
    }
    Ok(())
}
