//! The document door, whose accounts are keys and tokens.

use anyhow::Context;
use history::rest::{self, Connection, Credential};
use serde_json::{Value, json};

use super::*;

const CARTS: &str = "dbs/shop/colls/carts";
const DOCUMENTS: &str = "dbs/shop/colls/carts/docs";
const PERMISSIONS: &str = "dbs/shop/users/u/permissions";
const IN_PARTITION: (&str, &str) = ("x-ms-documentdb-partitionkey", "[1]");
const UPSERT: (&str, &str) = ("x-ms-documentdb-is-upsert", "true");
const QUERY: (&str, &str) = ("content-type", "application/query+json");

async fn key_of(session: &mut Session) -> Result<Credential> {
    Credential::key(&session.cell::<String>("SHOW DOCUMENT KEY").await?)
}

/// The tokens that may read the container, and write it.
async fn furnish(client: &mut Connection) -> Result<[Credential; 2]> {
    let mut create =
        async |feed: &str, body| client.send("POST", feed, &[], &body).await?.success();
    create("dbs", json!({"id": "shop"})).await?;
    create("dbs/shop/colls", json!({"id": "carts", "partitionKey": {"paths": ["/pk"]}})).await?;
    create(&format!("{CARTS}/sprocs"), json!({"id": "p", "body": "() => {}"})).await?;
    create("dbs/shop/colls", json!({"id": "orders", "partitionKey": {"paths": ["/pk"]}})).await?;
    let mut tokens = Vec::new();
    for (user, mode) in [("u", "Read"), ("v", "All")] {
        create("dbs/shop/users", json!({"id": user})).await?;
        let permission = json!({"id": "p", "permissionMode": mode, "resource": CARTS});
        let made = create(&format!("dbs/shop/users/{user}/permissions"), permission).await?;
        tokens
            .push(Credential::Token(made.body["_token"].as_str().context("no token")?.to_owned()));
    }
    Ok([tokens.remove(0), tokens.remove(0)])
}

#[tokio::test]
async fn each_credential_opens_what_it_should_and_a_rotation_closes_it() -> Result<()> {
    let cluster = cluster_of(1, &[]).await?;
    let mut root = cluster.session(FIRST).await?;
    root.run(&rest::key_statement()).await?;
    let mut client = Connection::open(cluster.layout.address(FIRST, Port::Http)).await?;
    let (old_key, [read, write]) = (client.credential.clone(), furnish(&mut client).await?);
    root.run("ALTER SYSTEM ROTATE DOCUMENT KEY RETAIN CURRENT KEY").await?;
    let key = key_of(&mut root).await?;
    let foreign = key_of(&mut cluster.new_tenant("stranger", FIRST).await?).await?;
    let unknown = Credential::Key(b"a key that no tenant has".into());

    let (none, document) = (Value::Null, json!({"id": "d", "pk": 1}));
    // With the status for a token that reads, and for one that writes.
    let cases: [(_, &str, &[_], _, _); 9] = [
        ("POST", DOCUMENTS, &[IN_PARTITION, UPSERT], &document, [403, 200]),
        ("GET", &format!("{DOCUMENTS}/d"), &[IN_PARTITION], &none, [200, 200]),
        (
            "POST",
            DOCUMENTS,
            &[IN_PARTITION, QUERY],
            &json!({"query": "SELECT * FROM c"}),
            [200, 200],
        ),
        ("POST", &format!("{CARTS}/sprocs/p"), &[IN_PARTITION], &none, [403, 200]),
        ("GET", CARTS, &[], &none, [200, 200]),
        ("GET", "dbs/shop/colls/orders/docs", &[], &none, [403, 403]),
        ("POST", "dbs/shop/users", &[UPSERT], &json!({"id": "w"}), [403, 403]),
        ("GET", PERMISSIONS, &[], &none, [403, 403]),
        ("GET", "dbs/shop", &[], &none, [403, 403]),
    ];
    for (method, path, headers, body, [reading, writing]) in cases {
        let expected = [(&key, 200), (&old_key, 200), (&read, reading), (&write, writing)];
        for (credential, status) in expected.into_iter().chain([(&foreign, 404), (&unknown, 401)]) {
            client.credential = credential.clone();
            let answer = client.send(method, path, headers, body).await?;
            let got = if answer.status < 300 { 200 } else { answer.status };
            assert_eq!(got, status, "{method} {path} with {credential:?}: {}", answer.body);
        }
    }

    let mut status = async |credential: &Credential| {
        client.credential = credential.clone();
        anyhow::Ok(client.send("GET", CARTS, &[], &none).await?.status)
    };
    root.run("ALTER SYSTEM DISCARD OLD DOCUMENT KEY").await?;
    assert_eq!(
        [status(&old_key).await?, status(&read).await?, status(&key).await?],
        [401, 401, 200]
    );
    root.run("ALTER SYSTEM ROTATE DOCUMENT KEY").await?;
    assert_eq!([status(&key).await?, status(&key_of(&mut root).await?).await?], [401, 200]);
    cluster.finish()
}
