//! The consistency levels, as this API names them and asks for them.

use table::consistency::{self, ConsistencyLevel};

use crate::call::Call;
use crate::error::{Error, Result};
use crate::message::choose;

const LEVELS: [(&str, ConsistencyLevel); 5] = [
    ("Strong", ConsistencyLevel::Strong),
    ("BoundedStaleness", ConsistencyLevel::BoundedStaleness),
    ("Session", ConsistencyLevel::Session),
    ("ConsistentPrefix", ConsistencyLevel::ConsistentPrefix),
    ("Eventual", ConsistencyLevel::Eventual),
];

/// SQL's WEAK has no name here, and is a bounded staleness.
pub fn level_name(level: ConsistencyLevel) -> &'static str {
    let listed = LEVELS.iter().find(|(_, listed)| *listed == level);
    listed.map_or("BoundedStaleness", |(name, _)| name)
}

/// What a write reads, it reads strongly.
pub fn level_of(call: &Call) -> Result<ConsistencyLevel> {
    let level = relaxed(call.default_level()?, call.request.header("x-ms-consistency-level")?)?;
    Ok(if call.request.is_read() { level } else { ConsistencyLevel::Strong })
}

fn relaxed(default: ConsistencyLevel, asked: Option<&str>) -> Result<ConsistencyLevel> {
    let Some(asked) = asked else { return Ok(default) };
    let asked = choose("x-ms-consistency-level", asked, &LEVELS)?;
    consistency::relaxed(default, asked).ok_or_else(|| {
        let (asked, default) = (level_name(asked), level_name(default));
        Error::bad(format!(
            "{asked} is stronger than the account's default consistency level, {default}: a \
             request may only relax it"
        ))
    })
}

#[cfg(test)]
mod tests {
    use ConsistencyLevel::*;

    use super::*;

    #[test]
    fn a_request_may_relax_the_default_and_not_tighten_it() {
        assert_eq!(relaxed(Session, None), Ok(Session));
        assert_eq!(relaxed(Session, Some("eventual")), Ok(Eventual));
        assert_eq!(relaxed(Strong, Some("BoundedStaleness")), Ok(BoundedStaleness));
        assert_eq!(relaxed(Weak, Some("BoundedStaleness")), Ok(Weak));
        assert!(relaxed(Session, Some("Strong")).unwrap_err().message.contains("only relax"));
        assert!(relaxed(Strong, Some("Weak")).unwrap_err().message.contains("choose one of"));
    }
}
