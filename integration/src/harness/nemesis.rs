//! The course of a run: calm, then one fault after another with a rest between, then healed.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use history::{Phase, Recorder};
use tokio::time::{Instant, sleep, sleep_until};

use super::fault::Fault;
use super::resize::Resizer;
use super::stage::Stage;
use super::strike::{Strike, tally};
use super::{Progress, Run};
use crate::POLL_INTERVAL;

/// After this long, the checker is left to say what was missing.
const ACTIVITY_TIMEOUT: Duration = Duration::from_secs(60);
const REST_MS: std::ops::Range<u64> = 500..1_500;
/// A fault can miss, as when no snapshot turns out to be needed.
const TRIES_MAX: u32 = 4;

pub struct Nemesis<'a> {
    pub run: &'a Run,
    pub stage: &'a mut Stage,
    pub recorder: &'a Recorder,
    pub progress: Progress<'a>,
}

impl Nemesis<'_> {
    /// Returns whether every node is up at the end.
    pub async fn play(mut self) -> Result<bool> {
        self.await_activity().await;
        let end = Instant::now() + self.run.duration;
        if self.run.faults.is_empty() {
            sleep_until(end).await;
            return self.stage.restore(self.recorder).await;
        }
        self.recorder.enter(Phase::Faults);
        let mut rng = Rng::with_seed(self.run.seed);
        // The first round is played to its end, so that every fault has its turn.
        let mut owed = VecDeque::from_iter(self.round(&mut rng).into_iter().map(|it| (it, 1)));
        let mut extra = Vec::new();
        while !owed.is_empty() || Instant::now() < end {
            if extra.is_empty() {
                extra = self.round(&mut rng);
            }
            let next = owed.pop_front().or_else(|| Some((extra.pop()?, TRIES_MAX)));
            let Some((fault, tries)) = next else { break };
            let Some(landed) = self.inject(fault, rng.fork()).await? else { return Ok(false) };
            if !landed && tries < TRIES_MAX {
                owed.push_back((fault, tries + 1));
            }
            sleep(Duration::from_millis(rng.u64(REST_MS))).await;
        }
        self.recorder.enter(Phase::Healed);
        self.await_activity().await;
        self.stage.restore(self.recorder).await
    }

    fn round(&self, rng: &mut Rng) -> Vec<Fault> {
        let mut faults = self.run.faults.clone();
        rng.shuffle(&mut faults);
        faults
    }

    /// Whether the fault landed, or `None` if the cluster does not recover from it.
    async fn inject(&mut self, fault: Fault, rng: Rng) -> Result<Option<bool>> {
        // A node that has stopped since the last fault must not pass for a victim of this one.
        if !self.stage.restore(self.recorder).await? {
            return Ok(None);
        }
        self.stage.turn_page()?;
        let (id, target, evidence) = match fault {
            Fault::Member(resize) => {
                let Self { stage, recorder, run, .. } = self;
                let target = format!("{} nodes", stage.nodes().len());
                let id = recorder.begin_fault(fault.to_string(), &target);
                let landed =
                    Resizer { stage, recorder, founders: run.nodes, rng }.land(resize).await;
                recorder
                    .note_resize(&id, landed.as_ref().map(drop).map_err(|it| format!("{it:#}")));
                let Ok(evidence) = landed else {
                    // A crash may be why the change failed.
                    stage.call_roll(recorder)?;
                    recorder.end_fault(id, None);
                    return Ok(None);
                };
                (id, target, evidence)
            }
            _ => {
                let strike = Strike::aim(fault, &self.stage.cluster.status().await?, rng);
                let target = strike.target();
                let id = self.recorder.begin_fault(fault.to_string(), &target);
                (id, target, strike.land(self.stage).await?)
            }
        };
        let is_whole = self.stage.restore(self.recorder).await?;

        let count = |text| self.stage.count_in_logs(text).map(|count| count as u64);
        let consequences = tally(&[
            (count("became the leader")?, "elections won"),
            (count("installed a snapshot")?, "snapshots installed"),
        ]);
        let evidence =
            evidence.map(|it| consequences.into_iter().fold(it, |a, b| format!("{a}; {b}")));
        let (landed, outcome) = (evidence.is_some(), evidence.as_deref().unwrap_or("no effect"));
        (self.progress)(&format!("{fault} on {target}: {outcome}"));
        self.recorder.end_fault(id, evidence);
        self.stage.turn_page()?;
        Ok(is_whole.then_some(landed))
    }

    async fn await_activity(&self) {
        let deadline = Instant::now() + ACTIVITY_TIMEOUT;
        while !self.recorder.is_active() && Instant::now() < deadline {
            sleep(POLL_INTERVAL).await;
        }
    }
}
