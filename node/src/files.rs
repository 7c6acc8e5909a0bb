//! Small files that must survive a crash.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

/// `None` if there is no such file.
pub fn read(path: &Path) -> io::Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// After a crash the file holds the old text or the new, and a [`draft_of`] it may remain.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let draft = draft_of(path);
    let mut file = File::create(&draft)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    sync_parent(path)
}

/// As [`replace`], for a file that only its owner may read, from its first moment.
pub fn replace_secret(path: &Path, text: &str) -> io::Result<()> {
    secret_draft(path, text)?.persist(path)?;
    sync_parent(path)
}

/// The same, but it fails if the file exists.
pub fn create_secret(path: &Path, text: &str) -> io::Result<()> {
    secret_draft(path, text)?.persist_noclobber(path)?;
    sync_parent(path)
}

/// A temporary file has the mode 0600.
fn secret_draft(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(path::absolute(path)?.with_file_name(""))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all().map(|()| draft)
}

pub fn draft_of(path: &Path) -> PathBuf {
    path.with_added_extension("new")
}

/// Creates a folder and its missing ancestors.
pub fn create_folder(dir: &Path) -> io::Result<()> {
    let dir = path::absolute(dir)?;
    let missing: Vec<_> = dir.ancestors().take_while(|folder| !folder.exists()).collect();
    fs::create_dir_all(&dir)?;
    missing.into_iter().try_for_each(sync_parent)
}

fn sync_parent(path: &Path) -> io::Result<()> {
    path::absolute(path)?.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
}
