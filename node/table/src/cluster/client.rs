//! One client of a front door, and what it has seen.
//!
//! A tenant's clients on one node share a token, so a connection pool reads its own writes. Only
//! positions that a replica has reported go into it. A token that a client brings from elsewhere
//! may be ahead of this node, or made up, so it binds that client alone.

use std::collections::HashMap;
use std::sync::Arc;

use cluster_config::{TabletId, TenantId};
use futures_util::FutureExt;
use parking_lot::Mutex;
use raftstore::failpoints;
use tokio::time::Instant;

use super::read::refusal;
use super::{ATTEMPT, Cluster, Deadline};
use crate::catalog::{Catalog, Table};
use crate::consistency::{
    Consistency, ConsistencyLevel, Demand, Floor, Report, Served, Token, refused_token,
};
use crate::failpoints::{BUG_IGNORE_BOUND, BUG_IGNORE_TOKEN};
use crate::monitor::Meter;
use crate::{Code, Error, Result};

/// A query may stop early, so it asks about no more tablets than this. Each replica renews its
/// freshness twice a second, which soon covers the rest.
const ASKED_AHEAD_MAX: usize = 256;

/// A cheap handle.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    cluster: Cluster,
    tenant: TenantId,
    shared: Arc<Share>,
    own: Mutex<Own>,
}

/// What a tenant's clients on this node have in common.
pub(super) struct Share {
    /// What they have seen.
    pub token: Mutex<Token>,
    meter: Arc<Meter>,
}

#[derive(Default)]
struct Own {
    /// The token that the client brought, advanced by what it has done since.
    adopted: Option<Token>,
    /// The newest tablet in that token, until this node's catalog has heard of it.
    awaited_tablet: Option<TabletId>,
    last_read: Option<Report>,
}

/// Makes the reads of one request.
#[derive(Clone)]
pub struct Reader {
    client: Client,
    consistency: Consistency,
    is_reported: bool,
    /// Set if the request reads several tablets.
    began: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Shares(Mutex<HashMap<TenantId, Arc<Share>>>);

impl Shares {
    pub fn forget_dropped(&self, catalog: &Catalog) {
        self.0.lock().retain(|&tenant, share| {
            share.token.lock().forget(|tablet| catalog.has_dropped(tablet));
            catalog.tenant(tenant).is_ok() || Arc::strong_count(share) > 1
        });
    }
}

impl Cluster {
    /// For a client that has logged in to `tenant`.
    pub fn client(&self, tenant: TenantId) -> Client {
        let shared = self.share_of(tenant);
        Client(Arc::new(Inner { cluster: self.clone(), tenant, shared, own: Mutex::default() }))
    }

    pub(super) fn share_of(&self, tenant: TenantId) -> Arc<Share> {
        let new = || Share { token: Mutex::default(), meter: self.monitor().meters.of(tenant) };
        self.0.shares.0.lock().entry(tenant).or_insert_with(|| Arc::new(new())).clone()
    }
}

impl Client {
    pub(super) fn cluster(&self) -> &Cluster {
        &self.0.cluster
    }

    pub(super) fn meter(&self) -> &Meter {
        &self.0.shared.meter
    }

    pub fn tenant(&self) -> TenantId {
        self.0.tenant
    }

    /// The level that the client has chosen, or else its tenant's default.
    pub fn consistency(&self, chosen: Option<ConsistencyLevel>) -> Consistency {
        let catalog = self.cluster().0.catalog.borrow();
        catalog.tenant(self.0.tenant).map_or(Consistency::STRONG, |tenant| Consistency {
            level: chosen.unwrap_or(tenant.parameters.default_consistency_level()),
            bound: tenant.parameters.staleness_bound(),
        })
    }

    /// Finds a table to read at that level. For a write, the level is strong.
    pub async fn table(
        &self,
        database: &str,
        name: &str,
        level: ConsistencyLevel,
        deadline: Deadline,
    ) -> Result<Arc<Table>> {
        let cluster = self.cluster();
        let refused = |why: &str, error: Error| {
            if error.code == Code::UNAVAILABLE {
                self.meter().note_failure(&error);
            }
            let (subject, node) = (format_args!("Table '{name:.64}'"), cluster.node());
            refusal(subject, level, format_args!("the catalog on node {node} {why}"), error)
        };
        if level != ConsistencyLevel::Strong
            && level.follows_session()
            && !self.is_caught_up(&cluster.catalog())
        {
            let why = "has not reached the session's token";
            let fresh = cluster.fresh_catalog(deadline).await.map_err(|it| refused(why, it))?;
            if !self.is_caught_up(&fresh) {
                return Err(refused_token("it names a table that was never created"));
            }
        }
        let table = cluster.table(self.0.tenant, database, name, level, deadline).await;
        table.map_err(|error| refused("does not have the table", error))
    }

    /// Whether names mean no older tables in `catalog` than they did to the adopted token.
    fn is_caught_up(&self, catalog: &Catalog) -> bool {
        let mut own = self.0.own.lock();
        own.awaited_tablet.take_if(|tablet| catalog.has_heard_of(*tablet));
        own.adopted.as_ref().is_none_or(|token| token.catalog_version() <= catalog.version())
            && own.awaited_tablet.is_none()
    }

    /// Begins a request, whose reads add up to the next [`Self::last_read`].
    pub fn reader(&self, consistency: Consistency) -> Reader {
        self.0.own.lock().last_read = Some(Report::new(consistency.level));
        Reader { client: self.clone(), consistency, is_reported: true, began: None }
    }

    /// For reads that decide what is written, which are always strong.
    pub fn reader_for_write(&self) -> Reader {
        let consistency = Consistency::STRONG;
        Reader { client: self.clone(), consistency, is_reported: false, began: None }
    }

    pub fn last_read(&self) -> Option<Report> {
        self.0.own.lock().last_read
    }

    /// The text with which a client of any node can go on from here.
    pub fn token(&self) -> String {
        let (catalog, mut token) = (self.cluster().catalog(), self.0.shared.token.lock().clone());
        if let Some(adopted) = &self.0.own.lock().adopted {
            token = token.joined(adopted);
        }
        // Another tenant's tablet goes as a dropped one does, or a made-up token could tell which exist.
        let tenant = Some(self.0.tenant);
        token.forget(|tablet| catalog.has_heard_of(tablet) && catalog.tenant_of(tablet) != tenant);
        token.to_text(catalog.cluster_id())
    }

    /// Needs no other node. Whether its positions exist shows when a read has to reach one.
    pub fn parse_token(&self, text: &str) -> Result<Token> {
        Token::parse(text, self.cluster().catalog().cluster_id())
    }

    /// Replaces any token that was adopted before.
    pub fn adopt(&self, token: Token) {
        let mut own = self.0.own.lock();
        own.awaited_tablet = token.newest_tablet();
        own.adopted = Some(token);
    }

    pub(super) fn note_write(&self, tablet: TabletId, index: u64) {
        self.0.shared.token.lock().advance(tablet, index);
        if let Some(adopted) = &mut self.0.own.lock().adopted {
            adopted.advance(tablet, index);
        }
    }

    /// The least that this client's next session read of `tablet` must include.
    pub fn floor(&self, tablet: TabletId) -> Floor {
        let shared = self.0.shared.token.lock().floor(tablet);
        self.0.own.lock().adopted.as_ref().map_or(shared, |token| token.floor(tablet).max(shared))
    }
}

impl Reader {
    /// Call before scanning `partitions` in turn. It asks a majority about all of them in one
    /// round, and does not wait: each scan finds the answer in its replica's freshness.
    pub fn ask_ahead(&mut self, table: &Table, partitions: impl ExactSizeIterator<Item = usize>) {
        if partitions.len() < 2 {
            return;
        }
        let now = Instant::now();
        self.began.get_or_insert(now);
        let tablets = partitions.take(ASKED_AHEAD_MAX).filter_map(|it| table.tablets.get(it));
        for tablet in tablets.filter(|it| self.demand(it.id).versions_max.is_some()) {
            // The first poll joins the next round, which needs nobody to wait for it.
            self.cluster().store().read_index(tablet.id, now + ATTEMPT).now_or_never();
        }
    }

    pub(super) fn cluster(&self) -> &Cluster {
        self.client.cluster()
    }

    pub(super) fn demand(&self, tablet: TabletId) -> Demand {
        let request_age = self.began.map(|began| began.elapsed()).unwrap_or_default();
        if self.consistency.is_strong() {
            return Demand { request_age, ..Demand::STRONG };
        }
        let floor = match failpoints::hit(BUG_IGNORE_TOKEN) {
            true => Floor::Index(0),
            false => self.client.floor(tablet),
        };
        let demand = Demand { request_age, ..Demand::new(self.consistency, floor) };
        if demand.age_max.is_some() && failpoints::hit(BUG_IGNORE_BOUND) {
            return Demand { versions_max: None, age_max: None, ..demand };
        }
        demand
    }

    pub(super) fn note_read(&self, began: Instant, error: Option<&Error>) {
        self.client.meter().note_read(self.consistency.level, began.elapsed(), error);
    }

    pub(super) fn note_page(&self, tablet: TabletId, served: Served, examined_bytes: u64) {
        let client = &self.client.0;
        client.shared.token.lock().advance(tablet, served.index);
        let mut own = client.own.lock();
        match &mut own.adopted {
            Some(token) if self.consistency.level.follows_session() => {
                token.advance(tablet, served.index);
            }
            Some(token) => token.glimpse(tablet, served.index),
            None => {}
        }
        if let Some(report) = own.last_read.as_mut().filter(|_| self.is_reported) {
            report.add(served, examined_bytes);
        }
    }
}
