//! Runs scripts side by side, each with a client, its own random numbers and a pace.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::client::Client;
use super::door::Door;
use crate::operation::{Action, Operation};
use crate::{Recorder, Workload};

/// A dead node refuses at once, and would otherwise fill the history.
const REST_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub struct Cast {
    stage: Arc<Stage>,
    door: Option<Door>,
    rng: Rng,
    scripts: JoinSet<()>,
}

struct Stage {
    recorder: Recorder,
    has_stopped: AtomicBool,
    last_unique: AtomicU64,
}

pub struct Player {
    pub client: Client,
    pub rng: Rng,
    stage: Arc<Stage>,
}

impl Cast {
    pub fn new(recorder: &Recorder, door: Option<Door>) -> Self {
        let stage =
            Stage { recorder: recorder.clone(), has_stopped: false.into(), last_unique: 0.into() };
        let rng = Rng::with_seed(recorder.plan().seed);
        Self { stage: Arc::new(stage), door, rng, scripts: JoinSet::new() }
    }

    pub fn nodes(&self) -> usize {
        self.stage.recorder.plan().nodes.len()
    }

    /// Starts `count` players of one script, which learns each one's number from 0. They are dealt
    /// out to the nodes in turn, so that as many as there are nodes cover all of them.
    pub fn add<F>(&mut self, workload: Workload, count: usize, script: impl Fn(Player, u64) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        for number in 0..count as u64 {
            let mut client = Client::new(&self.stage.recorder, workload, self.scripts.len());
            client.door = self.door;
            let player = Player { client, rng: self.rng.fork(), stage: self.stage.clone() };
            self.scripts.spawn(script(player, number));
        }
    }

    pub async fn stop(self) {
        self.stage.has_stopped.store(true, Ordering::Relaxed);
        self.scripts.join_all().await;
    }
}

impl Player {
    pub fn recorder(&self) -> &Recorder {
        &self.stage.recorder
    }

    /// Rests for `pauses` times the plan's pause on average, and says whether to go on.
    pub async fn rest(&mut self, pauses: f64) -> bool {
        sleep(self.recorder().plan().pause.mul_f64(pauses * (0.5 + self.rng.f64()))).await;
        !self.stage.has_stopped.load(Ordering::Relaxed)
    }

    /// A number that is higher than any given out before, and never zero.
    pub fn unique(&self) -> u64 {
        self.stage.last_unique.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Moves to another node, if there is one.
    pub fn hop(&mut self) {
        let nodes = self.recorder().node_count();
        self.client.seat += self.rng.usize(1..nodes.max(2));
    }

    pub async fn perform(&mut self, action: Action) -> Operation {
        let operation = self.client.perform(action).await;
        if !operation.is_ok() {
            sleep(REST_AFTER_FAILURE).await;
        }
        operation
    }

    /// For a client whose job is to keep the majority busy.
    pub async fn perform_or_hop(&mut self, action: Action) -> Operation {
        let operation = self.perform(action).await;
        if !operation.is_ok() {
            self.hop();
        }
        operation
    }
}
