//! Group commit: one thread writes whatever all groups have queued, and syncs it once.
//!
//! The queue needs no limit of its own. A leader bounds its unanswered proposals, and a follower
//! is sent only a window of entries beyond those it has synced.

use std::thread::{self, JoinHandle};

use cluster_config::TabletId;
use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use raft_engine::LogBatch;

use super::{Ledger, Log, LogWrite};
use crate::StorageError;
use crate::error::fatal;
use crate::failpoints::{self, AFTER_SYNC, BEFORE_SYNC, BUG_SKIP_SYNC};

/// A batch takes no further write once it is this large, so that one sync stays short.
const BATCH_BYTES: usize = 4 << 20;

type OnSynced = Box<dyn FnOnce() + Send>;

enum Job {
    Write(TabletId, LogWrite, OnSynced),
    Stop,
}

pub struct LogWriter {
    jobs: Sender<Job>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl LogWriter {
    pub fn start(log: Log, mut ledger: Ledger) -> Result<Self, StorageError> {
        let (jobs, queue) = crossbeam_channel::unbounded();
        let thread = thread::Builder::new().name("log-writer".into()).spawn(move || {
            run(&log, &mut ledger, &queue)
                .unwrap_or_else(|error| fatal("writing the Raft log", error));
        })?;
        Ok(Self { jobs, thread: Mutex::new(Some(thread)) })
    }

    /// Writes are synced, and reported, in the order of these calls. After [`Self::stop`] they are
    /// dropped unreported.
    pub fn write(&self, tablet: TabletId, write: LogWrite, synced: impl FnOnce() + Send + 'static) {
        self.jobs.send(Job::Write(tablet, write, Box::new(synced))).ok();
    }

    /// Blocks until the thread has ended.
    pub fn stop(&self) {
        self.jobs.send(Job::Stop).ok();
        if let Some(thread) = self.thread.lock().take() {
            thread.join().ok();
        }
    }
}

fn run(log: &Log, ledger: &mut Ledger, queue: &Receiver<Job>) -> Result<(), StorageError> {
    let mut batch = LogBatch::default();
    let mut waiting: Vec<OnSynced> = Vec::new();
    while let Ok(first) = queue.recv() {
        for job in std::iter::once(first).chain(queue.try_iter()) {
            let Job::Write(tablet, write, synced) = job else { return Ok(()) };
            write.add_to(tablet, &mut batch)?;
            ledger.count(tablet, &write);
            waiting.push(synced);
            if batch.approximate_size() >= BATCH_BYTES {
                break;
            }
        }
        failpoints::hit(BEFORE_SYNC);
        ledger.add_to(&mut batch)?;
        let syncs = !failpoints::hit(BUG_SKIP_SYNC);
        log.engine.write(&mut batch, syncs)?;
        failpoints::hit(AFTER_SYNC);
        waiting.drain(..).for_each(|synced| synced());
        if syncs {
            ledger.note_synced()?;
        }
    }
    Ok(())
}
