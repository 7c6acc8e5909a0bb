//! A tenant sees nothing of another.

use super::*;

/// In the name of everything that the other tenant has.
const MARK: &str = "hush";

async fn neighbours() -> Result<(TestCluster, Session, Session)> {
    let (cluster, root) = stage(1).await?;
    let mut other = cluster.new_tenant("hush_corp", FIRST).await?;
    for statement in [
        "CREATE DATABASE hush_db",
        "USE hush_db",
        "CREATE TABLE hush_t (k INT PRIMARY KEY, hush_at TIMESTAMP) TTL (hush_at + INTERVAL 1 DAY)",
        "INSERT INTO hush_t VALUES (1, NOW())",
        "CREATE USER hush_user IDENTIFIED BY 'hush'",
        "ALTER SYSTEM SET enable_kv_ttl = true",
        "ALTER SYSTEM TRIGGER TTL",
    ] {
        other.run(statement).await?;
    }
    Ok((cluster, root, other))
}

#[tokio::test]
async fn no_view_or_token_shows_another_tenants_names_or_ids() -> Result<()> {
    let (cluster, mut root, mut other) = neighbours().await?;
    let place =
        other.query("SELECT TABLE_ID, TABLET_ID FROM oceanbase.DBA_OB_TABLE_LOCATIONS").await?;
    let tenant = other.cell::<String>("SELECT TENANT_ID FROM oceanbase.DBA_OB_TENANTS").await?;
    let ids = [&place.rows[0][..], &[tenant]].concat();

    let views = "SELECT CONCAT(TABLE_SCHEMA, '.`', TABLE_NAME, '`') FROM information_schema.TABLES";
    let views = root.column::<String>(views).await?;
    assert!(views.len() > 20, "{views:?}");
    for view in views {
        for cell in root.query(&format!("SELECT * FROM {view}")).await?.rows.concat() {
            assert!(!cell.contains(MARK) && !ids.contains(&cell), "{view} shows {cell}");
        }
    }

    let token: String = other.cell("SELECT @@session_token").await?;
    assert!(token.contains(&format!("{}-", ids[1])), "{token}");
    root.run(&format!("SET session_token = '{token}'")).await?;
    let token: String = root.cell("SELECT @@session_token").await?;
    assert!(!token.contains(&format!("{}-", ids[1])), "{token}");
    cluster.finish()
}

#[tokio::test]
async fn another_tenants_names_get_the_answers_of_names_that_nobody_has() -> Result<()> {
    let (cluster, _root, _other) = neighbours().await?;
    let mut asker =
        Session::open_as(cluster.sql_addresses([FIRST])[0], "root@test", Some("oceanbase")).await?;
    let route = "SELECT table_id FROM __all_virtual_proxy_schema WHERE tenant_name = ";
    let own = format!("{route} 'test' AND database_name = 'test' AND table_name = 't' LIMIT 1");
    assert_eq!(asker.query(&own).await?.rows.len(), 1);

    let mut answers = async |mark: &str| {
        let mut answers = Vec::new();
        for statement in [
            "SELECT * FROM hush_db.hush_t",
            "USE hush_db",
            "SHOW GRANTS FOR hush_user",
            "SHOW PARAMETERS TENANT = hush_corp",
            "ALTER SYSTEM SUSPEND TTL TENANT = hush_corp",
            "ALTER SYSTEM SET enable_kv_ttl = false TENANT = hush_corp",
            "ALTER USER root IDENTIFIED BY 'mine' TENANT = hush_corp",
            "CREATE TENANT hush_corp",
            "DROP TENANT IF EXISTS hush_corp",
            "SELECT tenant_id FROM __all_tenant WHERE tenant_name = 'hush_corp'",
            &format!(
                "{route} 'hush_corp' AND database_name = 'hush_db' AND table_name = 'hush_t' LIMIT 1"
            ),
        ] {
            let answer = asker.query(&statement.replace(MARK, mark)).await.map(|grid| grid.rows);
            assert!(answer.as_ref().map_or(true, Vec::is_empty), "{statement}: {answer:?}");
            answers.push(answer.map(drop));
        }
        for user in ["root@hush_corp", "hush_user@hush_corp"].map(|it| it.replace(MARK, mark)) {
            answers.push(sql_as(&cluster, &user, "guess").await.map(drop));
            answers.push(kv_as(&cluster, &user, "guess").await.map(drop));
        }
        let text =
            |answer: Result<()>| answer.err().map(|it| format!("{it:#}").replace(mark, MARK));
        Vec::from_iter(answers.into_iter().map(text))
    };
    assert_eq!(answers(MARK).await, answers("void").await);
    cluster.finish()
}
