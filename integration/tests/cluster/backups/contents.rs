//! All that a tenant holds comes back, and works.

use anyhow::{Context, Result, ensure};
use ebb::launcher::Port;
use history::rest::{self, Connection};
use integration::{Session, TestCluster, eventually};
use serde_json::{Value, json};

use super::{Destination, Operator, refusal};
use crate::accounts::sql_as;
use crate::{FIRST, cluster_of};

const CARTS: &str = "dbs/shop/colls/carts";
const BRIEF: &str = "dbs/shop/colls/brief";
const PERMISSION: &str = "dbs/shop/users/ann/permissions/own";
const KEY: [(&str, &str); 1] = [("x-ms-documentdb-partitionkey", "[1]")];

const STATEMENTS: &[&str] = &[
    "ALTER SYSTEM SET enable_kv_ttl = true, ttl_thread_score = 7",
    "SET GLOBAL time_zone = '+08:00'",
    "SET GLOBAL hide_expired_rows = ON",
    "CREATE DATABASE Other",
    "CREATE TABLE Other.nothing (id INT PRIMARY KEY) PARTITION BY KEY (id) PARTITIONS 2",
    "CREATE TABLE people (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) UNIQUE, gone INT, \
     age SMALLINT)",
    "INSERT INTO people (name, age) VALUES ('Ann', 30), ('Bob', 40), ('Cy', 50)",
    "DELETE FROM people WHERE name = 'Cy'",
    "ALTER TABLE people DROP gone, ADD town VARCHAR(9) DEFAULT 'Oslo'",
    "ALTER TABLE people MODIFY age DECIMAL(5, 1), ADD INDEX (town)",
    "ALTER TABLE people ADD CHECK (age < 200)",
    "CREATE USER clerk IDENTIFIED BY 'paper clip'",
    "GRANT SELECT ON test.people TO clerk",
    "CREATE TABLE log (line JSON)",
    "INSERT INTO log VALUES ('[1]'), ('[1]'), (NULL)",
    "CREATE TABLE sessions (id INT PRIMARY KEY, seen TIMESTAMP) TTL (seen + INTERVAL 1 DAY) \
     PARTITION BY HASH (id) PARTITIONS 2",
    "INSERT INTO sessions VALUES (1, '2001-01-01'), (2, '2001-01-01'), (3, NULL)",
    "CREATE TABLE `cells$f` (K VARBINARY(9), Q VARBINARY(9), T BIGINT, V VARBINARY(9), \
     PRIMARY KEY (K, Q, T)) KV_ATTRIBUTES = '{\"Hbase\": {\"MaxVersions\": 1}}'",
    "INSERT INTO `cells$f` VALUES ('k', 'q', -1, 'old'), ('k', 'q', -2, 'new')",
];

async fn open(cluster: &TestCluster) -> Result<Connection> {
    Connection::open(cluster.layout.address(FIRST, Port::Http)).await
}

async fn get(client: &mut Connection, path: &str) -> Result<Value> {
    Ok(client.send("GET", path, &KEY, &Value::Null).await?.success()?.body)
}

fn brief(lifetime_s: Option<u32>) -> Value {
    json!({"id": "brief", "partitionKey": {"paths": ["/pk"]}, "defaultTtl": lifetime_s})
}

async fn fill(cluster: &TestCluster) -> Result<()> {
    let mut session = cluster.session(FIRST).await?;
    for statement in STATEMENTS.iter().chain([&&*rest::key_statement()]) {
        session.run(statement).await?;
    }
    let (mut client, policy) = (open(cluster).await?, json!({"indexingMode": "lazy"}));
    let carts =
        json!({"id": "carts", "partitionKey": {"paths": ["/pk"]}, "indexingPolicy": policy});
    let add = "() => { __.createDocument(__.getSelfLink(), {pk: 1, n: 7}) }";
    for (feed, body) in [
        ("dbs", json!({"id": "shop"})),
        ("dbs/shop/colls", carts),
        ("dbs/shop/colls", brief(Some(1))),
        (&format!("{BRIEF}/docs"), json!({"id": "b", "pk": 1})),
        ("dbs/shop/users", json!({"id": "ann"})),
        (&format!("{CARTS}/sprocs"), json!({"id": "add", "body": add})),
        (&format!("{CARTS}/docs"), json!({"id": "a", "pk": 1, "n": 7})),
    ] {
        client.send("POST", feed, &KEY, &body).await?.success()?;
    }
    let link = get(&mut client, &format!("{CARTS}/docs/a")).await?["_self"].take();
    let permission = json!({"id": "own", "permissionMode": "Read", "resource": link});
    client.send("POST", "dbs/shop/users/ann/permissions", &[], &permission).await?.success()?;
    Ok(())
}

async fn rows(session: &mut Session, query: &str) -> Result<String> {
    let grid = session.query(query).await?;
    Ok(Vec::from_iter(grid.rows.iter().map(|row| row.join(" "))).join(", "))
}

async fn check_tables(session: &mut Session) -> Result<()> {
    session.run("INSERT INTO people (name) VALUES ('Di')").await?;
    session.run("INSERT INTO log VALUES ('2')").await?;
    for (query, expected) in [
        ("SELECT * FROM people WHERE town = 'Oslo' AND id < 4", "1 Ann 30.0 Oslo, 2 Bob 40.0 Oslo"),
        ("SELECT id > 3 FROM people WHERE name = 'di'", "1"),
        ("SELECT * FROM log", "[1], [1], NULL, 2"),
        ("SELECT COUNT(*) FROM Other.nothing", "0"),
        ("SELECT id FROM sessions", "3"),
        ("SET hide_expired_rows = OFF", ""),
        ("SELECT id FROM sessions ORDER BY id", "1, 2, 3"),
        ("SELECT V FROM `cells$f`", "new, old"),
        ("SELECT @@time_zone", "+08:00"),
    ] {
        assert_eq!(rows(session, query).await?, expected, "{query}");
    }
    let score = session.query("SHOW PARAMETERS LIKE 'ttl_thread_score'").await?;
    assert_eq!(score.column("value"), ["7"]);
    assert_eq!(refusal(session.run("INSERT INTO people (name) VALUES ('ANN')").await)?.0, 1062);
    assert_eq!(refusal(session.run("UPDATE people SET age = 200").await)?.0, 4025);
    session.compare_replicas("people").await?;

    assert_eq!(refusal(session.run("ALTER SYSTEM TRIGGER TTL").await)?.0, 10501);
    session.run("ALTER SYSTEM SET enable_kv_ttl = true").await?;
    session.run("ALTER SYSTEM TRIGGER TTL").await?;
    eventually(async || {
        let left = (session.count("sessions").await?, session.count("`cells$f`").await?);
        ensure!(left == (1, 1), "{left:?} are left");
        Ok(())
    })
    .await
}

async fn check_accounts(cluster: &TestCluster, tenant: &str) -> Result<()> {
    let user = format!("clerk@{tenant}");
    assert_eq!(refusal(sql_as(cluster, &user, "").await)?.0, 1045);
    let mut clerk = sql_as(cluster, &user, "paper clip").await?;
    assert_eq!(clerk.count("test.people").await?, 2);
    assert_eq!(refusal(clerk.count("test.log").await)?.0, 1142);
    assert_eq!(refusal(clerk.run("DELETE FROM test.people").await)?.0, 1142);
    Ok(())
}

/// Of the tenant that has the tests' key. Returns the document `a`.
async fn check_documents(cluster: &TestCluster, session: &mut Session) -> Result<Value> {
    let mut client = open(cluster).await?;
    let document = get(&mut client, &format!("{CARTS}/docs/a")).await?;
    assert_eq!(get(&mut client, PERMISSION).await?["resource"], document["_self"]);
    let (feed, headers) = (format!("{CARTS}/docs"), [("content-type", "application/query+json")]);
    let query = json!({"query": "SELECT VALUE c.id FROM c WHERE c.n = 7"});
    let found = client.send("POST", &feed, &headers, &query).await?.success()?.body;
    assert_eq!(found["Documents"], json!(["a"]));

    client.send("POST", &format!("{CARTS}/sprocs/add"), &KEY, &Value::Null).await?.success()?;
    let unchanged = [KEY[0], ("if-match", document["_etag"].as_str().context("no etag")?)];
    client.send("DELETE", &format!("{feed}/a"), &unchanged, &Value::Null).await?.success()?;
    client.send("POST", "dbs", &[], &json!({"id": "new"})).await?.success()?;
    assert_eq!(session.count("shop.carts").await?, 1);
    session.compare_replicas("shop.carts").await.map(|()| document)
}

async fn check_expired_document(cluster: &TestCluster) -> Result<()> {
    let mut client = open(cluster).await?;
    let expired = format!("{BRIEF}/docs/b");
    eventually(async || {
        ensure!(client.send("GET", &expired, &KEY, &Value::Null).await?.status == 404, "it lives");
        Ok(())
    })
    .await?;
    client.send("PUT", BRIEF, &[], &brief(None)).await?.success()?;
    get(&mut client, &expired).await?;
    Ok(())
}

#[tokio::test]
async fn a_copy_beside_its_original_has_all_but_its_key_and_its_rids() -> Result<()> {
    let (cluster, destination) = (cluster_of(1, &[]).await?, Destination::new()?);
    fill(&cluster).await?;
    let before = get(&mut open(&cluster).await?, &format!("{CARTS}/docs/a")).await?;
    let mut operator = Operator::at(&cluster, FIRST).await?;
    operator.back_up(&destination.uri).await?;
    let ending = operator.restore("copy", &destination.uri).await?;
    for note in ["gets a new one", "hide_expired_rows"] {
        ending.is("SUCCESS", note)?;
    }
    let destinations = "SELECT COUNT(*) FROM oceanbase.CDB_OB_BACKUP_PARAMETER";
    assert_eq!(operator.0.cell::<u64>(destinations).await?, 1);

    let (mut original, mut copy) =
        (cluster.session(FIRST).await?, cluster.session_in("copy", FIRST).await?);
    for table in ["people", "sessions", "`cells$f`"] {
        let definition = async |session: &mut Session| {
            let text = rows(session, &format!("SHOW CREATE TABLE {table}")).await?;
            // The counter, which comes last, has a gap.
            anyhow::Ok(text.rsplit_once("AUTO_INCREMENT").map_or(&*text, |it| it.0).to_owned())
        };
        assert_eq!(definition(&mut copy).await?, definition(&mut original).await?);
    }
    original
        .run("ALTER SYSTEM SET DOCUMENT KEY = 'YW5vdGhlciBrZXkgZm9yIHRoZSBvcmlnaW5hbA=='")
        .await?;
    copy.run(&rest::key_statement()).await?;
    let after = check_documents(&cluster, &mut copy).await?;
    assert!(after["_etag"] == before["_etag"] && after["_self"] != before["_self"]);
    check_expired_document(&cluster).await?;
    check_accounts(&cluster, "copy").await?;
    check_tables(&mut copy).await?;
    assert_eq!(original.count("people").await?, 2);
    cluster.finish()
}
