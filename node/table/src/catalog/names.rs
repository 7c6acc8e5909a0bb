//! What tenants, users, databases and tables may be called. A name keeps the case in which it was
//! typed, and all but a user's match in any.

use std::borrow::Cow;

use crate::schema::names::{NAME_CHARS_MAX, is_malformed, is_too_long};
use crate::{Code, Result};

/// The database of the views, which every tenant has and none can change.
pub const SYSTEM_DATABASE: &str = "oceanbase";

/// A `TENANT` clause gives these a meaning of their own.
const RESERVED_TENANT_NAMES: [&str; 3] = ["all", "all_user", "all_meta"];

/// The spelling under which a name is looked up.
pub fn fold(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return Cow::Borrowed(name);
    }
    Cow::Owned(name.chars().flat_map(char::to_lowercase).collect())
}

/// Whether MySQL's tools or the views have a claim on the name.
pub fn is_system_database(name: &str) -> bool {
    [SYSTEM_DATABASE, "information_schema"].iter().any(|it| it.eq_ignore_ascii_case(name))
}

/// A tenant's name is part of each login, so it is kept to what needs no quoting there.
pub fn check_tenant(name: &str) -> Result<()> {
    check(name, "tenant", Code::BAD_ARGUMENTS)?;
    let fault = if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        "use only letters, digits and '_'"
    } else if RESERVED_TENANT_NAMES.contains(&&*fold(name)) {
        "it is a keyword of TENANT clauses"
    } else {
        return Ok(());
    };
    Err(Code::BAD_ARGUMENTS.error(format!("Incorrect tenant name '{name}': {fault}")))
}

/// A login separates the user from the tenant and the cluster with these characters.
pub fn check_user(name: &str) -> Result<()> {
    check(name, "user", Code::BAD_ARGUMENTS)?;
    if name.contains(|it: char| it.is_control() || "@#:".contains(it)) {
        let why = "it may not hold '@', '#', ':' or a control character";
        return Err(Code::BAD_ARGUMENTS.error(format!("Incorrect user name '{name}': {why}")));
    }
    Ok(())
}

pub fn check_database(name: &str) -> Result<()> {
    check(name, "database", Code::BAD_DATABASE_NAME)
}

pub fn check_table(name: &str) -> Result<()> {
    check(name, "table", Code::BAD_TABLE_NAME)
}

fn check(name: &str, kind: &str, incorrect: Code) -> Result<()> {
    if is_too_long(name) {
        return Err(Code::NAME_TOO_LONG.error(format!(
            "Identifier name '{name:.NAME_CHARS_MAX$}...' is too long: the limit is \
             {NAME_CHARS_MAX} characters"
        )));
    }
    if is_malformed(name) {
        return Err(incorrect.error(format!("Incorrect {kind} name '{name}'")));
    }
    Ok(())
}
