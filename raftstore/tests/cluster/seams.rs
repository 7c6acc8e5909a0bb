//! A network that can be cut, a disk that can be held or filled, and a clock that can be set.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use cluster_config::{NodeId, TabletId, Timestamp};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use protobuf::Message;
use raft::eraftpb::{Entry, HardState};
use raft_engine::{LogBatch, Result};
use raftstore::{Connection, Disk, LogEngine, Network, SystemClock, SystemDisk, Tcp, WallClock};
use tokio::sync::watch;

#[derive(Default)]
pub struct Cuts {
    /// Their connections break.
    pub isolated: BTreeSet<NodeId>,
    /// What the first sends to the second vanishes, and neither is told.
    pub muted: BTreeSet<(NodeId, NodeId)>,
}

pub struct CuttableNetwork {
    pub from: NodeId,
    pub cuts: watch::Receiver<Cuts>,
}

impl Network for CuttableNetwork {
    fn connect<'a>(
        &'a self,
        to: NodeId,
        address: &'a str,
    ) -> BoxFuture<'a, io::Result<Box<dyn Connection>>> {
        let (from, mut cuts) = (self.from, self.cuts.clone());
        let is_muted = move |cuts: &Cuts| cuts.muted.contains(&(from, to));
        let is_cut = move |cuts: &Cuts| {
            cuts.isolated.contains(&from) || cuts.isolated.contains(&to) || is_muted(cuts)
        };
        Box::pin(async move {
            if is_cut(&cuts.borrow()) {
                return Err(io::ErrorKind::HostUnreachable.into());
            }
            let mut real = Tcp.connect(to, address).await?;
            let (near, mut far) = tokio::io::duplex(64 << 10);
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = cuts.wait_for(is_cut) => {}
                    _ = tokio::io::copy_bidirectional(&mut real, &mut far) => {}
                }
                cuts.wait_for(|cuts| !is_muted(cuts)).await.ok();
            });
            Ok(Box::new(near) as Box<dyn Connection>)
        })
    }
}

/// No sync finishes while the test holds `gate`.
#[derive(Default)]
pub struct GatedDisk {
    pub gate: Arc<tokio::sync::Mutex<()>>,
    pub syncs: Arc<Mutex<u64>>,
    pub free_bytes: Mutex<Option<u64>>,
    opened: Mutex<Option<Weak<dyn LogEngine>>>,
}

impl GatedDisk {
    /// A replica's stored state begins with the fields of Raft's hard state.
    pub fn synced_commit(&self, tablet: TabletId) -> u64 {
        let log = self.opened.lock().as_ref().and_then(Weak::upgrade).unwrap();
        HardState::parse_from_bytes(&log.get(tablet.0, b"state").unwrap()).unwrap().commit
    }
}

impl Disk for GatedDisk {
    fn open_log(&self, config: raft_engine::Config) -> Result<Arc<dyn LogEngine>> {
        let real = SystemDisk.open_log(config)?;
        *self.opened.lock() = Some(Arc::downgrade(&real));
        Ok(Arc::new(GatedLog { real, gate: self.gate.clone(), syncs: self.syncs.clone() }))
    }

    fn free_bytes(&self, dir: &Path) -> io::Result<u64> {
        self.free_bytes.lock().map_or_else(|| SystemDisk.free_bytes(dir), Ok)
    }
}

struct GatedLog {
    real: Arc<dyn LogEngine>,
    gate: Arc<tokio::sync::Mutex<()>>,
    syncs: Arc<Mutex<u64>>,
}

impl LogEngine for GatedLog {
    fn write(&self, batch: &mut LogBatch, sync: bool) -> Result<()> {
        while self.gate.try_lock().is_err() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        assert!(sync);
        *self.syncs.lock() += 1;
        self.real.write(batch, sync)
    }
    fn get(&self, group: u64, key: &[u8]) -> Option<Vec<u8>> {
        self.real.get(group, key)
    }
    fn entries(&self, group: u64, range: Range<u64>, max_bytes: usize) -> Result<Vec<Entry>> {
        self.real.entries(group, range, max_bytes)
    }
    fn last_index(&self, group: u64) -> Option<u64> {
        self.real.last_index(group)
    }
    fn groups(&self) -> Vec<u64> {
        self.real.groups()
    }
    fn bytes(&self) -> u64 {
        self.real.bytes()
    }
    fn purge(&self) -> Result<Vec<u64>> {
        self.real.purge()
    }
}

#[derive(Default)]
pub struct SkewedClock {
    pub skew_micros: AtomicI64,
}

impl WallClock for SkewedClock {
    fn now(&self) -> Timestamp {
        Timestamp(SystemClock.now().0 + self.skew_micros.load(Relaxed))
    }
}
