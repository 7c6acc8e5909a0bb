//! The proxy's process: a port for each ordered pair of nodes, and one that takes orders.
//!
//! An order is one line of JSON, and is in force by the time that its answer is sent.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cluster_config::NodeId;
use futures_util::future::{join, join_all};
use futures_util::stream::{self, StreamExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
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
    Report,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Report {
    pub faults: Vec<Fault>,
    pub effects: Effects,
}

struct Proxy<'a> {
    layout: &'a Layout,
    faults: Mutex<Vec<Fault>>,
    /// By sender and receiver.
    paths: BTreeMap<(NodeId, NodeId), watch::Sender<Path>>,
    effects: Mutex<Effects>,
}

pub(super) fn lock_file(layout: &Layout) -> PathBuf {
    layout.dir.join("proxy.lock")
}

/// Serves until it is dropped.
pub async fn serve(layout: &Layout) -> Result<()> {
    ensure!(layout.faults, "this cluster has no proxy");
    let pairs = layout.nodes().flat_map(|from| layout.nodes().map(move |to| (from, to)));
    let pairs: Vec<_> = pairs.filter(|(from, to)| from != to).collect();
    let mut links = Vec::new();
    for &(from, to) in &pairs {
        links.push((from, to, listen(layout.link_address(from, to)).await?));
    }
    let orders = listen(layout.proxy_address()).await?;
    let _lock = Lock::try_take(&lock_file(layout))?.context("another proxy is running")?;

    let paths = pairs.into_iter().map(|pair| (pair, watch::Sender::default())).collect();
    let proxy = &Proxy { layout, faults: Mutex::default(), paths, effects: Mutex::default() };
    let links = links.into_iter().map(|(from, to, listener)| {
        accept_each(listener, move |stream| proxy.connect(stream, from, to))
    });
    let obey = async |stream| timeout(ORDER_TIMEOUT, proxy.obey(stream)).await?;
    join(join_all(links), accept_each(orders, obey)).await;
    Ok(())
}

pub(super) async fn ask(layout: &Layout, order: Order) -> io::Result<Report> {
    let exchange = async {
        let mut stream = TcpStream::connect(layout.proxy_address()).await?;
        say(&mut stream, &(&layout.cluster_name, order)).await?;
        hear(&mut stream).await
    };
    timeout(ORDER_TIMEOUT, exchange).await?
}

impl Proxy<'_> {
    async fn connect(&self, mut caller: TcpStream, from: NodeId, to: NodeId) -> io::Result<()> {
        let mut called = TcpStream::connect(self.layout.address(to, Port::Peer)).await?;
        caller.set_nodelay(true)?;
        called.set_nodelay(true)?;
        let pipe = |pair| Pipe { path: self.paths[&pair].subscribe(), effects: &self.effects };
        let ((from_caller, to_caller), (from_called, to_called)) = (caller.split(), called.split());
        tokio::select! {
            outcome = pipe((from, to)).carry(from_caller, to_called) => outcome,
            outcome = pipe((to, from)).carry(from_called, to_caller) => outcome,
        }
    }

    async fn obey(&self, mut stream: TcpStream) -> io::Result<()> {
        let (cluster, order): (String, Order) = hear(&mut stream).await?;
        if cluster != self.layout.cluster_name {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        say(&mut stream, &self.carry_out(&order)).await
    }

    fn carry_out(&self, order: &Order) -> Report {
        let mut faults = self.faults.lock();
        match *order {
            Order::Impose(fault) => fault.add_to(&mut faults),
            Order::Resume(resumed) => {
                faults.retain(|it| !matches!(*it, Fault::Paused { node, .. } if node == resumed));
            }
            Order::Heal => faults.clear(),
            Order::Report => {}
        }
        for (&(from, to), path) in &self.paths {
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
