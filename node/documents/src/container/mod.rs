//! What a container's properties ask for.

mod indexing;
mod key;
mod path;

use sha2::{Digest, Sha256};
use table::document::{ContainerDefinition, DefaultLifetime, Json, Lifetime, UniqueValue};

pub use self::indexing::{Indexing, Mode};
pub use self::key::{Key, KeyDefinition, KeyRange};
pub use self::path::Path;
use crate::error::{Error, Result};
use crate::message::elements;

const UNIQUE_KEYS_MAX: usize = 10;
const UNIQUE_PATHS_MAX: usize = 16;
/// A session token names every tablet, so there cannot be very many.
const TABLETS: std::ops::RangeInclusive<u64> = 4..=32;
const THROUGHPUT_PER_TABLET: u64 = 2500;

/// Properties that would change the answers, so that echoing them would mislead.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("computedProperties", "computed properties"),
    ("vectorEmbeddingPolicy", "vector search"),
    ("fullTextPolicy", "full-text search"),
    ("changeFeedPolicy", "the change feed"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub key: KeyDefinition,
    pub unique_keys: Vec<Vec<Path>>,
    pub lifetime: DefaultLifetime,
    pub indexing: Indexing,
}

impl Settings {
    /// Checks new properties, and fills in their defaults.
    pub fn complete(properties: &mut Json) -> Result<Self> {
        for (member, feature) in UNSUPPORTED {
            let value = properties.get(member);
            if !matches!(value, Json::Undefined | Json::Null) && value.as_array() != Some(&[]) {
                return Err(Error::unsupported(feature));
            }
        }
        if *properties.get("defaultTtl") == Json::Null {
            properties.set("defaultTtl", Json::Undefined);
        }
        properties.set("indexingPolicy", indexing::completed(properties.get("indexingPolicy"))?);
        let mut key = properties.get("partitionKey").clone();
        if !key.get("kind").is_defined() {
            let is_multiple = elements(&key, "paths")?.len() > 1;
            key.set("kind", if is_multiple { "MultiHash" } else { "Hash" });
            properties.set("partitionKey", key);
        }
        Self::of(properties)
    }

    pub fn of(properties: &Json) -> Result<Self> {
        let lifetime = match lifetime("defaultTtl", properties.get("defaultTtl"))? {
            Lifetime::Default => DefaultLifetime::Off,
            Lifetime::Endless => DefaultLifetime::Endless,
            Lifetime::Seconds(seconds) => DefaultLifetime::Seconds(seconds),
        };
        let unique_keys = elements(properties.get("uniqueKeyPolicy"), "uniqueKeys")?.iter();
        let unique_keys: Vec<_> = unique_keys.map(Path::list_in).collect::<Result<_>>()?;
        let is_sized = |paths: &Vec<Path>| (1..=UNIQUE_PATHS_MAX).contains(&paths.len());
        if unique_keys.len() > UNIQUE_KEYS_MAX || !unique_keys.iter().all(is_sized) {
            return Err(Error::bad(format!(
                "There may be {UNIQUE_KEYS_MAX} unique keys, each of 1 to {UNIQUE_PATHS_MAX} paths"
            )));
        }
        let key = KeyDefinition::of(properties.get("partitionKey"))?;
        let indexing = Indexing::of(properties.get("indexingPolicy"))?;
        Ok(Self { key, unique_keys, lifetime, indexing })
    }

    pub fn definition(&self, throughput: u64) -> ContainerDefinition {
        let tablets =
            throughput.div_ceil(THROUGHPUT_PER_TABLET).clamp(*TABLETS.start(), *TABLETS.end());
        ContainerDefinition {
            tablets: if self.key.paths().is_empty() { 1 } else { tablets },
            unique_keys: self.unique_keys.len(),
            lifetime: self.lifetime,
            index: self.indexing.index(),
        }
    }

    /// While TTL is off, `ttl` is plain data. If it is valid, it counts once TTL is turned on.
    pub fn lifetime_of(&self, document: &Json) -> Result<Lifetime> {
        match lifetime("ttl", document.get("ttl")) {
            Err(_) if self.lifetime == DefaultLifetime::Off => Ok(Lifetime::Default),
            lifetime => lifetime,
        }
    }

    /// A missing value counts as null, so only one document may lack it.
    pub fn unique_values(&self, document: &Json) -> Vec<UniqueValue> {
        let value =
            |path: &Path| Some(path.value_in(document)).filter(|it| it.is_defined()).cloned();
        let digest = |paths: &Vec<Path>| {
            let values = Json::array(paths.iter().map(|path| value(path).unwrap_or(Json::Null)));
            Sha256::digest(values.sort_key()).into()
        };
        self.unique_keys.iter().map(digest).collect()
    }
}

fn lifetime(member: &str, value: &Json) -> Result<Lifetime> {
    match value.as_i64().and_then(|seconds| i32::try_from(seconds).ok()) {
        None if !value.is_defined() => Ok(Lifetime::Default),
        Some(-1) => Ok(Lifetime::Endless),
        Some(seconds @ 1..) => Ok(Lifetime::Seconds(seconds.cast_unsigned())),
        _ => Err(Error::bad(format!(
            "'{member}' cannot be {value:.40}: it is -1 for never, or 1 to {} seconds",
            i32::MAX
        ))),
    }
}
