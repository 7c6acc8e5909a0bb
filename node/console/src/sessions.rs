//! Who is logged in to this node's console.
//!
//! A session holds no right, only who it is. When there are too many, one goes from whoever has
//! the most, so neither an account nor a tenant can log out another by logging in often.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use table::access::{Principal, Verifier};
use tokio::time::Instant;

const SESSIONS_MAX: usize = 1024;
const PER_ACCOUNT_MAX: usize = 32;
const IDLE_MAX: Duration = Duration::from_secs(30 * 60);
const AGE_MAX: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone)]
pub struct Session {
    pub who: Principal,
    /// Of the password that it logged in with. It ends when the account has another.
    pub verifier: Option<Verifier>,
    /// Such a session may rest on the trust in loopback, so it works from nowhere else.
    pub is_local: bool,
}

struct Entry {
    session: Session,
    began: Instant,
    used: Instant,
}

impl Entry {
    fn is_alive(&self, now: Instant) -> bool {
        now < self.used + IDLE_MAX && now < self.began + AGE_MAX
    }
}

/// By token.
#[derive(Default)]
pub struct Sessions(HashMap<String, Entry>);

impl Sessions {
    pub fn open(&mut self, token: String, session: Session, now: Instant) {
        self.0.retain(|_, entry| entry.is_alive(now));
        if let Some(displaced) = self.displaced_by(&session.who) {
            self.0.remove(&displaced);
        }
        self.0.insert(token, Entry { session, began: now, used: now });
    }

    pub fn find(&mut self, token: &str, now: Instant) -> Option<Session> {
        let entry = self.0.get_mut(token).filter(|entry| entry.is_alive(now))?;
        entry.used = now;
        Some(entry.session.clone())
    }

    pub fn close(&mut self, token: &str) {
        self.0.remove(token);
    }

    fn displaced_by(&self, who: &Principal) -> Option<String> {
        let own: Vec<_> = self.0.iter().filter(|(_, it)| it.session.who == *who).collect();
        if own.len() >= PER_ACCOUNT_MAX {
            return Some(own.into_iter().min_by_key(|(_, it)| it.used)?.0.clone());
        }
        if self.0.len() < SESSIONS_MAX {
            return None;
        }
        let mut by_tenant = HashMap::<_, usize>::new();
        self.0.values().for_each(|it| *by_tenant.entry(it.session.who.tenant).or_default() += 1);
        let rank = |it: &Entry| (Reverse(by_tenant[&it.session.who.tenant]), it.used);
        Some(self.0.iter().min_by_key(|(_, it)| rank(it))?.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use cluster_config::TenantId;

    use super::*;

    fn session(tenant: u64, user: impl ToString) -> Session {
        let (tenant, user) = (TenantId(tenant), user.to_string().into());
        Session {
            who: Principal { tenant, user, id: Default::default() },
            verifier: None,
            is_local: true,
        }
    }

    #[test]
    fn a_session_ends_when_it_is_idle_or_old() {
        let (mut sessions, began) = (Sessions::default(), Instant::now());
        sessions.open("idle".into(), session(1, "a"), began);
        sessions.open("busy".into(), session(1, "a"), began);
        let quarters = (1..).map(|quarter| began + IDLE_MAX / 2 * quarter);
        assert_eq!(quarters.take_while(|&now| sessions.find("busy", now).is_some()).count(), 47);
        assert!(sessions.find("idle", began + IDLE_MAX).is_none());
    }

    #[test]
    fn a_flood_of_logins_displaces_only_its_own() {
        let (mut sessions, began) = (Sessions::default(), Instant::now());
        let later = began + Duration::from_secs(1);
        sessions.open("colleague".into(), session(2, "b"), began);
        sessions.open("neighbour".into(), session(3, "a"), began);
        (0..100).for_each(|n| sessions.open(format!("a{n}"), session(2, "a"), later));
        assert_eq!(sessions.0.len(), PER_ACCOUNT_MAX + 2);
        assert!(sessions.find("colleague", began).is_some());
        (0..1100).for_each(|n| sessions.open(n.to_string(), session(2, n), later));
        assert_eq!(sessions.0.len(), SESSIONS_MAX);
        assert!(sessions.find("neighbour", later).is_some());
    }
}
