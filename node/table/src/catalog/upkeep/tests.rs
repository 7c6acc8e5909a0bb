//! Runs `testscripts/nodes`, playing the meta leader and the tablets' leaders.

use std::error::Error;
use std::fmt::Write as _;

use cluster_config::{ClusterId, Timestamp};
use goldenscript::Command;

use super::*;
use crate::catalog::tests::{schema, table_name};
use crate::catalog::{Job, JoinToken, NodeInfo};

#[derive(Default)]
struct Story {
    catalog: Catalog,
    seen: Conditions,
}

impl goldenscript::Runner for Story {
    fn run(&mut self, command: &Command) -> Result<String, Box<dyn Error>> {
        let mut args = command.consume_args();
        let number: u32 = args.next_pos().map_or(Ok(0), |it| it.parse())?;
        let node = NodeId(number);
        let address = args.lookup("at").map_or(format!("host{node}:1"), |it| it.value.clone());
        let info = NodeInfo { peer_address: address, ..NodeInfo::default() };
        let outcome = match command.name.as_str() {
            "found" => self.found(number),
            "create_table" => self.create_table(number),
            "join" => {
                let node = args.lookup_parse("id")?.map(NodeId);
                self.change_nodes(NodeChange::Add { node, token: JoinToken(number.into()), info })
            }
            "register" => {
                self.seen.insert(node, Condition::Well);
                self.change_nodes(NodeChange::Register { node, info })
            }
            "delete" => (self.catalog.check_removal(&[node], &self.seen))
                .map_err(Into::into)
                .and_then(|()| self.change_nodes(NodeChange::Delete(vec![node]))),
            "cancel_delete" => self.change_nodes(NodeChange::CancelDelete(vec![node])),
            "well" | "full" | "down" | "stalled" | "gone" => {
                use Condition::*;
                let is_named =
                    |it: &Condition| format!("{it:?}").eq_ignore_ascii_case(&command.name);
                self.seen.extend(
                    [Well, Full, Down, Stalled, Gone]
                        .into_iter()
                        .find(is_named)
                        .map(|it| (node, it)),
                );
                Ok(())
            }
            "review" => self.review(),
            "settle" => self.settle(),
            "show" => return Ok(self.show()),
            name => return Err(format!("unknown command {name}").into()),
        };
        args.reject_rest()?;
        Ok(outcome.err().map(|it| format!("error {}: {it}", it.code.0)).unwrap_or_default())
    }
}

impl Story {
    fn apply(&mut self, change: Change) -> Result<()> {
        self.catalog = self.catalog.draft(change, Timestamp::default())?.catalog;
        Ok(())
    }

    fn change_nodes(&mut self, change: NodeChange) -> Result<()> {
        self.apply(Change::Nodes(change))
    }

    fn found(&mut self, count: u32) -> Result<()> {
        self.seen = (1..=count).map(|id| (NodeId(id), Condition::Well)).collect();
        let nodes = self.seen.keys().map(|&node| (node, format!("host{node}:1"))).collect();
        self.apply(Change::Found { id: ClusterId(7), nodes })
    }

    fn create_table(&mut self, tablets: u32) -> Result<()> {
        let name = table_name(self.catalog.tenant_named("test")?.id, "t");
        let schema = schema(tablets.into(), false).into();
        let hosts = self.catalog.place(tablets as usize, &self.seen);
        self.apply(Change::CreateTable { name, schema, hosts })?;
        let table = self.catalog.all_tables().next().unwrap().clone();
        let job: Job = table.job().unwrap();
        self.apply(Change::FinishJob { table: table.id, job })
    }

    fn review(&mut self) -> Result<()> {
        self.catalog.agenda(&self.seen).changes.into_iter().try_for_each(|it| self.apply(it))
    }

    /// Ends every move, and begins the next, until none is left.
    fn settle(&mut self) -> Result<()> {
        for _ in 0..100 {
            let moving = self.catalog.groups().filter(|it| it.under_way().is_some());
            self.apply(Change::FinishMoves(moving.map(|it| (it.id, it.epoch())).collect()))?;
            if self.catalog.agenda(&self.seen).changes.is_empty() {
                return Ok(());
            }
            self.review()?;
        }
        panic!("the cluster never falls still: {}", self.show());
    }

    fn show(&self) -> String {
        let ids = |nodes: &[NodeId]| Vec::from_iter(nodes.iter().map(|node| node.0));
        let members = self.catalog.members().map(|(id, member)| format!("{id} {:?}", member.state));
        let mut text = Vec::from_iter(members).join(", ");
        text += if self.catalog.agenda(&self.seen).is_balanced { ": balanced\n" } else { "\n" };
        for tablet in self.catalog.groups() {
            write!(text, "  {} on {:?}", tablet.id, ids(tablet.wanted())).unwrap();
            if let Some(it) = tablet.under_way() {
                write!(text, ", arriving {:?}, leaving {:?}", ids(&it.arriving), ids(&it.leaving))
                    .unwrap();
            }
            text += "\n";
        }
        text
    }
}

#[test]
fn nodes() {
    goldenscript::run(&mut Story::default(), "src/catalog/testscripts/nodes").unwrap();
}
