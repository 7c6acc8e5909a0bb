//! Scans that outlast their replica.

use std::path::Path;

use cluster_config::{NodeId, TenantId};
use table::catalog::{FreezeKind, Scope, Table};
use table::cluster::Scan;
use table::consistency::ConsistencyLevel::{Eventual, Strong};
use table::expr::{Context, Expr, Function};
use table::schema::{Alteration, IndexDefinition, Search};
use table::tablet::Visibility::ShowExpired;
use table::tablet::{Assignment, Operation, ReadRequest, Selection, SortColumn, Write};
use table::value::Value;

use crate::harness::{Nodes, patiently, until};
use crate::session::Session;

/// Enough for three pages.
const ROWS: i64 = 2500;

async fn next_keys(scan: &mut Scan) -> Option<Vec<Value>> {
    let page = scan.next(patiently()).await.unwrap()?;
    Some(page.rows.into_iter().map(|mut row| row.swap_remove(0)).collect())
}

fn outsider(nodes: &Nodes, table: &Table) -> Session {
    nodes.session((1..=4).find(|&id| !table.tablets[0].hosts.contains(&NodeId(id))).unwrap())
}

#[test]
fn a_scan_goes_on_at_another_replica_when_its_node_stops() {
    Nodes::run(4, async |nodes| {
        let table = nodes.session(1).create("t", 1).await;
        let door = outsider(nodes, &table);
        door.insert(&table, 0..ROWS).await;
        let mut scan = door.scan(&table, 0, ShowExpired);
        let mut keys = next_keys(&mut scan).await.unwrap();
        nodes.stop([door.client.last_read().unwrap().node.unwrap().0]).await;
        while let Some(more) = next_keys(&mut scan).await {
            keys.extend(more);
        }
        assert_eq!(keys, Vec::from_iter((0..ROWS).map(Value::Int)));
    });
}

#[test]
fn scans_and_writes_that_were_planned_before_a_move_go_on_after_it() {
    Nodes::run(4, async |nodes| {
        let table = nodes.session(1).create("t", 1).await;
        let (door, tablet) = (outsider(nodes, &table), table.tablets[0].id);
        door.insert(&table, 0..ROWS).await;
        let mut scan = door.scan(&table, 0, ShowExpired);
        let mut keys = next_keys(&mut scan).await.unwrap();
        let host = door.client.last_read().unwrap().node.unwrap();
        let name = [format!("127.0.0.1:{}", host.0)];
        door.cluster.delete_servers(TenantId::SYS, &name, patiently()).await.unwrap();
        until("the replica has moved", async || nodes.store(host.0).local_view(tablet).is_none())
            .await;
        while let Some(more) = next_keys(&mut scan).await {
            keys.extend(more);
        }
        assert_eq!(keys, Vec::from_iter((0..ROWS).map(Value::Int)));
        assert_eq!(door.insert(&table, [ROWS]).await, 1);
    });
}

/// Overwrites the later half of each large file.
fn damage(path: &Path) {
    for path in std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            damage(&path);
        } else if let Some(mut bytes) = std::fs::read(&path).ok().filter(|it| it.len() > 1 << 20) {
            let length = bytes.len();
            bytes[length * 6 / 10..length * 9 / 10].fill(0xa5);
            std::fs::write(path, bytes).unwrap();
        }
    }
}

#[test]
fn a_scan_goes_on_at_another_replica_when_its_own_is_damaged() {
    Nodes::run(3, async |nodes| {
        let (door, table) = (nodes.session(1), nodes.session(1).create("t", 1).await);
        door.insert(&table, 0..ROWS).await;
        for id in 1..=3 {
            nodes.session(id).keys(&table).await;
        }
        door.cluster
            .freeze(door.tenant, Scope::Implicit, FreezeKind::Minor, patiently())
            .await
            .unwrap();
        damage(&nodes.dir(1).join("tablets"));
        for level in [Strong, Eventual] {
            assert_eq!(door.at(level).keys(&table).await, Vec::from_iter(0..ROWS));
        }
    });
}

#[test]
fn a_scan_that_follows_an_index_on_another_node_keeps_its_snapshot() {
    Nodes::run(4, async |nodes| {
        let (creator, index) = (nodes.session(1), IndexDefinition::of(["c"], false));
        creator.create("t", 1).await;
        creator.try_alter("t", Alteration::AddIndex(index), patiently()).await.unwrap();
        let table = creator.table("t").await.unwrap();
        let (door, context) = (outsider(nodes, &table), Context::default());
        door.insert(&table, 0..ROWS).await;
        let order = &[SortColumn { position: 2, descending: false }];
        let mut path = table.schema.search(Search { order, ..Search::default() }, &context);
        assert!(path.route.follows_index);
        let (keys, request) = (path.partitions.remove(0).1, door.request(&table, ShowExpired));
        let request = ReadRequest { keys: keys.clone(), follows_index: true, ..request };
        let mut scan = door.client.reader_for_write().scan(table.clone(), 0, request);
        let mut seen = next_keys(&mut scan).await.unwrap();

        // This puts every row behind the scan.
        let assignments = vec![Assignment { column: 2, value: Expr::call(Function::Now, []) }];
        let update = Operation::Update { rows: Selection::new(0, keys), assignments };
        let write = Write::new(&table.schema, context, ShowExpired, vec![update]);
        assert_eq!(
            door.client.write(&table, write, patiently()).await.unwrap().changed,
            ROWS as u64
        );
        while let Some(more) = next_keys(&mut scan).await {
            seen.extend(more);
        }
        assert_eq!(seen, Vec::from_iter((0..ROWS).map(Value::Int)));
    });
}
