//! An ALTER TABLE and a TRUNCATE, each during a TTL task, and each with the cluster upset as soon
//! as the statement is recorded. Its client is gone by then.

use std::sync::Arc;
use std::time::Duration;

use cluster_config::TenantId;
use table::Code;
use table::catalog::Table;
use table::expr::Expr;
use table::schema::{Alteration, ColumnDefault, ColumnDefinition};
use table::tablet::{Output, ReadRequest, Visibility};
use table::value::{ColumnType, Value};

use super::{PATIENCE, add_index};
use crate::expiry::{HISTORY, TASKS, table_of};
use crate::harness::{Nodes, patiently, until};
use crate::session::Session;

/// More than one step's worth in each partition.
const EXPIRED: i64 = 6600;
const LIVE: i64 = 600;

/// Starts a slow task and then `statement`, and returns when that has changed the table.
async fn begin(nodes: &Nodes, statement: impl AsyncFnOnce(&Session) -> table::Result<()>) {
    let session = nodes.session(1);
    session.start_slow_task().await;
    let stage = || {
        let catalog = session.cluster.catalog();
        let table = catalog.table(session.tenant, "test", "t").unwrap();
        (table.id, table.state, table.schema.version)
    };
    let before = stage();
    let has_begun = async {
        while stage() == before {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        biased;
        () = has_begun => {}
        result = statement(&session) => result.unwrap(),
    }
}

impl Session {
    async fn settled(&self) -> Arc<Table> {
        until("the job is done", async || self.table("t").await.unwrap().job().is_none()).await;
        self.table("t").await.unwrap()
    }

    /// Plans again as often as the table changes, as a front door does.
    async fn insert_anyhow(&self, key: i64) {
        until("the row is in", async || {
            let result = self.try_insert(&self.table("t").await.unwrap(), [key], patiently()).await;
            result.inspect_err(|error| assert_eq!(error.code, Code::SCHEMA_CHANGED)).is_ok()
        })
        .await;
    }

    async fn assert_whole(&self, keys: impl Iterator<Item = i64>) {
        let table = self.settled().await;
        assert_eq!(self.keys(&table).await, Vec::from_iter(keys));
        for partition in 0..table.tablets.len() {
            let output = Output::Rows(vec![Expr::Column(3)]);
            let request = ReadRequest { output, ..self.request(&table, Visibility::ShowExpired) };
            let reader = self.client.reader(self.client.consistency(Some(self.level)));
            let mut scan = reader.scan(table.clone(), partition, request);
            while let Some(page) = scan.next(patiently()).await.unwrap() {
                assert_eq!(page.rows.iter().find(|row| row[0] != Value::from("7")), None);
            }
        }
        self.assert_sound(2).await;
        assert_eq!(self.cluster.check_table(&table, PATIENCE).await, [""; 0]);
    }
}

async fn alter_and_truncate(nodes: &mut Nodes, upset: impl AsyncFn(&mut Nodes)) {
    table_of(nodes, "t", EXPIRED, LIVE).await;
    let seven = |of| ColumnDefinition {
        default: Some(ColumnDefault::Value(Value::Int(7))),
        ..ColumnDefinition::new("n", of)
    };
    for action in [add_index(&["c"], false), Alteration::AddColumn(seven(ColumnType::INT), None)] {
        nodes.session(1).try_alter("t", action, patiently()).await.unwrap();
    }
    let conversion = Alteration::ChangeColumn("n".into(), seven(ColumnType::varchar(3)), None);
    let actions = [add_index(&["c", "k"], true), conversion];
    let alteration = Alteration::Several(actions.into());
    begin(nodes, async |session| session.try_alter("t", alteration, patiently()).await).await;
    upset(nodes).await;

    let (session, end) = (nodes.session(1), EXPIRED + LIVE);
    session.set("kv_ttl_delete_rate_limit", "0").await;
    for key in end..end + 6 {
        session.insert_anyhow(key).await;
    }
    session.until_tasks_have_ended(1).await;
    assert_eq!(session.sum(HISTORY, "TTL_DEL_CNT").await, EXPIRED as usize);
    session.assert_whole(EXPIRED..end + 6).await;
    let old = session.settled().await.id;
    drop(session);

    nodes.pass(Duration::from_secs(2 * 3600)).await;
    begin(nodes, async |it| it.cluster.truncate_table(it.name("t"), patiently()).await).await;
    upset(nodes).await;

    let session = nodes.session(1);
    session.until_tasks_have_ended(2).await;
    assert!(session.column(TASKS, "STATUS").await.is_empty());
    assert!(session.sum(HISTORY, "TTL_DEL_CNT").await > EXPIRED as usize);
    until("the table is new", async || session.table("t").await.unwrap().id != old).await;
    session.insert_anyhow(7).await;
    session.assert_whole(7..8).await;
}

#[test]
fn across_a_change_of_leader() {
    Nodes::run(3, async |nodes| {
        alter_and_truncate(nodes, async |nodes: &mut Nodes| {
            let leader = nodes.meta_leader().await;
            nodes.stop([leader]).await;
            nodes.meta_leader().await;
            nodes.start([leader]).await;
            nodes.all_see_each_other().await;
        })
        .await;
    });
}

#[test]
fn across_a_restart_of_every_node() {
    Nodes::run(3, async |nodes| {
        alter_and_truncate(nodes, async |nodes: &mut Nodes| {
            nodes.stop(1..=3).await;
            nodes.start(1..=3).await;
            nodes.all_see_each_other().await;
        })
        .await;
    });
}

#[test]
fn across_the_moves_that_empty_a_node() {
    Nodes::run(5, async |nodes| {
        alter_and_truncate(nodes, async |nodes: &mut Nodes| {
            let cluster = nodes.node(1).clone();
            let catalog = cluster.catalog();
            let table = catalog.table(nodes.session(1).tenant, "test", "t").unwrap();
            let host = *table.tablets[0].hosts.iter().find(|host| host.0 != 1).unwrap();
            let address = catalog.node(host).unwrap().peer_address.clone();
            cluster.delete_servers(TenantId::SYS, &[address], patiently()).await.unwrap();
            until("the node has left", async || cluster.catalog().node(host).is_none()).await;
            nodes.stop([host.0]).await;
        })
        .await;
    });
}
