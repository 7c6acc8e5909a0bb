//! Cuts a statement into tokens, one at a time.
//!
//! Clients put raw bytes between quotes, and a 16 MB INSERT has millions of tokens, so the lexer
//! reads bytes and keeps nothing. It is `Copy`: going back is restoring a copy.

mod literal;
#[cfg(test)]
mod tests;

pub use self::literal::unescape;
use crate::SERVER_VERSION_NUMBER;
use crate::charset::Charset;

/// What a session may choose about how its statements are read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Syntax {
    pub ansi_quotes: bool,
    pub is_latin1: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    /// A keyword or a name.
    Word(&'a str),
    /// A name between backticks, or after a dot: never a keyword.
    Name(String),
    Number(&'a str),
    Text(String),
    /// A string marked `_binary`, or one that is not UTF-8.
    Binary(Vec<u8>),
    /// A hexadecimal or a bit literal.
    Hex(Vec<u8>),
    /// A `?`, counted from 0.
    Parameter(usize),
    /// A user or system variable, with its `@` or `@@`.
    Variable(&'a str),
    Symbol(&'static str),
    /// No token starts here, and why.
    Invalid(&'static str),
    End,
}

impl Token<'_> {
    /// Whether the token stands for a value all by itself.
    pub fn is_value(&self) -> bool {
        use Token::{Binary, Hex, Number, Parameter, Text, Variable};
        matches!(self, Number(_) | Text(_) | Binary(_) | Hex(_) | Parameter(_) | Variable(_))
    }
}

/// The longer before their prefixes.
const SYMBOLS: &[&str] = &[
    ",", "(", ")", "=", "<=>", "<=", ">=", "<>", "<<", ">>", "!=", ":=", "||", "&&", "->>", "->",
    "<", ">", "+", "-", "*", "/", "%", ".", ";", "!", "|", "&", "^", "~",
];

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    source: &'a [u8],
    syntax: Syntax,
    /// Whether a string has been converted, so that its bytes are not those that were sent.
    has_latin1: bool,
    offset: usize,
    parameters: usize,
    /// Inside `/*! ... */`, whose content counts.
    in_executable_comment: bool,
    after_dot: bool,
    starts_statement: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], syntax: Syntax) -> Self {
        Self {
            source,
            syntax,
            has_latin1: false,
            offset: 0,
            parameters: 0,
            in_executable_comment: false,
            after_dot: false,
            starts_statement: true,
        }
    }

    pub fn source(&self) -> &'a [u8] {
        self.source
    }

    pub fn syntax(&self) -> Syntax {
        self.syntax
    }

    /// Where the last token ended.
    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn parameters(&self) -> usize {
        self.parameters
    }

    pub fn has_latin1(&self) -> bool {
        self.has_latin1
    }

    /// Returns the next token, and where it starts.
    pub fn next_token(&mut self) -> (Token<'a>, usize) {
        let is_closed = self.skip_blanks();
        let start = self.offset;
        let token = if is_closed { self.token() } else { Token::Invalid("an unclosed comment") };
        self.after_dot = token == Token::Symbol(".");
        self.starts_statement = token == Token::Symbol(";");
        (token, start)
    }

    fn rest(&self) -> &'a [u8] {
        &self.source[self.offset..]
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    /// Skips spaces and comments. Returns false at a comment that never ends.
    fn skip_blanks(&mut self) -> bool {
        loop {
            match self.rest() {
                [b' ' | b'\t'..=b'\r', ..] => self.offset += 1,
                [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ', ..] => {
                    self.take_while(|byte| byte != b'\n');
                }
                // OceanBase's manual ends lines so. A client sends that ahead of the next statement.
                [b'/', b'/', ..] if self.starts_statement => {
                    self.take_while(|byte| byte != b'\n');
                }
                [b'*', b'/', ..] if self.in_executable_comment => {
                    self.in_executable_comment = false;
                    self.offset += 2;
                }
                [b'/', b'*', body @ ..] => {
                    if let Some(marker_length) = executable_marker(body) {
                        self.in_executable_comment = true;
                        self.offset += 2 + marker_length;
                    } else if let Some(length) = body.windows(2).position(|pair| pair == b"*/") {
                        self.offset += 2 + length + 2;
                    } else {
                        return false;
                    }
                }
                [] => return !self.in_executable_comment,
                _ => return true,
            }
        }
    }

    fn token(&mut self) -> Token<'a> {
        let follows_name = self.source[..self.offset].last().is_some_and(|&byte| is_name_end(byte));
        match self.rest() {
            [] => Token::End,
            _ if self.is_at_string() => self.text(),
            [b'`' | b'"', ..] => match self.quoted(Vec::new()) {
                Some(name) => self.name(name),
                None => Token::Invalid("an unclosed name"),
            },
            [first, ..] if self.after_dot && is_word_byte(*first) => match self.word() {
                Token::Word(name) => Token::Name(name.to_owned()),
                other => other,
            },
            [b'x' | b'X', b'\'', ..] => self.quoted_hex(),
            [b'b' | b'B', b'\'', ..] => self.quoted_bits(),
            [b'0'..=b'9', ..] => self.number(),
            [b'.', b'0'..=b'9', ..] if !follows_name => self.number(),
            [b'?', ..] => {
                self.offset += 1;
                self.parameters += 1;
                Token::Parameter(self.parameters - 1)
            }
            [b'@', ..] => self.variable(),
            [first, ..] if is_word_byte(*first) => self.word_or_introduced_string(),
            rest => match SYMBOLS.iter().find(|symbol| rest.starts_with(symbol.as_bytes())) {
                Some(symbol) => {
                    self.offset += symbol.len();
                    Token::Symbol(symbol)
                }
                None => Token::Invalid("a character that SQL does not use"),
            },
        }
    }

    fn word(&mut self) -> Token<'a> {
        match self.take_while(is_word_byte) {
            word if self.syntax.is_latin1 && !word.is_ascii() => self.name(word.to_vec()),
            word => utf8(word, Token::Word),
        }
    }

    fn name(&self, bytes: Vec<u8>) -> Token<'a> {
        if self.syntax.is_latin1 {
            return Token::Name(Charset::Latin1.decode(&bytes).into());
        }
        String::from_utf8(bytes).map_or(Token::Invalid("a name that is not UTF-8"), Token::Name)
    }
}

/// The length of the `!` or `!50100` that starts a comment's body, if the body is for a server
/// of this version to run. TiDB's dumps mark a table's TTL in the same way.
fn executable_marker(body: &[u8]) -> Option<usize> {
    const TIDB_TTL: &[u8] = b"T![ttl]";
    if body.starts_with(TIDB_TTL) {
        return Some(TIDB_TTL.len());
    }
    let after = body.strip_prefix(b"!")?;
    let digits = after.iter().take(6).take_while(|byte| byte.is_ascii_digit());
    let (count, version) =
        digits.fold((0, 0), |(count, version), d| (count + 1, version * 10 + u32::from(d - b'0')));
    if count < 5 { Some(1) } else { (version <= SERVER_VERSION_NUMBER).then_some(1 + count) }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn is_name_end(byte: u8) -> bool {
    is_word_byte(byte) || byte == b'`'
}

fn utf8<'a>(bytes: &'a [u8], token: fn(&'a str) -> Token<'a>) -> Token<'a> {
    str::from_utf8(bytes).map_or(Token::Invalid("a name that is not UTF-8"), token)
}
