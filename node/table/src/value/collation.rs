//! How text compares.
//!
//! Both collations are PAD SPACE: a string compares as if endless spaces followed it. So `'a'`
//! equals `'a  '`, and `'a\t'` comes *before* `'a'`, since a tab weighs less than a space.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::weights;

/// Where two meet in an expression, the greater wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Collation {
    /// Ignores letter case and most accents.
    #[default]
    GeneralCi,
    /// By code point.
    Bin,
}

// A space in a sort key says how the rest of the string compares with endless spaces.
const SPACE_BEFORE_LESS: u8 = b' ';
const END: u8 = b' ' + 1;
const SPACE_BEFORE_MORE: u8 = b' ' + 2;

impl Collation {
    /// The [number](Self::number) that stands for none.
    pub const BINARY_NUMBER: u8 = 63;

    pub fn parse(name: &str) -> Option<Self> {
        [Self::GeneralCi, Self::Bin].into_iter().find(|c| c.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::GeneralCi => "utf8mb4_general_ci",
            Self::Bin => "utf8mb4_bin",
        }
    }

    /// In both MySQL's protocol and OBKV's.
    pub const fn number(self) -> u8 {
        match self {
            Self::GeneralCi => 45,
            Self::Bin => 46,
        }
    }

    /// The character that `character` compares as.
    pub(crate) fn weight(self, character: char) -> char {
        match self {
            Self::GeneralCi => weights::general_ci(character),
            Self::Bin => character,
        }
    }

    pub fn compare(self, left: &str, right: &str) -> Ordering {
        let (mut left, mut right) = (left.chars(), right.chars());
        let weight = |character: Option<char>| self.weight(character.unwrap_or(' '));
        loop {
            match (left.next(), right.next()) {
                (None, None) => return Ordering::Equal,
                (left, right) if weight(left) == weight(right) => {}
                (left, right) => return weight(left).cmp(&weight(right)),
            }
        }
    }

    /// Appends bytes that sort as `text` does, and that are a prefix of no other text's.
    pub(crate) fn write_sort_key(self, text: &str, key: &mut Vec<u8>) {
        self.write_sort_prefix(text, key);
        key.push(END);
    }

    /// Appends what the sort key of every string that starts with `text` starts with.
    ///
    /// That is the weights in UTF-8, which keeps their order and leaves the highest bytes unused.
    /// Those above the space move up by two, to make room for its three meanings.
    pub(crate) fn write_sort_prefix(self, text: &str, key: &mut Vec<u8>) {
        key.reserve(text.len() + 1);
        let mut spaces = 0;
        for weight in text.chars().map(|character| self.weight(character)) {
            if weight == ' ' {
                spaces += 1;
                continue;
            }
            if spaces > 0 {
                let space = if weight < ' ' { SPACE_BEFORE_LESS } else { SPACE_BEFORE_MORE };
                key.resize(key.len() + std::mem::take(&mut spaces), space);
            }
            for byte in weight.encode_utf8(&mut [0; 4]).bytes() {
                key.push(if byte < b' ' { byte } else { byte + 2 });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_compare_as_if_padded_with_spaces() {
        for collation in [Collation::GeneralCi, Collation::Bin] {
            let ascending = ["\0", "", "a\0", "a\t", "a \t", "a", "a  b", "a b", "ab"];
            for pair in ascending.windows(2) {
                assert_eq!(collation.compare(pair[0], pair[1]), Ordering::Less, "{pair:?}");
            }
            assert_eq!(collation.compare("a", "a   "), Ordering::Equal);
        }
    }

    #[test]
    fn only_general_ci_ignores_case_and_accents() {
        for (left, right) in [("Résumé", "RESUME"), ("Straße", "strase"), ("😀", "🙂")] {
            assert_eq!(Collation::GeneralCi.compare(left, right), Ordering::Equal);
            assert_ne!(Collation::Bin.compare(left, right), Ordering::Equal);
        }
    }

    #[test]
    fn sort_keys_order_as_their_strings_whatever_follows_them() {
        let alphabet = ['\0', '\t', '\x1f', ' ', ' ', '!', '"', 'a', 'A', 'é', '世', '\u{10ffff}'];
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || -> String {
            (0..random.usize(0..5)).map(|_| random.choice(alphabet).unwrap()).collect()
        };
        for collation in [Collation::GeneralCi, Collation::Bin] {
            let key = |text: &str, next_column: u8| {
                let mut key = Vec::new();
                collation.write_sort_key(text, &mut key);
                key.push(next_column);
                key
            };
            for _ in 0..20_000 {
                let (left, right) = (text(), text());
                let expected = collation.compare(&left, &right).then(Ordering::Greater);
                assert_eq!(key(&left, 255).cmp(&key(&right, 0)), expected, "{left:?} {right:?}");
            }
        }
    }
}
