//! The tokens that stand for values: strings, numbers and variables.

use table::expr::from_hex;

use super::{Lexer, Token, is_word_byte, utf8};
use crate::charset::Charset;

impl<'a> Lexer<'a> {
    /// A word, unless it is a character set before a string, as in `_binary'...'`.
    pub(super) fn word_or_introduced_string(&mut self) -> Token<'a> {
        let token = self.word();
        let Token::Word(word) = token else { return token };
        let is = |name: &&str| word.eq_ignore_ascii_case(name);
        if is(&"n") && self.rest().starts_with(b"'") {
            return self.text();
        }
        let Some(charset) = word.strip_prefix('_').and_then(Charset::named) else { return token };
        self.skip_blanks();
        let string = match self.rest() {
            _ if self.is_at_string() => self.string(),
            [b'x' | b'X', b'\'', ..] => self.quoted_hex(),
            [b'0', b'x', ..] => self.number(),
            _ => return token,
        };
        match (string, charset) {
            (Token::Binary(bytes) | Token::Hex(bytes), Charset::Binary) => Token::Binary(bytes),
            (Token::Binary(bytes) | Token::Hex(bytes), Charset::Latin1) => self.latin1(&bytes),
            (Token::Binary(bytes) | Token::Hex(bytes), _) => text_or_binary(bytes),
            (other, _) => other,
        }
    }

    /// A number, or a name that starts with a digit.
    pub(super) fn number(&mut self) -> Token<'a> {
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
        let hex = word.strip_prefix(b"0x").filter(|digits| !digits.is_empty()).and_then(from_hex);
        let bits = || word.strip_prefix(b"0b").filter(|digits| !digits.is_empty()).and_then(unbit);
        hex.or_else(bits).map_or_else(|| utf8(word, Token::Word), Token::Hex)
    }

    pub(super) fn quoted_hex(&mut self) -> Token<'a> {
        self.offset += 2;
        let digits = self.take_while(|byte| byte != b'\'');
        match from_hex(digits) {
            Some(bytes) if digits.len().is_multiple_of(2) && !self.rest().is_empty() => {
                self.offset += 1;
                Token::Hex(bytes)
            }
            _ => Token::Invalid("a malformed hexadecimal string"),
        }
    }

    pub(super) fn quoted_bits(&mut self) -> Token<'a> {
        self.offset += 2;
        match unbit(self.take_while(|byte| byte != b'\'')) {
            Some(bytes) if !self.rest().is_empty() => {
                self.offset += 1;
                Token::Hex(bytes)
            }
            _ => Token::Invalid("a malformed string of bits"),
        }
    }

    pub(super) fn variable(&mut self) -> Token<'a> {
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

    pub(super) fn is_at_string(&self) -> bool {
        matches!((self.rest(), self.syntax.ansi_quotes), ([b'\'', ..], _) | ([b'"', ..], false))
    }

    /// A string in the client's character set.
    pub(super) fn text(&mut self) -> Token<'a> {
        match self.string() {
            Token::Binary(bytes) if self.syntax.is_latin1 => self.latin1(&bytes),
            Token::Binary(bytes) => text_or_binary(bytes),
            invalid => invalid,
        }
    }

    fn latin1(&mut self, bytes: &[u8]) -> Token<'a> {
        self.has_latin1 |= !bytes.is_ascii();
        Token::Text(Charset::Latin1.decode(bytes).into())
    }

    /// A string's bytes. Strings that stand side by side are one string.
    fn string(&mut self) -> Token<'a> {
        let mut bytes = Vec::new();
        loop {
            let Some(longer) = self.quoted(bytes) else {
                return Token::Invalid("an unclosed string");
            };
            bytes = longer;
            let mut ahead = *self;
            ahead.skip_blanks();
            if !ahead.is_at_string() {
                return Token::Binary(bytes);
            }
            *self = ahead;
        }
    }

    /// Appends what stands between the quote here and its partner.
    pub(super) fn quoted(&mut self, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        let quote = *self.rest().first()?;
        let escape = if self.is_at_string() { b'\\' } else { quote };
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

fn text_or_binary(bytes: Vec<u8>) -> Token<'static> {
    String::from_utf8(bytes).map_or_else(|error| Token::Binary(error.into_bytes()), Token::Text)
}

/// What a backslash and `byte` stand for.
pub fn unescape(byte: u8) -> u8 {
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

fn unbit(digits: &[u8]) -> Option<Vec<u8>> {
    let add_digit = |byte: u8, &digit: &u8| Some(byte << 1 | char::from(digit).to_digit(2)? as u8);
    digits.rchunks(8).rev().map(|bits| bits.iter().try_fold(0, add_digit)).collect()
}
