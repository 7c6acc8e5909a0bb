//! The proxy's process: a port for each ordered pair of nodes, and one that takes orders.
//!
//! An order is one line of JSON, and is in force by the time that its answer is sent.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cluster_config::NodeId;
use futures_util::stream::{self, StreamExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex as AsyncMutex, watch};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::model::{Fault, Path};
use super::pipe::{Effects, Pipe};
use crate::launcher::{Layout, Port};
use crate::lock::Lock;

const CONNECTIONS_PER_PORT_MAX: usize = 64;
const LINE_BYTES_MAX: u64 = 64 << 10;
const ORDER_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Order {
    Impose(Fault),
    Resume(NodeId),
    Heal,
    /// Reads the layout again, since nodes have come or gone.
    Relink,
    Report,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Report {
    pub faults: Vec<Fault>,
    pub effects: Effects,
}

/// The error completes "the proxy".
type Answer = Result<Report, String>;
/// A caller and the node that it calls, or a sender and a receiver.
type Pair = (NodeId, NodeId);

struct Proxy {
    /// As it was at the start. Only its nodes change.
    layout: Layout,
    faults: Mutex<Vec<Fault>>,
    paths: Mutex<BTreeMap<Pair, watch::Sender<Path>>>,
    /// Each owns its port and its connections.
    links: AsyncMutex<BTreeMap<Pair, JoinHandle<()>>>,
    effects: Mutex<Effects>,
}

pub(super) fn lock_file(layout: &Layout) -> PathBuf {
    layout.dir.join("proxy.lock")
}

/// Serves until it is dropped.
pub async fn serve(layout: &Layout) -> Result<()> {
    ensure!(layout.faults, "this cluster has no proxy");
    let (faults, paths, links, effects) = Default::default();
    let proxy = Arc::new(Proxy { layout: layout.clone(), faults, paths, links, effects });
    proxy.relink().await?;
    let orders = listen(layout.proxy_address()).await?;
    let _lock = Lock::try_take(&lock_file(layout))?.context("another proxy is running")?;
    accept_each(orders, async |stream| timeout(ORDER_TIMEOUT, proxy.obey(stream)).await?).await;
    Ok(())
}

pub(super) async fn ask(layout: &Layout, order: Order) -> io::Result<Answer> {
    let exchange = async {
        let mut stream = TcpStream::connect(layout.proxy_address()).await?;
        say(&mut stream, &(&layout.cluster_name, order)).await?;
        hear(&mut stream).await
    };
    timeout(ORDER_TIMEOUT, exchange).await?
}

impl Proxy {
    async fn relink(self: &Arc<Self>) -> Result<()> {
        let mut links = self.links.lock().await;
        let layout = self.layout.reloaded()?;
        let wanted: BTreeMap<_, _> = layout.links().collect();
        let stale = Vec::from_iter(links.extract_if(.., |pair, _| !wanted.contains_key(pair)));
        for (_, link) in stale {
            link.abort();
            // Another node may need its port next.
            _ = link.await;
        }
        self.faults.lock().retain(|fault| fault.nodes().iter().all(|&it| layout.entry(it).is_ok()));
        for (pair, address) in wanted {
            if let Entry::Vacant(vacancy) = links.entry(pair) {
                let (listener, proxy) = (listen(address).await?, self.clone());
                let connect = move |stream| proxy.clone().connect(stream, pair);
                vacancy.insert(tokio::spawn(accept_each(listener, connect)));
            }
        }
        Ok(())
    }

    async fn connect(self: Arc<Self>, mut caller: TcpStream, (from, to): Pair) -> io::Result<()> {
        let mut called = TcpStream::connect(self.layout.address(to, Port::Peer)).await?;
        caller.set_nodelay(true)?;
        called.set_nodelay(true)?;
        let pipe = |pair| Pipe { path: self.path(pair), effects: &self.effects };
        let ((from_caller, to_caller), (from_called, to_called)) = (caller.split(), called.split());
        tokio::select! {
            outcome = pipe((from, to)).carry(from_caller, to_called) => outcome,
            outcome = pipe((to, from)).carry(from_called, to_caller) => outcome,
        }
    }

    fn path(&self, (from, to): Pair) -> watch::Receiver<Path> {
        let faults = self.faults.lock();
        let first = || watch::Sender::new(Path::under(&faults, from, to));
        self.paths.lock().entry((from, to)).or_insert_with(first).subscribe()
    }

    async fn obey(self: &Arc<Self>, mut stream: TcpStream) -> io::Result<()> {
        let (cluster, order): (String, Order) = hear(&mut stream).await?;
        if cluster != self.layout.cluster_name {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let linked = if matches!(order, Order::Relink) { self.relink().await } else { Ok(()) };
        let answer: Answer =
            linked.map(|()| self.carry_out(&order)).map_err(|it| format!("{it:#}"));
        say(&mut stream, &answer).await
    }

    fn carry_out(&self, order: &Order) -> Report {
        let mut faults = self.faults.lock();
        match *order {
            Order::Impose(fault) => fault.add_to(&mut faults),
            Order::Resume(resumed) => {
                faults.retain(|it| !matches!(*it, Fault::Paused { node, .. } if node == resumed));
            }
            Order::Heal => faults.clear(),
            Order::Relink | Order::Report => {}
        }
        for (&(from, to), path) in &*self.paths.lock() {
            path.send_replace(Path::under(&faults, from, to));
        }
        Report { faults: faults.clone(), effects: *self.effects.lock() }
    }
}

async fn listen(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// Connections are expected to fail, so their errors are dropped.
async fn accept_each<F>(listener: TcpListener, handle: impl Fn(TcpStream) -> F)
where
    F: Future<Output = io::Result<()>>,
{
    let connections = stream::repeat(()).then(|()| listener.accept());
    let handle = async |accepted: io::Result<(TcpStream, SocketAddr)>| match accepted {
        Ok((stream, _)) => drop(handle(stream).await),
        Err(_) => sleep(ACCEPT_BACKOFF).await,
    };
    connections.for_each_concurrent(CONNECTIONS_PER_PORT_MAX, handle).await;
}

async fn say(stream: &mut TcpStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes()).await
}

async fn hear<T: DeserializeOwned>(stream: &mut TcpStream) -> io::Result<T> {
    let mut line = String::new();
    BufReader::new(stream.take(LINE_BYTES_MAX)).read_line(&mut line).await?;
    Ok(serde_json::from_str(&line)?)
}
