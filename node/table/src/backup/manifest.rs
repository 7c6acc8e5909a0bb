//! The list of a backup's files. It is JSON, under a line with its format and its own SHA-256:
//!
//! ```text
//! ebb-backup 1 <64 hex digits>
//! ```

use cluster_config::{TableId, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MAGIC: &str = "ebb-backup";
/// Of all the backup's files.
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub started: Timestamp,
    /// Holds an [`Image`](crate::catalog::Image).
    pub tenant: StoredFile,
    pub tablets: Vec<TabletCopy>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TabletCopy {
    /// As the image numbers it.
    pub table: TableId,
    pub partition: usize,
    pub file: StoredFile,
    pub rows: u64,
    pub log_index: u64,
    /// How many have been handed out, if the table has no primary key.
    pub hidden_keys: u64,
    /// Of the rows' AUTO_INCREMENT column, or 0.
    pub highest_id: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredFile {
    pub name: FileName,
    pub bytes: u64,
    pub sha256: String,
}

/// Of a file in the backup's own folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FileName(String);

impl FileName {
    /// One that no other attempt has.
    pub(super) fn unique(stem: &str, extension: &str) -> Self {
        Self(format!("{stem}-{:016x}.{extension}", fastrand::u64(..)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for FileName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        match is_plain {
            true => Ok(Self(name)),
            false => Err(format!("'{name:.200}' is not a file of the backup's folder")),
        }
    }
}

impl Manifest {
    pub(super) fn files(&self) -> impl Iterator<Item = &StoredFile> {
        std::iter::once(&self.tenant).chain(self.tablets.iter().map(|copy| &copy.file))
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let json = serde_json::to_string_pretty(self).expect("a manifest has plain keys") + "\n";
        format!("{MAGIC} {FORMAT} {:x}\n{json}", Sha256::digest(&json)).into_bytes()
    }

    /// The error goes on from "the file".
    pub(super) fn decode(bytes: &[u8]) -> Result<Self, String> {
        let text = String::from_utf8_lossy(bytes);
        let (heading, json) = text.split_once('\n').unwrap_or((&text, ""));
        let mut words = heading.splitn(3, ' ');
        let format = words.next().filter(|&it| it == MAGIC).and(words.next());
        match format.and_then(|format| format.parse::<u32>().ok()) {
            Some(FORMAT) => {}
            Some(newer) if newer > FORMAT => {
                return Err(format!("is of format {newer}, which takes a newer release of Ebb"));
            }
            _ => return Err("does not begin as a manifest does".to_owned()),
        }
        if words.next() != Some(&format!("{:x}", Sha256::digest(json))) {
            return Err("is truncated or altered: it fails its own checksum".to_owned());
        }
        serde_json::from_str(json).map_err(|error| format!("is not understood: {error}"))
    }
}
