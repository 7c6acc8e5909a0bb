//! Optimizer hints. Ebb reads one, and skips the others as the comments that they are.

use table::consistency::ConsistencyLevel;
use table::{Code, Result};

use super::cursor::Cursor;

const READ_CONSISTENCY: &str = "READ_CONSISTENCY";

impl Cursor<'_> {
    /// The level that a `/*+ ... */` just before the current token chooses. One that is misspelled
    /// is an error, since the level that would apply instead may be weaker.
    pub fn hinted_level(&self) -> Result<Option<ConsistencyLevel>> {
        let Some(comment) = self.skipped().trim_ascii_start().strip_prefix(b"/*+") else {
            return Ok(None);
        };
        let comment = String::from_utf8_lossy(comment).to_ascii_uppercase();
        let hints = comment.split("*/").next().unwrap_or_default();
        let Some((_, rest)) = hints.split_once(READ_CONSISTENCY) else { return Ok(None) };
        let argument = rest.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let name = argument.map(|(name, _)| name.trim().trim_matches(['\'', '"']));
        name.and_then(ConsistencyLevel::named).map(Some).ok_or_else(|| {
            let choices = ConsistencyLevel::CHOICES;
            Code::SYNTAX.error(format!("The hint {READ_CONSISTENCY}(level) takes {choices}"))
        })
    }
}
