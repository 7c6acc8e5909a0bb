//! A query's rows, in batches that are each small enough for one write.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, Write};

use table::tablet::Page;
use table::value::Value;
use table::{Code, Error, Result};
use tempfile::SpooledTempFile;

use super::Row;
use super::query::Stream;
use crate::offload::Weight;
use crate::server::Server;

/// A write up to these sizes holds a tablet for about a tenth of a second.
pub const BATCH_ROWS: usize = 10_000;
pub const BATCH_BYTES: usize = 16 << 20;
const SPOOLED_IN_MEMORY_BYTES: usize = 8 << 20;

pub struct Batches {
    ready: VecDeque<Row>,
    rest: Option<Rest>,
    /// What a row makes its write take.
    weigh: fn(&[Value]) -> usize,
    /// What each is taken to weigh at least.
    pub least_bytes: usize,
}

enum Rest {
    Stream(Box<Stream>),
    Spool(Spool),
}

impl Batches {
    pub fn new(stream: Box<Stream>, weigh: fn(&[Value]) -> usize) -> Self {
        Self { ready: VecDeque::new(), rest: Some(Rest::Stream(stream)), weigh, least_bytes: 0 }
    }

    /// Runs the query to its end first, so that it cannot see what is written from its rows.
    pub async fn read_ahead(&mut self, server: &Server) -> Result<()> {
        let mut spool = Spool { file: SpooledTempFile::new(SPOOLED_IN_MEMORY_BYTES), pages: 0 };
        self.ready.extend(Self::more(&mut self.rest, server).await?);
        while self.rest.is_some() {
            let rows = Self::more(&mut self.rest, server).await?;
            let write = move || spool.write(rows).map(|()| spool);
            spool = server.offload.run(Weight::Heavy, write).await.map_err(spool_failure)?;
        }
        spool.file.rewind().map_err(spool_failure)?;
        self.rest = (spool.pages > 0).then_some(Rest::Spool(spool));
        Ok(())
    }

    /// The rows, and what they weigh.
    pub async fn next(&mut self, server: &Server) -> Result<Option<(Vec<Row>, usize)>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            match self.ready.pop_front() {
                Some(row) => {
                    bytes += (self.weigh)(&row).max(self.least_bytes);
                    batch.push(row);
                }
                None if self.rest.is_none() => break,
                None => self.ready = Self::more(&mut self.rest, server).await?.into(),
            }
        }
        Ok((!batch.is_empty()).then_some((batch, bytes)))
    }

    async fn more(rest: &mut Option<Rest>, server: &Server) -> Result<Vec<Row>> {
        let rows;
        (rows, *rest) = match rest.take() {
            None => (Vec::new(), None),
            Some(Rest::Stream(stream)) => {
                let (rows, stream) = stream.next(server).await?;
                (rows, stream.map(Rest::Stream))
            }
            Some(Rest::Spool(mut spool)) => {
                let read = move || spool.read().map(|rows| (rows, spool));
                let (rows, spool) =
                    server.offload.run(Weight::Heavy, read).await.map_err(spool_failure)?;
                (rows, (spool.pages > 0).then_some(Rest::Spool(spool)))
            }
        };
        Ok(rows)
    }
}

/// Pages, each after its length, in a file without a name.
struct Spool {
    file: SpooledTempFile,
    pages: usize,
}

impl Spool {
    fn write(&mut self, rows: Vec<Row>) -> io::Result<()> {
        let bytes = Page { rows, ..Page::default() }.encode();
        self.pages += 1;
        self.file.write_all(&bytes.len().to_le_bytes())?;
        self.file.write_all(&bytes)
    }

    fn read(&mut self) -> io::Result<Vec<Row>> {
        let mut length = [0; size_of::<usize>()];
        self.file.read_exact(&mut length)?;
        let mut bytes = vec![0; usize::from_le_bytes(length)];
        self.file.read_exact(&mut bytes)?;
        self.pages -= 1;
        Ok(Page::decode(&bytes.into()).map_err(io::Error::other)?.rows)
    }
}

fn spool_failure(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Code::STORAGE_FAILED.error(format!("A temporary file in {} failed: {error}", folder.display()))
}
