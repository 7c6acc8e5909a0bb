//! Which writes a trigger may be named for.

use table::document::Json;

use crate::error::Result;
use crate::message::{choose, required};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Before,
    After,
}

/// Scripts see these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Upsert,
    Replace,
    Delete,
}

pub struct TriggerRule {
    moment: Moment,
    /// `None` for all.
    verb: Option<Verb>,
}

impl TriggerRule {
    pub fn of(trigger: &Json) -> Result<Self> {
        let moments = [("Pre", Moment::Before), ("Post", Moment::After)];
        let verbs = [
            ("All", None),
            ("Create", Some(Verb::Create)),
            ("Upsert", Some(Verb::Upsert)),
            ("Replace", Some(Verb::Replace)),
            ("Update", Some(Verb::Replace)),
            ("Delete", Some(Verb::Delete)),
        ];
        Ok(Self {
            moment: choose("triggerType", required(trigger, "triggerType")?, &moments)?,
            verb: choose("triggerOperation", required(trigger, "triggerOperation")?, &verbs)?,
        })
    }

    /// An upsert may turn out to be a create or a replace, so it may name the triggers of either.
    pub fn applies(&self, moment: Moment, verb: Verb) -> bool {
        let fits = |own| own == verb || (verb == Verb::Upsert && own != Verb::Delete);
        self.moment == moment && self.verb.is_none_or(fits)
    }
}
