//! A disk for the Raft log that forgets what was not synced, and can fill up or fail.
//!
//! `kill -9` leaves the page cache intact, so it cannot show a missing sync. Here the process's own
//! memory stands in for that cache: reads see a write at once, and the file gets it only on sync.
//!
//! Left out: creating, renaming and resizing a file are durable at once, and a torn write loses
//! its end, never its middle.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use nix::errno::Errno;
use parking_lot::Mutex;
use raft_engine::env::{FileSystem, Handle, Permission, WriteExt};
use raft_engine::{Config, Engine};
use raftstore::{Disk, LogEngine, SystemDisk};

use super::{Helm, die, log};
use crate::steering::{LANDED, Trap};

#[derive(Clone)]
pub struct VolatileDisk(pub(super) Arc<Helm>);

pub struct VolatileFile {
    helm: Arc<Helm>,
    file: File,
    /// Offsets and bytes, oldest first. They lie within the file's length.
    unsynced: Mutex<Vec<(u64, Vec<u8>)>>,
}

pub struct Cursor {
    file: Arc<VolatileFile>,
    offset: u64,
}

impl Disk for VolatileDisk {
    fn open_log(&self, config: Config) -> raft_engine::Result<Arc<dyn LogEngine>> {
        if !self.0.steering.lock().volatile_disk {
            return SystemDisk.open_log(config);
        }
        Ok(Arc::new(Engine::open_with_file_system(config, Arc::new(self.clone()))?))
    }

    fn free_bytes(&self, dir: &Path) -> io::Result<u64> {
        let steered = self.0.steering.lock().free_bytes;
        steered.map_or_else(|| SystemDisk.free_bytes(dir), Ok)
    }
}

impl VolatileDisk {
    fn open_file(&self, path: &Path, create: bool) -> io::Result<VolatileFile> {
        let file =
            File::options().read(true).write(true).create(create).truncate(false).open(path)?;
        Ok(VolatileFile { helm: self.0.clone(), file, unsynced: Mutex::default() })
    }
}

impl FileSystem for VolatileDisk {
    type Handle = VolatileFile;
    type Reader = Cursor;
    type Writer = Cursor;

    fn create<P: AsRef<Path>>(&self, path: P) -> io::Result<VolatileFile> {
        self.open_file(path.as_ref(), true)
    }

    fn open<P: AsRef<Path>>(&self, path: P, _: Permission) -> io::Result<VolatileFile> {
        self.open_file(path.as_ref(), false)
    }

    fn delete<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn rename<P: AsRef<Path>>(&self, from: P, to: P) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn new_reader(&self, file: Arc<VolatileFile>) -> io::Result<Cursor> {
        Ok(Cursor { file, offset: 0 })
    }

    fn new_writer(&self, file: Arc<VolatileFile>) -> io::Result<Cursor> {
        self.new_reader(file)
    }
}

impl VolatileFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let unsynced = self.unsynced.lock();
        let length = self.file.read_at(buffer, offset)?;
        for (start, bytes) in &*unsynced {
            let from = offset.max(*start);
            let to = (offset + length as u64).min(start + bytes.len() as u64);
            if from < to {
                let within = |base: u64| (from - base) as usize..(to - base) as usize;
                buffer[within(offset)].copy_from_slice(&bytes[within(*start)]);
            }
        }
        Ok(length)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.grow_to(offset + bytes.len() as u64)?;
        self.unsynced.lock().push((offset, bytes.to_vec()));
        self.helm.if_set(&Trap::PowerCut, || die(&format!("in a power cut, {}", self.tear())));
        self.fail_if_set(&Trap::DiskFull, Errno::ENOSPC)
    }

    fn grow_to(&self, length: u64) -> io::Result<()> {
        if self.file.metadata()?.len() < length { self.file.set_len(length) } else { Ok(()) }
    }

    fn fail_if_set(&self, trap: &Trap, errno: Errno) -> io::Result<()> {
        let failure =
            self.helm.if_set(trap, || log(&format!("{LANDED}got {errno}, {}", self.tear())));
        failure.map_or(Ok(()), |()| Err(errno.into()))
    }

    /// Keeps a random part of what is unsynced, and says how much was lost.
    fn tear(&self) -> String {
        let total: usize = self.unsynced.lock().iter().map(|(_, bytes)| bytes.len()).sum();
        let kept = fastrand::usize(..total.max(1));
        self.persist(kept).expect("the real disk works");
        format!("which lost {} of {total} unsynced bytes", total - kept)
    }

    /// Writes the oldest unsynced bytes to the file, and forgets the rest.
    fn persist(&self, mut bytes_max: usize) -> io::Result<()> {
        let mut unsynced = self.unsynced.lock();
        for (offset, bytes) in unsynced.drain(..) {
            let kept = &bytes[..bytes.len().min(bytes_max)];
            self.file.write_all_at(kept, offset)?;
            bytes_max -= kept.len();
        }
        Ok(())
    }
}

impl Handle for VolatileFile {
    fn truncate(&self, length: usize) -> io::Result<()> {
        for (start, bytes) in &mut *self.unsynced.lock() {
            bytes.truncate(length.saturating_sub(*start as usize));
        }
        self.file.set_len(length as u64)
    }

    fn file_size(&self) -> io::Result<usize> {
        Ok(self.file.metadata()?.len() as usize)
    }

    fn sync(&self) -> io::Result<()> {
        self.fail_if_set(&Trap::SyncError, Errno::EIO)?;
        self.persist(usize::MAX)?;
        self.file.sync_data()
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

impl Write for Cursor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_at(bytes, self.offset)?;
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.offset.checked_add_signed(step),
            SeekFrom::End(step) => (self.file.file_size()? as u64).checked_add_signed(step),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}

impl WriteExt for Cursor {
    fn truncate(&mut self, length: usize) -> io::Result<()> {
        self.offset = length as u64;
        self.file.truncate(length)
    }

    fn allocate(&mut self, offset: usize, size: usize) -> io::Result<()> {
        self.file.grow_to((offset + size) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn synced_and_unsynced(path: &Path) -> (VolatileDisk, Cursor) {
        let disk = VolatileDisk(Arc::default());
        let mut cursor = disk.new_writer(Arc::new(disk.create(path).unwrap())).unwrap();
        cursor.write_all(b"safe").unwrap();
        cursor.file.sync().unwrap();
        cursor.write_all(b"at risk").unwrap();
        (disk, cursor)
    }

    #[test]
    fn reads_see_what_the_file_gets_only_on_sync() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (_, mut cursor) = synced_and_unsynced(file.path());
        cursor.seek(SeekFrom::Start(2)).unwrap();
        assert_eq!(io::read_to_string(&mut cursor).unwrap(), "feat risk");
        assert_eq!(fs::read(file.path()).unwrap(), b"safe\0\0\0\0\0\0\0");

        cursor.truncate(6).unwrap();
        cursor.file.sync().unwrap();
        assert_eq!(fs::read(file.path()).unwrap(), b"safeat");
    }

    #[test]
    fn a_failed_sync_tears_the_tail_for_good() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (disk, cursor) = synced_and_unsynced(file.path());
        disk.0.steering.lock().trap = Some(Trap::SyncError);
        assert!(cursor.file.sync().is_err());
        disk.0.steering.lock().trap = None;
        cursor.file.sync().unwrap();

        let stored = fs::read_to_string(file.path()).unwrap();
        let tail = stored.strip_prefix("safe").unwrap().trim_end_matches('\0');
        assert!("at ris".starts_with(tail), "{stored:?}");
    }
}
