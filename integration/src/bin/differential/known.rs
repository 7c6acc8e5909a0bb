//! The differences that are meant, as `known.toml` lists them.

use serde::Deserialize;

use crate::answer::Answer;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    difference: Vec<Difference>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Difference {
    #[serde(rename = "why")]
    _why: String,
    /// The statement has one of these in it.
    statement: Option<Vec<String>>,
    /// Ebb's error has this in it.
    message: Option<String>,
    /// Either error names a column whose type starts with this.
    column_type: Option<String>,
    #[serde(default)]
    ebb: Vec<u16>,
    #[serde(default)]
    mariadb: Vec<u16>,
}

impl Known {
    /// `table` is the `CREATE TABLE`. Nothing excuses two statements that succeed with different
    /// results.
    pub fn excuses(&self, table: &str, statement: &str, ebb: &Answer, mariadb: &Answer) -> bool {
        let names_column_of = |column_type: &String| {
            let mut quoted = [ebb, mariadb].into_iter().flat_map(|it| it.message().split('\''));
            quoted.any(|name| {
                name.starts_with('c') && table.contains(&format!("{name} {column_type}"))
            })
        };
        let applies = |known: &Difference| {
            known.ebb.contains(&ebb.code())
                && known.mariadb.contains(&mariadb.code())
                && known.message.as_ref().is_none_or(|message| ebb.message().contains(message))
                && known.column_type.as_ref().is_none_or(names_column_of)
                && known
                    .statement
                    .as_ref()
                    .is_none_or(|any| any.iter().any(|s| statement.contains(s)))
        };
        ebb.code() != mariadb.code() && self.difference.iter().any(applies)
    }
}
