//! Optimizer hints. Those that can change an answer are carried out or refused. The others only
//! steer another server's optimizer, and are skipped as the comments that they are.

use table::consistency::ConsistencyLevel;
use table::{Code, Result};

use super::cursor::Cursor;
use super::lexer::is_word_byte;
use super::set::{check_lasts_one_statement, set};
use crate::ast::{Set, VariableScope};
use crate::error::unsupported;

/// Each is parsed from its own start, so this keeps the time linear.
const HEEDED_MAX: usize = 64;

#[derive(Default)]
struct Hints {
    level: Option<ConsistencyLevel>,
    settings: Vec<Set>,
}

/// A hint's name, and what parses its arguments.
type Rule = (&'static str, fn(&mut Cursor<'_>, &mut Hints) -> Result<()>);

const HEEDED: &[Rule] = &[
    ("READ_CONSISTENCY", read_consistency),
    ("SET_VAR", set_variable),
    ("MAX_EXECUTION_TIME", |c, hints| time_limit(c, hints, "max_execution_time")),
    ("QUERY_TIMEOUT", |c, hints| time_limit(c, hints, "ob_query_timeout")),
    ("FROZEN_VERSION", |_, _| Err(unsupported("the hint FROZEN_VERSION"))),
    ("TOPK", |_, _| Err(unsupported("the hint TOPK"))),
];

impl Cursor<'_> {
    /// Reads a `/*+ ... */` just before the current token. What it sets joins the statement's
    /// settings, and the level that it chooses is returned.
    pub fn hints(&mut self) -> Result<Option<ConsistencyLevel>> {
        let Some(comment) = self.skipped().trim_ascii_start().strip_prefix(b"/*+") else {
            return Ok(None);
        };
        let end = comment.windows(2).position(|pair| pair == b"*/").unwrap_or(comment.len());
        let (mut rest, mut hints) = (&comment[..end], Hints::default());
        let (mut depth, mut heeded) = (0_usize, 0);
        while !rest.is_empty() {
            let length = rest.iter().take_while(|&&byte| is_word_byte(byte)).count();
            let (word, after) = rest.split_at(length.max(1));
            rest = after;
            depth = (depth + usize::from(word == b"(")).saturating_sub((word == b")").into());
            let is_named = |(name, _): &&Rule| word.eq_ignore_ascii_case(name.as_bytes());
            let Some((_, rule)) = HEEDED.iter().find(is_named).filter(|_| depth == 0) else {
                continue;
            };
            heeded += 1;
            if heeded > HEEDED_MAX {
                return Err(unsupported(format!("over {HEEDED_MAX} hints in a comment")));
            }
            let mut arguments = Cursor::new(rest, self.behind().syntax());
            rule(&mut arguments, &mut hints)?;
            rest = &rest[arguments.behind().offset()..];
        }
        self.settings.append(&mut hints.settings);
        Ok(hints.level)
    }
}

/// A level that is misspelled is an error, since the one that would apply instead may be weaker.
fn read_consistency(arguments: &mut Cursor, hints: &mut Hints) -> Result<()> {
    let name = arguments.parenthesized(Cursor::word).ok();
    let level = name.and_then(|name| ConsistencyLevel::named(&name)).ok_or_else(|| {
        let choices = ConsistencyLevel::CHOICES;
        Code::SYNTAX.error(format!("The hint READ_CONSISTENCY(level) takes {choices}"))
    })?;
    hints.level.get_or_insert(level);
    Ok(())
}

fn set_variable(arguments: &mut Cursor, hints: &mut Hints) -> Result<()> {
    let setting = arguments.parenthesized(|c| {
        let name = c.name()?.to_ascii_lowercase();
        c.expect("=")?;
        Ok(set(VariableScope::Session, &name, &c.word()?))
    })?;
    check_lasts_one_statement(&setting, "SET_VAR")?;
    hints.settings.push(setting);
    Ok(())
}

/// Zero leaves the session's limit in force.
fn time_limit(arguments: &mut Cursor, hints: &mut Hints, variable: &str) -> Result<()> {
    let limit: u64 = arguments.parenthesized(Cursor::unsigned)?;
    hints
        .settings
        .extend((limit > 0).then(|| set(VariableScope::Session, variable, &limit.to_string())));
    Ok(())
}
