//! The queries that are waiting for their clients to ask for another page.
//!
//! Each pins a snapshot, and the Go client never says that it has lost interest. So a cursor is
//! dropped after a while, or sooner to make room. It is the owner of the most that loses one, and
//! the one that it has left alone for longest.

use std::collections::HashMap;
use std::time::Duration;

use table::access::Principal;
use tokio::time::Instant;

pub const IDLE_MAX: Duration = Duration::from_secs(60);
const COUNT_MAX: usize = 1024;
const BYTES_MAX: usize = 256 << 20;

/// Random, so that one from before a restart names nothing. Clients take 0 for none, and keep it
/// signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CursorId(pub u64);

impl CursorId {
    pub fn random() -> Self {
        Self(fastrand::u64(1..1 << 63))
    }
}

pub struct Cursors<T>(HashMap<CursorId, Kept<T>>);

struct Kept<T> {
    cursor: T,
    owner: Principal,
    bytes: usize,
    since: Instant,
}

impl<T> Default for Cursors<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Cursors<T> {
    /// Returns those that had to make room.
    pub fn keep(
        &mut self,
        id: CursorId,
        owner: Principal,
        cursor: T,
        bytes: usize,
        now: Instant,
    ) -> Vec<T> {
        let mut evicted = Vec::new();
        while (self.0.len() >= COUNT_MAX || self.bytes() + bytes > BYTES_MAX)
            && let Some(victim) = self.victim().and_then(|id| self.0.remove(&id))
        {
            evicted.push(victim.cursor);
        }
        self.0.insert(id, Kept { cursor, owner, bytes, since: now });
        evicted
    }

    /// Another owner's is as unknown as one that is gone.
    pub fn take(&mut self, id: CursorId, owner: &Principal) -> Option<T> {
        self.0.get(&id).filter(|kept| kept.owner == *owner)?;
        self.0.remove(&id).map(|kept| kept.cursor)
    }

    pub fn take_abandoned(&mut self, now: Instant) -> Vec<T> {
        let abandoned = self.0.extract_if(|_, kept| kept.since + IDLE_MAX <= now);
        abandoned.map(|(_, kept)| kept.cursor).collect()
    }

    fn bytes(&self) -> usize {
        self.0.values().map(|kept| kept.bytes).sum()
    }

    fn victim(&self) -> Option<CursorId> {
        let mut shares = HashMap::<_, usize>::new();
        for kept in self.0.values() {
            *shares.entry(&kept.owner).or_default() += kept.bytes.max(BYTES_MAX / COUNT_MAX);
        }
        let (greediest, _) = shares.into_iter().max_by_key(|(_, share)| *share)?;
        let own = self.0.iter().filter(|(_, kept)| kept.owner == *greediest);
        own.min_by_key(|(_, kept)| kept.since).map(|(id, _)| *id)
    }
}

#[cfg(test)]
mod tests {
    use cluster_config::TenantId;

    use super::*;

    fn owner(tenant: u64) -> Principal {
        Principal { tenant: TenantId(tenant), user: "root".into(), id: Default::default() }
    }

    #[test]
    fn a_cursor_is_its_owners_alone_until_it_has_been_idle_for_too_long() {
        let (mut cursors, start) = (Cursors::default(), Instant::now());
        cursors.keep(CursorId(1), owner(1), "left", 0, start);
        cursors.keep(CursorId(2), owner(1), "used", 0, start);
        assert_eq!(cursors.take(CursorId(2), &owner(2)), None);
        let used = cursors.take(CursorId(2), &owner(1)).unwrap();
        cursors.keep(CursorId(2), owner(1), used, 0, start + IDLE_MAX / 2);
        assert!(cursors.take_abandoned(start + IDLE_MAX / 2).is_empty());
        assert_eq!(cursors.take_abandoned(start + IDLE_MAX), ["left"]);
        assert_eq!(cursors.take(CursorId(2), &owner(1)), Some("used"));
    }

    #[test]
    fn whoever_holds_the_most_makes_room_with_its_oldest() {
        for (bytes, fitting) in [(0, COUNT_MAX as u64), (BYTES_MAX / 8, 8)] {
            let (mut cursors, start) = (Cursors::default(), Instant::now());
            let mut keep = |id: u64, tenant| {
                cursors.keep(
                    CursorId(id),
                    owner(tenant),
                    id,
                    bytes,
                    start + Duration::from_millis(id),
                )
            };
            assert!(keep(1, 1).is_empty());
            assert!((2..=fitting).all(|id| keep(id, 2).is_empty()));
            assert_eq!(keep(fitting + 1, 2), [2]);
            assert_eq!(keep(fitting + 2, 1), [3]);
        }
    }
}
