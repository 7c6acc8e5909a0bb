//! Creating, altering and dropping tables while nodes fail.

use std::time::Duration;

use futures_util::future::join_all;
use table::Code;
use table::catalog::{TableState, Tablet};
use table::schema::Alteration;
use table::tablet::Visibility;

use crate::harness::{Nodes, briefly, patiently, until};
use crate::session::{Session, ttl_of_hours};

/// For a statement that cannot finish. A short wait may end before it is even recorded.
async fn leave_unfinished(statement: impl AsyncFn() -> table::Result<()>) {
    until("the statement is recorded", async || {
        let error = statement().await.unwrap_err();
        error.code == Code::OUTCOME_UNKNOWN && error.message.contains("recorded")
            || error.code == Code::NAME_BUSY
    })
    .await;
}

async fn set_ttl(session: &Session, table: &str, hours: u64) {
    let alteration = Alteration::SetTtl(ttl_of_hours(hours));
    session.try_alter(table, alteration, patiently()).await.unwrap();
}

#[test]
fn concurrent_statements_from_every_node_take_effect_one_at_a_time() {
    Nodes::run(3, async |nodes| {
        let sessions = [1, 2, 3].map(|id| nodes.session(id));
        let created = join_all(sessions.iter().map(async |session| {
            let created = session.try_create("t", 3, patiently()).await;
            // Whoever lost can use the table at once, as after IF NOT EXISTS.
            let table = session.table("T").await.unwrap();
            session.insert(&table, [session.cluster.node().0.into()]).await;
            created.map_err(|error| error.code)
        }));
        let mut created = created.await;
        created.sort_by_key(Result::is_err);
        assert_eq!(created, [Ok(()), Err(Code::TABLE_EXISTS), Err(Code::TABLE_EXISTS)]);

        let first = sessions[0].table("t").await.unwrap();
        join_all(sessions.iter().zip(2..).map(|(it, hours)| set_ttl(it, "t", hours))).await;
        assert_eq!(sessions[1].table("t").await.unwrap().schema.version, first.schema.version + 3);

        // A plan made before a change of TTL is still good.
        sessions[2].insert(&first, 4..=6).await;
        assert_eq!(sessions[2].keys(&first).await, [1, 2, 3, 4, 5, 6]);
    });
}

#[test]
fn a_stale_node_never_acknowledges_a_write_into_a_dropped_table() {
    Nodes::run(3, async |nodes| {
        let (current, stale) = (nodes.session(1), nodes.session(3));
        let old = stale.create("t", 3).await;
        nodes.isolate(&[3]);
        current.cluster.drop_table(current.name("t"), patiently()).await.unwrap();
        let new = current.create("t", 3).await;
        assert_eq!(stale.cluster.catalog().table(stale.tenant, "test", "t").unwrap().id, old.id);

        let heal = async { nodes.isolate(&[]) };
        let (written, ()) = tokio::join!(stale.try_insert(&old, 0..3, patiently()), heal);
        let code = written.unwrap_err().code;
        assert!(matches!(code, Code::SCHEMA_CHANGED | Code::OUTCOME_UNKNOWN), "{code:?}");

        stale.cluster.fresh_catalog(patiently()).await.unwrap();
        assert_eq!(stale.table("t").await.unwrap().id, new.id);
        assert!(stale.keys(&new).await.is_empty());
        let late = current.try_insert(&old, [1], patiently()).await;
        assert_eq!(late.unwrap_err().code, Code::SCHEMA_CHANGED);
        let read = stale.try_keys(&old, Visibility::ShowExpired).await;
        assert_eq!(read.unwrap_err().code, Code::SCHEMA_CHANGED);
    });
}

#[test]
fn a_stuck_job_holds_up_no_other_and_survives_a_failover_and_a_restart() {
    Nodes::run(5, async |nodes| {
        // Ten tablets are spread over all the nodes, so some have two replicas on nodes 4 and 5.
        let wide = nodes.session(1).create("wide", 10).await;
        let is_stuck = |it: &Tablet| it.hosts.iter().filter(|n| n.0 > 3).count() > 1;
        assert!(wide.tablets.iter().any(is_stuck));
        nodes.stop([4, 5]).await;
        nodes.all_see_each_other().await;

        // The tablets that have a majority go on serving, under the new schema.
        let session = nodes.session(1);
        let alteration = || Alteration::SetTtl(ttl_of_hours(2));
        leave_unfinished(async || session.try_alter("wide", alteration(), briefly()).await).await;
        let healthy = wide.tablets.iter().position(|tablet| !is_stuck(tablet)).unwrap();
        session.insert(&wide, [healthy as i64]).await;

        leave_unfinished(async || {
            session.cluster.drop_table(session.name("wide"), briefly()).await
        })
        .await;
        assert_eq!(session.table("wide").await.unwrap_err().code, Code::UNKNOWN_TABLE);
        until("the name is found busy", async || {
            session.try_create("wide", 1, briefly()).await.unwrap_err().code == Code::NAME_BUSY
        })
        .await;
        let other = session.create("other", 4).await;
        session.insert(&other, 0..4).await;
        drop(session);

        let leader = nodes.meta_leader().await;
        nodes.stop([leader]).await;
        nodes.meta_leader().await;
        nodes.stop(1..=3).await;
        nodes.start(1..=5).await;

        let session = nodes.session(4);
        assert_ne!(session.create("wide", 1).await.id, wide.id);
        assert_eq!(session.keys(&other).await, [0, 1, 2, 3]);
        let replicas = || (1..=5).map(|id| nodes.node(id).status().replicas).sum::<usize>();
        until("only the meta group and five tablets are left", async || replicas() == 5 + 5 * 3)
            .await;
    });
}

#[test]
fn a_node_that_was_down_opens_and_destroys_its_replicas_on_return() {
    Nodes::run(3, async |nodes| {
        let session = nodes.session(1);
        session.create("doomed", 4).await;
        nodes.stop([3]).await;
        session.cluster.drop_table(session.name("doomed"), patiently()).await.unwrap();
        let table = session.create("new", 2).await;
        session.insert(&table, 0..4).await;

        nodes.start([3]).await;
        assert_eq!(nodes.node(3).status().replicas, 1 + 2);
        assert_eq!(nodes.session(3).keys(&table).await, [0, 1, 2, 3]);
    });
}

#[test]
fn without_a_majority_a_statement_is_refused_and_has_no_effect() {
    Nodes::run(3, async |nodes| {
        let session = nodes.session(1);
        nodes.isolate(&[1]);
        assert_eq!(
            session.try_create("t", 1, briefly()).await.unwrap_err().code,
            Code::UNAVAILABLE
        );
        nodes.isolate(&[]);
        assert_eq!(session.table("t").await.unwrap_err().code, Code::UNKNOWN_TABLE);
    });
}

enum Statement {
    Create,
    Alter,
    Drop,
}

/// Abandons the statement, and stops every node, as soon as node 1 shows any sign of it.
async fn crash_during(nodes: &mut Nodes, statement: Statement) {
    let session = nodes.session(1);
    let version = session.cluster.fresh_catalog(patiently()).await.unwrap().version();
    let run = async {
        match statement {
            Statement::Create => drop(session.create("t", 8).await),
            Statement::Alter => set_ttl(&session, "t", 2).await,
            Statement::Drop => {
                session.cluster.drop_table(session.name("t"), patiently()).await.unwrap()
            }
        }
    };
    let recorded = async {
        while session.cluster.catalog().version() == version {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        () = run => {}
        () = recorded => {}
    }
    drop(session);
    nodes.stop(1..=3).await;
    nodes.start(1..=3).await;
}

#[test]
fn each_job_finishes_by_itself_after_a_full_restart() {
    Nodes::run(3, async |nodes| {
        let state = async |nodes: &Nodes| {
            let table = nodes.session(2).table("t").await.ok()?;
            Some((table.schema.version, table.state))
        };
        crash_during(nodes, Statement::Create).await;
        until("it is created", async || state(nodes).await == Some((1, TableState::Ready))).await;
        let table = nodes.session(2).table("t").await.unwrap();
        nodes.session(2).insert(&table, 0..8).await;

        crash_during(nodes, Statement::Alter).await;
        until("it is altered", async || state(nodes).await == Some((2, TableState::Ready))).await;
        assert_eq!(nodes.session(3).keys(&table).await.len(), 8);

        crash_during(nodes, Statement::Drop).await;
        let is_empty = |id| nodes.node(id).status().replicas == 1;
        until("only the meta group is left", async || (1..=3).all(is_empty)).await;
        assert_eq!(state(nodes).await, None);
    });
}

#[test]
fn writes_that_race_a_drop_end_long_before_their_deadline() {
    Nodes::run(4, async |nodes| {
        let table = nodes.session(1).create("t", 4).await;
        let far = patiently() + Duration::from_secs(3600);
        let write_until_refused = async |id: u32| {
            let (session, mut keys) = (nodes.session(id), i64::from(id) * 1_000_000..);
            loop {
                if let Err(error) = session.try_insert(&table, keys.next(), far).await {
                    return error.code;
                }
            }
        };
        let session = nodes.session(1);
        let dropping = session.cluster.drop_table(session.name("t"), patiently());
        let race = async { tokio::join!(join_all((1..=4).map(write_until_refused)), dropping) };
        let (codes, dropped) = tokio::time::timeout_at(patiently(), race).await.unwrap();
        dropped.unwrap();
        for code in codes {
            assert!(matches!(code, Code::SCHEMA_CHANGED | Code::OUTCOME_UNKNOWN), "{code:?}");
        }
    });
}
