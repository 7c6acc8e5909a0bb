//! A position in a statement, with the small steps that every clause is parsed by.

use std::str::FromStr;

use table::{Code, Error, Result};

use super::lexer::{Lexer, Syntax, Token};
use super::words::{is_reserved, missing_feature};
use crate::ast::{ColumnName, Set, TableName};
use crate::error::unsupported;
use crate::information;

/// Lists of names, assignments and the like. Rows and expressions have limits of their own.
const LIST_ITEMS_MAX: usize = 4096;
const TOKENS_MAX: usize = 1_000_000;
const WARNINGS_MAX: usize = 64;
const QUOTED_BYTES: usize = 60;

#[derive(Clone, Copy)]
pub struct Mark<'a>(Lexer<'a>);

pub struct Cursor<'a> {
    pub token: Token<'a>,
    token_start: usize,
    before_token: Lexer<'a>,
    after_token: Lexer<'a>,
    expression_tokens: usize,
    pub warnings: Vec<Error>,
    /// The variables that are set for this statement alone.
    pub settings: Vec<Set>,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a [u8], syntax: Syntax) -> Self {
        let before_token = Lexer::new(source, syntax);
        let mut after_token = before_token;
        let (token, token_start) = after_token.next_token();
        Self {
            token,
            token_start,
            before_token,
            after_token,
            expression_tokens: 0,
            warnings: Vec::new(),
            settings: Vec::new(),
        }
    }

    /// Takes the current token.
    pub fn advance(&mut self) -> Token<'a> {
        self.before_token = self.after_token;
        let (token, start) = self.after_token.next_token();
        self.token_start = start;
        std::mem::replace(&mut self.token, token)
    }

    pub fn mark(&self) -> Mark<'a> {
        Mark(self.before_token)
    }

    pub fn rewind(&mut self, mark: Mark<'a>) {
        self.after_token = mark.0;
        self.advance();
    }

    /// The token after the current one.
    pub fn peek(&self) -> Token<'a> {
        { self.after_token }.next_token().0
    }

    /// The lexer, as far as the current token and not including it.
    pub fn behind(&self) -> &Lexer<'a> {
        &self.before_token
    }

    /// The spaces and comments before the current token.
    pub fn skipped(&self) -> &'a [u8] {
        &self.before_token.source()[self.before_token.offset()..self.token_start]
    }

    /// Runs `parse`, and also returns the text that it read.
    pub fn spelled<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, &'a [u8])> {
        let start = self.token_start;
        let parsed = parse(self)?;
        let text = self.before_token.source().get(start..self.before_token.offset());
        Ok((parsed, text.unwrap_or_default()))
    }

    /// Gives a warning for each time that the statement runs.
    pub fn warn(&mut self, warning: Error) {
        if self.warnings.len() < WARNINGS_MAX && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Counts an operand or an operator, for which a tree takes some hundred bytes.
    pub fn count_expression_token(&mut self) -> Result<()> {
        self.expression_tokens += 1;
        if self.expression_tokens > TOKENS_MAX {
            let message = format!("The statement's expressions have over {TOKENS_MAX} tokens");
            return Err(Code::TOO_LARGE.error(message));
        }
        Ok(())
    }

    /// Starts the count again, for the next row of an INSERT.
    pub fn reset_expression_tokens(&mut self) {
        self.expression_tokens = 0;
    }

    /// Whether the current token is this keyword, in any letter case, or this symbol.
    pub fn is(&self, expected: &str) -> bool {
        matches!(self.token, Token::Word(text) | Token::Symbol(text)
            if text.eq_ignore_ascii_case(expected))
    }

    /// Takes all of a phrase such as `"IF NOT EXISTS"`, or nothing.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mark = self.mark();
        for (taken, part) in phrase.split_ascii_whitespace().enumerate() {
            if !self.is(part) {
                if taken > 0 {
                    self.rewind(mark);
                }
                return false;
            }
            self.advance();
        }
        true
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// Takes the first of these phrases that is here, and returns what it stands for.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.eat(phrase)).map(|(_, choice)| *choice)
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.unexpected(&format!("'{phrase}'"))) }
    }

    /// Parses what follows `phrase`, if that is here.
    pub fn clause<T>(
        &mut self,
        phrase: &str,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(phrase).then(|| parse(self)).transpose()
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            if items.len() == LIST_ITEMS_MAX {
                let message = format!("A list in the statement has over {LIST_ITEMS_MAX} items");
                return Err(Code::TOO_MANY_COLUMNS.error(message));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesized<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let parsed = parse(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    pub fn is_name(&self) -> bool {
        match self.token {
            Token::Word(word) => !is_reserved(word),
            Token::Name(_) => true,
            _ => false,
        }
    }

    pub fn name(&mut self) -> Result<String> {
        if self.is_name() { self.word() } else { Err(self.unexpected("a name")) }
    }

    /// A name, a keyword, a string or a number, as text: the value of an option.
    pub fn word(&mut self) -> Result<String> {
        let word = match &mut self.token {
            Token::Word(word) | Token::Number(word) => (*word).to_owned(),
            Token::Name(text) | Token::Text(text) => std::mem::take(text),
            _ => return Err(self.unexpected("a value")),
        };
        self.advance();
        Ok(word)
    }

    pub fn string(&mut self) -> Result<String> {
        match self.token {
            Token::Text(_) => self.word(),
            _ => Err(self.unexpected("a string")),
        }
    }

    pub fn unsigned<T: FromStr>(&mut self) -> Result<T> {
        if let Token::Number(digits) = self.token
            && let Ok(number) = digits.parse()
        {
            self.advance();
            return Ok(number);
        }
        Err(self.unexpected("a whole number, not negative and in range"))
    }

    pub fn table_name(&mut self) -> Result<TableName> {
        let first = self.name()?;
        Ok(match self.clause(".", Self::name)? {
            // Checked before the rest of the statement: `mariadb-dump` asks about FILES with
            // subqueries, and passes over no error but that of an unknown table.
            Some(table) if information::is_named(&first) => {
                information::find(&table)?;
                TableName { database: Some(first), table }
            }
            Some(table) => TableName { database: Some(first), table },
            None => TableName { database: None, table: first },
        })
    }

    pub fn column_name(&mut self) -> Result<ColumnName> {
        let mut column = ColumnName { qualifier: Vec::new(), name: self.name()? };
        while column.qualifier.len() < 2 && self.eat(".") {
            column.qualifier.push(std::mem::replace(&mut column.name, self.name()?));
        }
        Ok(column)
    }

    /// Takes `ASC` or `DESC`, if one is here.
    pub fn descends(&mut self) -> bool {
        !self.eat("ASC") && self.eat("DESC")
    }

    /// The error for the current token: it starts something that Ebb lacks, or is a mistake.
    pub fn unexpected(&self, expected: &str) -> Error {
        match self.token {
            Token::Symbol(":=") => unsupported("the operator := in an expression: use SET"),
            Token::Invalid(why) => self.syntax_error(&format!("found {why}")),
            _ if self.is("FOR")
                && matches!(self.peek(), Token::Word(it) if it.eq_ignore_ascii_case("SYSTEM_TIME")) =>
            {
                unsupported("system versioning (FOR SYSTEM_TIME)")
            }
            Token::Word(word) if let Some(feature) = missing_feature(word) => unsupported(feature),
            _ => self.syntax_error(&format!("expected {expected}")),
        }
    }

    /// Like [`Self::unexpected`], where any word would start a form of `statement`.
    pub fn unsupported_form(&self, statement: &str) -> Error {
        match self.token {
            Token::Word(word) => unsupported(format!("{statement} {}", word.to_uppercase())),
            _ => self.unexpected(&format!("more after {statement}")),
        }
    }

    pub fn syntax_error(&self, problem: &str) -> Error {
        let (before, rest) = self.before_token.source().split_at(self.token_start);
        let near = String::from_utf8_lossy(&rest[..rest.len().min(QUOTED_BYTES)]);
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        Code::SYNTAX.error(format!(
            "You have an error in your SQL syntax: {problem} near '{near}' at line {line}"
        ))
    }
}
