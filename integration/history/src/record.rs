//! The history of a run, and its form on disk.
//!
//! A file holds one JSON object a line. The first is the plan.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::Plan;
use crate::operation::{Micros, Operation};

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::story::Story;
    use crate::{Level, Recorder, Workload};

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
}
