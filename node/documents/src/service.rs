//! What one node's requests share.

use table::cluster::Cluster;

use crate::items::Turns;
use crate::script::Engines;
use crate::workers::Workers;

pub struct Service {
    pub(crate) cluster: Cluster,
    pub(crate) workers: Workers,
    pub(crate) turns: Turns,
    pub(crate) engines: Engines,
}

impl Service {
    pub fn new(cluster: Cluster) -> Self {
        Self {
            cluster,
            workers: Workers::new(),
            turns: Turns::default(),
            engines: Engines::default(),
        }
    }
}
