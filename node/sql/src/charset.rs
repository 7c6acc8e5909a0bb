//! The character sets that a client may speak. Inside Ebb all text is UTF-8.

use std::borrow::Cow;

use encoding_rs::{EncoderResult, WINDOWS_1252};
use table::Result;

use crate::error::unsupported;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Charset {
    #[default]
    Utf8mb4,
    /// Treated as utf8mb4, which loses nothing.
    Utf8mb3,
    /// MySQL's latin1 is Windows-1252.
    Latin1,
    Ascii,
    /// No conversion.
    Binary,
}

/// The default collations of the character sets that clients most often ask for in vain.
#[rustfmt::skip]
const MISSING: &[(u16, &str)] = &[
    (1, "big5"), (4, "cp850"), (7, "koi8r"), (9, "latin2"), (12, "ujis"), (13, "sjis"),
    (19, "euckr"), (24, "gb2312"), (26, "cp1250"), (28, "gbk"), (51, "cp1251"), (95, "cp932"),
    (248, "gb18030"),
];

impl Charset {
    pub const ALL: [Self; 5] =
        [Self::Ascii, Self::Binary, Self::Latin1, Self::Utf8mb3, Self::Utf8mb4];

    pub fn named(name: &str) -> Option<Self> {
        let is_meant = |charset: &Self| charset.name().eq_ignore_ascii_case(name);
        let alias = name.eq_ignore_ascii_case("utf8mb3").then_some(Self::Utf8mb3);
        Self::ALL.into_iter().find(is_meant).or(alias)
    }

    /// A login names its character set by the number of one of its collations.
    pub fn of_collation(id: u16) -> Result<Self> {
        Ok(match id {
            0 | 45 | 46 | 224..=247 | 255..=323 => Self::Utf8mb4,
            33 | 76 | 83 | 192..=215 | 223 => Self::Utf8mb3,
            5 | 8 | 15 | 31 | 47..=49 | 94 => Self::Latin1,
            11 | 65 => Self::Ascii,
            63 => Self::Binary,
            _ => {
                let known = MISSING.iter().find(|(default, _)| *default == id);
                let name = known.map_or(format!("of collation {id}"), |(_, name)| (*name).into());
                return Err(unsupported(format!("the character set {name}: connect with utf8mb4")));
            }
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8mb4 => "utf8mb4",
            Self::Utf8mb3 => "utf8",
            Self::Latin1 => "latin1",
            Self::Ascii => "ascii",
            Self::Binary => "binary",
        }
    }

    /// The name and the number.
    pub fn default_collation(self) -> (&'static str, u16) {
        match self {
            Self::Utf8mb4 => ("utf8mb4_general_ci", 45),
            Self::Utf8mb3 => ("utf8_general_ci", 33),
            Self::Latin1 => ("latin1_swedish_ci", 8),
            Self::Ascii => ("ascii_general_ci", 11),
            Self::Binary => ("binary", 63),
        }
    }

    pub fn char_bytes_max(self) -> u32 {
        match self {
            Self::Utf8mb4 => 4,
            Self::Utf8mb3 => 3,
            Self::Latin1 | Self::Ascii | Self::Binary => 1,
        }
    }

    /// Whether text must be converted before it is sent.
    pub fn is_narrow(self) -> bool {
        matches!(self, Self::Latin1 | Self::Ascii)
    }

    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Latin1 => WINDOWS_1252.decode_without_bom_handling(bytes).0,
            _ => String::from_utf8_lossy(bytes),
        }
    }

    /// A character that the set lacks becomes `?`, as in MySQL.
    pub fn encode(self, text: &str) -> Cow<'_, [u8]> {
        match self {
            _ if !self.is_narrow() || text.is_ascii() => text.as_bytes().into(),
            Self::Latin1 => latin1(text).into(),
            _ => text.chars().map(|c| if c.is_ascii() { c as u8 } else { b'?' }).collect(),
        }
    }
}

fn latin1(mut text: &str) -> Vec<u8> {
    // No character grows, so the room never runs out.
    let (mut encoder, mut bytes) = (WINDOWS_1252.new_encoder(), Vec::with_capacity(text.len() + 1));
    loop {
        match encoder.encode_from_utf8_to_vec_without_replacement(text, &mut bytes, false) {
            (EncoderResult::Unmappable(_), read) => {
                bytes.push(b'?');
                text = &text[read..];
            }
            _ => return bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_a_latin1_character() {
        let bytes: Vec<u8> = (0..=255).collect();
        assert_eq!(Charset::Latin1.encode(&Charset::Latin1.decode(&bytes)), bytes);
    }

    #[test]
    fn what_a_set_lacks_becomes_a_question_mark() {
        assert_eq!(*Charset::Latin1.encode("é世€🙂!"), *b"\xe9?\x80?!");
        assert_eq!(*Charset::Ascii.encode("é!"), *b"?!");
    }
}
