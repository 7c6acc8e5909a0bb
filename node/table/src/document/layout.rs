//! A container as a table: its columns, and the row of a document.
//!
//! Expiry is the table's ordinary TTL policy. Each write fills in one of two columns, whatever the
//! policy is then: `expires_at` if the document has a lifetime of its own, and `default_from` if it
//! takes the container's. So a new default applies to the stored documents at once.

use raftstore::StorageError;
use ttl::{ColumnKind, Policy, Rule, Unit, Zone};

use super::PathIndex;
use crate::codec::RowKey;
use crate::codec::row::Body;
use crate::expr::Context;
use crate::schema::{
    ColumnDefinition, Index, IndexId, IndexPart, NewRow, PartitionDefinition, PartitionMethod,
    Readiness, Schema, TableDefinition,
};
use crate::value::{Collation, ColumnType, LobSize, Value, ZERO_DATE};
use crate::{Code, Error, Result};

/// The member in which a document shows when it was last written. Its stored text lacks it.
pub(super) const TIMESTAMP: &str = "_ts";

// Positions. A replacement changes those from the etag on.
pub(super) const PARTITION_KEY: usize = 0;
const ID: usize = 1;
pub(crate) const RID: usize = 2;
pub(crate) const ETAG: usize = 3;
const WRITTEN: usize = 4;
pub(crate) const BODY: usize = 5;
const DEFAULT_FROM: usize = 6;
const EXPIRES_AT: usize = 7;
const IS_INDEXED: usize = 8;
pub(super) const FIRST_UNIQUE: usize = 9;

pub(super) const RID_INDEX: IndexId = IndexId(1);

/// Documents with one key share a tablet, and a transaction can cover them. At most 64 bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartitionKey(pub Vec<u8>);

/// Stays with a document through its replacements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rid(pub u64);

/// New with each write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Etag(pub u64);

/// A digest of the values that a unique key covers.
pub type UniqueValue = [u8; 32];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    pub key: PartitionKey,
    pub id: String,
    pub rid: Rid,
    pub etag: Etag,
    pub written_s: i64,
    /// A JSON object.
    pub body: String,
}

/// What the front door has worked out from a document, for the tablet to keep to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filing {
    pub lifetime: Lifetime,
    pub is_indexed: bool,
    /// One for each of the container's unique keys.
    pub unique: Vec<UniqueValue>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Default,
    Endless,
    Seconds(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultLifetime {
    /// Nothing expires, whatever its own lifetime.
    Off,
    Endless,
    Seconds(u32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerDefinition {
    pub tablets: u64,
    pub unique_keys: usize,
    pub lifetime: DefaultLifetime,
    pub index: Option<PathIndex>,
}

impl Schema {
    pub fn of_container(definition: &ContainerDefinition) -> Result<Self> {
        let fixed = [
            ("partition_key", ColumnType::VarBinary(64)),
            ("id", ColumnType::VarBinary(1023)),
            ("rid", ColumnType::BIGINT_UNSIGNED),
            ("etag", ColumnType::BIGINT_UNSIGNED),
            ("written_at", ColumnType::BIGINT),
            ("body", ColumnType::Text(LobSize::Medium, Collation::Bin)),
            ("default_from", ColumnType::BIGINT),
            ("expires_at", ColumnType::BIGINT),
            ("is_indexed", ColumnType::INT),
        ];
        let fixed = fixed.map(|(name, of)| ColumnDefinition::new(name, of));
        let unique = (1..=definition.unique_keys)
            .map(|n| ColumnDefinition::new(format!("unique_key_{n}"), ColumnType::Binary(32)));
        let table = TableDefinition {
            primary_key: [PARTITION_KEY, ID].map(|at| fixed[at].name.clone()).into(),
            partitioning: Some(PartitionDefinition {
                method: PartitionMethod::Key,
                columns: vec![fixed[PARTITION_KEY].name.clone()],
                count: definition.tablets,
            }),
            columns: fixed.into_iter().chain(unique).collect(),
            ..TableDefinition::default()
        };
        let mut schema = Self::new(table, &Zone::utc(), &Zone::utc())?;
        schema.holds_documents = true;
        for column in [RID].into_iter().chain(FIRST_UNIQUE..schema.columns.len()) {
            let parts = [PARTITION_KEY, column].map(IndexPart::whole).into();
            let index = schema.new_index(&schema.columns[column].name, Readiness::Ready);
            schema.indexes.push(Index { unique: true, parts, ..index });
        }
        schema.adopt(definition, Readiness::Ready);
        Ok(schema)
    }

    /// The next version, or `None` if nothing changes. Tablets and unique keys stay as they are.
    pub(crate) fn redefined(&self, definition: &ContainerDefinition) -> Option<Self> {
        let mut next = self.clone();
        next.adopt(definition, Readiness::Building);
        (next != *self).then_some(Self { version: self.version + 1, ..next })
    }

    /// A container's rows follow rules that only a commit keeps to.
    pub(crate) fn check_is_no_container(&self) -> Result<()> {
        match self.holds_documents {
            true => Err(only_documents_can("A container")),
            false => Ok(()),
        }
    }

    fn adopt(&mut self, definition: &ContainerDefinition, state: Readiness) {
        self.ttl = self.policy(definition.lifetime);
        if self.ready_path_index().map(|(_, paths)| paths) != definition.index.as_ref() {
            self.spent_ids = self.used_ids();
            self.indexes.retain(|index| index.paths.is_none());
            let index = Index { paths: definition.index.clone(), ..self.new_index("paths", state) };
            self.indexes.extend(index.paths.is_some().then_some(index));
        }
    }

    fn new_index(&self, name: &str, state: Readiness) -> Index {
        let (id, name, comment) = (self.next_index_id(), name.to_owned(), String::new());
        Index { id, name, unique: false, parts: Vec::new(), comment, state, paths: None }
    }

    fn policy(&self, lifetime: DefaultLifetime) -> Option<Policy> {
        let rule = |at: usize, seconds: u32| Rule {
            column: self.columns[at].id,
            kind: ColumnKind::EpochSeconds,
            amount: seconds.into(),
            unit: Unit::Second,
        };
        let rules = match lifetime {
            DefaultLifetime::Off => return None,
            DefaultLifetime::Endless => vec![rule(EXPIRES_AT, 0)],
            DefaultLifetime::Seconds(n) => vec![rule(EXPIRES_AT, 0), rule(DEFAULT_FROM, n)],
        };
        Some(Policy { hide: true, ..Policy::new(rules, Zone::utc()) })
    }

    /// The one that may be searched.
    pub fn ready_path_index(&self) -> Option<(IndexId, &PathIndex)> {
        let mut ready = self.indexes.iter().filter(|index| index.state == Readiness::Ready);
        ready.find_map(|index| Some((index.id, index.paths.as_ref()?)))
    }

    pub(crate) fn lazy_indexes(&self) -> impl Iterator<Item = (&Index, &PathIndex)> {
        let with_paths = self.indexes.iter().filter_map(|it| Some((it, it.paths.as_ref()?)));
        with_paths.filter(|(_, paths)| paths.is_lazy)
    }

    pub(crate) fn partition_of_key(&self, key: &PartitionKey) -> usize {
        let key = key.value();
        self.partition_of(|_| &key)
    }

    pub(crate) fn row_of(&self, document: &Document, filing: &Filing) -> Result<NewRow> {
        let written_s = document.written_s;
        let expiry = match filing.lifetime {
            Lifetime::Default => Some((DEFAULT_FROM, written_s.into())),
            Lifetime::Endless => None,
            Lifetime::Seconds(n) => Some((EXPIRES_AT, (written_s + i64::from(n)).into())),
        };
        let cells = [
            (PARTITION_KEY, document.key.value()),
            (ID, Value::Bytes(document.id.clone().into())),
            (RID, document.rid.0.into()),
            (ETAG, document.etag.0.into()),
            (WRITTEN, written_s.into()),
            (BODY, Value::Text(document.body.clone(), Collation::Bin)),
            (IS_INDEXED, filing.is_indexed.into()),
        ];
        let unique = (FIRST_UNIQUE..).zip(filing.unique.iter().map(|it| Value::Bytes(it.into())));
        self.new_row(cells.into_iter().chain(expiry).chain(unique), &Context::default())
    }
}

impl PartitionKey {
    pub(super) fn value(&self) -> Value {
        Value::Bytes(self.0.clone())
    }

    pub(super) fn row_prefix(&self) -> RowKey {
        RowKey::of([&self.value()])
    }

    pub(crate) fn row_key(&self, id: &str) -> RowKey {
        RowKey::of([&self.value(), &Value::Bytes(id.into())])
    }
}

impl Document {
    /// From the columns up to the body.
    pub(crate) fn of_row(row: Vec<Value>) -> Result<Self, StorageError> {
        use Value::{Bytes, Int, Text, UInt};
        let Ok([Bytes(key), Bytes(id), UInt(rid), UInt(etag), Int(written_s), Text(body, _)]) =
            <[Value; BODY + 1]>::try_from(row)
        else {
            return Err(undecodable());
        };
        let (key, id) = (PartitionKey(key), String::from_utf8(id).map_err(|_| undecodable())?);
        Ok(Self { key, id, rid: Rid(rid), etag: Etag(etag), written_s, body })
    }
}

pub(crate) fn number_in(schema: &Schema, row: Body, at: usize) -> Result<u64, StorageError> {
    let column = schema.columns.get(at).ok_or_else(undecodable)?;
    // The one pattern of bits that reads as no number is the zero date's.
    Ok(row.integer(column.id, || None)?.unwrap_or(ZERO_DATE).cast_unsigned())
}

/// A row's text and the time of its write, unless it is kept out of the index.
pub(super) fn indexed_content(
    schema: &Schema,
    row: Body,
) -> Result<Option<(String, i64)>, StorageError> {
    let mut row = row.values(schema, [WRITTEN, BODY, IS_INDEXED])?;
    match row.get_mut(WRITTEN..=IS_INDEXED) {
        Some([.., Value::Int(0)]) => Ok(None),
        Some([Value::Int(written_s), Value::Text(text, _), ..]) => {
            Ok(Some((std::mem::take(text), *written_s)))
        }
        _ => Err(undecodable()),
    }
}

pub(crate) fn only_documents_can(subject: impl std::fmt::Display) -> Error {
    Code::NOT_SUPPORTED
        .error(format!("{subject} is the document API's: other protocols can only read it"))
}

fn undecodable() -> StorageError {
    StorageError::Undecodable("row of a container".to_owned())
}
