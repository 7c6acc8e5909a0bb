//! A folder or a file, as a `file://` URI names it.

use std::fmt::{self, Write};
use std::io;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Result};

const URI_BYTES_MAX: usize = 2048;

/// An absolute path, without a slash at its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Location(String);

impl Location {
    /// `%XX` stands for a byte, and every other character for itself.
    pub fn parse(uri: &str) -> Result<Self> {
        let refuse = |fault: &str| {
            Code::BAD_ARGUMENTS.error(format!("Incorrect backup location '{uri:.200}': {fault}"))
        };
        if uri.len() > URI_BYTES_MAX {
            return Err(refuse(&format!("it is longer than {URI_BYTES_MAX} bytes")));
        }
        let path = uri.split_once(":///").filter(|it| it.0.eq_ignore_ascii_case("file"));
        let (_, path) = path.ok_or_else(|| refuse("write it as 'file:///an/absolute/path'"))?;
        let path = percent_decode_str(path).decode_utf8().map_err(|_| refuse("it is not UTF-8"))?;
        let names = Vec::from_iter(path.split('/').filter(|name| !matches!(*name, "" | ".")));
        if names.is_empty() {
            return Err(refuse("it names no folder"));
        }
        if names.contains(&"..") || path.contains('\0') {
            return Err(refuse("it may hold neither '..' nor a zero byte"));
        }
        Ok(Self(format!("/{}", names.join("/"))))
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.0)
    }

    pub(crate) fn child(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0))
    }

    pub(super) fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// For an attempt to `verb` it.
    pub(super) fn failure(&self, verb: &str, error: &io::Error) -> Error {
        Code::FILE_FAILED.error(format!("Cannot {verb} '{}': {error}", self.0))
    }

    /// `fault` goes on from "the file".
    pub(crate) fn damage(&self, fault: impl fmt::Display) -> Error {
        Code::BAD_BACKUP.error(format!("The backup file '{}' {fault}", self.0))
    }
}

/// A URI that can be put between SQL's quotes as it is.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("file://")?;
        self.0.chars().try_for_each(|it| match it.is_ascii_control() || "%'\"\\".contains(it) {
            true => write!(f, "%{:02X}", u32::from(it)),
            false => f.write_char(it),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_characters_reach_the_path_and_come_back() {
        for (uri, path) in [
            ("FILE:///a//b/./", "/a/b"),
            ("file:///a b/c%20d?e#f,g", "/a b/c d?e#f,g"),
            ("file:///备份/100%/%2541", "/备份/100%/%41"),
            ("file:///it's\\%0A", "/it's\\\n"),
        ] {
            let location = Location::parse(uri).unwrap();
            assert_eq!(location.path(), Path::new(path));
            let shown = location.to_string();
            assert!(!shown.contains(['\'', '\\', '\n']), "{shown}");
            assert_eq!(Location::parse(&shown), Ok(location));
        }
    }

    #[test]
    fn what_is_no_absolute_path_of_a_folder_is_refused() {
        let long = format!("file:///{}", "x".repeat(URI_BYTES_MAX));
        for (uri, fault) in [
            ("/a", "file:///an"),
            ("file://a/b", "file:///an"),
            ("s3:///a", "file:///an"),
            ("file:///", "no folder"),
            ("file:///a/%2E%2E/b", "'..'"),
            ("file:///a%00", "zero byte"),
            ("file:///%FF", "UTF-8"),
            (&long, "longer"),
        ] {
            let error = Location::parse(uri).unwrap_err();
            assert!(error.message.contains(fault), "{error}");
        }
    }
}
