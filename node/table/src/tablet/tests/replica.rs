//! One tablet without Raft or a disk, which checks its own invariants at every command.

use std::collections::BTreeMap;
use std::sync::Arc;

use cluster_config::Timestamp;
use raftstore::{
    Batch, Direction, KeyRange, Pairs, Position, Slice, Source, StateMachine, StorageError,
};

use crate::Result;
use crate::codec::key;
use crate::codec::row::Body;
use crate::tablet::*;

/// With more rows, checking each after every command would take too long.
const CHECKED_ROWS_MAX: u64 = 300;

pub struct Tablet {
    pub stored: BTreeMap<Vec<u8>, Slice>,
    pub machine: TabletMachine,
    pub at: Position,
    /// The last entry that wrote each key.
    written: BTreeMap<Vec<u8>, u64>,
}

/// Knows when each key was written, as a tree does that has never been flushed.
struct Unflushed<'a>(&'a BTreeMap<Vec<u8>, Slice>, &'a BTreeMap<Vec<u8>, u64>);

impl Source for Unflushed<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        Source::get(self.0, key)
    }

    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        Source::range(self.0, range, direction)
    }

    fn is_unchanged_since(&self, key: &[u8], index: u64) -> bool {
        self.1.get(key).is_none_or(|&last| last <= index)
    }
}

impl Tablet {
    pub fn empty() -> Self {
        let (stored, at, written) = (BTreeMap::new(), Position::default(), BTreeMap::new());
        Self { machine: TabletMachine::open(&stored).unwrap(), stored, at, written }
    }

    pub fn restart(&mut self) {
        self.machine = TabletMachine::open(&self.stored).unwrap();
    }

    pub fn apply(&mut self, command: &Command, stamp: Timestamp) -> Result<Reply> {
        let bytes = command.encode()?.bytes;
        self.at = Position { index: self.at.index + 1, stamp: self.at.stamp.max(stamp) };
        let run = |machine: &mut TabletMachine, source: &dyn Source| {
            let mut batch = Batch::new(source);
            (machine.apply(self.at, &bytes, &mut batch).unwrap(), batch.into_writes())
        };
        let (reply, writes) = run(&mut self.machine, &Unflushed(&self.stored, &self.written));
        if let Command::Sweep(_) = command {
            let restarted = run(&mut TabletMachine::open(&self.stored).unwrap(), &self.stored);
            assert!(restarted == (reply.clone(), writes.clone()), "a restarted replica differs");
        }
        for (key, value) in writes {
            self.written.insert(key.clone(), self.at.index);
            match value {
                Some(value) => self.stored.insert(key, value),
                None => self.stored.remove(&key),
            };
        }
        self.check_state();
        Reply::decode(&reply.into())
    }

    /// A restart would come back to the same, and no row expires sooner than the state says.
    fn check_state(&mut self) {
        let (state, loaded) = (self.state(), TabletState::load(&self.stored).unwrap());
        assert_eq!(*state, TabletState { shortlist: state.shortlist.clone(), ..loaded });
        let policy = state.live_schema().and_then(|schema| schema.ttl.as_ref());
        let Some(policy) = policy.filter(|_| state.rows <= CHECKED_ROWS_MAX) else { return };
        for (key, row) in self.stored.iter().filter(|(key, _)| key::is_row(key)) {
            let Some(expiry) = Body::of_row(row).unwrap().expires_at(policy).unwrap() else {
                continue;
            };
            assert!(state.outlook.earliest <= expiry, "the outlook hides a row");
            let listed = state.shortlist.starting_at(key).next();
            let is_listed =
                listed.is_some_and(|(first, listed)| **first == **key && listed <= expiry);
            assert!(is_listed || state.shortlist.complete_below() <= expiry, "a row is unlisted");
        }
    }

    pub fn state(&mut self) -> Arc<TabletState> {
        self.machine.publish().downcast().unwrap()
    }

    /// Every page of a read, with the tablet's stamp brought up to the request's time.
    pub fn pages(&mut self, mut request: ReadRequest) -> Result<Vec<Page>> {
        let (state, now) = (self.state(), request.context.now);
        let mut pages = Vec::new();
        loop {
            let received = ReadRequest::decode(&request.encode()?.into())?;
            let ReadOutcome::Page(page) = read(&self.stored, &state, now, now, &received)? else {
                panic!("a read at the stamp needs no newer one");
            };
            let more = request.advance(&page);
            pages.push(Page::decode(&page.encode().into())?);
            if !more {
                return Ok(pages);
            }
        }
    }
}
