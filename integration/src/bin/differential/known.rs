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
    #[serde(default)]
    ebb: Vec<u16>,
    #[serde(default)]
    mariadb: Vec<u16>,
}

impl Known {
    /// Nothing excuses two statements that succeed with different results.
    pub fn excuses(&self, statement: &str, ebb: &Answer, mariadb: &Answer) -> bool {
        let said = if let Answer::Error { message, .. } = ebb { message } else { "" };
        let applies = |known: &Difference| {
            known.ebb.contains(&ebb.code())
                && known.mariadb.contains(&mariadb.code())
                && known.message.as_ref().is_none_or(|message| said.contains(message))
                && known
                    .statement
                    .as_ref()
                    .is_none_or(|any| any.iter().any(|s| statement.contains(s)))
        };
        ebb.code() != mariadb.code() && self.difference.iter().any(applies)
    }
}
