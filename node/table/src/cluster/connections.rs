//! The clients that are connected, so that a tenant can list and stop its own through any node.
//!
//! Each node knows only its own. A connection's id starts with its node's, which makes it unique
//! in the cluster with no message sent.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use cluster_config::{NodeId, TenantId};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::{Cluster, Deadline, Question, Warning};
use crate::access::{Object, Principal, Rights};
use crate::{Code, Result};

const IDS_PER_NODE: u32 = 1_000_000;
/// Ids stay below 2^31, for the drivers that keep them signed.
const NODE_PREFIXES: u32 = 2000;
/// How much of each statement a listing has.
const STATEMENT_BYTES_SHOWN: usize = 4096;

#[derive(Default)]
pub(super) struct Connections(Mutex<Registry>);

#[derive(Default)]
struct Registry {
    by_id: HashMap<u32, Arc<Entry>>,
    last_serial: u32,
}

struct Entry {
    peer: SocketAddr,
    activity: Mutex<Activity>,
    is_interrupted: AtomicBool,
    interruption: Notify,
    closing: Notify,
}

struct Activity {
    /// `None` until the client has logged in.
    account: Option<Principal>,
    database: Option<Arc<str>>,
    work: Work,
    since: Instant,
}

/// What a connection is doing.
pub enum Work {
    Idle,
    /// Has a large statement to send, for which the node has no room yet.
    Queued,
    Running(Bytes),
}

/// A connection's place in the list, which it leaves when this is dropped.
pub struct Presence {
    cluster: Cluster,
    id: u32,
    entry: Arc<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kill {
    Statement,
    Connection,
}

/// A connection, as it is listed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Process {
    pub id: u32,
    pub user: String,
    pub peer: SocketAddr,
    pub database: Option<String>,
    pub is_queued: bool,
    pub statement: Option<String>,
    /// How long it has been doing that.
    pub seconds: u64,
}

impl Cluster {
    /// `None` if all of this node's ids are in use.
    pub fn connect(&self, peer: SocketAddr) -> Option<Presence> {
        let mut registry = self.0.connections.0.lock();
        let (first, last) = (prefix(self.node()) * IDS_PER_NODE, registry.last_serial);
        let mut ids = (1..=IDS_PER_NODE).map(|step| first + (last + step) % IDS_PER_NODE);
        let id = ids.find(|id| !registry.by_id.contains_key(id))?;
        let activity =
            Activity { account: None, database: None, work: Work::Idle, since: Instant::now() };
        let entry = Arc::new(Entry {
            peer,
            activity: Mutex::new(activity),
            is_interrupted: AtomicBool::new(false),
            interruption: Notify::new(),
            closing: Notify::new(),
        });
        registry.last_serial = id - first;
        registry.by_id.insert(id, Arc::clone(&entry));
        Some(Presence { cluster: self.clone(), id, entry })
    }

    /// The connections that `who` may see, by id, and a warning for each node that did not answer.
    pub async fn processes(
        &self,
        who: &Principal,
        deadline: Deadline,
    ) -> Result<(Vec<Process>, Vec<Warning>)> {
        let sees_all = self.holds(who, Rights::PROCESS)?;
        let (mut processes, mut warnings) = (Vec::new(), Vec::new());
        let question = Question::Processes { tenant: who.tenant };
        for (_, answer) in self.ask_all::<Vec<Process>>(question, deadline).await {
            match answer {
                Ok(more) => processes.extend(more),
                Err(silence) => warnings.push(silence),
            }
        }
        processes.retain(|process| sees_all || *process.user == *who.user);
        processes.sort_by_key(|process| process.id);
        Ok((processes, warnings))
    }

    /// A connection that `who` may not stop is as unknown as one that does not exist.
    pub async fn kill(
        &self,
        who: &Principal,
        id: u64,
        kill: Kill,
        deadline: Deadline,
    ) -> Result<()> {
        let unknown = || Code::UNKNOWN_CONNECTION.error(format!("Unknown thread id: {id}"));
        let id = u32::try_from(id).map_err(|_| unknown())?;
        let (tenant, user) =
            (who.tenant, (!self.holds(who, Rights::SUPER)?).then(|| who.user.clone()));
        let nodes: Vec<_> = self.catalog().nodes().map(|(node, _)| node).collect();
        for node in nodes.into_iter().filter(|&node| prefix(node) == id / IDS_PER_NODE) {
            if self
                .ask(node, Question::Kill { tenant, user: user.clone(), id, kill }, deadline)
                .await?
            {
                return Ok(());
            }
        }
        Err(unknown())
    }

    /// The tenant's connections to this node.
    pub fn own_processes(&self, tenant: TenantId) -> Vec<Process> {
        let registry = self.0.connections.0.lock();
        registry.by_id.iter().filter_map(|(&id, entry)| entry.describe(id, tenant)).collect()
    }

    fn holds(&self, who: &Principal, right: Rights) -> Result<bool> {
        Ok(self.account(who)?.require(right, Object::Tenant).is_ok())
    }

    pub(super) fn kill_own(
        &self,
        tenant: TenantId,
        user: Option<&str>,
        id: u32,
        kill: Kill,
    ) -> bool {
        let registry = self.0.connections.0.lock();
        let Some(entry) = registry.by_id.get(&id) else { return false };
        if entry.activity.lock().user_in(tenant).is_none_or(|own| user.is_some_and(|it| it != own))
        {
            return false;
        }
        match kill {
            Kill::Connection => entry.closing.notify_one(),
            Kill::Statement => {
                entry.is_interrupted.store(true, Ordering::Release);
                entry.interruption.notify_one();
            }
        }
        true
    }
}

fn prefix(node: NodeId) -> u32 {
    node.0 % NODE_PREFIXES
}

impl Activity {
    fn user_in(&self, tenant: TenantId) -> Option<&str> {
        self.account.as_ref().filter(|who| who.tenant == tenant).map(|who| &*who.user)
    }
}

impl Entry {
    fn describe(&self, id: u32, tenant: TenantId) -> Option<Process> {
        let activity = self.activity.lock();
        Some(Process {
            id,
            user: activity.user_in(tenant)?.to_owned(),
            peer: self.peer,
            database: activity.database.as_deref().map(str::to_owned),
            is_queued: matches!(activity.work, Work::Queued),
            statement: match &activity.work {
                Work::Running(text) => {
                    let shown = &text[..text.len().min(STATEMENT_BYTES_SHOWN)];
                    Some(String::from_utf8_lossy(shown).into())
                }
                Work::Idle | Work::Queued => None,
            },
            seconds: activity.since.elapsed().as_secs(),
        })
    }
}

impl Presence {
    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn peer(&self) -> SocketAddr {
        self.entry.peer
    }

    pub fn log_in(&self, who: Principal) {
        self.entry.activity.lock().account = Some(who);
    }

    /// Returns the work that this replaces.
    pub fn show(&self, work: Work, database: Option<&Arc<str>>) -> Work {
        let mut activity = self.entry.activity.lock();
        (activity.database, activity.since) = (database.cloned(), Instant::now());
        std::mem::replace(&mut activity.work, work)
    }

    pub fn is_interrupted(&self) -> bool {
        self.entry.is_interrupted.load(Ordering::Acquire)
    }

    /// Call before each request: a kill is for the one that was under way, if any was.
    pub fn forget_interruption(&self) {
        self.entry.is_interrupted.store(false, Ordering::Release);
    }

    /// Resolves once the connection's statement has been killed.
    pub async fn interrupted(&self) {
        while !self.is_interrupted() {
            self.entry.interruption.notified().await;
        }
    }

    /// Resolves when the connection is killed.
    pub async fn closed(&self) {
        self.entry.closing.notified().await;
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.cluster.0.connections.0.lock().by_id.remove(&self.id);
    }
}
