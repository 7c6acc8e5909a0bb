//! What each consistency level serves, and refuses, on nodes that are cut off or hold no replica.

use std::sync::Arc;
use std::time::Duration;

use cluster_config::{NodeId, TabletId};
use table::catalog::Table;
use table::cluster::Reader;
use table::consistency::ConsistencyLevel::{self, *};
use table::consistency::{Floor, Token};
use table::tablet::Visibility::{HideExpired, ShowExpired};
use table::{Code, Result};
use tokio::time::Instant;

use crate::harness::{Nodes, briefly, patiently, root_of, until};
use crate::session::Session as Door;

/// The rows of the first partition of `t`, without waiting long.
async fn count(door: &Door, level: ConsistencyLevel) -> Result<usize> {
    let table = door.client.table("test", "t", level, briefly()).await?;
    let page = door.at(level).scan(&table, 0, ShowExpired).next(briefly()).await?;
    Ok(page.unwrap().rows.len())
}

async fn is_refused(door: &Door, level: ConsistencyLevel) -> bool {
    count(door, level).await.is_err_and(|error| error.code == Code::UNAVAILABLE)
}

fn carry(from: &Door, to: &Door) {
    to.client.adopt(to.client.parse_token(&from.client.token()).unwrap());
}

fn floor(door: &Door, table: &Table, partition: usize) -> Floor {
    door.client.parse_token(&door.client.token()).unwrap().floor(table.tablets[partition].id)
}

/// A table `t` whose row 0 has reached node 3, which is then cut off.
async fn cut_off_node_3(nodes: &Nodes) -> Arc<Table> {
    let table = nodes.session(1).create("t", 1).await;
    nodes.session(1).insert(&table, [0]).await;
    assert_eq!(nodes.session(3).keys(&table).await, [0]);
    nodes.isolate(&[3]);
    table
}

#[test]
fn a_node_that_is_cut_off_serves_what_each_level_allows() {
    Nodes::run(3, async |nodes| {
        let (writer, reader) = (nodes.session(1), nodes.session(3));
        writer.set("max_stale_time_for_weak_consistency", "1h").await;
        let table = cut_off_node_3(nodes).await;
        writer.insert(&table, [1]).await;

        assert!(is_refused(&reader, Strong).await && is_refused(&reader, BoundedStaleness).await);
        for level in [Weak, Session, ConsistentPrefix, Eventual] {
            assert_eq!(count(&reader, level).await, Ok(1));
            assert_eq!(reader.client.last_read().unwrap().node, Some(NodeId(3)));
        }

        carry(&writer, &reader);
        assert!(is_refused(&reader, Weak).await && is_refused(&reader, Session).await);
        assert_eq!(count(&reader, Eventual).await, Ok(1));
        assert_eq!(count(&nodes.session(3), Session).await, Ok(1), "a token binds one client");

        nodes.isolate(&[]);
        assert_eq!(reader.at(Session).keys(&table).await, [0, 1]);
    });
}

#[test]
fn relaxed_reads_outlast_the_clock_and_the_catalog_but_weak_ones_only_their_bound() {
    Nodes::run(3, async |nodes| {
        let table = nodes.session(1).create("expiring", 1).await;
        nodes.session(1).insert(&table, [0]).await;
        assert_eq!(nodes.session(3).keys(&table).await, [0]);
        nodes.pass(Duration::from_secs(3600)).await;
        cut_off_node_3(nodes).await;

        let cluster = nodes.node(3);
        until("node 3 has lost the time", async || cluster.now().is_err()).await;
        let tenant = cluster.login(root_of("test"), briefly()).await.unwrap().tenant;
        let reader = Door::new(cluster.clone(), tenant);
        let find = async || reader.client.table("test", "t", Strong, briefly()).await;
        until("it distrusts its catalog", async || find().await.is_err()).await;

        let error = count(&reader, Weak).await.unwrap_err();
        assert!(error.code == Code::UNAVAILABLE && error.message.contains("staler"), "{error}");
        assert_eq!(count(&reader, Session).await, Ok(1));
        assert!(reader.client.last_read().unwrap().staleness.unwrap().age.as_secs() >= 5);
        assert_eq!(reader.at(Eventual).try_keys(&table, ShowExpired).await, Ok(vec![0]));
        assert_eq!(reader.at(Eventual).try_keys(&table, HideExpired).await, Ok(vec![]));
    });
}

#[test]
fn one_answer_of_a_majority_serves_all_of_a_request_and_no_later_one() {
    Nodes::run(3, async |nodes| {
        let (door, store) = (nodes.session(3), nodes.store(3));
        door.set("max_stale_time_for_weak_consistency", "1h").await;
        let table = door.create("t", 4).await;
        nodes.session(1).insert(&table, 0..4).await;
        let begin = |level| {
            let mut reader = door.client.reader(door.client.consistency(Some(level)));
            reader.ask_ahead(&table, 0..4);
            reader
        };
        let (earlier, began) = ([Strong, BoundedStaleness].map(begin), Instant::now());
        for tablet in table.tablets.iter() {
            until("the answer is applied", async || {
                let (elapsed, view) = (began.elapsed(), store.local_view(tablet.id).unwrap());
                store.staleness(tablet.id, &view).is_some_and(|it| it.age < elapsed)
            })
            .await;
        }

        nodes.isolate(&[3]);
        nodes.session(1).insert(&table, 4..8).await;
        let later = [Strong, BoundedStaleness].map(begin);
        let rows = async |reader: &Reader, partition| {
            let mut scan = reader.scan(table.clone(), partition, door.request(&table, ShowExpired));
            scan.next(briefly()).await.map(|page| page.unwrap().rows.len()).map_err(|it| it.code)
        };
        for (earlier, later) in earlier.iter().zip(&later) {
            for partition in 0..4 {
                assert_eq!(rows(earlier, partition).await, Ok(1));
            }
            assert_eq!(rows(later, 3).await, Err(Code::UNAVAILABLE));
        }
    });
}

#[test]
fn a_node_that_restarts_alone_serves_no_bounded_read() {
    Nodes::run(3, async |nodes| {
        // A log knows an entry to be committed only once another follows it.
        let table = nodes.session(1).create("t", 1).await;
        nodes.session(1).set("max_stale_time_for_weak_consistency", "1h").await;
        nodes.session(1).insert(&table, [0]).await;
        assert_eq!(nodes.session(3).keys(&table).await, [0]);
        nodes.isolate(&[3]);
        let token = nodes.session(3).client.token();
        nodes.stop([3]).await;
        nodes.start_unready(3).await;
        let has_tables = async || nodes.node(3).status().replicas > 1 && has_table(nodes, 3);
        until("node 3 has replayed its catalog", has_tables).await;

        let reader = nodes.session(3);
        until("it serves again", async || count(&reader, Eventual).await.is_ok()).await;
        assert_eq!(reader.client.last_read().unwrap().staleness, None);
        assert!(is_refused(&reader, Weak).await);

        reader.client.adopt(reader.client.parse_token(&token).unwrap());
        nodes.isolate(&[]);
        until("it serves the session", async || !is_refused(&reader, Session).await).await;
        assert_eq!(count(&reader, Session).await, Ok(1));
    });
}

fn has_table(nodes: &Nodes, id: u32) -> bool {
    let catalog = nodes.node(id).catalog();
    catalog.tenant_named("test").is_ok_and(|tenant| catalog.tables(tenant.id).count() > 0)
}

#[test]
fn a_session_never_reads_the_table_that_it_dropped() {
    Nodes::run(3, async |nodes| {
        cut_off_node_3(nodes).await;
        let (writer, reader) = (nodes.session(1), nodes.session(3));
        writer.cluster.drop_table(writer.name("t"), patiently()).await.unwrap();
        carry(&writer, &reader);
        assert!(is_refused(&reader, Session).await && is_refused(&reader, Weak).await);
        assert_eq!(count(&reader, Eventual).await, Ok(1), "it owes the token nothing");
        let error = count(&reader, Session).await.unwrap_err();
        assert!(error.message.contains("has not reached the session's token"), "{error}");
        let error = reader.client.table("test", "new", Eventual, briefly()).await.unwrap_err();
        assert!(error.message.contains("node 3 does not have the table"), "{error}");

        let findings =
            async |table| writer.cluster.check_table(table, Duration::from_secs(60)).await;
        let table = writer.create("t", 1).await;
        assert!(
            matches!(&findings(&table).await[..], [it] if it.ends_with("node 3 did not answer"))
        );

        nodes.isolate(&[]);
        until("node 3 serves it", async || !is_refused(&reader, Session).await).await;
        until("the replicas agree", async || findings(&table).await.is_empty()).await;
        assert_eq!(count(&reader, Session).await, Ok(0));
    });
}

#[test]
fn a_node_without_a_replica_passes_every_level_on() {
    Nodes::run(4, async |nodes| {
        let table = nodes.session(1).create("t", 1).await;
        let hosts = &table.tablets[0].hosts;
        let door = nodes.session((1..=4).find(|&id| !hosts.contains(&NodeId(id))).unwrap());
        for (key, level) in (0..).zip(ConsistencyLevel::ALL) {
            door.insert(&table, [key]).await;
            let keys = door.at(level).keys(&table).await;
            assert!(keys.contains(&key) || !level.follows_session(), "{level:?}");
            assert!(keys.into_iter().zip(0..).all(|(key, expected)| key == expected));
            let report = door.client.last_read().unwrap();
            assert!(report.level == level && hosts.contains(&report.node.unwrap()));
        }
    });
}

#[test]
fn writes_that_change_nothing_advance_the_token() {
    Nodes::run(1, async |nodes| {
        let door = nodes.session(1);
        let table = door.create("t", 1).await;
        door.delete_all(&table).await;
        assert!(floor(&door, &table, 0) > Floor::Index(0));
        door.insert(&table, [1]).await;
        let before = floor(&door, &table, 0);
        door.try_insert(&table, [1], patiently()).await.unwrap_err();
        assert!(floor(&nodes.session(1), &table, 0) > before, "the account's clients share it");
    });
}

#[test]
fn a_token_that_has_overflowed_needs_a_majority_for_the_tablets_it_leaves_out() {
    Nodes::run(3, async |nodes| {
        let table = cut_off_node_3(nodes).await;
        let (reader, mut token) = (nodes.session(3), Token::default());
        (2..=66).for_each(|tablet| token.advance(TabletId(tablet), 1));
        let text = token.to_text(reader.cluster.catalog().cluster_id());
        reader.client.adopt(reader.client.parse_token(&text).unwrap());
        assert_eq!(count(&reader, Eventual).await, Ok(1));
        assert!(is_refused(&reader, Session).await);

        nodes.isolate(&[]);
        assert_eq!(reader.at(Session).keys(&table).await, [0]);
        nodes.isolate(&[3]);
        assert_eq!(count(&reader, Session).await, Ok(1));
    });
}

#[test]
fn a_token_that_names_what_never_was_is_refused_to_its_bearer_alone() {
    Nodes::run(1, async |nodes| {
        let door = nodes.session(1).at(Session);
        let table = door.create("t", 1).await;
        let mut token = Token::default();
        token.advance(table.tablets[0].id, u64::MAX);
        door.client.adopt(token.clone());
        let error = door.try_keys(&table, ShowExpired).await.unwrap_err();
        assert!(error.message.contains("has no entry"), "{error}");

        token.advance(TabletId(u64::MAX), 1);
        door.client.adopt(token);
        assert!(door.table("t").await.unwrap_err().message.contains("never created"));
        assert!(nodes.session(1).at(Session).keys(&table).await.is_empty());
    });
}
