//! The SQL door.

use std::fs;

use integration::error_code;
use mysql_async::prelude::Queryable;

use super::*;

const DENIALS: [u16; 3] = [1044, 1142, 1227];
const SEERS: &str = "reader inserter writer editor definer owner steward watcher admin";
const READERS: &str = "reader editor owner";
const EDITORS: &str = "editor owner";
const WRITERS: &str = "writer editor owner";
const DEFINERS: &str = "definer owner";
const WATCHERS: &str = "watcher admin";
const CLEAR: &str = "DELETE FROM t";
const MAKE_U: &str = "CREATE TABLE u (k INT PRIMARY KEY)";

/// A statement, who may run it, and what `root` runs to undo it.
type Case = (&'static str, &'static str, &'static str);

const ROWS: &[Case] = &[
    ("SELECT 1", "*", ""),
    ("SELECT * FROM test.t", READERS, ""),
    ("SELECT /*+ READ_CONSISTENCY(EVENTUAL) */ COUNT(*) FROM TEST.T", READERS, ""),
    ("EXPLAIN SELECT * FROM test.t", READERS, ""),
    ("PREPARE s FROM 'SELECT * FROM test.t'", READERS, ""),
    ("CHECK TABLE test.t", READERS, ""),
    ("EXPLAIN ALTER TABLE test.t REMOVE TTL", READERS, ""),
    ("INSERT INTO test.t (k) VALUES (1)", "inserter writer editor owner", CLEAR),
    ("INSERT INTO test.t (k) SELECT k + 1 FROM test.t", EDITORS, ""),
    (
        "INSERT INTO test.t (k, v) VALUES (1, 1) ON DUPLICATE KEY UPDATE v = VALUES(v)",
        WRITERS,
        CLEAR,
    ),
    ("INSERT INTO test.t (k) VALUES (1) ON DUPLICATE KEY UPDATE v = v + 1", EDITORS, CLEAR),
    ("REPLACE INTO test.t (k) VALUES (1)", WRITERS, CLEAR),
    ("UPDATE test.t SET v = 1", WRITERS, ""),
    ("UPDATE test.t SET v = v + 1", EDITORS, ""),
    ("UPDATE test.t SET v = 1 WHERE v > 1", EDITORS, ""),
    ("DELETE FROM test.t", WRITERS, ""),
    ("DELETE FROM test.t WHERE k = 1", EDITORS, ""),
    ("DELETE FROM test.t ORDER BY v LIMIT 1", EDITORS, ""),
    ("USE test", SEERS, ""),
    ("SHOW TABLES FROM test", SEERS, ""),
    ("SHOW CREATE DATABASE test", SEERS, ""),
    ("SHOW CREATE TABLE test.t", SEERS, ""),
    ("DESCRIBE test.t", SEERS, ""),
    ("SHOW INDEX FROM test.t", SEERS, ""),
    ("LOCK TABLES test.t READ", SEERS, ""),
    ("SELECT * FROM information_schema.TABLES", "*", ""),
];

const DEFINITIONS: &[Case] = &[
    ("CREATE DATABASE third", "", "DROP DATABASE third"),
    ("ALTER DATABASE test COLLATE utf8mb4_general_ci", DEFINERS, ""),
    ("DROP DATABASE other", "neighbour", "CREATE DATABASE other"),
    ("CREATE TABLE test.v (k INT PRIMARY KEY)", DEFINERS, "DROP TABLE v"),
    ("CREATE TABLE other.u LIKE test.t", "", "DROP TABLE other.u"),
    ("ALTER TABLE test.u ADD COLUMN n INT", DEFINERS, "ALTER TABLE u DROP COLUMN n"),
    ("CREATE INDEX i ON test.u (k)", DEFINERS, "DROP INDEX i ON u"),
    ("RENAME TABLE test.u TO test.v", DEFINERS, "RENAME TABLE v TO u"),
    ("ALTER TABLE test.u RENAME TO other.u", "", "RENAME TABLE other.u TO u"),
    ("TRUNCATE test.u", DEFINERS, ""),
    ("DROP TABLE test.u", DEFINERS, MAKE_U),
];

const ADMINISTRATION: &[Case] = &[
    ("SET time_zone = '+01:00'", "*", ""),
    ("SET GLOBAL time_zone = '+00:00'", "admin", ""),
    ("SHOW PARAMETERS", "*", ""),
    ("ALTER SYSTEM SET enable_kv_ttl = true", "admin", ""),
    ("ALTER SYSTEM MINOR FREEZE", "admin", ""),
    ("ALTER SYSTEM TRIGGER TTL", "admin", ""),
    ("ALTER SYSTEM TRIGGER TTL TABLE test.t", "owner steward admin", ""),
    ("ALTER SYSTEM CANCEL TTL", "admin", ""),
    ("SELECT * FROM oceanbase.DBA_OB_KV_TTL_TASKS", WATCHERS, ""),
    ("SELECT * FROM oceanbase.DBA_OB_USERS", WATCHERS, ""),
    ("SHOW DOCUMENT KEY", "", ""),
    ("ALTER SYSTEM ROTATE DOCUMENT KEY", "", ""),
    ("ALTER SYSTEM DISCARD OLD DOCUMENT KEY", "", ""),
    ("SHOW GRANTS", "*", ""),
    ("SHOW GRANTS FOR reader", "reader admin", ""),
    ("CREATE USER extra", "admin", "DROP USER extra"),
    ("ALTER USER spare IDENTIFIED BY 'new'", "admin", ""),
    ("ALTER USER spare ACCOUNT LOCK", "admin", "ALTER USER spare ACCOUNT UNLOCK"),
    ("ALTER USER root IDENTIFIED BY ''", "", ""),
    ("DROP USER spare", "admin", "CREATE USER spare"),
    ("GRANT SELECT ON test.t TO spare", "", "REVOKE ALL, GRANT OPTION FROM spare"),
    ("GRANT SUPER ON test.t TO spare", "steward admin", "REVOKE ALL, GRANT OPTION FROM spare"),
    ("GRANT READ ON other.x TO spare", "neighbour", "REVOKE ALL, GRANT OPTION FROM spare"),
    ("REVOKE READ ON test.* FROM reader", "", "GRANT READ ON test.* TO reader"),
];

/// A task may be under way already, or over.
const TASK_STATES: [u16; 2] = [10504, 10505];

async fn try_as_each_account(cases: &[Case]) -> Result<()> {
    let (cluster, mut root) = stage(1).await?;
    root.run(MAKE_U).await?;
    root.run("CREATE USER spare").await?;
    let mut sessions = Vec::new();
    for user in users() {
        sessions.push((user, sql_as(&cluster, &format!("{user}@test"), &password(user)).await?));
    }
    for &(statement, allowed, undo) in cases {
        for (user, session) in &mut sessions {
            let result = session.run(statement).await;
            let code = result.as_ref().err().and_then(error_code);
            if !is_allowed(allowed, user) {
                assert!(
                    code.is_some_and(|it| DENIALS.contains(&it)),
                    "{user}: {statement}: {result:?}"
                );
            } else if !code.is_some_and(|it| TASK_STATES.contains(&it)) {
                assert!(result.is_ok(), "{user}: {result:?}");
                if !undo.is_empty() {
                    root.run(undo).await?;
                }
            }
        }
    }
    assert_eq!(root.count("t").await?, 0, "a refused write left a row");
    cluster.finish()
}

#[tokio::test]
async fn statements_about_rows_need_their_rights() -> Result<()> {
    try_as_each_account(ROWS).await
}

#[tokio::test]
async fn definitions_need_their_rights() -> Result<()> {
    try_as_each_account(DEFINITIONS).await
}

#[tokio::test]
async fn administration_needs_its_rights() -> Result<()> {
    try_as_each_account(ADMINISTRATION).await
}

#[tokio::test]
async fn a_revocation_reaches_prepared_statements_and_loads_on_other_nodes() -> Result<()> {
    let (cluster, mut root) = stage(3).await?;
    let mut editor = sql_as(&cluster, "editor@test", &password("editor")).await?;
    let insert = editor.connection().prep("INSERT INTO test.t (k) VALUES (?)").await?;
    editor.connection().exec_drop(&insert, (1,)).await?;

    root.run("REVOKE INSERT ON test.t FROM editor").await?;
    let refused = editor.connection().exec_drop(&insert, (2,)).await.unwrap_err();
    assert_eq!(error_code(&refused.into()), Some(1142));
    let load = editor.run("LOAD DATA LOCAL INFILE 'rows' INTO TABLE test.t").await;
    assert_eq!(error_code(&load.unwrap_err()), Some(1142));
    assert_eq!(editor.count("test.t").await?, 1);

    root.run("DROP USER editor").await?;
    root.run("CREATE USER editor IDENTIFIED BY 'a new secret'").await?;
    root.run("GRANT ALL ON *.* TO editor").await?;
    assert_eq!(error_code(&editor.run("SELECT 1").await.unwrap_err()), Some(1045));

    cluster.crash_and_restart().await?;
    assert!(sql_as(&cluster, "editor@test", &password("editor")).await.is_err());
    assert_eq!(sql_as(&cluster, "editor@test", "a new secret").await?.count("test.t").await?, 1);
    for node in cluster.layout.nodes() {
        let mut written = cluster.log(node)?;
        for file in fs::read_dir(cluster.layout.data_dir(node).join("log"))? {
            written += &String::from_utf8_lossy(&fs::read(file?.path())?);
        }
        assert!(written.contains("neighbour"), "the accounts are not where they were looked for");
        assert!(!written.contains("a new secret") && !written.contains("pässword"));
    }
    cluster.finish()
}

#[tokio::test]
async fn a_revocation_ends_a_result_that_is_being_read() -> Result<()> {
    let (cluster, mut root) = stage(1).await?;
    root.run("CREATE TABLE wide (k INT PRIMARY KEY, v MEDIUMBLOB)").await?;
    // More than the sockets hold.
    let rows = Vec::from_iter((0..200).map(|k| format!("({k}, REPEAT('x', 200000))")));
    root.run(&format!("INSERT INTO wide VALUES {}", rows.join(", "))).await?;
    let mut reader = sql_as(&cluster, "reader@test", &password("reader")).await?;
    let mut result = reader.connection().query_iter("SELECT * FROM test.wide").await?;
    assert!(result.next().await?.is_some());

    root.run("REVOKE READ ON test.* FROM reader").await?;
    let refused = result.for_each(drop).await.unwrap_err();
    assert_eq!(error_code(&refused.into()), Some(1142));
    cluster.finish()
}

#[tokio::test]
async fn an_account_sees_and_stops_only_its_own_connections() -> Result<()> {
    let (cluster, mut root) = stage(1).await?;
    let open = async |user| sql_as(&cluster, &format!("{user}@test"), &password(user)).await;
    let (mut reader, mut watcher) = (open("reader").await?, open("watcher").await?);
    let listed = "SELECT DISTINCT USER FROM information_schema.PROCESSLIST ORDER BY 1";
    assert_eq!(reader.column::<String>(listed).await?, ["reader"]);
    assert_eq!(watcher.column::<String>(listed).await?, ["reader", "root", "watcher"]);

    let kill = format!("KILL {}", root.cell::<u64>("SELECT CONNECTION_ID()").await?);
    for session in [&mut reader, &mut watcher] {
        assert_eq!(error_code(&session.run(&kill).await.unwrap_err()), Some(1094));
    }
    let mut second = open("reader").await?;
    reader.run(&format!("KILL {}", second.cell::<u64>("SELECT CONNECTION_ID()").await?)).await?;
    open("admin").await?.run(&kill).await?;
    integration::eventually(async || {
        anyhow::ensure!(root.run("SELECT 1").await.is_err(), "the connection is still open");
        Ok(())
    })
    .await?;
    cluster.finish()
}
