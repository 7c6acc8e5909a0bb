//! The `sql_mode` variable. Ebb is always strict; a session chooses only the two modes here.

use std::fmt;

use table::{Error, Result};

use crate::error::unsupported;

const ALWAYS: &str =
    "ONLY_FULL_GROUP_BY,STRICT_ALL_TABLES,NO_ZERO_IN_DATE,ERROR_FOR_DIVISION_BY_ZERO";
const STRICT: &[&str] = &["STRICT_ALL_TABLES", "STRICT_TRANS_TABLES", "TRADITIONAL"];
/// Modes that change nothing in Ebb.
const HARMLESS: &[&str] =
    &["NO_ENGINE_SUBSTITUTION", "NO_AUTO_CREATE_USER", "NO_DIR_IN_CREATE", "IGNORE_SPACE", ""];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SqlMode {
    /// Whether `"` quotes a name, and not a string.
    pub ansi_quotes: bool,
    keeps_zero: bool,
}

impl SqlMode {
    /// Also returns a warning if the text asks for more or less strictness than Ebb has.
    pub fn parse(text: &str) -> Result<(Self, Option<Error>)> {
        let (mut mode, mut is_strict, mut refuses_zero_dates) = (Self::default(), false, false);
        for name in text.to_ascii_uppercase().split(',').map(str::trim) {
            match name {
                "ANSI_QUOTES" => mode.ansi_quotes = true,
                "NO_AUTO_VALUE_ON_ZERO" => mode.keeps_zero = true,
                "NO_ZERO_DATE" => refuses_zero_dates = true,
                _ if STRICT.contains(&name) => is_strict = true,
                _ if HARMLESS.contains(&name) || ALWAYS.split(',').any(|it| it == name) => {}
                _ => return Err(unsupported(format!("sql_mode {name:.64}"))),
            }
        }
        let still_strict = || unsupported("leaving strict mode: bad values are still refused");
        let still_stored = || unsupported("NO_ZERO_DATE: zero dates are still stored");
        Ok((mode, (!is_strict).then(still_strict).or(refuses_zero_dates.then(still_stored))))
    }

    /// Whether a 0 for an AUTO_INCREMENT column is stored as it is.
    pub fn no_auto_value_on_zero(self) -> bool {
        self.keeps_zero
    }
}

impl fmt::Display for SqlMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ansi_quotes = if self.ansi_quotes { "ANSI_QUOTES," } else { "" };
        let keeps_zero = if self.keeps_zero { "NO_AUTO_VALUE_ON_ZERO," } else { "" };
        write!(f, "{ansi_quotes}{keeps_zero}{ALWAYS}")
    }
}
