//! The parser, and its steps from one token to the next.

mod expression;
mod lexer;
mod names;
mod select;

use std::collections::{BTreeSet, HashMap};

use table::document::Json;

use self::lexer::{Token, syntax_error, tokens};
use super::Query;
use super::aggregate::Aggregate;
use super::ast::{Expr, Name};
use crate::error::{Error, Result};
use crate::message::required;

/// Of the parser's recursion, and of the tree that it makes.
const DEPTH_MAX: usize = 100;
const USER_FUNCTIONS_MAX: usize = 10;
/// A parameter counts at each use. No clock bounds the checks of a query, so this must.
const PARAMETER_BYTES_MAX: usize = 8 << 20;

const RESERVED: [&str; 31] = [
    "AND",
    "ARRAY",
    "AS",
    "ASC",
    "BETWEEN",
    "BY",
    "DESC",
    "DISTINCT",
    "ESCAPE",
    "EXISTS",
    "FALSE",
    "FROM",
    "GROUP",
    "HAVING",
    "IN",
    "IS",
    "JOIN",
    "LIKE",
    "LIMIT",
    "NOT",
    "NULL",
    "OFFSET",
    "OR",
    "ORDER",
    "SELECT",
    "TOP",
    "TRUE",
    "UDF",
    "UNDEFINED",
    "VALUE",
    "WHERE",
];

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, usize)>,
    at: usize,
    depth: usize,
    parameters: HashMap<&'a str, &'a Json>,
    parameter_bytes: usize,
    /// Those of the projection that is being read. `None` where there may be none.
    aggregates: Option<Vec<(Aggregate, Expr)>>,
    functions: BTreeSet<Name>,
}

pub fn query(text: &str, parameters: &[Json]) -> Result<Query> {
    let parameters = parameters.iter().map(|it| Ok((required(it, "name")?, it.get("value"))));
    let mut parser = Parser {
        text,
        tokens: tokens(text)?,
        at: 0,
        depth: 0,
        parameters: parameters.collect::<Result<_>>()?,
        parameter_bytes: 0,
        aggregates: None,
        functions: BTreeSet::new(),
    };
    let select = parser.select(select::Level::Outermost)?;
    if *parser.peek(0) != Token::End {
        return Err(parser.error("the query should end here"));
    }
    if parser.functions.len() > USER_FUNCTIONS_MAX {
        let message =
            format!("A query may call at most {USER_FUNCTIONS_MAX} user-defined functions");
        return Err(Error::bad(message));
    }
    names::check(&select)?;
    Ok(Query { select, functions: parser.functions })
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> &Token<'a> {
        self.tokens.get(self.at + ahead).map_or(&Token::End, |(token, _)| token)
    }

    /// Whether these keywords and symbols come next. Spaces separate them.
    fn sees(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(ahead, expected)| match self.peek(ahead) {
            Token::Word(word) => word.eq_ignore_ascii_case(expected),
            Token::Symbol(symbol) => *symbol == expected,
            _ => false,
        })
    }

    fn eat(&mut self, phrase: &str) -> bool {
        let is_next = self.sees(phrase);
        if is_next {
            self.at += phrase.split(' ').count();
        }
        is_next
    }

    fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.error(&format!("expected {phrase}"))) }
    }

    /// Any word, as after a dot.
    fn word(&mut self) -> Result<Name> {
        let &Token::Word(word) = self.peek(0) else { return Err(self.error("expected a name")) };
        self.at += 1;
        Ok(word.into())
    }

    fn sees_name(&self) -> bool {
        let is_reserved = |word: &str| RESERVED.iter().any(|it| it.eq_ignore_ascii_case(word));
        matches!(self.peek(0), Token::Word(word) if !is_reserved(word))
    }

    fn name(&mut self) -> Result<Name> {
        if self.sees_name() { self.word() } else { Err(self.error("expected a name")) }
    }

    fn parameter(&mut self, name: &str) -> Result<Json> {
        let missing = || Error::bad(format!("The parameter {name:.100} has no value"));
        let value = *self.parameters.get(name).ok_or_else(missing)?;
        let bytes = value.measure(PARAMETER_BYTES_MAX - self.parameter_bytes, usize::MAX);
        self.parameter_bytes += bytes.ok_or_else(|| {
            let megabytes = PARAMETER_BYTES_MAX >> 20;
            Error::bad(format!("The query is over {megabytes} MB with its parameters filled in"))
        })?;
        Ok(value.clone())
    }

    fn list<T>(
        &mut self,
        separator: &str,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list that may be empty, and then `closer`.
    fn list_until<T>(
        &mut self,
        closer: &str,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.sees(closer) { Vec::new() } else { self.list(",", item)? };
        self.expect(closer).map(|()| items)
    }

    fn error(&self, why: &str) -> Error {
        let offset = self.tokens.get(self.at).map_or(self.text.len(), |(_, offset)| *offset);
        syntax_error(self.text, offset, why)
    }
}

fn too_deep() -> Error {
    Error::bad(format!("The query is nested deeper than {DEPTH_MAX} levels"))
}
