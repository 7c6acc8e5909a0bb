//! Cuts a statement into tokens, one at a time.
//!
//! sqlparser's own tokenizer wants valid UTF-8 and makes all tokens at once. Clients put raw
//! bytes between quotes, and a 16 MB INSERT has millions of tokens, so this one reads bytes and
//! keeps nothing. It is `Copy`: going back is restoring a copy.

use crate::SERVER_VERSION_NUMBER;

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
    offset: usize,
    parameters: usize,
    /// Inside `/*! ... */`, whose content counts.
    in_executable_comment: bool,
    after_dot: bool,
    starts_statement: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self {
            source,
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

    /// Where the last token ended.
    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn parameters(&self) -> usize {
        self.parameters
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
            [b'\'' | b'"', ..] => self.string(),
            [b'`', ..] => match self.quoted(Vec::new()).map(String::from_utf8) {
                Some(Ok(name)) => Token::Name(name),
                Some(Err(_)) => Token::Invalid("a name that is not UTF-8"),
                None => Token::Invalid("an unclosed backtick"),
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
        utf8(self.take_while(is_word_byte), Token::Word)
    }

    /// A word, unless it is a character set before a string, as in `_binary'...'`.
    fn word_or_introduced_string(&mut self) -> Token<'a> {
        let token = self.word();
        let Token::Word(word) = token else { return token };
        let is = |name: &&str| word.eq_ignore_ascii_case(name);
        let is_national = is(&"n") && self.rest().starts_with(b"'");
        if !is_national && !["_binary", "_utf8", "_utf8mb3", "_utf8mb4"].iter().any(is) {
            return token;
        }
        self.skip_blanks();
        let string = match self.rest() {
            [b'\'' | b'"', ..] => self.string(),
            [b'x' | b'X', b'\'', ..] => self.quoted_hex(),
            [b'0', b'x', ..] => self.number(),
            _ => return token,
        };
        match string {
            Token::Text(text) if is(&"_binary") => Token::Binary(text.into_bytes()),
            Token::Hex(bytes) if is(&"_binary") => Token::Binary(bytes),
            Token::Hex(bytes) => text_or_binary(bytes),
            other => other,
        }
    }

    /// A number, or a name that starts with a digit.
    fn number(&mut self) -> Token<'a> {
        let start = self.offset;
        let is_digit = |byte: u8| byte.is_ascii_digit();
        self.take_while(is_digit);
        let integer_end = self.offset;
        if self.rest().starts_with(b".") {
            self.offset += 1;
            self.take_while(is_digit);
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
            self.rest()
        {
            self.offset += 2;
            self.take_while(is_digit);
        }
        if self.offset > integer_end || !self.rest().first().is_some_and(|&b| is_word_byte(b)) {
            return utf8(&self.source[start..self.offset], Token::Number);
        }
        self.offset = start;
        let word = self.take_while(is_word_byte);
        let hex = word.strip_prefix(b"0x").filter(|digits| !digits.is_empty()).and_then(unhex);
        let bits = || word.strip_prefix(b"0b").filter(|digits| !digits.is_empty()).and_then(unbit);
        hex.or_else(bits).map_or_else(|| utf8(word, Token::Word), Token::Hex)
    }

    fn quoted_hex(&mut self) -> Token<'a> {
        self.offset += 2;
        let digits = self.take_while(|byte| byte != b'\'');
        match unhex(digits) {
            Some(bytes) if digits.len().is_multiple_of(2) && !self.rest().is_empty() => {
                self.offset += 1;
                Token::Hex(bytes)
            }
            _ => Token::Invalid("a malformed hexadecimal string"),
        }
    }

    fn quoted_bits(&mut self) -> Token<'a> {
        self.offset += 2;
        match unbit(self.take_while(|byte| byte != b'\'')) {
            Some(bytes) if !self.rest().is_empty() => {
                self.offset += 1;
                Token::Hex(bytes)
            }
            _ => Token::Invalid("a malformed string of bits"),
        }
    }

    fn variable(&mut self) -> Token<'a> {
        let start = self.offset;
        self.offset += if self.rest().starts_with(b"@@") { 2 } else { 1 };
        let is_named = match self.rest() {
            [b'\'' | b'"' | b'`', ..] => self.quoted(Vec::new()).is_some(),
            _ => !self.take_while(|byte| is_word_byte(byte) || byte == b'.').is_empty(),
        };
        match is_named {
            true => utf8(&self.source[start..self.offset], Token::Variable),
            false => Token::Invalid("a variable without a name"),
        }
    }

    /// Strings that stand side by side are one string.
    fn string(&mut self) -> Token<'a> {
        let mut bytes = Vec::new();
        loop {
            let Some(longer) = self.quoted(bytes) else {
                return Token::Invalid("an unclosed string");
            };
            bytes = longer;
            let mut ahead = *self;
            ahead.skip_blanks();
            if !matches!(ahead.rest(), [b'\'' | b'"', ..]) {
                return text_or_binary(bytes);
            }
            *self = ahead;
        }
    }

    /// Appends what stands between the quote here and its partner.
    fn quoted(&mut self, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        let quote = *self.rest().first()?;
        let escape = if quote == b'`' { quote } else { b'\\' };
        self.offset += 1;
        loop {
            bytes.extend_from_slice(self.take_while(|byte| byte != quote && byte != escape));
            match *self.rest() {
                [first, second, ..] if first == quote && second == quote => bytes.push(quote),
                [first, ..] if first == quote => {
                    self.offset += 1;
                    return Some(bytes);
                }
                // These two keep their backslash, for LIKE.
                [_, wildcard @ (b'%' | b'_'), ..] => bytes.extend([b'\\', wildcard]),
                [_, escaped, ..] => bytes.push(unescape(escaped)),
                _ => return None,
            }
            self.offset += 2;
        }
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

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn is_name_end(byte: u8) -> bool {
    is_word_byte(byte) || byte == b'`'
}

fn utf8<'a>(bytes: &'a [u8], token: fn(&'a str) -> Token<'a>) -> Token<'a> {
    str::from_utf8(bytes).map_or(Token::Invalid("a name that is not UTF-8"), token)
}

fn text_or_binary(bytes: Vec<u8>) -> Token<'static> {
    String::from_utf8(bytes).map_or_else(|error| Token::Binary(error.into_bytes()), Token::Text)
}

fn unescape(byte: u8) -> u8 {
    match byte {
        b'0' => 0,
        b'b' => 8,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'Z' => 26,
        other => other,
    }
}

/// An odd digit out is the first.
fn unhex(digits: &[u8]) -> Option<Vec<u8>> {
    let add_digit = |byte: u8, &digit: &u8| Some(byte << 4 | char::from(digit).to_digit(16)? as u8);
    digits.rchunks(2).rev().map(|pair| pair.iter().try_fold(0, add_digit)).collect()
}

fn unbit(digits: &[u8]) -> Option<Vec<u8>> {
    let add_digit = |byte: u8, &digit: &u8| Some(byte << 1 | char::from(digit).to_digit(2)? as u8);
    digits.rchunks(8).rev().map(|bits| bits.iter().try_fold(0, add_digit)).collect()
}

#[cfg(test)]
mod tests {
    use super::Token::*;
    use super::*;

    fn tokens(source: &[u8]) -> Vec<Token<'_>> {
        let mut lexer = Lexer::new(source);
        let mut tokens = Vec::new();
        loop {
            match lexer.next_token().0 {
                End => return tokens,
                Invalid(why) => return vec![Invalid(why)],
                token => tokens.push(token),
            }
        }
    }

    #[test]
    fn strings_are_unescaped_and_joined() {
        assert_eq!(tokens(br#"'it''s\n' "a\"\%""#), [Text("it's\na\"\\%".into())]);
        assert_eq!(tokens(br"`a``b\`"), [Name("a`b\\".into())]);
    }

    #[test]
    fn raw_bytes_arrive_intact() {
        assert_eq!(tokens(b"'\xff\\0\xc3\\''"), [Binary(b"\xff\0\xc3'".to_vec())]);
        assert_eq!(tokens(b"_binary 'ab'"), [Binary(b"ab".to_vec())]);
        assert_eq!(tokens(b"x'00fF' 0xabc"), [Hex(vec![0, 0xff]), Hex(vec![0xa, 0xbc])]);
        assert_eq!(tokens(b"b'100000010' 0b11"), [Hex(vec![1, 2]), Hex(vec![3])]);
    }

    #[test]
    fn numbers_are_told_from_names() {
        let expected = [Number("1.5e-3"), Number(".5"), Word("1st"), Word("0xg"), Number("7")];
        assert_eq!(tokens(b"1.5e-3 .5 1st 0xg 7"), expected);
        assert_eq!(tokens(b"t.1e1"), [Word("t"), Symbol("."), Name("1e1".into())]);
    }

    #[test]
    fn executable_comments_count_up_to_this_version() {
        let source = b"/*! a */ b /* c */ /*!50100 d*/ /*!80000 e */ /*M! f */ # g\n-- h\ni";
        assert_eq!(tokens(source), ["a", "b", "d", "i"].map(Word));
        assert_eq!(tokens(b"1--1"), [Number("1"), Symbol("-"), Symbol("-"), Number("1")]);
    }

    #[test]
    fn what_is_left_open_is_invalid() {
        for source in ["'a", "'a\\", "`a", "/* a", "/*! a", "x'a'", "x'ab"] {
            assert!(matches!(tokens(source.as_bytes())[..], [Invalid(_)]), "{source}");
        }
    }
}
