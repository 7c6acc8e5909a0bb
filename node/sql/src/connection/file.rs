//! The exchange in which a client sends its file for LOAD DATA LOCAL.
//!
//! The client sends the whole file before it listens again, so a load that fails still reads on to
//! the empty packet that ends it.

use std::pin::pin;
use std::time::Duration;

use table::Code;

use super::watch::Watch;
use super::{Connection, Failure};
use crate::execute::{Answer, Compiled, Loader};
use crate::wire::response;

/// The file may be a pipe, whose writer takes its time.
const PACKET_TIMEOUT: Duration = Duration::from_secs(600);

impl Connection<'_> {
    pub(super) async fn load(
        &mut self,
        mut loader: Loader,
        compiled: &Compiled,
        watch: &Watch<'_>,
    ) -> Result<Answer, Failure> {
        if !self.session.wishes.local_files {
            let message = "LOAD DATA LOCAL is switched off in the client: enable local_infile";
            return Err(Code::LOCAL_FILES_OFF.error(message).into());
        }
        let name = self.session.variables.client_charset.encode(loader.file_name());
        self.channel.send(|out| response::put_file_request(out, &name));
        self.channel.flush().await?;
        let mut taken = Ok(());
        loop {
            self.place = None;
            match self.receive(PACKET_TIMEOUT).await? {
                Ok(bytes) if bytes.is_empty() => break,
                _ if taken.is_err() => {}
                Ok(bytes) => {
                    let mut executor = self.executor();
                    let take = async {
                        executor.authorize(compiled).await?;
                        loader.take(&mut executor, bytes).await
                    };
                    taken = watch.over(pin!(take)).await;
                }
                Err(too_large) => taken = Err(too_large),
            }
        }
        taken.map_err(|error| loader.explain(error))?;
        let answer = watch.over(pin!(loader.finish(&mut self.executor()))).await;
        Ok(answer.map_err(|error| loader.explain(error))?)
    }
}
