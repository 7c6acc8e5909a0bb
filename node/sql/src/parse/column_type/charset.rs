//! Character sets and collations.
//!
//! All text is utf8mb4, under one of two collations. A definition that names a near relative, as
//! most dumps do, gets the nearer of the two and a warning. Anything else is refused.

use table::value::Collation;
use table::{Code, Error, Result};

use crate::error::unsupported;
use crate::parse::cursor::Cursor;

const UTF8: &[&str] = &["utf8mb4", "utf8mb3", "utf8"];
/// Their characters are all in utf8mb4.
const NARROWER: &[&str] = &["ascii", "latin1"];
#[rustfmt::skip]
const MISSING_CHARSETS: &[&str] = &[
    "armscii8", "big5", "cp1250", "cp1251", "cp1256", "cp1257", "cp850", "cp852", "cp866", "cp932",
    "dec8", "eucjpms", "euckr", "gb18030", "gb2312", "gbk", "geostd8", "greek", "hebrew", "hp8",
    "keybcs2", "koi8r", "koi8u", "latin2", "latin5", "latin7", "macce", "macroman", "sjis", "swe7",
    "tis620", "ucs2", "ujis", "utf16", "utf16le", "utf32",
];
/// Like `general_ci`, these ignore letter case and most accents.
const NEAR_GENERAL_CI: &[&str] =
    &["general_ci", "unicode_ci", "unicode_520_ci", "0900_ai_ci", "uca1400_ai_ci"];

/// A `CHARACTER SET` or a `COLLATE`. No collation is `binary`.
#[derive(Clone, Debug)]
pub struct TextOption {
    pub(in crate::parse) collation: Option<Collation>,
    is_collate: bool,
    /// Set if what was named is only approximated.
    pub(in crate::parse) warning: Option<Error>,
}

/// Those of one column, table or database.
#[derive(Debug, Default)]
pub struct TextOptions(Option<TextOption>);

impl TextOptions {
    /// A `COLLATE` wins over a `CHARACTER SET`, in either order.
    pub fn add(&mut self, option: TextOption) {
        if option.is_collate || self.0.as_ref().is_none_or(|earlier| !earlier.is_collate) {
            self.0 = Some(option);
        }
    }

    /// `None` if nothing was said. The rest is for `ColumnType::with_collation`.
    pub fn collation(&self) -> Option<Option<Collation>> {
        self.0.as_ref().map(|option| option.collation)
    }
}

impl TextOption {
    pub(in crate::parse) fn charset(name: &str) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let collation = (name != "binary").then(Collation::default);
        let warning = match &*name {
            name if name == "binary" || UTF8.contains(&name) => None,
            name if NARROWER.contains(&name) => Some(stands_in("utf8mb4", name)),
            name if MISSING_CHARSETS.contains(&name) => {
                return Err(unsupported(format!("the character set {name}: use utf8mb4")));
            }
            _ => {
                let message = format!("Unknown character set: '{name:.64}'");
                return Err(Code::UNKNOWN_CHARSET.error(message));
            }
        };
        Ok(Self { collation, is_collate: false, warning })
    }

    pub(in crate::parse) fn collate(name: &str) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let (charset, rules) = name.split_once('_').unwrap_or((&name, ""));
        let (is_utf8, is_narrower) = (UTF8.contains(&charset), NARROWER.contains(&charset));
        let is_known = is_utf8 || is_narrower || MISSING_CHARSETS.contains(&charset);
        let collation = match rules {
            "" if charset == "binary" => None,
            "bin" | "0900_bin" if is_utf8 || is_narrower => Some(Collation::Bin),
            "swedish_ci" if is_narrower => Some(Collation::GeneralCi),
            _ if (is_utf8 || is_narrower) && NEAR_GENERAL_CI.contains(&rules) => {
                Some(Collation::GeneralCi)
            }
            _ if is_known && ["ci", "cs", "bin"].iter().any(|end| rules.ends_with(end)) => {
                let advice = "use utf8mb4_general_ci or utf8mb4_bin";
                return Err(unsupported(format!("the collation {name:.64}: {advice}")));
            }
            _ => {
                return Err(
                    Code::UNKNOWN_COLLATION.error(format!("Unknown collation: '{name:.64}'"))
                );
            }
        };
        let is_exact = is_utf8 && matches!(rules, "bin" | "general_ci");
        let warning = collation.filter(|_| !is_exact).map(|it| stands_in(it.name(), &name));
        Ok(Self { collation, is_collate: true, warning })
    }
}

fn stands_in(used: &str, named: &str) -> Error {
    unsupported(format!("{named}, and uses {used} in its place: some text compares differently"))
}

impl Cursor<'_> {
    pub fn text_option(&mut self) -> Result<Option<TextOption>> {
        let charset = ["CHARACTER SET", "CHARSET", "DEFAULT CHARACTER SET", "DEFAULT CHARSET"];
        let read = if self.eat_any(&charset) {
            TextOption::charset
        } else if self.eat_any(&["COLLATE", "DEFAULT COLLATE"]) {
            TextOption::collate
        } else {
            // After a type of text, this is short for its `_bin` collation.
            return self.eat("BINARY").then(|| TextOption::collate("utf8mb4_bin")).transpose();
        };
        self.eat("=");
        let option = read(&self.word()?)?;
        option.warning.iter().for_each(|warning| self.warn(warning.clone()));
        Ok(Some(option))
    }
}
