//! Counts a port's connections, and decides which stranger must go for a newcomer.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

/// Time to log in before a newcomer may take the place. Without it, the clients of a large pool
/// that starts would push each other out.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Of those that were admitted.
    pub connections: usize,
    pub strangers: usize,
    /// From being accepted to being admitted.
    pub handshake: Duration,
}

/// Rises in the order of arrival.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

pub struct Lobby<S> {
    strangers: BTreeMap<Ticket, (Instant, S)>,
    strangers_max: usize,
    last_ticket: Ticket,
    free_seats: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Room<S> {
    Free,
    /// Once this stranger has left.
    InPlaceOf(S),
    NotBefore(Instant),
}

impl<S: Clone> Lobby<S> {
    /// The strangers of four ports get at most a quarter of `open_files`, since storage cannot
    /// go on without descriptors.
    pub fn new(limits: Limits, open_files: usize) -> Self {
        Self {
            strangers: BTreeMap::new(),
            strangers_max: (open_files / 16).min(limits.strangers).max(1),
            last_ticket: Ticket::default(),
            free_seats: limits.connections,
        }
    }

    pub fn room(&self, now: Instant) -> Room<S> {
        match self.strangers.values().next() {
            Some((arrived, oldest)) if self.strangers.len() >= self.strangers_max => {
                match *arrived + GRACE {
                    end if now < end => Room::NotBefore(end),
                    _ => Room::InPlaceOf(oldest.clone()),
                }
            }
            _ => Room::Free,
        }
    }

    pub fn enter(&mut self, stranger: S, now: Instant) -> Ticket {
        assert!(self.strangers.len() < self.strangers_max, "there was no room");
        self.last_ticket.0 += 1;
        self.strangers.insert(self.last_ticket, (now, stranger));
        self.last_ticket
    }

    pub fn free_seats(&self) -> usize {
        self.free_seats
    }

    pub fn has_seat(&self) -> bool {
        self.free_seats > 0
    }

    /// Whether it has a seat now. If not, it stays a stranger.
    pub fn seat(&mut self, ticket: Ticket) -> bool {
        if self.has_seat() && self.strangers.remove(&ticket).is_some() {
            self.free_seats -= 1;
        }
        !self.strangers.contains_key(&ticket)
    }

    /// Once for each ticket.
    pub fn leave(&mut self, ticket: Ticket) {
        if self.strangers.remove(&ticket).is_none() {
            self.free_seats += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits { connections: 1, strangers: 3, handshake: Duration::MAX };

    #[test]
    fn the_oldest_stranger_makes_room_once_it_has_had_its_chance() {
        let (mut lobby, now) = (Lobby::new(LIMITS, 32), Instant::now());
        let first = lobby.enter("first", now);
        assert_eq!(lobby.room(now + GRACE), Room::Free);
        lobby.enter("second", now + GRACE / 2);
        assert_eq!(lobby.room(now + GRACE / 2), Room::NotBefore(now + GRACE));
        assert_eq!(lobby.room(now + GRACE), Room::InPlaceOf("first"));

        assert!(lobby.seat(first));
        lobby.enter("third", now + GRACE);
        assert_eq!(lobby.room(now + 9 * GRACE), Room::InPlaceOf("second"));
    }

    #[test]
    fn only_the_admitted_hold_seats() {
        let (mut lobby, now) = (Lobby::new(LIMITS, 1024), Instant::now());
        let [first, second, third] = [(); 3].map(|()| lobby.enter((), now));
        assert_ne!(lobby.room(now), Room::Free);
        assert!(lobby.seat(second) && lobby.seat(second) && !lobby.seat(first));
        lobby.leave(first);
        assert!(!lobby.has_seat());
        lobby.leave(second);
        assert!(lobby.seat(third));
    }
}
