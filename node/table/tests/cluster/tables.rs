//! Index builds, TRUNCATE and AUTO_INCREMENT, among TTL tasks and failing nodes.

mod upsets;

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use table::Code;
use table::catalog::TableState;
use table::schema::{Alteration, ColumnDefinition, IndexDefinition, Schema, TableDefinition};
use table::tablet::Visibility;
use table::value::ColumnType;
use ttl::Zone;

use crate::expiry::{HISTORY, TASKS, table_of};
use crate::harness::{Nodes, patiently, until};
use crate::session::Session;

const PATIENCE: Duration = Duration::from_secs(60);

fn add_index(columns: &[&str], unique: bool) -> Alteration {
    Alteration::AddIndex(IndexDefinition::of(columns.iter().copied(), unique))
}

impl Session {
    async fn assert_sound(&self, indexes: usize) {
        let table = self.table("t").await.unwrap();
        assert_eq!(
            (table.schema.ready_indexes().count(), table.state),
            (indexes, TableState::Ready)
        );
        assert_eq!(self.cluster.check_indexes(&table, PATIENCE).await, [""; 0]);
    }

    async fn until_state_is_not(&self, state: TableState) {
        let current = || self.cluster.catalog().table(self.tenant, "test", "t").unwrap().state;
        while current() == state {
            tokio::task::yield_now().await;
        }
    }
}

#[test]
fn an_index_is_built_during_a_task_among_writes_and_across_a_failover() {
    Nodes::run(3, async |nodes| {
        let table = table_of(nodes, "t", 9000, 10).await;
        let leader = nodes.meta_leader().await;
        let session = nodes.session(leader % 3 + 1);
        session.start_slow_task().await;
        let build = session.try_alter("t", add_index(&["c", "k"], true), patiently());
        let meanwhile = async {
            session.until_state_is_not(TableState::Ready).await;
            nodes.stop([leader]).await;
            session.set("kv_ttl_delete_rate_limit", "0").await;
            // The plan is from before the index, and still good.
            session.insert(&table, 10_000..10_030).await;
        };
        tokio::join!(build, meanwhile).0.unwrap();

        session.until_tasks_have_ended(1).await;
        assert_eq!(session.sum(HISTORY, "TTL_DEL_CNT").await, 9000);
        assert_eq!(session.keys(&table).await.len(), 40);
        session.assert_sound(1).await;
    });
}

#[test]
fn truncating_in_mid_task_keeps_its_counts_and_frees_the_tablets() {
    Nodes::run(3, async |nodes| {
        let (old, session) = (table_of(nodes, "t", 2000, 10).await, nodes.session(2));
        session.try_alter("t", add_index(&["c"], false), patiently()).await.unwrap();
        session.start_slow_task().await;
        session.command(ttl::Command::Suspend).await;
        let deleted = 2010 - session.keys(&old).await.len();
        session.cluster.truncate_table(session.name("t"), patiently()).await.unwrap();
        assert_eq!(session.sum(TASKS, "TTL_DEL_CNT").await, deleted);

        let late = nodes.session(3).try_insert(&old, [1], patiently()).await;
        assert_eq!(late.unwrap_err().code, Code::SCHEMA_CHANGED);
        let new = nodes.session(3).table("t").await.unwrap();
        session.insert(&new, [7]).await;
        assert_eq!(session.keys(&new).await, [7]);
        session.assert_sound(1).await;
        let replicas = || (1..=3).map(|id| nodes.node(id).status().replicas).sum::<usize>();
        until("only the new tablets are left", async || replicas() == 3 * (1 + 3)).await;
    });
}

#[test]
fn a_truncate_outlives_its_leader_and_readers_see_all_rows_or_none() {
    Nodes::run(3, async |nodes| {
        let leader = nodes.meta_leader().await;
        let session = nodes.session(leader % 3 + 1);
        session.insert(&*session.create("t", 6).await, 0..6).await;
        let truncate = session.cluster.truncate_table(session.name("t"), patiently());
        let read = async {
            session.until_state_is_not(TableState::Ready).await;
            nodes.stop([leader]).await;
            until("the table is empty", async || {
                let table = session.table("t").await.unwrap();
                let keys = session.try_keys(&table, Visibility::ShowExpired).await;
                let seen = keys.map(|keys| keys.len()).map_err(|error| error.code);
                assert!(matches!(seen, Ok(0 | 6) | Err(Code::SCHEMA_CHANGED)), "{seen:?}");
                seen == Ok(0)
            })
            .await;
        };
        tokio::join!(truncate, read).0.unwrap();
        assert!(session.keys(&session.table("t").await.unwrap()).await.is_empty());
    });
}

#[test]
fn ids_are_unique_across_nodes_and_restarts_and_follow_an_explicit_one() {
    Nodes::run(3, async |nodes| {
        let id = ColumnDefinition {
            auto_increment: true,
            ..ColumnDefinition::new("id", ColumnType::INT)
        };
        let definition = TableDefinition { columns: vec![id], ..Default::default() };
        let schema = Schema::new(definition, &Zone::utc(), &Zone::utc()).unwrap();
        nodes.node(1).create_table(nodes.session(1).name("t"), schema, patiently()).await.unwrap();
        let reserve = async |nodes: &Nodes, node, count, above| {
            let session = nodes.session(node);
            let table = session.table("t").await.unwrap();
            session.client.reserve_ids(&table, count, above, patiently()).await.unwrap()
        };

        let mut used = BTreeSet::new();
        for round in 0..6 {
            let ranges = join_all((1..=3).map(|node| reserve(nodes, node, 700, 0))).await;
            assert!(ranges.iter().all(|ids| ids.end - ids.start == 700));
            assert!(ranges.into_iter().flatten().all(|id| used.insert(id)));
            if round == 2 {
                nodes.stop(1..=3).await;
                nodes.start(1..=3).await;
                nodes.all_see_each_other().await;
            }
        }
        let explicit = reserve(nodes, 1, 1, 0).await.end + 5;
        reserve(nodes, 2, 0, explicit).await;
        assert!(reserve(nodes, 1, 1, 0).await.start > explicit);
    });
}

#[test]
fn a_full_disk_refuses_a_build_but_not_what_frees_space() {
    Nodes::run(1, async |nodes| {
        let table = nodes.session(1).create("t", 1).await;
        nodes.session(1).insert(&table, 0..3).await;
        nodes.session(1).try_alter("t", add_index(&["c"], false), patiently()).await.unwrap();
        nodes.stop([1]).await;
        nodes.disk_reserve_bytes = 1 << 60;
        nodes.start([1]).await;
        let session = nodes.session(1);
        until("the disk is seen to be full", async || {
            session.try_insert(&table, [0], patiently()).await.unwrap_err().code == Code::DISK_FULL
        })
        .await;

        let build = session.try_alter("t", add_index(&["k"], false), patiently()).await;
        assert_eq!(build.unwrap_err().code, Code::DISK_FULL);
        session.assert_sound(1).await;
        session.try_alter("t", Alteration::DropIndex("c".into()), patiently()).await.unwrap();
        session.cluster.truncate_table(session.name("t"), patiently()).await.unwrap();
        session.assert_sound(0).await;
    });
}
