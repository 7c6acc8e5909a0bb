//! The setting `peer_routes`: other addresses for some peers than those that they advertise.

use std::io;
use std::sync::Arc;

use cluster_config::NodeId;
use cluster_config::settings::Members;
use futures_util::future::BoxFuture;
use raftstore::{Connection, Network};

pub struct Routed {
    pub routes: Members,
    pub network: Arc<dyn Network>,
}

impl Network for Routed {
    fn connect<'a>(
        &'a self,
        to: NodeId,
        address: &'a str,
    ) -> BoxFuture<'a, io::Result<Box<dyn Connection>>> {
        self.network.connect(to, self.routes.get(&to).map_or(address, String::as_str))
    }
}
