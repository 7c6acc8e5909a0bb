//! The history of a run: how it is collected, and its form on disk.
//!
//! A file holds one JSON object a line. The first is the plan.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Plan;
use crate::check::Activity;
use crate::operation::{Micros, Operation, Phase, micros};

/// The SQL address of each node, by its id.
pub type Nodes = BTreeMap<u32, SocketAddr>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History {
    pub(crate) plan: Plan,
    /// Those of the plan, until nodes are added or removed.
    pub(crate) nodes: Nodes,
    pub(crate) operations: Vec<Operation>,
    pub(crate) faults: Vec<Fault>,
    pub(crate) exits: Vec<Exit>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: String,
    pub detail: String,
    pub begin_us: Micros,
    pub end_us: Option<Micros>,
    /// What showed that the fault had an effect.
    pub evidence: Option<String>,
    /// If it added or removed nodes: whether the cluster completed that, or why not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resize: Option<Result<(), String>>,
}

/// A node stopped, and no fault had asked it to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub node: u32,
    pub at_us: Micros,
    pub detail: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Plan(Plan),
    Nodes(Nodes),
    Fault(Fault),
    Exit(Exit),
    Operation(Operation),
}

impl History {
    pub(crate) fn new(plan: Plan) -> Self {
        let nodes = (1..).zip(plan.nodes.iter().copied()).collect();
        Self { plan, nodes, operations: Vec::new(), faults: Vec::new(), exits: Vec::new() }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn operation_count(&self) -> usize {
        self.operations.len()
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        self.write(path).with_context(|| format!("cannot save the history to {}", path.display()))
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| format!("cannot load a history from {}", path.display()))
    }

    fn write(&self, path: &Path) -> Result<()> {
        let lines = [Line::Plan(self.plan.clone()), Line::Nodes(self.nodes.clone())]
            .into_iter()
            .chain(self.faults.iter().cloned().map(Line::Fault))
            .chain(self.exits.iter().cloned().map(Line::Exit))
            .chain(self.operations.iter().cloned().map(Line::Operation));
        let mut file = BufWriter::new(File::create(path)?);
        for line in lines {
            serde_json::to_writer(&mut file, &line)?;
            file.write_all(b"\n")?;
        }
        Ok(file.flush()?)
    }

    fn read(path: &Path) -> Result<Self> {
        let mut history = None;
        for (number, text) in (1..).zip(BufReader::new(File::open(path)?).lines()) {
            let line = serde_json::from_str(&text?).with_context(|| format!("line {number}"))?;
            match (line, &mut history) {
                (Line::Plan(plan), None) => history = Some(Self::new(plan)),
                (Line::Nodes(nodes), Some(history)) => history.nodes = nodes,
                (Line::Fault(fault), Some(history)) => history.faults.push(fault),
                (Line::Exit(exit), Some(history)) => history.exits.push(exit),
                (Line::Operation(operation), Some(history)) => history.operations.push(operation),
                _ => bail!("line {number}: a history has one plan, on its first line"),
            }
        }
        history.context("the file is empty")
    }
}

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
    use crate::story::Story;
    use crate::{Level, Workload};

    fn recorder() -> Recorder {
        Recorder::new(Plan::new("a \"title\"\n", 7, vec![Workload::Set], Vec::new()))
    }

    #[test]
    fn a_saved_history_loads_unchanged() {
        let (recorder, mut story) = (recorder(), Story::of(Workload::Set));
        story.write(0..1, 1, 1).unknown().scan(2..3, Level::Eventual, &[(1, 1)]).on(2);
        story.history.operations.into_iter().for_each(|it| recorder.record(it));
        let fault = recorder.begin_fault("kill", "node 1");
        recorder.end_fault(fault, Some("it restarted".into()));
        recorder.note_exit(2, "signal 6");
        recorder.change_nodes([(4, ([127, 0, 0, 1], 1).into())].into());

        let file = tempfile::NamedTempFile::new().unwrap();
        recorder.history().save(file.path()).unwrap();
        assert_eq!(History::load(file.path()).unwrap(), recorder.history());
    }

    #[test]
    fn a_damaged_file_is_refused_with_its_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = || format!("{:#}", History::load(file.path()).unwrap_err());
        assert!(error().contains("empty"));

        recorder().history().save(file.path()).unwrap();
        let plan = std::fs::read_to_string(file.path()).unwrap();
        for second in [plan.as_str(), "{\"operation\": {"] {
            std::fs::write(file.path(), format!("{plan}{second}")).unwrap();
            assert!(error().contains(": line 3: "), "{}", error());
        }
    }

    #[test]
    fn each_phase_has_to_become_active_by_itself() {
        let (recorder, mut story) = (recorder(), Story::of(Workload::Set));
        let write = story.write(0..1, 1, 1).history.operations.remove(0);
        assert!(!recorder.is_active());
        (0..100).for_each(|_| recorder.record(write.clone()));
        assert!(recorder.is_active());
        recorder.enter(Phase::Healed);
        assert!(!recorder.is_active());
    }
}
