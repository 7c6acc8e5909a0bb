use std::fs;

use cluster_config::{TableId, Timestamp};
use tempfile::TempDir;

use super::file::FileWriter;
use super::manifest::FileName;
use super::*;
use crate::tablet::Block;
use crate::{Code, Result};

fn scratch() -> (TempDir, Location) {
    let dir = tempfile::tempdir().unwrap();
    let location = Location::parse(&format!("file://{}", dir.path().display())).unwrap();
    (dir, location)
}

fn blocks() -> Vec<Block> {
    let block = |packed: &'static str| Block { rows: 2, packed: packed.into() };
    vec![block("the first rows rows rows"), block("the other rows rows rows")]
}

fn write(folder: &Location, blocks: &[Block]) -> StoredFile {
    let file = FileWriter::create(folder, FileName::unique("t", "rows"));
    let mut file = file.and_then(BlockWriter::new).unwrap();
    blocks.iter().for_each(|block| file.write(block).unwrap());
    file.finish().unwrap()
}

/// Also returns the blocks that were given out before a refusal.
fn read(folder: &Location, file: &StoredFile) -> (Vec<Block>, Result<()>) {
    let mut blocks = Vec::new();
    let result = Folder(folder.clone()).open_rows(file).and_then(|mut file| {
        while let Some(block) = file.read()? {
            blocks.push(block);
        }
        Ok(())
    });
    (blocks, result)
}

/// Cut short at each byte, with a bit flipped in each, and with one more.
fn damaged(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let flipped = |at: usize| [&bytes[..at], &[bytes[at] ^ 1], &bytes[at + 1..]].concat();
    let each = (0..bytes.len()).flat_map(move |at| [bytes[..at].to_vec(), flipped(at)]);
    each.chain([[bytes, b"\n"].concat()])
}

fn manifest_of(tenant: StoredFile, file: StoredFile) -> Manifest {
    let (table, partition, rows, log_index, hidden_keys, highest_id) = (TableId(5), 0, 4, 9, 0, 0);
    let copy = TabletCopy { table, partition, file, rows, log_index, hidden_keys, highest_id };
    Manifest { started: Timestamp(7), tenant, tablets: vec![copy] }
}

#[test]
fn any_damage_to_a_file_of_rows_is_refused_by_name_and_no_damaged_block_is_given_out() {
    let (_dir, folder) = scratch();
    let file = write(&folder, &blocks());
    assert_eq!(read(&folder, &file), (blocks(), Ok(())));
    let path = folder.path().join(file.name.as_str());
    let bytes = fs::read(&path).unwrap();
    for bytes in damaged(&bytes) {
        fs::write(&path, bytes).unwrap();
        let (given, result) = read(&folder, &file);
        let error = result.unwrap_err();
        assert!(error.code == Code::BAD_BACKUP && error.message.contains(file.name.as_str()));
        assert!(blocks().starts_with(&given));
    }

    // Each block is sound, so only the whole file's checksum can tell.
    let swapped = write(&folder, &Vec::from_iter(blocks().into_iter().rev()));
    fs::rename(folder.path().join(swapped.name.as_str()), &path).unwrap();
    assert!(read(&folder, &file).1.unwrap_err().message.contains("checksum"));
}

#[test]
fn no_block_is_written_that_a_restore_could_not_load() {
    let (_dir, folder) = scratch();
    let file = FileWriter::create(&folder, FileName::unique("t", "rows"));
    let block = Block { rows: 1, packed: vec![0; raftstore::COMMAND_BYTES_MAX].into() };
    let error = file.and_then(BlockWriter::new).unwrap().write(&block).unwrap_err();
    assert_eq!(error.code, Code::TOO_LARGE);
}

#[test]
fn any_damage_to_a_manifest_is_refused() {
    let (_dir, folder) = scratch();
    let manifest = manifest_of(write(&folder, &[]), write(&folder, &blocks()));
    let bytes = manifest.encode();
    assert_eq!(Manifest::decode(&bytes), Ok(manifest));
    assert!(damaged(&bytes).all(|bytes| Manifest::decode(&bytes).is_err()));
    assert!(Manifest::decode(b"ebb-backup 2 0\n").unwrap_err().contains("newer release"));
}

#[test]
fn nothing_outside_the_folder_is_read() {
    for name in ["../a.rows", "/a.rows", "a/b.rows", "..", ""] {
        let json = format!(r#"{{"name": "{name}", "bytes": 0, "sha256": ""}}"#);
        let error = serde_json::from_str::<StoredFile>(&json).unwrap_err();
        assert!(error.to_string().contains("not a file of the backup's folder"), "{error}");
    }
    let ((_dir, folder), (_other_dir, outside)) = (scratch(), scratch());
    let file = write(&outside, &blocks());
    let [target, link] = [&outside, &folder].map(|it| it.path().join(file.name.as_str()));
    std::os::unix::fs::symlink(target, link).unwrap();
    assert!(read(&folder, &file).1.unwrap_err().message.contains("not a plain file"));
}

#[test]
fn a_backup_is_finished_only_with_all_its_files_and_keeps_no_others() {
    let (_dir, folder) = scratch();
    let manifest = manifest_of(write(&folder, &[]), write(&folder, &blocks()));
    let names = || fs::read_dir(folder.path()).unwrap().count();
    let ((_other_dir, unshared), backup) = (scratch(), Folder(folder.clone()));
    let error = backup.finish(&manifest_of(manifest.tenant.clone(), write(&unshared, &[])));
    assert!(error.unwrap_err().message.contains("Every node must see the same folder"));
    assert_eq!(names(), 2);

    write(&folder, &blocks());
    for _ in 0..2 {
        backup.finish(&manifest).unwrap();
        assert_eq!(names(), 3);
    }
    backup.empty().unwrap();
    assert_eq!(names(), 0);
}

#[test]
fn a_destination_stands_for_its_latest_backup_unless_that_would_mislead() {
    let (_dir, destination) = scratch();
    let add = |tenant, micros| {
        let folder = destination.child(&backup_name(tenant, Timestamp(micros)));
        fs::create_dir_all(folder.path()).unwrap();
        fs::write(folder.child("manifest").path(), "").unwrap();
        folder
    };
    let found = |location| find_backup(location, &[]).map(|folder| folder.0);
    let refusal = |location| found(location).unwrap_err().message;
    assert!(refusal(&destination).contains("/manifest' is missing"));

    let (latest, older) = (add("my_shop", 10_000_001), add("My_Shop", 9_000_000));
    assert_eq!(latest.name(), "my_shop_19700101T000010.000001Z");
    assert_eq!((found(&destination), found(&older)), (Ok(latest.clone()), Ok(older.clone())));

    fs::write(destination.path().join(format!("._{}", latest.name())), "").unwrap();
    let next = backup_name("my_shop", Timestamp(11_000_000));
    let while_running = |folder| find_backup(&destination, &[folder]).map(|folder| folder.0);
    assert_eq!(while_running(destination.child("other").child(&next)), Ok(latest.clone()));
    assert!(while_running(destination.child(&next)).unwrap_err().message.contains("unfinished"));

    // As for one that is canceled before it has written anything.
    let unfinished = destination.child(&next);
    Folder(unfinished.clone()).empty().unwrap();
    let fault = format!("{}/manifest' is missing, so that backup is unfinished", unfinished.name());
    assert!(refusal(&unfinished).contains(&fault));
    assert!(
        refusal(&destination).contains(&format!("{fault}. The latest finished one is '{latest}'"))
    );

    add("bank", 12_000_000);
    assert!(refusal(&destination).contains("several tenants"));
}
