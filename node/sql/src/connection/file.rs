//! The exchange in which a client sends its file for LOAD DATA LOCAL.
//!
//! The client sends the whole file before it listens again, so a load that fails still reads on to
//! the empty packet that ends it.

use std::time::Duration;

use table::Code;

use super::{Connection, Failure, PAYLOAD_BYTES_MAX};
use crate::error::code;
use crate::execute::{Answer, Executor, Loader};
use crate::wire::{Incoming, response};

/// The file may be a pipe, whose writer takes its time.
const PACKET_TIMEOUT: Duration = Duration::from_secs(600);

impl Connection<'_> {
    pub(super) async fn load(&mut self, mut loader: Loader) -> Result<Answer, Failure> {
        if !self.session.local_files {
            let message = "LOAD DATA LOCAL is switched off in the client: enable local_infile";
            return Err(code::LOCAL_FILES_OFF.error(message).into());
        }
        self.channel.send(|out| response::put_file_request(out, loader.file_name()));
        self.channel.flush().await?;
        let mut executor = Executor { server: self.server, session: &mut self.session };
        let mut taken = Ok(());
        loop {
            let packet = self.channel.receive(PAYLOAD_BYTES_MAX);
            let packet = tokio::time::timeout(PACKET_TIMEOUT, packet).await;
            match packet.map_err(std::io::Error::from)?? {
                Incoming::Payload(bytes) if bytes.is_empty() => break,
                _ if taken.is_err() => {}
                Incoming::Payload(bytes) => taken = loader.take(&mut executor, bytes).await,
                Incoming::TooLarge => {
                    taken = Err(Code::TOO_LARGE.error(
                        "A packet of the file is over 16 MiB. The rows before it may have been loaded",
                    ));
                }
            }
        }
        taken?;
        Ok(loader.finish(&mut executor).await?)
    }
}
