//! What an operator sees of a node: its health and its log.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::http;
use crate::sandbox::{Sandbox, eventually};

fn get(sandbox: &Sandbox, path: &str) -> Result<(u16, Value)> {
    let answer = http::request(sandbox, path, &[], None)?;
    Ok((answer.status, serde_json::from_str(&answer.body)?))
}

#[test]
fn a_node_without_a_majority_is_alive_and_not_ready() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.ebb(&format!("{} --detach --nodes 2", sandbox.up()))?;
    let until_health_is = |wanted| {
        eventually(|| {
            let (status, body) = get(&sandbox, "/health")?;
            ensure!(status == wanted && body["ready"] == (wanted == 200), "{status}: {body}");
            Ok(body)
        })
    };
    until_health_is(200)?;
    sandbox.ebb("cluster kill 2")?;
    let body = until_health_is(503)?;
    assert!(body["waiting_for"].as_str().is_some_and(|it| it.contains("majority")), "{body}");
    assert_eq!(get(&sandbox, "/health/live")?, (200, serde_json::json!({"alive": true})));
    sandbox.ebb("cluster start 2")?;
    until_health_is(200)?;
    Ok(())
}

#[test]
fn the_log_is_quiet_but_for_slow_statements_and_has_none_of_their_values() -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.ebb(&format!("EBB_LOG_FORMAT=json {} --detach --nodes 1", sandbox.up()))?;
    let log = || std::fs::read_to_string(sandbox.path(".ebb/node-1.log"));
    sandbox.sql(0, &["ALTER SYSTEM SET trace_log_slow_query_watermark = '1h'"])?;
    let at_start = log()?;
    sandbox.sql(
        0,
        &[
            "CREATE TABLE t (k VARCHAR(9) PRIMARY KEY) PARTITION BY KEY (k) PARTITIONS 4",
            "INSERT INTO t VALUES ('a')",
            "SELECT * FROM t",
            "DROP TABLE t",
        ],
    )?;
    assert_eq!(log()?, at_start);

    let slow = "SELECT LENGTH(SHA2(REPEAT('hush', 500000), 256)) AS `two\nlines`";
    sandbox.sql(
        0,
        &[
            "ALTER SYSTEM SET trace_log_slow_query_watermark = '1ms'",
            "CREATE USER u IDENTIFIED BY 'hush'",
            slow,
        ],
    )?;
    eventually(|| {
        let log = log()?;
        assert!(!log.contains("hush"), "{log}");
        let lines: Vec<Value> = log.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        let outline = "SELECT LENGTH(SHA2(REPEAT(?, ?), ?)) AS `two lines`";
        let line = lines.iter().find(|it| it["request"] == outline).context(log)?;
        assert_eq!([&line["level"], &line["tenant"], &line["user"]], ["warn", "test", "root"]);
        assert!(line["ms"].as_u64() >= Some(1) && line["time"].is_string(), "{line}");
        Ok(())
    })
}

#[test]
fn completions_offer_the_commands_that_are_for_users() -> Result<()> {
    let sandbox = Sandbox::new()?;
    for shell in ["bash", "zsh", "fish"] {
        let script = sandbox.ebb(&format!("completions {shell}"))?;
        assert!(script.contains("auto-ttl") && script.contains("log-format"), "{shell}");
        assert!(!script.contains("script-engine") && !script.contains("stop-with"), "{shell}");
    }
    assert_eq!(sandbox.ebb("--version")?.trim(), concat!("ebb ", env!("CARGO_PKG_VERSION")));
    Ok(())
}
