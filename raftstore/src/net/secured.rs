//! A network whose nodes prove themselves to each other, by mutual TLS.

use std::io;
use std::sync::Arc;

use cluster_config::NodeId;
use futures_util::future::BoxFuture;
use ports::Socket;
use ports::tls::PeerTls;

use super::{Connection, Network};

pub struct Secured {
    pub tls: PeerTls,
    pub network: Arc<dyn Network>,
}

impl Network for Secured {
    fn connect<'a>(
        &'a self,
        to: NodeId,
        address: &'a str,
    ) -> BoxFuture<'a, io::Result<Box<dyn Connection>>> {
        Box::pin(async move {
            let connection = self.network.connect(to, address).await?;
            Ok(Box::new(self.tls.connect(address, connection).await?) as Box<dyn Connection>)
        })
    }

    fn accept(&self, socket: Socket) -> BoxFuture<'_, io::Result<Box<dyn Connection>>> {
        Box::pin(async move {
            let connection = self.network.accept(socket).await?;
            Ok(Box::new(self.tls.accept(connection).await?) as Box<dyn Connection>)
        })
    }
}
