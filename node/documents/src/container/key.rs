//! Partition keys: their definition, their values, and the bytes under which they are stored.
//!
//! The bytes begin with the *effective key*, a hash of each component that clients compute too. So
//! a range of effective keys, by which they ask for a prefix, is a range of rows. That hash is easy
//! to make collide, so a stronger one follows it.

use sha2::{Digest, Sha256};
use table::document::{Json, PartitionKey};
use table::expr::from_hex;

use super::Path;
use crate::error::{Error, Result, Substatus};
use crate::message::{Request, choose, parse_json};

const COMPONENTS_MAX: usize = 3;
const VALUE_BYTES_MAX: usize = 2048;
const STRONG_HASH_BYTES: usize = 16;
/// The first byte of each hash is at most this, so a greater one ends any prefix.
const FIRST_BYTE_MAX: u8 = 0x3f;

#[derive(Clone, Debug, PartialEq)]
pub struct KeyDefinition(Vec<Path>);

/// Scalars, each undefined if its property is absent. There may be fewer than a key has.
#[derive(Clone, Debug, PartialEq)]
pub struct Key(pub Vec<Json>);

pub type KeyRange = std::ops::Range<PartitionKey>;

impl KeyDefinition {
    pub fn of(definition: &Json) -> Result<Self> {
        if matches!(definition, Json::Undefined | Json::Null) {
            return Ok(Self(Vec::new()));
        }
        let kind = definition.get("kind").as_str().unwrap_or_default();
        let most =
            choose("A partition key's kind", kind, &[("Hash", 1), ("MultiHash", COMPONENTS_MAX)])?;
        let paths = Path::list_in(definition)?;
        if !(1..=most).contains(&paths.len()) {
            let fault = if paths.is_empty() { "No" } else { "Too many" };
            let rule = "a key has one, or up to three if its kind is MultiHash";
            return Err(Error::bad(format!("{fault} partition key paths: {rule}")));
        }
        Ok(Self(paths))
    }

    pub fn paths(&self) -> &[Path] {
        &self.0
    }

    pub fn key_of(&self, document: &Json) -> Result<Key> {
        self.0.iter().map(|path| component(path.value_in(document))).collect::<Result<_>>().map(Key)
    }

    /// A key, or the start of one, as a header or a permission lists it.
    pub fn listed(&self, list: &Json) -> Result<Key> {
        let not_a_list = || Error::bad(format!("The partition key {list:.100} is not an array"));
        let mut values: Vec<_> =
            list.as_array().ok_or_else(not_a_list)?.iter().map(component).collect::<Result<_>>()?;
        match (self.0.len(), &values[..]) {
            (0, [Json::Undefined]) => values.clear(),
            (1, []) => values.push(Json::Undefined),
            (most, _) if values.len() > most => return Err(mismatch()),
            _ => {}
        }
        Ok(Key(values))
    }

    pub fn parse(&self, text: &str) -> Result<Key> {
        self.listed(&parse_json("The partition key", text.as_bytes())?)
    }

    pub fn named_by(&self, request: &Request) -> Result<Option<Key>> {
        request.header("x-ms-documentdb-partitionkey")?.map(|text| self.parse(text)).transpose()
    }

    /// For an operation that needs all of a key.
    pub fn whole(&self, key: Option<Key>) -> Result<Key> {
        match key {
            Some(key) if key.0.len() == self.0.len() => Ok(key),
            Some(_) => Err(mismatch()),
            None if self.0.is_empty() => Ok(Key(Vec::new())),
            None => Err(Error::bad("This operation needs a partition key")),
        }
    }

    pub fn check(&self, key: &Key, document: &Json) -> Result<()> {
        if self.key_of(document)? == *key { Ok(()) } else { Err(mismatch()) }
    }
}

impl Key {
    /// As many of `values` as a key can begin with.
    pub fn starting<'a>(values: impl Iterator<Item = &'a Json>) -> Self {
        Self(values.map_while(|value| component(value).ok()).collect())
    }

    pub fn stored(&self) -> PartitionKey {
        let mut strong = Sha256::new();
        self.0.iter().for_each(|value| strong.update(value.sort_key()));
        let mut strong = strong.finalize();
        strong[0] &= FIRST_BYTE_MAX;
        PartitionKey([&self.effective(), &strong[..STRONG_HASH_BYTES]].concat())
    }

    /// Of the keys that begin with these components.
    pub fn range(&self) -> KeyRange {
        prefixed(self.effective())
    }

    fn effective(&self) -> Vec<u8> {
        self.0.iter().flat_map(hash).collect()
    }

    /// The range of effective keys that a request asks for, unless that is all of them.
    pub fn range_named_by(request: &Request) -> Result<Option<KeyRange>> {
        let bound = |name, default: &str| {
            let bytes = from_hex(request.header(name)?.unwrap_or(default).as_bytes());
            bytes.filter(|it| it.len() <= 64).ok_or_else(|| Error::bad(format!("{name} is no key")))
        };
        Ok(match (bound("x-ms-start-epk", "")?, bound("x-ms-end-epk", "FF")?) {
            (start, end) if start.is_empty() && end == [u8::MAX] => None,
            (start, end) if start == end => Some(prefixed(start)),
            (start, end) => Some(PartitionKey(start)..PartitionKey(end)),
        })
    }
}

fn prefixed(prefix: Vec<u8>) -> KeyRange {
    PartitionKey(prefix.clone())..PartitionKey([&prefix[..], &[u8::MAX]].concat())
}

fn hash(value: &Json) -> [u8; 16] {
    let bytes = match value {
        Json::Null => vec![1],
        Json::Bool(truth) => vec![2 + u8::from(*truth)],
        // Adding zero turns -0 into 0.
        Json::Number(_) => {
            [&[5][..], &(value.as_f64().unwrap_or(0.0) + 0.0).to_le_bytes()].concat()
        }
        Json::String(text) => [&[8], text.as_bytes(), &[u8::MAX]].concat(),
        Json::Undefined | Json::Array(_) | Json::Object(_) => vec![0],
    };
    let hash = murmur3::murmur3_x64_128(&mut &bytes[..], 0).expect("a slice can be read");
    let mut hash = hash.to_be_bytes();
    hash[0] &= FIRST_BYTE_MAX;
    hash
}

/// The SDKs write an absent value as `{}`, and take any object for one.
fn component(value: &Json) -> Result<Json> {
    match value {
        Json::Object(_) => Ok(Json::Undefined),
        Json::Array(_) => Err(Error::bad("A partition key's value cannot be an array")),
        Json::String(text) if text.len() > VALUE_BYTES_MAX => Err(Error::bad(format!(
            "A partition key's value is longer than {VALUE_BYTES_MAX} bytes"
        ))),
        scalar => Ok(scalar.clone()),
    }
}

/// In the service's words, which clients look for.
fn mismatch() -> Error {
    let message = "Partition key provided either doesn't correspond to definition in the \
                   collection or doesn't match partition key field values specified in the \
                   document.";
    Error::bad(message).with(Substatus::KeyMismatch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_bytes_are_pinned_and_begin_as_clients_compute_them() {
        let stored = Key(vec!["x".into()]).stored().0;
        assert_eq!(stored[..16], from_hex(b"11E3F358618BE9AA5BAFF4C7C74F0716").unwrap());
        assert_eq!(stored[17..], Sha256::digest(b"\x05x\0\0")[1..16]);
    }

    #[test]
    fn a_key_lies_in_the_range_of_each_of_its_prefixes() {
        let values: [Json; 3] = ["a".into(), 2_i64.into(), Json::Null];
        let stored = Key(values.to_vec()).stored();
        assert!((0..=3).all(|length| Key(values[..length].to_vec()).range().contains(&stored)));
        assert!(!Key(vec!["b".into()]).range().contains(&stored));
    }

    #[test]
    fn absent_and_null_differ_but_the_spellings_of_a_number_do_not() {
        let definition = KeyDefinition(vec![Path(vec!["k".into()])]);
        let stored = |text| definition.parse(text).unwrap().stored();
        assert_ne!(stored("[{}]"), stored("[null]"));
        assert_eq!([stored("[1]"), stored("[0]")], [stored("[1.0]"), stored("[-0.0]")]);
    }
}
