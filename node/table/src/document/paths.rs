//! The index of a container's paths: which paths it covers, and the entries of a document.
//!
//! ```text
//! key = the index's prefix, then  00, the row's key                     for a document left out
//!                                 01, path, value, the row's key        for each of its values
//!                                 02, a number                          for a queued write
//!                                 03                                    for the ends of that queue
//! ```
//!
//! A path is its CRC-32, in which all the elements of an array are alike. A value is its sort key,
//! with a string cut short, and an array or an object reduced to its type.

use raftstore::StorageError;
use serde::{Deserialize, Serialize};

use super::layout::{self, TIMESTAMP};
use super::{DEPTH_MAX, Json};
use crate::codec::key;
use crate::codec::row::Body;
use crate::schema::{IndexId, Schema};

const STRING_BYTES_MAX: usize = 128;
/// A document whose entries would take more is left out, which bounds the work of a write.
const ENTRY_BYTES_MAX: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathIndex {
    /// Whether a write leaves its entries to the background.
    pub is_lazy: bool,
    pub rules: Vec<PathRule>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathRule {
    pub path: Vec<Step>,
    /// Whether it also speaks for everything below the path.
    pub is_subtree: bool,
    pub is_included: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    Member(std::sync::Arc<str>),
    /// Any element of an array.
    Element,
}

/// A value as an entry holds it. The order is that of the values, though neighbours may be equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexedValue(pub Vec<u8>);

#[derive(Clone, Copy)]
pub(crate) enum Section {
    LeftOut,
    Values,
    Queue,
    QueueEnds,
}

pub(crate) fn section(index: IndexId, section: Section) -> Vec<u8> {
    let mut prefix = key::index_prefix(index);
    prefix.push(section as u8);
    prefix
}

impl IndexedValue {
    pub fn of(value: &Json) -> Self {
        let mut bytes = vec![value.rank()];
        match value {
            Json::String(text) => key::write_bytes(shortened(text), &mut bytes),
            Json::Array(_) | Json::Object(_) => {}
            scalar => bytes = scalar.sort_key(),
        }
        Self(bytes)
    }

    /// The one that `bytes` begin with.
    pub fn starting(bytes: &[u8]) -> Option<Self> {
        let length = match *bytes.first()? {
            rank if rank == Json::from("").rank() => {
                bytes.array_windows().position(|pair| *pair == key::BYTES_END)? + 2
            }
            rank => {
                let sized = [Json::Bool(false), Json::from(0.0)].into_iter();
                sized
                    .filter(|it| it.rank() == rank)
                    .map(|it| it.sort_key().len())
                    .max()
                    .unwrap_or(1)
            }
        };
        Some(Self(bytes.get(..length)?.to_vec()))
    }

    /// Below every value of this one's type, and above those of earlier types.
    pub fn start_of_type(value: &Json) -> Self {
        Self(vec![value.rank()])
    }

    /// What begins every string that starts with `text`.
    pub fn start_of_strings(text: &str) -> Self {
        let mut start = Self::of(&text.into());
        start.0.truncate(start.0.len() - key::BYTES_END.len());
        start
    }
}

fn shortened(text: &str) -> &[u8] {
    &text.as_bytes()[..text.len().min(STRING_BYTES_MAX)]
}

pub(super) fn path_code(path: &[Step]) -> [u8; 4] {
    path.iter().fold(0, extend_code).to_be_bytes()
}

fn extend_code(code: u32, step: &Step) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(code);
    // UTF-8 has neither of these bytes.
    match step {
        Step::Member(name) => [&[0xfe], name.as_bytes()].iter().for_each(|it| hasher.update(it)),
        Step::Element => hasher.update(&[0xff]),
    }
    hasher.finalize()
}

impl PathIndex {
    /// The most specific rule decides. The id and the time of the last write are always covered.
    pub fn covers(&self, path: &[Step]) -> bool {
        if matches!(path, [Step::Member(name)] if ["id", TIMESTAMP].contains(&&**name)) {
            return true;
        }
        let applies = |rule: &&PathRule| match rule.is_subtree {
            true => path.starts_with(&rule.path),
            false => path == rule.path,
        };
        let specificity = |rule: &&PathRule| (rule.path.len(), !rule.is_subtree, !rule.is_included);
        self.rules.iter().filter(applies).max_by_key(specificity).is_some_and(|it| it.is_included)
    }

    /// The keys of a row's entries: ascending, and none twice.
    pub(crate) fn entries(
        &self,
        id: IndexId,
        schema: &Schema,
        row_key: &[u8],
        row: Body,
    ) -> Result<Vec<Vec<u8>>, StorageError> {
        let left_out = || vec![[&section(id, Section::LeftOut), row_key].concat()];
        let Some((text, written_s)) = layout::indexed_content(schema, row)? else {
            return Ok(left_out());
        };
        let mut document = Json::parse(text.as_bytes(), DEPTH_MAX)
            .map_err(|error| StorageError::Undecodable(format!("document: {error}")))?;
        document.set(TIMESTAMP, written_s);

        let prefix = section(id, Section::Values);
        let (path, entries) = (Vec::new(), Vec::new());
        let mut walk = Walk { index: self, prefix, row_key, path, entries, bytes: 0 };
        if walk.descend(&document, 0).is_none() {
            return Ok(left_out());
        }
        walk.entries.sort_unstable();
        walk.entries.dedup();
        Ok(walk.entries)
    }
}

struct Walk<'a> {
    index: &'a PathIndex,
    prefix: Vec<u8>,
    row_key: &'a [u8],
    path: Vec<Step>,
    entries: Vec<Vec<u8>>,
    bytes: usize,
}

impl Walk<'_> {
    /// `None` once the entries take too much.
    fn descend(&mut self, value: &Json, code: u32) -> Option<()> {
        match value {
            Json::Array(elements) => {
                elements.iter().try_for_each(|element| self.visit(Step::Element, element, code))
            }
            Json::Object(members) => members
                .iter()
                .try_for_each(|(name, value)| self.visit(Step::Member(name.clone()), value, code)),
            _ => Some(()),
        }
    }

    fn visit(&mut self, step: Step, value: &Json, code: u32) -> Option<()> {
        let code = extend_code(code, &step);
        self.path.push(step);
        if self.index.covers(&self.path) {
            let value = IndexedValue::of(value).0;
            let entry = [&self.prefix, &code.to_be_bytes()[..], &value, self.row_key].concat();
            self.bytes += entry.len() + self.row_key.len();
            (self.bytes <= ENTRY_BYTES_MAX).then(|| self.entries.push(entry))?;
        }
        self.descend(value, code)?;
        self.path.pop().map(drop)
    }
}
