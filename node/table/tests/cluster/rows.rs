//! Reads and writes, from nodes with and without a replica.

use std::time::Duration;

use table::Code;
use table::tablet::Visibility::{HideExpired, ShowExpired};

use crate::harness::{Nodes, briefly, patiently, until};

#[test]
fn any_of_five_nodes_serves_any_tablet_even_with_one_down() {
    Nodes::run(5, async |nodes| {
        let table = nodes.session(5).create("t", 5).await;
        let roles = nodes.session(4).column("DBA_OB_TABLE_LOCATIONS", "ROLE").await;
        assert_eq!(roles.len(), 5 * 3);
        for id in 1..=5 {
            assert_eq!(nodes.node(id).status().replicas, 1 + 3);
            let end = i64::from(id) * 10;
            assert_eq!(nodes.session(id).insert(&table, end - 10..end).await, 10);
            assert_eq!(nodes.session(id % 5 + 1).keys(&table).await, Vec::from_iter(0..end));
        }

        nodes.stop([1]).await;
        for id in 2..=5 {
            assert_eq!(nodes.session(id).keys(&table).await.len(), 50);
        }
        until("each tablet has one leader", async || {
            let roles = nodes.session(4).column("DBA_OB_TABLE_LOCATIONS", "ROLE").await;
            roles.chunks(3).all(|roles| roles.iter().filter(|it| *it == "LEADER").count() == 1)
        })
        .await;
    });
}

#[test]
fn an_insert_with_a_duplicate_key_leaves_nothing_in_any_tablet() {
    Nodes::run(1, async |nodes| {
        let session = nodes.session(1);
        let table = session.create("t", 3).await;
        session.insert(&table, [100]).await;
        for (keys, duplicate) in [(Vec::from_iter(1..200), "'100'"), (vec![1, 2, 3, 2], "'2'")] {
            let error = session.try_insert(&table, keys, patiently()).await.unwrap_err();
            assert_eq!(error.code, Code::DUPLICATE_KEY);
            assert!(error.message.contains(duplicate), "{error}");
            assert_eq!(session.keys(&table).await, [100]);
        }
    });
}

#[test]
fn a_write_that_lost_its_majority_is_unknown_and_a_later_one_is_refused() {
    Nodes::run(3, async |nodes| {
        let table = nodes.session(1).create("t", 1).await;
        let mut leader = None;
        until("the tablet has a leader", async || {
            let roles = nodes.session(1).column("DBA_OB_TABLE_LOCATIONS", "ROLE").await;
            leader = roles.iter().position(|role| role == "LEADER");
            leader.is_some()
        })
        .await;
        let leader = leader.unwrap() as u32 + 1;
        let session = nodes.session(leader);

        nodes.isolate(&[leader]);
        let mut codes = Vec::new();
        until("the deposed leader refuses writes", async || {
            let key = codes.len() as i64;
            codes.push(session.try_insert(&table, [key], briefly()).await.unwrap_err().code);
            codes.last() == Some(&Code::UNAVAILABLE)
        })
        .await;
        nodes.isolate(&[]);
        for key in session.keys(&table).await {
            assert_eq!(codes[key as usize], Code::OUTCOME_UNKNOWN);
        }
        assert!(codes[..codes.len() - 1].iter().all(|&code| code == Code::OUTCOME_UNKNOWN));
    });
}

#[test]
fn a_row_is_hidden_once_it_expires_though_nothing_has_been_written_since() {
    Nodes::run(4, async |nodes| {
        let table = nodes.session(1).create("t", 4).await;
        nodes.session(1).insert(&table, 0..4).await;
        assert_eq!(nodes.session(2).try_keys(&table, HideExpired).await.unwrap(), [0, 1, 2, 3]);
        nodes.pass(Duration::from_secs(3601)).await;
        for id in 1..=4 {
            assert!(nodes.session(id).try_keys(&table, HideExpired).await.unwrap().is_empty());
            assert_eq!(nodes.session(id).keys(&table).await, [0, 1, 2, 3]);
        }
    });
}

#[test]
fn all_the_pages_of_a_scan_are_of_one_moment() {
    Nodes::run(1, async |nodes| {
        let session = nodes.session(1);
        let table = session.create("t", 1).await;
        for visibility in [ShowExpired, HideExpired] {
            session.insert(&table, 0..5000).await;
            let mut scan = session.scan(&table, 0, visibility);
            let mut rows = scan.next(patiently()).await.unwrap().unwrap().rows.len();
            assert!(rows < 5000, "the table must not fit one page");
            session.delete_all(&table).await;
            while let Some(page) = scan.next(patiently()).await.unwrap() {
                rows += page.rows.len();
            }
            assert_eq!(rows, 5000);
        }
    });
}
