//! The client's side of `LOAD DATA LOCAL`.
//!
//! In the protocol it is the server that names the file, and it could name any. So the shell opens
//! the one in the statement beforehand, and has only that to give, once.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use futures_util::future::{self, BoxFuture};
use futures_util::{FutureExt, StreamExt, stream};
use mysql_async::prelude::GlobalHandler;
use mysql_async::{InfileData, LocalInfileError};
use parking_lot::Mutex;

const PACKET_BYTES: u64 = 256 << 10;

#[derive(Clone, Default)]
pub struct LocalFile(Arc<Mutex<Option<(String, File)>>>);

impl LocalFile {
    /// Withdraws any earlier offer, and offers the file that `statement` names, if it names one.
    pub fn offer_for(&self, statement: &[u8]) -> Result<(), String> {
        let open = |name: String| {
            let file = File::open(&name).and_then(|file| match file.metadata()?.is_dir() {
                true => Err(io::ErrorKind::IsADirectory.into()),
                false => Ok(file),
            });
            file.map_err(|error| format!("cannot read {name}: {error}")).map(|file| (name, file))
        };
        let mut offer = self.0.lock();
        *offer = None;
        *offer = sql::client::local_file(statement).map(open).transpose()?;
        Ok(())
    }
}

impl GlobalHandler for LocalFile {
    fn handle(&self, asked: &[u8]) -> BoxFuture<'static, Result<InfileData, LocalInfileError>> {
        let Some((_, file)) = self.0.lock().take().filter(|(name, _)| name.as_bytes() == asked)
        else {
            let asked = String::from_utf8_lossy(asked).into();
            return future::err(LocalInfileError::PathIsNotInTheWhiteList(asked)).boxed();
        };
        let packets = std::iter::from_fn(move || {
            let mut packet = Vec::new();
            let read = (&file).take(PACKET_BYTES).read_to_end(&mut packet);
            read.map(|bytes| (bytes > 0).then(|| packet.into())).transpose()
        });
        future::ok(stream::iter(packets).boxed()).boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_the_file_of_the_current_statement_is_given_and_only_once() {
        let files = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let [named, other] = files.each_ref().map(|file| file.path().to_str().unwrap());
        let load = format!("LOAD DATA LOCAL INFILE '{named}' INTO TABLE t");
        let local = LocalFile::default();
        let offer = |statement: &str| local.offer_for(statement.as_bytes()).unwrap();
        let gives = async |name: &str| local.handle(name.as_bytes()).await.is_ok();

        offer(&load);
        assert!(!gives(other).await);
        offer(&load);
        assert!(gives(named).await);
        assert!(!gives(named).await);
        offer(&load);
        offer(&format!("SELECT \"{load}\""));
        assert!(!gives(named).await);
    }
}
