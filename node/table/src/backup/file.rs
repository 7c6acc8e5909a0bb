//! One file of a backup, with its SHA-256 taken as it is written or read.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;

use sha2::{Digest, Sha256};

use super::manifest::FileName;
use super::{Location, StoredFile};
use crate::{Error, Result};

/// Keeps the last sync short, however large the file.
const UNSYNCED_BYTES_MAX: u64 = 32 << 20;

pub struct FileWriter {
    folder: Location,
    name: FileName,
    file: File,
    hash: Sha256,
    bytes: u64,
    synced_bytes: u64,
}

impl FileWriter {
    /// For its owner alone, since a backup holds all of a tenant's data and keys.
    pub(super) fn create(folder: &Location, name: FileName) -> Result<Self> {
        let location = folder.child(name.as_str());
        let file = File::options().write(true).create_new(true).mode(0o600).open(location.path());
        let file = file.map_err(|error| location.failure("create", &error))?;
        let (folder, hash) = (folder.clone(), Sha256::new());
        Ok(Self { folder, name, file, hash, bytes: 0, synced_bytes: 0 })
    }

    fn location(&self) -> Location {
        self.folder.child(self.name.as_str())
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| self.location().failure("write", &error))?;
        self.hash.update(bytes);
        self.bytes += bytes.len() as u64;
        if self.bytes - self.synced_bytes >= UNSYNCED_BYTES_MAX {
            self.sync()?;
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.synced_bytes = self.bytes;
        self.file.sync_all().map_err(|error| self.location().failure("write", &error))
    }

    pub(super) fn finish(mut self) -> Result<StoredFile> {
        self.sync()?;
        sync_folder(&self.folder)?;
        let sha256 = format!("{:x}", self.hash.finalize());
        Ok(StoredFile { name: self.name, bytes: self.bytes, sha256 })
    }

    pub(super) fn discard(self) -> Result<()> {
        remove(&self.location())
    }
}

pub(super) fn remove(file: &Location) -> Result<()> {
    match fs::remove_file(file.path()) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(file.failure("remove", &error)),
        _ => Ok(()),
    }
}

pub(super) fn sync_folder(folder: &Location) -> Result<()> {
    let synced = File::open(folder.path()).and_then(|folder| folder.sync_all());
    synced.map_err(|error| folder.failure("sync", &error))
}

pub struct FileReader {
    location: Location,
    file: File,
    hash: Sha256,
    left_bytes: u64,
    sha256: String,
}

impl FileReader {
    pub(super) fn open(folder: &Location, stored: &StoredFile) -> Result<Self> {
        let location = folder.child(stored.name.as_str());
        let (file, bytes) = open(&location)?;
        if bytes != stored.bytes {
            let (fault, expected) =
                (if bytes < stored.bytes { "truncated" } else { "altered" }, stored.bytes);
            return Err(
                location.damage(format!("is {fault}: it has {bytes} bytes, not {expected}"))
            );
        }
        let (hash, sha256) = (Sha256::new(), stored.sha256.clone());
        Ok(Self { location, file, hash, left_bytes: bytes, sha256 })
    }

    pub(super) fn left_bytes(&self) -> u64 {
        self.left_bytes
    }

    /// Checks the whole file's checksum as it reads the last byte.
    pub(super) fn read(&mut self, count: usize) -> Result<Vec<u8>> {
        self.left_bytes =
            self.left_bytes.checked_sub(count as u64).ok_or_else(|| self.altered())?;
        let mut bytes = vec![0; count];
        self.file.read_exact(&mut bytes).map_err(|error| self.location.failure("read", &error))?;
        self.hash.update(&bytes);
        if self.left_bytes == 0 && format!("{:x}", self.hash.clone().finalize()) != self.sha256 {
            return Err(self.altered());
        }
        Ok(bytes)
    }

    pub(super) fn altered(&self) -> Error {
        self.location.damage("is altered: it fails its checksum")
    }
}

/// With its size. A link could lead out of the folder, and a pipe would never answer.
pub(super) fn open(location: &Location) -> Result<(File, u64)> {
    let failure = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => location.damage("is missing"),
        _ => location.failure("read", &error),
    };
    if !fs::symlink_metadata(location.path()).map_err(failure)?.is_file() {
        return Err(location.damage("is not a plain file"));
    }
    // A network file system may tell an old size until the file is opened.
    let file = File::open(location.path()).map_err(failure)?;
    let bytes = file.metadata().map_err(failure)?.len();
    Ok((file, bytes))
}
