//! Splits a query into tokens.

use table::document::Json;

use crate::error::{Error, Result};

/// The longer of two that begin alike comes first.
const SYMBOLS: [&str; 31] = [
    ">>>", "<<", ">>", "<=", ">=", "<>", "!=", "||", "??", "(", ")", "[", "]", "{", "}", ",", ".",
    ":", "?", "+", "-", "*", "/", "%", "&", "|", "^", "~", "=", "<", ">",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    /// With its `@`.
    Parameter(&'a str),
    Symbol(&'static str),
    Literal(Json),
    End,
}

/// Each with its offset in `text`. The last is the end.
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, usize)>> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start();
        let offset = text.len() - rest.len();
        if rest.starts_with("--") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
        } else if rest.is_empty() {
            tokens.push((Token::End, offset));
            return Ok(tokens);
        } else {
            let (token, length) =
                first_token(rest).map_err(|why| syntax_error(text, offset, why))?;
            tokens.push((token, offset));
            rest = &rest[length..];
        }
    }
}

pub fn syntax_error(text: &str, offset: usize, why: &str) -> Error {
    Error::bad(match &text[offset..] {
        "" => format!("Syntax error at the end of the query: {why}"),
        rest => format!("Syntax error near '{rest:.30}': {why}"),
    })
}

/// With its length.
fn first_token(text: &str) -> Result<(Token<'_>, usize), &'static str> {
    let word_length = |text: &str| {
        text.find(|it: char| !it.is_alphanumeric() && !"_$".contains(it)).unwrap_or(text.len())
    };
    match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(text),
        [quote @ (b'\'' | b'"'), ..] => string(text, char::from(*quote)),
        [b'@', ..] => {
            let length = 1 + word_length(&text[1..]);
            Ok((Token::Parameter(&text[..length]), length))
        }
        _ => match (word_length(text), SYMBOLS.iter().find(|symbol| text.starts_with(**symbol))) {
            (0, Some(symbol)) => Ok((Token::Symbol(symbol), symbol.len())),
            (0, None) => Err("this character has no meaning here"),
            (length, _) => Ok((Token::Word(&text[..length]), length)),
        },
    }
}

fn number(text: &str) -> Result<(Token<'_>, usize), &'static str> {
    let bytes = text.as_bytes();
    let goes_on = |&at: &usize| match bytes[at] {
        b'+' | b'-' => bytes[at - 1].eq_ignore_ascii_case(&b'e') && !text.starts_with("0x"),
        byte => byte == b'.' || byte.is_ascii_alphanumeric(),
    };
    let digits = &text[..(1..bytes.len()).find(|at| !goes_on(at)).unwrap_or(bytes.len())];
    let whole = match digits.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    match whole.map_or_else(|_| digits.parse::<f64>().ok().into(), Json::from) {
        Json::Undefined => Err("this is not a number"),
        number => Ok((Token::Literal(number), digits.len())),
    }
}

fn string(text: &str, quote: char) -> Result<(Token<'_>, usize), &'static str> {
    // An escape gives half of a character that takes two.
    let (mut units, mut rest) = (Vec::new(), text[1..].chars());
    loop {
        let character = match rest.next().ok_or("the string does not end")? {
            '\\' => match rest.next() {
                Some('u') => {
                    let digits = String::from_iter(rest.by_ref().take(4));
                    let unit = u16::from_str_radix(&digits, 16);
                    units.push(unit.map_err(|_| "\\u needs four hex digits")?);
                    continue;
                }
                Some('b') => '\u{8}',
                Some('f') => '\u{c}',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some(plain @ ('\'' | '"' | '\\' | '/')) => plain,
                _ => return Err("the string has an unknown escape"),
            },
            character if character == quote => break,
            character => character,
        };
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    let string = String::from_utf16(&units).map_err(|_| "the string has half of a character")?;
    Ok((Token::Literal(string.into()), text.len() - rest.as_str().len()))
}
