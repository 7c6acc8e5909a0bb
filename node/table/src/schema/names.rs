//! MySQL's rules for a name, and when two columns, indexes or constraints have the same one.

use crate::{Code, Result};

pub const NAME_CHARS_MAX: usize = 64;

pub fn is_too_long(name: &str) -> bool {
    name.chars().nth(NAME_CHARS_MAX).is_some()
}

pub fn is_malformed(name: &str) -> bool {
    name.is_empty() || name.ends_with(' ') || name.contains('\0')
}

pub(super) fn check_name_length(name: &str) -> Result<()> {
    if is_too_long(name) {
        let message = format!("Identifier name '{name:.NAME_CHARS_MAX$}…' is too long");
        return Err(Code::NAME_TOO_LONG.error(message));
    }
    Ok(())
}

pub(super) fn check_column_name(name: &str) -> Result<()> {
    check_name_length(name)?;
    if is_malformed(name) {
        return Err(Code::BAD_COLUMN_NAME.error(format!("Incorrect column name '{name}'")));
    }
    Ok(())
}

pub fn same_name(one: &str, another: &str) -> bool {
    if one.is_ascii() && another.is_ascii() {
        return one.eq_ignore_ascii_case(another);
    }
    one.chars().flat_map(char::to_lowercase).eq(another.chars().flat_map(char::to_lowercase))
}
