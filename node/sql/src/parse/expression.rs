//! Hands one expression to sqlparser.
//!
//! The cursor gathers the tokens that could belong to the expression, sqlparser takes as many as
//! do, and the cursor goes back to the first that is left. A token's column is its place among
//! the gathered ones, which is how an error or a value finds its way back.

use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, TokenWithSpan};
use table::expr::DEPTH_MAX;
use table::{Error, Result};

use super::cursor::{Cursor, Mark};
use super::dialect::{MySqlExpressions, token_for};
use super::lexer::Token;
use super::lower::{Lowering, leaf, too_deep};
use crate::ast::Expr;
use crate::error::unsupported;

/// sqlparser builds `a OR b OR ...` as a tree that is as deep as the chain is long, and drops it
/// by recursion, also when it fails half way. So it runs with this much stack for each token.
const STACK_BYTES_PER_TOKEN: usize = 512;
const STACK_BYTES_BASE: usize = 512 << 10;

/// More tokens than this without a comma, AND, OR or WHEN are a chain such as `1 + 1 + ...`, far
/// past the limit on depth. Refusing it here saves sqlparser from building it first.
const RUN_TOKENS_MAX: usize = 10_000;

/// Functions whose arguments have a grammar of their own.
const SPECIAL_FUNCTIONS: &[&str] =
    &["CAST", "CONVERT", "EXTRACT", "GROUP_CONCAT", "MATCH", "POSITION", "SUBSTRING", "TRIM"];

#[derive(Default)]
struct Gathered<'a> {
    tokens: Vec<Token<'a>>,
    shown: Vec<TokenWithSpan>,
}

impl<'a> Cursor<'a> {
    pub fn expression(&mut self) -> Result<Expr> {
        // Most of a large INSERT is lone values.
        if self.token.is_value() && matches!(self.peek(), Token::Symbol("," | ")") | Token::End) {
            return leaf(self.advance());
        }
        let start = self.mark();
        let Gathered { tokens, shown } = self.gather()?;
        let count = tokens.len();
        let stack_bytes = STACK_BYTES_BASE + count * STACK_BYTES_PER_TOKEN;
        stacker::maybe_grow(stack_bytes, stack_bytes, || {
            let mut parser = Parser::new(&MySqlExpressions)
                .with_recursion_limit(2 * DEPTH_MAX)
                .with_tokens_with_locations(shown);
            let tree = parser.parse_expr().map_err(|error| self.locate(&error, start, count))?;
            if parser.index() < count {
                self.seek(start, parser.index());
            }
            drop(parser);
            Lowering::new(tokens).lower(&tree)
        })
    }

    fn gather(&mut self) -> Result<Gathered<'a>> {
        let mut gathered = Gathered::default();
        let mut open_parentheses = 0_usize;
        let mut expects_operand = true;
        let mut run = 0;
        loop {
            let starts_call = expects_operand
                && matches!(self.token, Token::Word(_))
                && self.peek() == Token::Symbol("(");
            if starts_call && let Some(name) = SPECIAL_FUNCTIONS.iter().find(|name| self.is(name)) {
                return Err(unsupported(format!("the function {name}")));
            }
            if expects_operand
                && let Some(name) = ["DATE", "TIME", "TIMESTAMP"].iter().find(|it| self.is(it))
                && matches!(self.peek(), Token::Text(_))
            {
                return Err(unsupported(format!("{name} before a string: write the string alone")));
            }
            match self.token {
                Token::Symbol("," | ")") if open_parentheses == 0 => return Ok(gathered),
                Token::Symbol("(") => open_parentheses += 1,
                Token::Symbol(")") => open_parentheses -= 1,
                _ => {}
            }
            let Some(token) = token_for(&self.token, starts_call) else { return Ok(gathered) };
            self.count_expression_token()?;
            let ends_run = [",", "AND", "OR", "&&", "||", "WHEN"].iter().any(|it| self.is(it));
            run = if ends_run { 0 } else { run + 1 };
            if run > RUN_TOKENS_MAX {
                return Err(too_deep());
            }
            expects_operand = !(self.token.is_value() || self.is_name() || self.is(")"));
            let place = Location::new(1, gathered.tokens.len() as u64);
            gathered.shown.push(TokenWithSpan::new(token, Span::new(place, place)));
            gathered.tokens.push(self.advance());
        }
    }

    fn seek(&mut self, start: Mark<'a>, tokens: usize) {
        self.rewind(start);
        for _ in 0..tokens {
            self.advance();
        }
    }

    /// Restates sqlparser's error. It gives the place only in its text, and none at the end.
    fn locate(&mut self, error: &ParserError, start: Mark<'a>, count: usize) -> Error {
        let ParserError::ParserError(message) = error else { return too_deep() };
        let place = message.rsplit_once(", Column: ").and_then(|(_, column)| column.parse().ok());
        self.seek(start, place.unwrap_or(count).min(count));
        self.unexpected("a valid expression")
    }
}
