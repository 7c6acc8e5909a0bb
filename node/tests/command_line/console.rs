//! What the console's API and `/metrics` allow to whom. The pages themselves are tested in a
//! browser, by `integration/clients`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::http::{Answer, request};
use crate::sandbox::{Sandbox, eventually, inventory};

const VIEWS: [&str; 6] = ["cluster", "tablets", "chart", "task", "backlog", "history"];
const TTL_TABLE: &str = "(k INT PRIMARY KEY, at TIMESTAMP) TTL (at + INTERVAL 1 DAY)";
const TRIGGER: &str = r#"{"command": "Trigger"}"#;
const WEAK: &str = r#"{"level": "WEAK"}"#;
const REBOUND: [(&str, &str); 2] =
    [("Host", "rebound.example"), ("Origin", "http://rebound.example")];

fn one_node() -> Result<Sandbox> {
    let sandbox = Sandbox::new()?;
    let printed = sandbox.ebb(&format!("{} --detach --nodes 1", sandbox.up()))?;
    ensure!(printed.contains(&format!("http://{}/ui/", sandbox.address(2))), "{printed}");
    Ok(sandbox)
}

/// Asks as the console's pages do, but for its `oddities`.
#[derive(Clone)]
struct Browser<'a> {
    sandbox: &'a Sandbox,
    cookie: String,
    oddities: &'a [(&'a str, &'a str)],
}

impl<'a> Browser<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, cookie: String::new(), oddities: &[] }
    }

    fn with(&self, oddities: &'a [(&'a str, &'a str)]) -> Self {
        Self { oddities, ..self.clone() }
    }

    fn ask(&self, name: &str, body: Option<&str>) -> Result<Answer> {
        let usual = [
            ("Origin", "http://localhost"),
            ("Content-Type", "application/json"),
            ("Cookie", &self.cookie),
        ];
        request(self.sandbox, &format!("/ui/api/{name}"), &[&usual, self.oddities].concat(), body)
    }

    fn post(&self, name: &str, body: &str) -> Result<u16> {
        Ok(self.ask(name, Some(body))?.status)
    }

    fn statuses_of_views(&self) -> Result<Vec<u16>> {
        VIEWS.iter().map(|name| Ok(self.ask(name, None)?.status)).collect()
    }

    fn log_in(&self, account: &str, password: &str) -> Result<Self> {
        let login = json!({ "account": account, "password": password }).to_string();
        let answer = self.ask("login", Some(&login))?;
        let cookie = answer.header("set-cookie").and_then(|it| it.split(';').next());
        Ok(Self { cookie: cookie.context(answer.body.clone())?.to_owned(), ..self.clone() })
    }

    fn as_new_user(&self, user: &str, rights: &str) -> Result<Self> {
        let create = format!("CREATE USER {user} IDENTIFIED BY 'secret'");
        self.sandbox.sql(0, &[&create, &format!("GRANT {rights} TO {user}")])?;
        self.log_in(&format!("{user}@test"), "secret")
    }
}

#[test]
fn rights_are_those_of_sql_and_changes_reach_open_sessions() -> Result<()> {
    let sandbox = one_node()?;
    let (stranger, sql) = (Browser::new(&sandbox), |text: &str| sandbox.sql(0, &[text]));
    sql(&format!("CREATE TABLE kept {TTL_TABLE}"))?;
    sql("ALTER SYSTEM SET enable_kv_ttl = true")?;
    assert_eq!(stranger.statuses_of_views()?, [401; 6]);
    assert_eq!(stranger.post("control", TRIGGER)?, 401);

    for (user, rights, watching, steering) in [
        ("owner", "ALL ON test.*", 403, 403),
        ("watcher", "PROCESS ON *.*", 200, 403),
        ("admin", "SUPER ON *.*", 200, 200),
    ] {
        let browser = stranger.as_new_user(user, rights)?;
        assert_eq!(browser.statuses_of_views()?, [watching; 6], "{user}");
        assert_eq!(browser.post("consistency", WEAK)?, steering, "{user}");
        sql(&format!("REVOKE ALL, GRANT OPTION FROM {user}"))?;
        assert_eq!(browser.statuses_of_views()?, [403; 6], "{user}");
        assert_eq!(browser.post("consistency", WEAK)?, 403, "{user}");
    }
    let steward = stranger.as_new_user("steward", "SUPER ON test.kept")?;
    assert_eq!(steward.post("control", TRIGGER)?, 403);
    sql("GRANT PROCESS ON *.* TO steward")?;
    let offered: serde_json::Value = serde_json::from_str(&steward.ask("task", None)?.body)?;
    assert_eq!([&offered["may_steer"], &offered["tables"][0]["may_steer"]], [false, true]);
    let for_one_table = r#"{"command": "Trigger", "table": ["test", "kept"]}"#;
    assert_eq!(steward.post("control", for_one_table)?, 200);

    for (user, change) in [
        ("a", "ALTER USER a IDENTIFIED BY 'new'"),
        ("b", "ALTER USER b ACCOUNT LOCK"),
        ("c", "DROP USER c"),
    ] {
        let browser = stranger.as_new_user(user, "PROCESS ON *.*")?;
        sql(change)?;
        assert_eq!(browser.statuses_of_views()?, [401; 6], "{change}");
    }
    assert_eq!(steward.post("logout", "{}")?, 200);
    assert_eq!(steward.post("control", for_one_table)?, 401);
    Ok(())
}

#[test]
fn a_tenant_sees_nothing_of_another() -> Result<()> {
    let sandbox = one_node()?;
    sandbox.sql_in("sys", 0, &["CREATE TENANT shop"])?;
    let read = "SELECT /*+ READ_CONSISTENCY(EVENTUAL) */ * FROM carts";
    sandbox.sql_in("shop", 0, &[&format!("CREATE TABLE carts {TTL_TABLE}"), read])?;
    let root = |tenant| Browser::new(&sandbox).log_in(&format!("root@{tenant}"), "");
    let (sys, test, shop) = (root("sys")?, root("test")?, root("shop")?);
    let charted_read = r#""EVENTUAL":"#;
    eventually(|| sys.ask("chart", None)?.body.find(charted_read).context("not yet sampled"))?;
    assert!(sys.ask("backlog?tenant=shop", None)?.body.contains("carts"));

    for name in VIEWS.into_iter().chain(["parameters"]) {
        let Answer { status, body, .. } = test.ask(name, None)?;
        assert!(
            status == 200 && !["shop", "carts", charted_read].iter().any(|it| body.contains(it))
        );
        let of = |tenant| test.ask(&format!("{name}?tenant={tenant}"), None);
        let (real, absent) = (of("shop")?, of("absent")?);
        assert_eq!((real.status, real.body), (403, absent.body), "{name}");
    }
    assert_eq!(test.post("control?tenant=shop", TRIGGER)?, 403);
    assert_eq!(test.post("consistency?tenant=shop", WEAK)?, 403);
    assert_eq!(sys.post("consistency?tenant=shop", WEAK)?, 200);
    assert!(shop.ask("parameters", None)?.body.contains(r#""level":"WEAK""#));
    let parameters = test.ask("parameters", None)?.body;
    assert!(parameters.contains(r#""level":"STRONG""#));
    assert!(!parameters.contains("server_permanent_offline_time"), "only that of sys counts");
    Ok(())
}

#[test]
fn other_sites_and_bad_input_are_refused() -> Result<()> {
    let sandbox = one_node()?;
    let stranger = Browser::new(&sandbox);
    let root = stranger.log_in("root@test", "")?;
    for (oddity, status) in [
        (&[("Origin", "http://other.example")], 403),
        (&[("Origin", "http://localhost:8080")], 403),
        (&[("Origin", "null")], 403),
        (&[("Sec-Fetch-Site", "cross-site")], 403),
        (&[("Content-Type", "text/plain")], 400),
    ] {
        for name in ["login", "logout", "control", "consistency"] {
            assert_eq!(root.with(oddity).post(name, WEAK)?, status, "{name} {oddity:?}");
        }
    }
    assert!(root.ask("parameters", None)?.body.contains(r#""level":"STRONG""#));

    let refusal = stranger.with(&REBOUND).log_in("root@test", "").err().context("it got in")?;
    assert!(refusal.to_string().contains("from loopback only"), "{refusal}");
    assert_eq!(root.with(&REBOUND).statuses_of_views()?, [401; 6]);
    let remote = stranger.with(&REBOUND).as_new_user("remote", "PROCESS ON *.*")?;
    assert_eq!(remote.statuses_of_views()?, [200; 6]);
    assert!(request(&sandbox, "/health", &[], None)?.body.contains("cluster"));
    assert!(!request(&sandbox, "/health", &REBOUND, None)?.body.contains("cluster"));

    let (sys, long) = (stranger.log_in("root@sys", "")?, " ".repeat(5000));
    for (name, body, status, words) in [
        ("control", None, 405, "POST"),
        ("control", Some(TRIGGER), 400, "Choose a user tenant"),
        ("control?tenant=test", Some(r#"{"command": "Burn"}"#), 400, "unknown variant"),
        ("consistency?tenant=test", Some(r#"{"level": "SOON"}"#), 400, "Invalid value 'SOON'"),
        ("login", Some("{"), 400, "not understood"),
        ("login", Some(&long), 413, "4096 bytes"),
        ("task?tenant=sys", None, 400, "Choose a user tenant"),
        ("tablets?tenant=absent", None, 400, "Unknown tenant"),
        ("chart?after=soon", None, 400, "invalid digit"),
        ("chart?after=-9223372036854775808", None, 200, "points"),
        ("chart?after=9223372036854775807", None, 200, "points"),
        ("nothing", None, 404, "no such page"),
    ] {
        let answer = sys.ask(name, body)?;
        assert!(answer.status == status && answer.body.contains(words), "{name}: {}", answer.body);
    }
    Ok(())
}

#[test]
fn every_file_of_the_pages_is_served_under_a_strict_policy() -> Result<()> {
    let (sandbox, folder) = (one_node()?, Path::new(env!("CARGO_MANIFEST_DIR")).join("console/ui"));
    let mut files = inventory(&folder)?;
    files.retain(|path, _| path.is_file() && !path.ends_with("biome.json"));
    assert!(files.contains_key(&folder.join("main.js")));
    for file in files.keys() {
        let path = format!("/ui/{}", file.strip_prefix(&folder)?.display());
        let answer = request(&sandbox, &path, &[], None)?;
        assert!(answer.body == std::fs::read_to_string(file)?, "{path}");
        let policy = answer.header("content-security-policy").unwrap_or_default();
        assert!(policy.starts_with("default-src 'none'"), "{path}");
    }
    Ok(())
}

#[test]
fn metrics_have_all_that_is_written_of_and_need_an_account_from_elsewhere() -> Result<()> {
    let sandbox = one_node()?;
    let names = |text: &str| -> Vec<String> {
        let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        words.filter(|word| word.starts_with("ebb_")).map(str::to_owned).collect()
    };
    let served = names(&request(&sandbox, "/metrics", &[], None)?.body);
    for text in [
        include_str!("../../../deploy/alerts.yml"),
        include_str!("../../../deploy/alerts.test.yml"),
        include_str!("../../../docs/monitoring.md"),
    ] {
        assert!(names(text).len() > 4);
        names(text).iter().for_each(|name| assert!(served.contains(name), "{name}"));
    }

    let create = "CREATE USER nobody IDENTIFIED BY 'a:b', scraper IDENTIFIED BY 'a:b'";
    for tenant in ["sys", "test"] {
        sandbox.sql_in(tenant, 0, &[create, "GRANT PROCESS ON *.* TO scraper"])?;
    }
    let challenge = request(&sandbox, "/metrics", &REBOUND, None)?;
    assert!(challenge.header("www-authenticate").is_some_and(|it| it.starts_with("Basic")));
    for (credentials, status) in [
        ("root@sys:", 401),
        ("scraper@sys:wrong", 401),
        ("scraper@test:a:b", 403),
        ("nobody@sys:a:b", 403),
        ("scraper@sys:a:b", 200),
    ] {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(credentials));
        let headers = [("X-Forwarded-For", "192.0.2.1"), ("Authorization", &basic)];
        assert_eq!(request(&sandbox, "/metrics", &headers, None)?.status, status, "{credentials}");
    }
    Ok(())
}
