//! What the SDKs' tests in `clients/` cannot reach: restarts, other protocols and the engines.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use ebb::launcher::Port;
use history::rest::{self, Connection};
use integration::{TestCluster, eventually, kv};
use obkv::wire::{Login, Obj, OperationType};
use serde_json::{Value, json};

use crate::{FIRST, cluster_of};

const CARTS: &str = "dbs/shop/colls/carts";
const KEY: [(&str, &str); 1] = [("x-ms-documentdb-partitionkey", "[1]")];

/// With a lazy container, and a procedure `p` in it.
async fn shop(nodes: u32, procedure: &str) -> Result<(TestCluster, Connection)> {
    let cluster = cluster_of(nodes, &[]).await?;
    cluster.session(FIRST).await?.run(&rest::key_statement()).await?;
    let mut client = cluster.documents(FIRST).await?;
    let policy = json!({"indexingMode": "lazy"});
    let carts =
        json!({"id": "carts", "partitionKey": {"paths": ["/pk"]}, "indexingPolicy": policy});
    for (feed, body) in [
        ("dbs", json!({"id": "shop"})),
        ("dbs/shop/colls", carts),
        (&format!("{CARTS}/sprocs"), json!({"id": "p", "body": procedure})),
    ] {
        client.send("POST", feed, &[], &body).await?.success()?;
    }
    Ok((cluster, client))
}

#[tokio::test]
async fn a_lazy_index_catches_up_after_every_node_has_crashed() -> Result<()> {
    let fill =
        "() => { for (let n = 0; n < 500; n++) __.createDocument(__.getSelfLink(), {pk: 1, n}) }";
    let (cluster, mut client) = shop(3, fill).await?;
    client.send("POST", &format!("{CARTS}/sprocs/p"), &KEY, &Value::Null).await?.success()?;
    cluster.crash_and_restart().await?;

    let mut client = cluster.documents(cluster.neighbour(FIRST)).await?;
    let (feed, headers) = (format!("{CARTS}/docs"), [("content-type", "application/query+json")]);
    let query = json!({"query": "SELECT VALUE COUNT(1) FROM c WHERE c.n >= 100"});
    eventually(async || {
        let found = client.send("POST", &feed, &headers, &query).await?.success()?.body;
        ensure!(found["Documents"] == json!([400]), "{found}");
        Ok(())
    })
    .await?;
    cluster.session(FIRST).await?.compare_replicas("shop.carts").await?;
    cluster.finish()
}

#[tokio::test]
async fn obkv_cannot_change_a_container() -> Result<()> {
    let (cluster, _) = shop(1, "() => {}").await?;
    let mut client = kv::Client::connect(cluster.layout.address(FIRST, Port::Obkv)).await?;
    client
        .log_in(&Login {
            user: "root@test#ebb".into(),
            database: "shop".into(),
            ..Login::default()
        })
        .await?;
    let delete = || kv::operation(OperationType::DELETE, [Obj::from("k"), Obj::from("a")], &[]);
    let single = client.execute("carts", delete()).await.map(drop);
    let batch = client.batch("carts", vec![delete(), delete()], true).await.map(drop);
    for refusal in [single, batch].map(Result::unwrap_err) {
        assert!(refusal.to_string().contains("can only read it"), "{refusal}");
    }
    cluster.finish()
}

#[tokio::test]
async fn an_engine_in_an_endless_script_ends_with_its_node() -> Result<()> {
    let (cluster, mut client) = shop(1, "() => { for (;;); }").await?;
    let node = cluster.status().await?.nodes[0].pid;
    // A process's state and parent follow its name.
    let running_child = |stat: &String| {
        let fields = Vec::from_iter(stat.rsplit(')').next().unwrap_or("").split_whitespace());
        fields[0] == "R" && fields[1].parse().ok() == node
    };
    let path = format!("{CARTS}/sprocs/p");
    let spinning = eventually(async || {
        let mut stats = fs::read_dir("/proc")?
            .filter_map(|it| fs::read_to_string(it.ok()?.path().join("stat")).ok());
        let stat = stats.find(running_child).context("no engine runs")?;
        Ok(String::from_iter(stat.split(' ').take(1)))
    });
    let engine = tokio::select! {
        answer = client.send("POST", &path, &KEY, &Value::Null) => bail!("{answer:?}"),
        engine = spinning => engine?,
    };
    cluster.crash_and_restart().await?;
    eventually(async || {
        let stat = fs::read_to_string(format!("/proc/{engine}/stat")).unwrap_or_default();
        ensure!(stat.is_empty() || stat.contains(") Z "), "{stat}");
        Ok(())
    })
    .await?;
    cluster.finish()
}
