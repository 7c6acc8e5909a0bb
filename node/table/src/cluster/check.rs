//! `CHECK TABLE`: compares each tablet's replicas at one log index, and its indexes with its rows.

use std::time::Duration;

use cluster_config::{NodeId, TabletId};
use futures_util::{StreamExt, stream};
use raftstore::Audit;

use super::local::state;
use super::survey::Survey;
use super::{Cluster, Question, after, off_arbiter};
use crate::catalog::{Table, Tablet};
use crate::{Result, tablet};

const TABLETS_AT_ONCE: usize = 8;
/// An audit reads a whole tablet, from one snapshot.
const AUDIT_ALLOWANCE: Duration = Duration::from_secs(3600);

impl Cluster {
    /// Returns what is wrong: nothing, if all agree. `patience` is for each tablet.
    pub async fn check_table(&self, table: &Table, patience: Duration) -> Vec<String> {
        let checks = stream::iter(0..table.tablets.len());
        let checks = checks.map(|partition| self.check_tablet(&table.tablets[partition], patience));
        checks.buffered(TABLETS_AT_ONCE).concat().await
    }

    async fn check_tablet(&self, tablet: &Tablet, patience: Duration) -> Vec<String> {
        if !self.majority_is_up(tablet) {
            return vec![format!("Tablet {}: a majority of its nodes is not up", tablet.id)];
        }
        // A node that is down would cost each of its tablets the whole wait.
        let up: Vec<_> = tablet.hosts.iter().copied().filter(|&host| self.is_up(host)).collect();
        match self.store().audit(tablet.id, &up, after(patience)).await {
            Ok(audit) => findings(tablet, &audit),
            Err(error) => vec![format!("Tablet {} cannot be checked: {error}", tablet.id)],
        }
    }

    /// Returns what is wrong with the table's indexes, as one replica of each tablet has them.
    pub async fn check_indexes(&self, table: &Table, patience: Duration) -> Vec<String> {
        let mut findings = Vec::new();
        for tablet in &table.tablets {
            let deadline = after(patience);
            // Comparing the replicas has said why, if none can be read.
            let Ok(survey) = Survey::open(self, tablet, deadline).await else { continue };
            let question = Question::IndexAudit { tablet: tablet.id };
            let found = self.ask(survey.node, question, deadline + AUDIT_ALLOWANCE).await.flatten();
            let found: Vec<String> =
                found.unwrap_or_else(|error| vec![format!("its indexes are unchecked: {error}")]);
            findings.extend(found.iter().map(|finding| format!("Tablet {}: {finding}", tablet.id)));
        }
        findings
    }

    pub(super) async fn audit_indexes(&self, tablet: TabletId) -> Result<Vec<String>> {
        let view = self.view_here(tablet)?;
        off_arbiter(move || Ok(tablet::audit_indexes(&view, state(&view))?)).await
    }
}

fn findings(tablet: &Tablet, audit: &Audit) -> Vec<String> {
    let place = format!("Tablet {} at index {}", tablet.id, audit.index);
    let sums: Vec<_> =
        audit.checksums.iter().filter_map(|&(node, sum)| Some((node, sum?))).collect();
    let is_silent = |host: &&NodeId| sums.iter().all(|(node, _)| node != *host);
    let silent = tablet.hosts.iter().filter(is_silent);
    let mut findings: Vec<_> =
        silent.map(|node| format!("{place}: node {node} did not answer")).collect();
    if sums.windows(2).any(|pair| pair[0].1 != pair[1].1) {
        let sums = sums.iter().map(|(node, sum)| format!("{sum:08x} on node {node}"));
        findings
            .push(format!("{place}: the checksums differ: {}", Vec::from_iter(sums).join(", ")));
    }
    findings
}

#[cfg(test)]
mod tests {
    use cluster_config::TabletId;

    use super::*;

    #[test]
    fn findings_name_who_differs_and_who_is_silent() {
        let tablet = Tablet::new(TabletId(7), [1, 2, 3].map(NodeId).into());
        let find = |sums: [Option<u32>; 3]| {
            let checksums = tablet.hosts.iter().copied().zip(sums).collect();
            findings(&tablet, &Audit { index: 9, checksums })
        };
        assert!(find([Some(5); 3]).is_empty());
        let expected = [
            "Tablet 7 at index 9: node 2 did not answer",
            "Tablet 7 at index 9: the checksums differ: 00000005 on node 1, 00000006 on node 3",
        ];
        assert_eq!(find([Some(5), None, Some(6)]), expected);
    }
}
