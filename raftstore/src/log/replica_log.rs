//! One group's log, as raft-rs reads it.
//!
//! Changes take effect here at once, and each returns the [`LogWrite`] that makes it durable.
//! Until that is synced the entries exist only in the cache, and raft-rs may already read them.
//!
//! Invariant: the cache is a suffix of the log, and holds every entry that is not yet synced.

use std::collections::VecDeque;

use cluster_config::TabletId;
use raft::eraftpb::{Entry, HardState, Snapshot, SnapshotMetadata};
use raft::{GetEntriesContext, RaftState, StorageError as Missing};

use super::{Configuration, Log, LogWrite};
use crate::error::fatal;
use crate::proto::stored::{LogState, TermStart};
use crate::{Members, StorageError};

/// Founders start as if one entry had been cut. A member that joins later with an empty log is
/// thus always sent a snapshot.
pub const FOUNDING_INDEX: u64 = 1;
pub const FOUNDING_TERM: u64 = 1;

/// Above this, synced entries leave the cache even if they are yet to be applied.
const CACHE_BYTES: usize = 8 << 20;

pub struct ReplicaLog {
    tablet: TabletId,
    log: Log,
    state: LogState,
    cache: VecDeque<Entry>,
    cache_bytes: usize,
    written_commit: u64,
}

impl ReplicaLog {
    /// The state of a replica that has stored nothing yet. Without `founders` it is blank.
    pub fn first_state(generation: u32, founders: Option<Members>) -> LogState {
        let (index, term) = founders.as_ref().map_or((0, 0), |_| (FOUNDING_INDEX, FOUNDING_TERM));
        let members = founders.unwrap_or_default();
        LogState {
            term,
            commit: index,
            last_index: index,
            terms: vec![term_start(index, term)].into(),
            tree: generation.into(),
            generation,
            configurations: vec![Configuration { index, epoch: 0, members }.to_stored()].into(),
            ..Default::default()
        }
    }

    pub fn open(tablet: TabletId, log: Log, state: LogState) -> Result<Self, StorageError> {
        let (Some(cut), Some(_)) = (state.terms.first(), state.configurations.first()) else {
            return Err(StorageError::Undecodable(format!("state of tablet {tablet}")));
        };
        let (cut, last_index) = (cut.index, state.last_index);
        let last_stored = log.engine.last_index(tablet.0);
        if last_index > cut && last_stored < Some(last_index) {
            return Err(StorageError::LogDamaged(format!("tablet {tablet} lacks entries")));
        }
        // raft-engine forgets a cut once its file is purged, and entries that it had copied aside
        // then come back. So only the state says where the log starts and ends, and leftovers
        // that would leave a gap before the next entry are cut again.
        if last_stored.is_some_and(|last| last < cut) {
            log.write_now(tablet, &LogWrite::Cut { state: state.clone(), through: cut })?;
        }
        let written_commit = state.commit;
        Ok(Self { tablet, log, state, cache: VecDeque::new(), cache_bytes: 0, written_commit })
    }

    /// Whether the log can carry on from a tree whose last entry is `applied`.
    pub fn continues(&self, applied: u64) -> bool {
        (self.cut_index()..=self.state.last_index).contains(&applied)
    }

    /// A commit alone is written late, so after a restart the tree may know of a later one.
    pub fn raise_commit(&mut self, applied: u64) {
        self.state.commit = self.state.commit.max(applied);
    }

    /// It has never had a tree or an entry, and waits for a snapshot.
    pub fn is_blank(&self) -> bool {
        self.state.last_index == 0
    }

    pub fn is_damaged(&self) -> bool {
        self.state.damaged
    }

    /// Takes effect on disk with the next write.
    pub fn set_damaged(&mut self, is_damaged: bool) {
        self.state.damaged = is_damaged;
    }

    /// The number of the folder that holds the replica's tree.
    pub fn tree(&self) -> u64 {
        self.state.tree
    }

    /// Takes effect on disk with the next write.
    pub fn set_tree(&mut self, tree: u64) {
        (self.state.tree, self.state.damaged) = (tree, false);
    }

    /// The latest that is known to be committed.
    pub fn configuration(&self) -> Configuration {
        Configuration::from_stored(&self.state.configurations[0])
    }

    /// Moves on to the next configuration, if that is among the entries up to `committed`.
    pub fn next_configuration(&mut self, committed: u64) -> Option<Configuration> {
        self.state.configurations.get(1).filter(|next| next.index <= committed)?;
        self.state.configurations.remove(0);
        Some(self.configuration())
    }

    /// Whether a restart now would fall back to an older configuration.
    pub fn has_unwritten_configuration(&self) -> bool {
        let unwritten = self.written_commit + 1..=self.state.commit;
        self.state.configurations.iter().any(|it| unwritten.contains(&it.index))
    }

    /// What was appended since the last cut.
    pub fn uncut_bytes(&self) -> u64 {
        self.state.uncut_bytes
    }

    /// The last entry that is gone.
    pub fn cut_index(&self) -> u64 {
        self.state.terms[0].index
    }

    pub fn set_hard_state(&mut self, hard: &HardState) {
        (self.state.term, self.state.vote, self.state.commit) = (hard.term, hard.vote, hard.commit);
    }

    pub fn append(&mut self, entries: Vec<Entry>) -> LogWrite {
        self.remember(&entries);
        LogWrite::Append { state: self.state_to_write(), entries }
    }

    /// Replaces the log by a snapshot, and the entries after it.
    pub fn restart(
        &mut self,
        at: &SnapshotMetadata,
        configuration: &Configuration,
        entries: Vec<Entry>,
    ) -> LogWrite {
        self.state.terms = vec![term_start(at.index, at.term)].into();
        self.state.configurations = vec![configuration.to_stored()].into();
        self.state.last_index = at.index;
        self.state.uncut_bytes = 0;
        self.cache.clear();
        self.cache_bytes = 0;
        self.remember(&entries);
        LogWrite::Restart { state: self.state_to_write(), entries }
    }

    /// Records the commit index, if no other write has. Raft does not need that, but a replica
    /// that restarts without a majority can then serve relaxed reads of its last entries.
    pub fn write_commit(&mut self) -> Option<LogWrite> {
        (self.state.commit > self.written_commit).then(|| self.append(Vec::new()))
    }

    fn state_to_write(&mut self) -> LogState {
        self.written_commit = self.state.commit;
        self.state.clone()
    }

    fn remember(&mut self, entries: &[Entry]) {
        let Some(first) = entries.first() else { return };
        assert!(self.cut_index() < first.index && first.index <= self.state.last_index + 1);
        while let Some(replaced) = self.cache.pop_back_if(|entry| entry.index >= first.index) {
            self.cache_bytes -= replaced.data.len();
        }
        self.state.terms.retain(|start| start.index < first.index);
        self.state.configurations.retain(|it| it.index < first.index);
        for entry in entries {
            if let Some(configuration) = Configuration::in_entry(entry) {
                self.state.configurations.push(configuration.to_stored());
            }
            if self.state.terms.last().is_none_or(|start| start.term != entry.term) {
                self.state.terms.push(term_start(entry.index, entry.term));
            }
            self.state.last_index = entry.index;
            self.cache_bytes += entry.data.len();
            self.state.uncut_bytes += size_of_entry(entry) as u64;
            self.cache.push_back(entry.clone());
        }
    }

    /// `None` if the log was already cut that far.
    pub fn cut(&mut self, through: u64) -> Option<LogWrite> {
        let term = self.term_at(through).filter(|_| through > self.cut_index())?;
        self.state.terms.retain(|start| start.index > through);
        self.state.terms.insert(0, term_start(through, term));
        self.trim_cache(through, through);
        self.state.uncut_bytes = 0;
        Some(LogWrite::Cut { state: self.state_to_write(), through })
    }

    /// Frees the entries that nobody should need again, and more if the cache is large.
    pub fn trim_cache(&mut self, unneeded: u64, synced: u64) {
        loop {
            let through = if self.cache_bytes > CACHE_BYTES { synced } else { unneeded };
            let Some(freed) = self.cache.pop_front_if(|entry| entry.index <= through) else {
                return;
            };
            self.cache_bytes -= freed.data.len();
        }
    }

    /// Gives back the room that the cache once needed.
    pub fn shrink_cache(&mut self) {
        self.cache.shrink_to_fit();
    }

    pub fn term_at(&self, index: u64) -> Option<u64> {
        let start = self.state.terms.iter().rfind(|start| start.index <= index)?;
        (index <= self.state.last_index).then_some(start.term)
    }

    /// Entries from `low`, and before `high`: at least one, and then as many as fit.
    pub fn read(&self, low: u64, high: u64, max_bytes: usize) -> Vec<Entry> {
        let cached_from = self.cache.front().map_or(self.state.last_index + 1, |entry| entry.index);
        let mut entries = Vec::new();
        if low < high.min(cached_from) {
            let stored =
                self.log.engine.entries(self.tablet.0, low..high.min(cached_from), max_bytes);
            entries = stored.unwrap_or_else(|error| fatal("reading the Raft log", error.into()));
        }
        let Some(skipped) = (low + entries.len() as u64).checked_sub(cached_from) else {
            return entries;
        };
        let mut bytes: usize = entries.iter().map(size_of_entry).sum();
        for entry in self.cache.iter().skip(skipped as usize) {
            bytes += size_of_entry(entry);
            if entry.index >= high || (bytes > max_bytes && !entries.is_empty()) {
                break;
            }
            entries.push(entry.clone());
        }
        entries
    }

    /// Describes the tree as of `index`, which must not be older than the configuration.
    pub fn snapshot_at(&self, index: u64) -> Option<Snapshot> {
        let configuration = self.configuration();
        let mut snapshot = Snapshot { data: configuration.to_bytes(), ..Default::default() };
        let metadata = snapshot.mut_metadata();
        (metadata.index, metadata.term) = (index, self.term_at(index)?);
        metadata.set_conf_state(configuration.members.conf_state());
        Some(snapshot)
    }
}

fn term_start(index: u64, term: u64) -> TermStart {
    TermStart { index, term, ..Default::default() }
}

pub fn size_of_entry(entry: &Entry) -> usize {
    entry.context.len() + entry.data.len()
}

impl raft::Storage for ReplicaLog {
    fn initial_state(&self) -> raft::Result<RaftState> {
        let LogState { term, vote, commit, .. } = self.state;
        let hard = HardState { term, vote, commit, ..Default::default() };
        Ok(RaftState::new(hard, self.configuration().members.conf_state()))
    }

    fn entries(
        &self,
        low: u64,
        high: u64,
        max_bytes: impl Into<Option<u64>>,
        _: GetEntriesContext,
    ) -> raft::Result<Vec<Entry>> {
        if low <= self.cut_index() {
            return Err(Missing::Compacted.into());
        }
        let max_bytes = max_bytes.into().and_then(|bytes| bytes.try_into().ok());
        Ok(self.read(low, high, max_bytes.unwrap_or(usize::MAX)))
    }

    fn term(&self, index: u64) -> raft::Result<u64> {
        let missing =
            if index < self.cut_index() { Missing::Compacted } else { Missing::Unavailable };
        self.term_at(index).ok_or(missing.into())
    }

    fn first_index(&self) -> raft::Result<u64> {
        Ok(self.cut_index() + 1)
    }

    fn last_index(&self) -> raft::Result<u64> {
        Ok(self.state.last_index)
    }

    /// Only starts a transfer, which then describes what it really streams.
    fn snapshot(&self, _: u64, _: u64) -> raft::Result<Snapshot> {
        self.snapshot_at(self.cut_index()).ok_or(Missing::SnapshotTemporarilyUnavailable.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SystemDisk;

    const TABLET: TabletId = TabletId(7);

    fn reopen(log: &Log) -> ReplicaLog {
        let founded = || ReplicaLog::first_state(0, Some(Members::default()));
        let state = log.state(TABLET).unwrap().unwrap_or_else(founded);
        ReplicaLog::open(TABLET, log.clone(), state).unwrap()
    }

    fn sync(log: &Log, write: &LogWrite) {
        log.write_now(TABLET, write).unwrap();
    }

    fn entry(index: u64, term: u64) -> Entry {
        Entry { index, term, data: format!("{index}@{term}").into(), ..Default::default() }
    }

    #[test]
    fn it_reads_as_a_plain_list_through_overwrites_cuts_snapshots_and_restarts() {
        let dir = tempfile::tempdir().unwrap();
        let log = Log::open(&SystemDisk, dir.path(), 1 << 20).unwrap();
        let mut replica = reopen(&log);
        // Its first element stands for the cut.
        let mut model = vec![entry(FOUNDING_INDEX, FOUNDING_TERM)];
        let mut random = fastrand::Rng::with_seed(3);
        for step in 0..400 {
            let term = 2 + step / 5;
            let at = random.usize(..model.len());
            let index = model[at].index;
            match random.u8(..12) {
                0 => {
                    replica.cut(index).inspect(|write| sync(&log, write));
                    model.drain(..at);
                }
                1 => {
                    let to = SnapshotMetadata { index: index + 9, term, ..Default::default() };
                    sync(&log, &replica.restart(&to, &Configuration::default(), Vec::new()));
                    model = vec![entry(to.index, term)];
                }
                2 => replica = reopen(&log),
                3 | 4 => replica.trim_cache(index, index),
                kind => {
                    model.truncate(if kind == 5 { at + 1 } else { model.len() });
                    let next = model.last().unwrap().index + 1;
                    let added: Vec<_> = (next..next + 3).map(|index| entry(index, term)).collect();
                    model.extend(added.clone());
                    sync(&log, &replica.append(added));
                }
            }
            let (cut, last) = (model[0].index, model.last().unwrap().index);
            assert_eq!(replica.read(cut + 1, last + 1, usize::MAX), model[1..]);
            assert_eq!(replica.read(cut + 1, last + 1, 0), model[1..model.len().min(2)]);
            assert!(model.iter().all(|entry| replica.term_at(entry.index) == Some(entry.term)));
            assert_eq!((replica.term_at(cut - 1), replica.term_at(last + 1)), (None, None));
        }
    }

    #[test]
    fn entries_that_return_after_their_cut_was_purged_are_ignored() {
        // What returns ends either before the cut, or after it with entries that were replaced.
        for copied_through in [3, 9] {
            let dir = tempfile::tempdir().unwrap();
            let log = Log::open(&SystemDisk, dir.path(), 1 << 20).unwrap();
            let mut replica = reopen(&log);
            sync(
                &log,
                &replica.append((2..=copied_through).map(|index| entry(index, 2)).collect()),
            );
            replica.append(vec![entry(4, 3), entry(5, 3)]);
            let Some(LogWrite::Cut { state, .. }) = replica.cut(5) else { panic!("no cut") };
            sync(&log, &LogWrite::Append { state, entries: Vec::new() });

            let mut replica = reopen(&log);
            assert_eq!((replica.term_at(5), replica.term_at(6)), (Some(3), None));
            sync(&log, &replica.append(vec![entry(6, 3)]));
            assert_eq!(reopen(&log).read(6, 7, usize::MAX), [entry(6, 3)]);
        }
    }

    #[test]
    fn a_tree_that_is_older_than_the_cut_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let log = Log::open(&SystemDisk, dir.path(), 1 << 20).unwrap();
        let mut replica = reopen(&log);
        sync(&log, &replica.append(vec![entry(2, 2), entry(3, 2)]));
        sync(&log, &replica.cut(3).unwrap());
        assert_eq!([2, 3, 4].map(|applied| reopen(&log).continues(applied)), [false, true, false]);
    }

    #[test]
    fn a_configuration_counts_once_it_is_committed_and_goes_with_a_replaced_entry() {
        let dir = tempfile::tempdir().unwrap();
        let log = Log::open(&SystemDisk, dir.path(), 1 << 20).unwrap();
        let change = |index, term, epoch| {
            let members = Members { voters: vec![cluster_config::ReplicaId(1)], learners: vec![] };
            Entry { index, term, ..members.into_entry(epoch, &Members::default()) }
        };
        let mut replica = reopen(&log);
        sync(&log, &replica.append(vec![change(2, 2, 7), change(3, 2, 8)]));
        sync(&log, &replica.append(vec![entry(3, 3), change(4, 3, 9)]));

        let mut replica = reopen(&log);
        let mut next = |commit| replica.next_configuration(commit).map(|it| (it.index, it.epoch));
        assert_eq!([1, 3, 3, 4].map(&mut next), [None, Some((2, 7)), None, Some((4, 9))]);
    }
}
