//! How the history of a run is collected, while its clients and its faults go on.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::Plan;
use crate::check::Activity;
use crate::operation::{Micros, Operation, Phase, micros};
use crate::record::{Exit, Fault, History, Nodes};

/// Collects what the clients and the source of faults do, on one clock.
#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    plan: Plan,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    history: History,
    activity: Activity,
    phase: Phase,
    clients: u32,
}

/// A fault that has begun.
#[derive(Debug)]
#[must_use = "a fault that is never ended has no evidence"]
pub struct FaultId(usize);

impl Recorder {
    pub fn new(plan: Plan) -> Self {
        let history = History::new(plan.clone());
        let state =
            State { history, activity: Activity::default(), phase: Phase::Calm, clients: 0 };
        Self(Arc::new(Shared { plan, started: Instant::now(), state: Mutex::new(state) }))
    }

    pub fn plan(&self) -> &Plan {
        &self.0.plan
    }

    pub fn enter(&self, phase: Phase) {
        self.0.state.lock().phase = phase;
    }

    /// Whether enough operations of every kind have succeeded in this phase. A run that waits for
    /// this, before its faults and after them, does not fail just because the machine is slow.
    pub fn is_active(&self) -> bool {
        let state = self.0.state.lock();
        state.activity.shortfalls(self.plan(), state.phase).is_empty()
    }

    pub fn begin_fault(&self, kind: impl Into<String>, detail: impl Into<String>) -> FaultId {
        let (kind, detail) = (kind.into(), detail.into());
        let faults = &mut self.0.state.lock().history.faults;
        faults.push(Fault { kind, detail, begin_us: self.now_us(), ..Fault::default() });
        FaultId(faults.len() - 1)
    }

    /// `evidence` says how the fault is known to have had an effect, if it is.
    pub fn end_fault(&self, id: FaultId, evidence: Option<String>) {
        let fault = &mut self.0.state.lock().history.faults[id.0];
        (fault.end_us, fault.evidence) = (Some(self.now_us()), evidence);
    }

    /// Records how a fault that added or removed nodes came out. An error fails the run.
    pub fn note_resize(&self, id: &FaultId, outcome: Result<(), String>) {
        self.0.state.lock().history.faults[id.0].resize = Some(outcome);
    }

    /// Spreads the clients over these nodes from their next operation on.
    pub fn change_nodes(&self, nodes: Nodes) {
        assert!(!nodes.is_empty(), "clients need a node");
        self.0.state.lock().history.nodes = nodes;
    }

    /// Records that a node stopped unasked, which fails the run.
    pub fn note_exit(&self, node: u32, detail: impl Into<String>) {
        let exit = Exit { node, at_us: self.now_us(), detail: detail.into() };
        self.0.state.lock().history.exits.push(exit);
    }

    /// Everything so far. It can be judged only once the clients have stopped, since a read may
    /// have seen a write that has yet to return.
    pub fn history(&self) -> History {
        self.0.state.lock().history.clone()
    }

    pub(crate) fn now_us(&self) -> Micros {
        micros(self.0.started.elapsed())
    }

    pub(crate) fn node_count(&self) -> usize {
        self.0.state.lock().history.nodes.len()
    }

    /// Seats go round the nodes that there are now.
    pub(crate) fn node_at(&self, seat: usize) -> (u32, SocketAddr) {
        let nodes = &self.0.state.lock().history.nodes;
        let (&id, &address) = nodes.iter().nth(seat % nodes.len()).expect("there is a node");
        (id, address)
    }

    pub(crate) fn phase(&self) -> Phase {
        self.0.state.lock().phase
    }

    pub(crate) fn new_client(&self) -> u32 {
        let mut state = self.0.state.lock();
        state.clients += 1;
        state.clients
    }

    pub(crate) fn record(&self, operation: Operation) {
        let mut state = self.0.state.lock();
        state.activity.count(&operation);
        state.history.operations.push(operation);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Workload;
    use crate::story::Story;

    #[test]
    fn each_phase_has_to_become_active_by_itself() {
        let recorder = Recorder::new(Plan::new("", 7, vec![Workload::Set], Vec::new()));
        let mut story = Story::of(Workload::Set);
        let write = story.write(0..1, 1, 1).history.operations.remove(0);
        assert!(!recorder.is_active());
        (0..100).for_each(|_| recorder.record(write.clone()));
        assert!(recorder.is_active());
        recorder.enter(Phase::Healed);
        assert!(!recorder.is_active());
    }
}
