//! Which documents a query has to look at: by its headers, by the keys and ids that its filter
//! names, and by the index.

use table::document::{Json, PartitionKey, Scope, Step, Stretch};
use table::schema::Schema;

use super::form::Name;
use crate::container::{Key, KeyDefinition, KeyRange};
use crate::error::Result;
use crate::message::Request;
use crate::query::{Need, Span};
use crate::system::SYSTEM_MEMBERS;

/// With more combinations of keys and ids than this, the index does the work.
const PINS_MAX: usize = 10_000;

/// The partition keys that a request covers, whatever its filter.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    Everything,
    /// Those that begin so. It may be a whole key.
    Prefix(Key),
    Range(KeyRange),
}

pub struct Selection {
    definition: KeyDefinition,
    extent: Extent,
    scope: Scope,
    need: Option<Need>,
    /// Whether a lazy index will do. It stays in use until one of another mode has been built.
    may_lag: bool,
}

/// A value, or none for any, of each component of the key and then of the id.
type Pin = Vec<Option<Json>>;

impl Extent {
    pub fn of(request: &Request, definition: &KeyDefinition) -> Result<Self> {
        Ok(match definition.named_by(request)? {
            Some(key) => Self::Prefix(key),
            None => Key::range_named_by(request)?.map_or(Self::Everything, Self::Range),
        })
    }
}

impl Selection {
    pub fn new(
        definition: &KeyDefinition,
        extent: Extent,
        need: Option<Need>,
        may_lag: bool,
    ) -> Self {
        let scope = scope(definition, &extent, need.as_ref());
        Self { definition: definition.clone(), extent, scope, need, may_lag }
    }

    /// A scope may be wider than the extent.
    pub fn includes(&self, key: &PartitionKey, document: &Json) -> bool {
        match &self.extent {
            Extent::Everything => true,
            Extent::Prefix(prefix) => {
                self.definition.key_of(document).is_ok_and(|it| it.0.starts_with(&prefix.0))
            }
            Extent::Range(range) => range.contains(key),
        }
    }

    /// Whether the index has the values of `path` in order, for just these documents.
    pub fn is_ordered_by(&self, schema: &Schema, path: &[Step]) -> bool {
        self.scope == Scope::All && self.searches(schema, path)
    }

    pub fn stretches(&self, schema: &Schema, within: Option<Span>) -> Vec<Stretch> {
        let need = Need::all(self.need.clone().into_iter().chain(within.map(Need::Within)));
        let condition = need.and_then(|need| need.condition(&|path| self.searches(schema, path)));
        schema.stretches(&self.scope, condition.as_ref())
    }

    fn searches(&self, schema: &Schema, path: &[Step]) -> bool {
        let is_stored = match path {
            [] => false,
            [Step::Member(name)] => &**name == "_ts" || !SYSTEM_MEMBERS.contains(&&**name),
            _ => true,
        };
        let is_settled = match self.scope {
            Scope::Documents(_) => true,
            Scope::Partitions(_) => self.definition.paths().iter().any(|it| it.steps() == path),
            _ => false,
        };
        let is_covered = schema
            .ready_path_index()
            .is_some_and(|(_, index)| index.covers(path) && (self.may_lag || !index.is_lazy));
        is_stored && is_covered && !is_settled
    }
}

fn scope(definition: &KeyDefinition, extent: &Extent, need: Option<&Need>) -> Scope {
    let components = definition.paths().len();
    let id = vec![Step::Member("id".into())];
    let paths = Vec::from_iter(definition.paths().iter().map(|path| path.steps()).chain([id]));
    let mut pins = need.map_or_else(|| anything(&paths), |need| pins(need, &paths));
    if let Extent::Prefix(prefix) = extent {
        for pin in &mut pins {
            pin.splice(..prefix.0.len(), prefix.0.iter().cloned().map(Some));
        }
    }
    let prefix = |pin: &Pin| Key::starting(pin[..components].iter().map_while(Option::as_ref));
    let key =
        |pin| Some(prefix(pin)).filter(|key| key.0.len() == components).map(|key| key.stored());
    let id = |pin: &Pin| match Name::of_id(pin[components].as_ref()?.as_str()?) {
        Ok(Name::Id(id)) => Some(id),
        _ => None,
    };
    let between = |range: KeyRange| Scope::Between(range.start, range.end);
    if let Some(names) = pins.iter().map(|pin| key(pin).zip(id(pin))).collect() {
        return Scope::Documents(names);
    }
    if let Some(keys) = pins.iter().map(key).collect() {
        return Scope::Partitions(keys);
    }
    match (&pins[..], extent) {
        ([only], _) if !prefix(only).0.is_empty() => between(prefix(only).range()),
        (_, Extent::Prefix(prefix)) => between(prefix.range()),
        (_, Extent::Range(range)) => between(range.clone()),
        (_, Extent::Everything) => Scope::All,
    }
}

fn anything(paths: &[Vec<Step>]) -> Vec<Pin> {
    vec![vec![None; paths.len()]]
}

/// A document that has what is needed fits one of these.
fn pins(need: &Need, paths: &[Vec<Step>]) -> Vec<Pin> {
    let pinned = |at, value: &Json| {
        vec![paths.iter().map(|path| (path == at).then(|| value.clone())).collect()]
    };
    let pins = match need {
        Need::Equal(path, value) => pinned(path, value),
        Need::Absent(path) => pinned(path, &Json::Undefined),
        Need::Within(_) => anything(paths),
        Need::Any(parts) => {
            parts.iter().flat_map(|part| pins(part, paths)).take(PINS_MAX + 1).collect()
        }
        Need::All(parts) => {
            parts.iter().fold(anything(paths), |all, part| both(all, pins(part, paths)))
        }
    };
    let is_useless =
        pins.len() > PINS_MAX || pins.iter().any(|pin| pin.iter().all(Option::is_none));
    if is_useless { anything(paths) } else { pins }
}

fn both(these: Vec<Pin>, those: Vec<Pin>) -> Vec<Pin> {
    if these.len() * those.len() > PINS_MAX {
        return these;
    }
    let merge = |this: &Pin, that: &Pin| {
        this.iter().zip(that).map(|(a, b)| a.clone().or(b.clone())).collect()
    };
    these.iter().flat_map(|this| those.iter().map(|that| merge(this, that))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::container::Settings;
    use crate::message::parse_body;
    use crate::query::Query;

    fn key(text: &str) -> Key {
        definition().parse(text).unwrap()
    }

    fn definition() -> KeyDefinition {
        KeyDefinition::of(&parse_body(br#"{"kind": "MultiHash", "paths": ["/a", "/b"]}"#).unwrap())
            .unwrap()
    }

    fn scope_of(extent: &Extent, filter: &str) -> Scope {
        let query = Query::of(&format!("SELECT * FROM c WHERE {filter}").into()).unwrap();
        scope(&definition(), extent, query.need().as_ref())
    }

    #[test]
    fn a_filter_that_names_keys_and_ids_reads_only_those() {
        let scope = |filter| scope_of(&Extent::Everything, filter);
        let [one, two, absent] = ["[1, 1]", "[1, 2]", "[1, {}]"].map(|it| key(it).stored());
        assert_eq!(scope("c.a = 1 AND c.b IN (1, 2)"), Scope::Partitions(vec![one.clone(), two]));
        let many = "(c.id = 'x' AND c.a = 1 AND c.b = 1) \
                    OR (c.id = 'y' AND c.a = 1 AND IS_DEFINED(c.b) = false)";
        assert_eq!(scope(many), Scope::Documents(vec![(one, "x".into()), (absent, "y".into())]));
        let prefix = key("[1]").range();
        assert_eq!(scope("c.a = 1 AND c.z = 2"), Scope::Between(prefix.start, prefix.end));
        for wide in ["c.b = 1", "c.a = 1 OR c.z = 2", "c.a > 1", "c.a = [1]", "NOT c.a = 1"] {
            assert_eq!(scope(wide), Scope::All, "{wide}");
        }
    }

    #[test]
    fn an_index_is_searched_only_for_what_it_is_sure_to_hold() {
        let searches = |mode: &str, may_lag, filter: &str| {
            let mut properties =
                Json::object([("indexingPolicy", Json::object([("indexingMode", mode.into())]))]);
            let settings = Settings::complete(&mut properties).unwrap();
            let schema = Schema::of_container(&settings.definition(0)).unwrap();
            let need = Query::of(&format!("SELECT * FROM c WHERE {filter}").into()).unwrap().need();
            let selection = Selection::new(&definition(), Extent::Everything, need, may_lag);
            selection.stretches(&schema, None) != schema.stretches(&Scope::All, None)
        };
        assert!(searches("consistent", false, "c.n = 1") && searches("lazy", true, "c._ts > 1"));
        assert!(!searches("lazy", false, "c.n = 1"));
        assert!(!searches("consistent", false, "c._rid = 'x'"));
        assert!(!searches("consistent", false, "IS_DEFINED(c)"));
    }

    #[test]
    fn a_filter_cannot_lead_out_of_the_key_in_the_header() {
        let extent = Extent::Prefix(key("[1, 1]"));
        let own = key("[1, 1]").stored();
        assert_eq!(scope_of(&extent, "c.a = 2 AND c.b = 2"), Scope::Partitions(vec![own.clone()]));
        assert_eq!(scope_of(&extent, "c.id = 'x'"), Scope::Documents(vec![(own, "x".into())]));
    }
}
