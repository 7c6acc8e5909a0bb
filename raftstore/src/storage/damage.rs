//! What counts as damage to a tree, and the checks that lsm-tree leaves out.
//!
//! lsm-tree verifies a block whenever it reads one from disk, and at open it misses no table that
//! its manifest lists. But it never checks the manifest's own checksum, although it then deletes
//! the tables that are not listed, and it takes a folder without `current` for a new tree. It
//! stores a checksum of each whole table, and never reads that either.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

use lsm_tree::checksum::ChecksummedWriter;
use lsm_tree::file::{CURRENT_VERSION_FILE, TABLES_FOLDER};
use lsm_tree::{AbstractTree, AnyTree};
use nix::errno::Errno;

use crate::StorageError;

/// A table ends with the offset and the length of its list of sections, which has a magic number
/// and then their count.
const SECTIONS_OFFSET_FROM_END: u64 = 16;
const SECTIONS_MAX: u32 = 64;

/// Sorts a failure of the tree in `folder`. A lack of space, memory or descriptors is no damage.
pub fn classify(folder: &Path, error: lsm_tree::Error) -> StorageError {
    let is_damage = match &error {
        lsm_tree::Error::Io(error) => {
            use ErrorKind::*;
            error.raw_os_error() == Some(Errno::EIO as i32)
                || matches!(
                    error.kind(),
                    NotFound | PermissionDenied | UnexpectedEof | InvalidData | InvalidInput
                )
        }
        _ => true,
    };
    match is_damage {
        true => StorageError::Damaged(format!("{}: {error}", folder.display())),
        false => error.into(),
    }
}

pub fn holds_tree(folder: &Path) -> io::Result<bool> {
    folder.join(CURRENT_VERSION_FILE).try_exists()
}

/// Checks what lsm-tree would believe, or abort on, while it opens the tree.
pub fn check_before_open(folder: &Path) -> lsm_tree::Result<()> {
    let current = fs::read(folder.join(CURRENT_VERSION_FILE))?;
    let fields = current.split_first_chunk().and_then(|(id, rest)| Some((id, rest.first_chunk()?)));
    let (&version, &checksum) = fields.ok_or(lsm_tree::Error::InvalidHeader("current"))?;
    let manifest = folder.join(format!("v{}", u64::from_le_bytes(version)));
    check_file(&manifest, lsm_tree::Checksum::from_raw(u128::from_le_bytes(checksum)))?;
    for table in fs::read_dir(folder.join(TABLES_FOLDER))? {
        if has_absurd_sections(&table?.path()) == Some(true) {
            return Err(lsm_tree::Error::InvalidTrailer);
        }
    }
    Ok(())
}

/// Memory is reserved for that many sections before their checksum is looked at. `None` if the
/// file has no trailer: either a crash left it unfinished, or lsm-tree will say so.
fn has_absurd_sections(table: &Path) -> Option<bool> {
    let (file, mut offset, mut start) = (File::open(table).ok()?, [0; 8], [0; 8]);
    let trailer = file.metadata().ok()?.len().checked_sub(SECTIONS_OFFSET_FROM_END)?;
    file.read_exact_at(&mut offset, trailer).ok()?;
    file.read_exact_at(&mut start, u64::from_le_bytes(offset)).ok()?;
    let count = start.strip_prefix(b"TOC!")?.try_into().ok()?;
    Some(u32::from_le_bytes(count) > SECTIONS_MAX)
}

/// Reads every byte of every table.
pub fn check_tables(lsm: &AnyTree) -> lsm_tree::Result<()> {
    lsm.current_version().iter_tables().try_for_each(|it| check_file(&it.path, it.checksum()))
}

fn check_file(path: &Path, expected: lsm_tree::Checksum) -> lsm_tree::Result<()> {
    let mut hasher = ChecksummedWriter::new(io::sink());
    io::copy(&mut File::open(path)?, &mut hasher)?;
    match hasher.checksum() {
        got if got == expected => Ok(()),
        got => Err(lsm_tree::Error::ChecksumMismatch { got, expected }),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use cluster_config::TabletId;

    use super::*;
    use crate::storage::{Forest, Tree};
    use crate::{Direction, KeyRange, Slice, Source};

    const TABLET: TabletId = TabletId(3);

    fn open(forest: &Forest) -> Result<Tree, StorageError> {
        forest.open_tree(forest.folder(TABLET, 0), Arc::default())
    }

    fn key(number: u16) -> Vec<u8> {
        format!("k{number:03}").into_bytes()
    }

    /// Every key by a scan each way, and one by itself.
    fn read(tree: &Tree) -> Result<Vec<Slice>, StorageError> {
        let (keys, all) = (tree.latest(), KeyRange::default());
        let pairs =
            keys.range(&all, Direction::Forward).chain(keys.range(&all, Direction::Backward));
        let mut read: Vec<_> =
            pairs.map(|pair| Ok(pair?.1)).collect::<Result<_, StorageError>>()?;
        read.extend(keys.get(&key(7))?);
        Ok(read)
    }

    #[test]
    fn no_flipped_byte_is_served_and_a_full_check_finds_each_in_a_table() {
        let dir = tempfile::tempdir().unwrap();
        let forest = Forest::open(dir.path().into(), 0, &[]).unwrap();
        let tree = open(&forest).unwrap();
        for (keys, value) in [(0..20, "old"), (5..10, "new")] {
            tree.write(keys.map(|number| (key(number), Some(value.into()))), 1);
            tree.seal(1);
            tree.flush().unwrap();
        }
        let (expected, folder) = (read(&tree).unwrap(), tree.folder.path().to_owned());
        drop((tree, open(&forest)));

        let entries = [folder.join(TABLES_FOLDER), folder].map(|dir| fs::read_dir(dir).unwrap());
        let files = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
        for path in files.filter(|path| path.is_file()) {
            let file = File::options().write(true).open(&path).unwrap();
            for (at, byte) in (0..).zip(fs::read(&path).unwrap()) {
                file.write_all_at(&[byte ^ 0x80], at).unwrap();
                match open(&forest).and_then(|tree| Ok((read(&tree)?, tree))) {
                    Ok((read, tree)) => {
                        assert_eq!(read, expected, "{path:?} at {at}");
                        assert!(tree.verify().is_err() || path.ends_with(CURRENT_VERSION_FILE));
                    }
                    Err(error) => assert!(matches!(error, StorageError::Damaged(_)), "{error}"),
                }
                file.write_all_at(&[byte], at).unwrap();
            }
        }
        open(&forest).unwrap().verify().unwrap();
    }
}
