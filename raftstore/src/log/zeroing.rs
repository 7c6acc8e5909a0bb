//! The log's files, with their space written before it is used.
//!
//! raft-engine only reserves space ahead. A sync must then also record that the reserved blocks are
//! in use, which costs the disk a second write each time. Over zeros it has only the data to write.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use raft_engine::env::{DefaultFileSystem as System, FileSystem, Permission, WriteExt};

/// The kernel caches a file in pieces as large as the writes were, and each sync visits a whole one.
const ZEROS: [u8; 16 << 10] = [0; _];

pub struct Zeroing;

pub struct Writer(<System as FileSystem>::Writer);

impl FileSystem for Zeroing {
    type Handle = <System as FileSystem>::Handle;
    type Reader = <System as FileSystem>::Reader;
    type Writer = Writer;

    fn create<P: AsRef<Path>>(&self, path: P) -> io::Result<Self::Handle> {
        System.create(path)
    }

    fn open<P: AsRef<Path>>(&self, path: P, permission: Permission) -> io::Result<Self::Handle> {
        System.open(path, permission)
    }

    fn delete<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        System.delete(path)
    }

    fn rename<P: AsRef<Path>>(&self, from: P, to: P) -> io::Result<()> {
        System.rename(from, to)
    }

    fn new_reader(&self, handle: Arc<Self::Handle>) -> io::Result<Self::Reader> {
        System.new_reader(handle)
    }

    fn new_writer(&self, handle: Arc<Self::Handle>) -> io::Result<Writer> {
        System.new_writer(handle).map(Writer)
    }
}

impl WriteExt for Writer {
    fn truncate(&mut self, offset: usize) -> io::Result<()> {
        self.0.truncate(offset)
    }

    fn allocate(&mut self, offset: usize, size: usize) -> io::Result<()> {
        self.0.allocate(offset, size)?;
        let position = self.stream_position()?;
        self.seek(SeekFrom::Start(offset as u64))?;
        let mut pieces = (0..size).step_by(ZEROS.len()).map(|done| ZEROS.len().min(size - done));
        let zeroed = pieces.try_for_each(|bytes| self.write_all(&ZEROS[..bytes]));
        self.seek(SeekFrom::Start(position))?;
        zeroed
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Seek for Writer {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
