//! How long ago the oldest row expired, in the tablets that this node leads.
//!
//! A tablet can mostly tell from memory. One that cannot is read, a page each round, so a large one
//! takes many rounds. Rounds run only while somebody asks for the answer.

use std::collections::BTreeMap;
use std::time::Duration;

use cluster_config::{TabletId, TenantId, Timestamp};
use parking_lot::Mutex;
use raftstore::View;
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::Result;
use crate::cluster::{Cluster, off_arbiter};
use crate::tablet::{self, Prospect, TabletState};

const ROUND_EVERY: Duration = Duration::from_secs(2);
/// Rounds go on for longer than the usual time between two scrapes.
const ROUNDS_PER_ASKING: usize = 60;
/// A round begins no further page once it has read this many.
const ROUND_ROWS_MAX: u64 = 1 << 15;

#[derive(Default)]
pub(super) struct Overdue {
    ages: Mutex<BTreeMap<TenantId, Duration>>,
    asked: Notify,
}

impl Overdue {
    /// As of the last round. A tenant without expired rows may be absent.
    pub fn ages(&self) -> BTreeMap<TenantId, Duration> {
        self.asked.notify_one();
        self.ages.lock().clone()
    }
}

/// The reading of one tablet, pass after pass.
#[derive(Default)]
struct Search {
    /// The round that last read a page.
    served: u64,
    from: Vec<u8>,
    /// The earliest expiry in the last whole pass, and in this one so far.
    found: [Option<Timestamp>; 2],
    /// The log index at which this pass began, and the one at which a whole pass holds.
    began_at: u64,
    whole_at: Option<u64>,
}

#[derive(Default)]
struct Searches {
    round: u64,
    by_tablet: BTreeMap<TabletId, Search>,
}

impl Cluster {
    pub(super) async fn look_for_overdue_rows(self) {
        let (overdue, mut searches) = (&self.monitor().overdue, Searches::default());
        loop {
            overdue.asked.notified().await;
            for _ in 0..ROUNDS_PER_ASKING {
                let cluster = self.clone();
                let round = off_arbiter(move || Ok((searches.round(&cluster), searches)));
                let Ok((ages, kept)) = round.await else { return };
                (*overdue.ages.lock(), searches) = (ages, kept);
                sleep(ROUND_EVERY).await;
            }
        }
    }
}

impl Searches {
    fn round(&mut self, cluster: &Cluster) -> BTreeMap<TenantId, Duration> {
        let (catalog, store, now) = (cluster.catalog(), cluster.store(), cluster.estimated_now());
        let (mut earlier, mut ages) = (std::mem::take(&mut self.by_tablet), BTreeMap::new());
        let mut led: Vec<_> = cluster.leaderships().into_iter().map(|(id, _)| id).collect();
        led.sort_by_key(|id| earlier.get(id).map(|search| search.served));
        let mut rows_read = 0;
        self.round += 1;
        for id in led {
            let Some(table) = catalog.table_of(id).filter(|it| it.is_swept()) else { continue };
            let Some(view) = store.local_view(id) else { continue };
            let Some(state) = view.state::<TabletState>() else { continue };
            let oldest = match state.prospect(now) {
                Prospect::NothingDue => None,
                Prospect::RowsDue if let Some(listed) = state.earliest_listed_expiry() => {
                    Some(listed)
                }
                Prospect::RowsDue | Prospect::Unknown => {
                    let search = earlier.remove(&id).unwrap_or_default();
                    let search = self.by_tablet.entry(id).or_insert(search);
                    if rows_read < ROUND_ROWS_MAX && search.whole_at != Some(view.at().index) {
                        search.served = self.round;
                        // Damage is reported, and repaired, by the store.
                        rows_read += search.read_page(&view, state, now).unwrap_or(0);
                    }
                    // A task may have deleted what was found.
                    search.earliest().map(|found| found.max(state.no_expiry_before()))
                }
            };
            let age: &mut Duration = ages.entry(table.tenant).or_default();
            *age = now.since(oldest.unwrap_or(now)).max(*age);
        }
        ages
    }
}

impl Search {
    /// Returns how many rows it read.
    fn read_page(&mut self, view: &View, state: &TabletState, now: Timestamp) -> Result<u64> {
        let Some(schema) = state.live_schema() else { return Ok(0) };
        if self.from.is_empty() {
            self.began_at = view.at().index;
        }
        let page = tablet::count_expired(view, schema, now, &self.from)?;
        self.found[1] = self.found[1].into_iter().chain(page.earliest_expiry).min();
        if page.next.is_none() {
            (self.found, self.whole_at) = ([self.found[1], None], Some(self.began_at));
        }
        self.from = page.next.unwrap_or_default();
        Ok(page.rows)
    }

    fn earliest(&self) -> Option<Timestamp> {
        self.found.into_iter().flatten().min()
    }
}
