//! Direct mode: the configuration URL, and each routing query that the official clients send.

use anyhow::ensure;
use cluster_config::NodeId;
use ebb::grid::Grid;
use ebb::launcher::Port;
use integration::eventually;
use mysql_async::prelude::Queryable;
use obkv::wire::{CHECK_AND_EXECUTE, CHECK_NOT_EXISTS, Mutation, OperationType as T, Tablet};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

const SETUP: &[&str] = &[
    "CREATE TABLE t (b BIGINT, a VARCHAR(9), v INT, PRIMARY KEY (b, a), UNIQUE KEY by_v (v, b, a)) \
     PARTITION BY KEY (b, a) PARTITIONS 3",
    "CREATE TABLE h (k BIGINT PRIMARY KEY) PARTITION BY HASH (k) PARTITIONS 2",
    "CREATE TABLE facade (at DATETIME PRIMARY KEY) PARTITION BY KEY (at) PARTITIONS 3",
];
const SELECT: &str = "SELECT /*+READ_CONSISTENCY(WEAK)*/";
const FIRST_COLUMNS: &str = "A.svr_ip as svr_ip, A.sql_port as sql_port, A.table_id as table_id, \
    A.role as role, A.replica_num as replica_num, A.part_num as part_num";
const JOINED: &str = "B.svr_port as svr_port, B.status as status, B.stop_time as stop_time, \
    A.spare1 as replica_type, A.schema_version as schema_version \
    FROM oceanbase.__all_virtual_proxy_schema A inner join oceanbase.__all_server B \
    on A.svr_ip = B.svr_ip and A.sql_port = B.inner_port";

fn named(table: &str) -> String {
    let database = if table == "__all_dummy" { "OCEANBASE" } else { "test" };
    format!("A.tenant_name = 'test' and database_name='{database}' and table_name = '{table}'")
}

async fn locate(sys: &mut Session, condition: &str) -> Result<Grid> {
    sys.query(&format!(
        "{SELECT} A.tablet_id as tablet_id, {FIRST_COLUMNS}, {JOINED} WHERE {condition};"
    ))
    .await
}

/// The table's id, and its tablets' in the order of the partitions.
async fn ids(sys: &mut Session, table: &str) -> Result<(u64, Vec<i64>)> {
    let from = format!("FROM oceanbase.__all_virtual_proxy_schema WHERE {} limit 1", named(table));
    let id: u64 = sys.cell(&format!("{SELECT} table_id {from}")).await?;
    let partitions = format!(
        "{SELECT} part_id, part_name, tablet_id, high_bound_val, sub_part_num FROM \
         oceanbase.__all_virtual_proxy_partition WHERE tenant_name = ? and table_id = ? LIMIT ?;"
    );
    let rows: Vec<(i64, String, i64, Option<String>, i64)> =
        sys.connection().exec(partitions, ("test", id, i64::MAX)).await?;
    ensure!(
        (0..).zip(&rows).all(|(at, row)| (row.0, &row.1) == (at, &format!("p{at}"))),
        "{rows:?}"
    );
    Ok((id, rows.into_iter().map(|row| row.2).collect()))
}

async fn root_service(cluster: &TestCluster, node: NodeId) -> Result<serde_json::Value> {
    let mut socket =
        tokio::net::TcpStream::connect(cluster.layout.address(node, Port::Http)).await?;
    let path = "/services?Action=ObRootServiceInfo&ObRegion=ebb&database=test";
    socket
        .write_all(
            format!("GET {path} HTTP/1.1\r\nHost: ebb\r\nConnection: close\r\n\r\n").as_bytes(),
        )
        .await?;
    let mut response = String::new();
    socket.read_to_string(&mut response).await?;
    Ok(response.split_once("\r\n\r\n").unwrap_or_default().1.parse()?)
}

#[tokio::test]
async fn a_client_learns_how_a_table_is_partitioned_and_indexed() -> Result<()> {
    let (cluster, mut user, _) = stage(1, SETUP).await?;
    let sys = &mut cluster.session_in("sys", FIRST).await?;
    let version = sys.query(&format!("{SELECT} OB_VERSION() AS CLUSTER_VERSION; ")).await?;
    assert_eq!(version.column("CLUSTER_VERSION"), ["4.2.1.0"]);
    let tenant =
        |name| format!("{SELECT} tenant_id from __all_tenant where tenant_name = '{name}'");
    assert_eq!(sys.column::<u64>(&tenant("test")).await?.len(), 1);
    assert!(sys.column::<u64>(&tenant("nobody")).await?.is_empty());
    assert!(user.query(&tenant("test")).await.is_err());
    assert!(sys.query(&(tenant("test") + " OR 1")).await.is_err());

    let key = |id| {
        format!(
            "{SELECT} part_level, part_num, part_type, part_space, part_expr, part_range_type, sub_part_num, \
             sub_part_type, sub_part_space, sub_part_range_type, sub_part_expr, part_key_name, part_key_type, \
             part_key_idx, part_key_extra, part_key_collation_type FROM \
             oceanbase.__all_virtual_proxy_partition_info WHERE tenant_name = 'test' and table_id = {id} \
             group by part_key_name order by part_key_name LIMIT 9223372036854775807"
        )
    };
    let ((t, _), (facade, tablets)) = (ids(sys, "t").await?, ids(sys, "facade").await?);
    let columns = ["1,3,1,0,b,a,,0,0,0,,,a,22,1,,45", "1,3,1,0,b,a,,0,0,0,,,b,5,0,,63"];
    assert_eq!(selected(sys, &key(t)).await?, columns);
    assert!(tablets.is_empty() && selected(sys, &key(facade)).await?.is_empty());
    for (table, parts) in [("t", &["3"][..]), ("facade", &["1"]), ("missing", &[])] {
        assert_eq!(
            locate(sys, &(named(table) + " and tablet_id = 0")).await?.column("part_num"),
            parts
        );
    }
    let from = "FROM oceanbase.__all_virtual_table where table_name";
    let index = |name| format!("{SELECT} data_table_id, index_type {from} = '__idx_{t}_{name}'");
    assert_eq!(selected(sys, &index("by_v")).await?, [format!("{t},2")]);
    assert!(selected(sys, &index("nope")).await?.is_empty());
    cluster.finish()
}

#[tokio::test]
async fn the_java_clients_joins_and_subqueries_are_answered() -> Result<()> {
    let (cluster, ..) = stage(1, SETUP).await?;
    let sys = &mut cluster.session_in("sys", FIRST).await?;
    let (tablet, name) = (ids(sys, "t").await?.1[1].to_string(), named("t"));
    let port = cluster.layout.address(FIRST, Port::Obkv).port().to_string();
    let same_server =
        "FROM oceanbase.__all_server B WHERE A.svr_ip = B.svr_ip AND A.sql_port = B.inner_port";
    let with_joins = format!(
        "{SELECT} * FROM ( SELECT A.tablet_id as tablet__id, {FIRST_COLUMNS}, {JOINED} \
         WHERE A.tablet_id IN ({tablet}, 5) AND {name}) AS left_table LEFT JOIN ( SELECT D.ls_id, D.tablet_id \
         FROM oceanbase.__all_virtual_tablet_to_ls D INNER JOIN oceanbase.DBA_OB_TENANTS C \
         ON D.tenant_id = C.tenant_id WHERE C.tenant_name = 'test' ) AS right_table \
         ON left_table.tablet__id = right_table.tablet_id;"
    );
    let with_subqueries = format!(
        "{SELECT} A.tablet_id as tablet_id, {FIRST_COLUMNS}, (SELECT B.svr_port {same_server}) as svr_port, \
         (SELECT B.status {same_server}) as status, (SELECT D.ls_id FROM oceanbase.__all_virtual_tablet_to_ls D \
         WHERE A.tablet_id = D.tablet_id AND D.tenant_id = (SELECT C.tenant_id FROM oceanbase.DBA_OB_TENANTS C \
         WHERE C.tenant_name = 'test')) as ls_id FROM oceanbase.__all_virtual_proxy_schema A \
         WHERE A.tablet_id = {tablet} AND {name};"
    );
    for query in [with_joins, with_subqueries] {
        let grid = sys.query(&query).await?;
        let cells = ["tablet_id", "svr_port", "role", "status", "ls_id"]
            .map(|name| grid.column(name).concat());
        assert_eq!(cells, [&tablet, &port, "1", "ACTIVE", "1001"]);
    }
    assert_eq!(
        locate(sys, &format!("A.tablet_id IN ({tablet}) AND {name}")).await?.column("tablet_id"),
        [&tablet]
    );

    let tenant: u64 =
        sys.cell("SELECT tenant_id from __all_tenant where tenant_name = 'test'").await?;
    let streams = format!(
        "{SELECT} A.ls_id as ls_id, A.tablet_id as tablet_id FROM oceanbase.__all_virtual_tablet_to_ls A \
         WHERE A.tablet_id IN (0, {tablet}) and A.tenant_id = {tenant}"
    );
    assert_eq!(selected(sys, &streams).await?, [format!("1001,{tablet}")]);
    let zones = "SELECT ss.svr_ip, ss.svr_port, ss.zone, zs.region, zs.idc as idc \
        FROM DBA_OB_SERVERS ss, DBA_OB_ZONES zs WHERE zs.zone = ss.zone ;";
    assert_eq!(sys.query(zones).await?.column("svr_port"), [&port]);
    assert_eq!(
        sys.cell::<String>("select 'detect server alive' from dual").await?,
        "detect server alive"
    );
    cluster.finish()
}

#[tokio::test]
async fn routes_name_the_leaders_and_lead_round_a_node_that_is_down() -> Result<()> {
    let (cluster, mut user, _) = stage(3, SETUP).await?;
    let sys = &mut cluster.session_in("sys", FIRST).await?;
    let tablets: Vec<_> = ids(sys, "t").await?.1.iter().map(i64::to_string).collect();
    let condition = format!("{} and tablet_id in ({})", named("t"), tablets.join(","));
    let port = |node: NodeId| cluster.layout.address(node, Port::Obkv).port().to_string();
    for (victim, live) in [(None, vec![1, 2, 3]), (Some(NodeId(2)), vec![1, 3])] {
        if let Some(victim) = victim {
            cluster.kill(victim).await?;
        }
        eventually(async || {
            let live: Vec<_> = live.iter().map(|&node| port(NodeId(node))).collect();
            let dummy = locate(sys, &named("__all_dummy")).await?;
            ensure!(dummy.column("svr_port") == live, "{dummy}");
            let listed = root_service(&cluster, FIRST).await?["Data"]["RsList"].take();
            let is_listed = |(at, port)| listed[at]["address"] == format!("127.0.0.1:{port}");
            ensure!(
                live.iter().enumerate().all(is_listed) && listed[live.len()].is_null(),
                "{listed}"
            );

            let (routes, leaders) =
                (locate(sys, &condition).await?, cluster.tablet_leaders(&mut user, "t").await?);
            let roles = routes.column("role").into_iter().zip(routes.column("svr_port"));
            let led_by: Vec<_> =
                roles.filter(|(role, _)| *role == "1").map(|(_, port)| port).collect();
            ensure!(
                routes.rows.len() == 9 && led_by == Vec::from_iter(leaders.into_iter().map(port)),
                "{routes}"
            );
            Ok(())
        })
        .await?;
    }
    cluster.finish()
}

#[tokio::test]
async fn a_route_chooses_what_is_scanned_and_never_where_a_row_goes() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(3, SETUP).await?;
    let tablets = ids(&mut cluster.session_in("sys", FIRST).await?, "h").await?.1;
    sql.run("TRUNCATE h").await?;
    client.tablet = Tablet(tablets[0]);
    for key in 1..=4 {
        client.execute("h", on(key, T::INSERT, &[])).await?;
    }
    for (tablet, keys) in [(tablets[0], "24"), (tablets[1], "13"), (0, "1234")] {
        client.tablet = Tablet(tablet);
        assert_eq!(lines(&client.stream("h", everything(&[])).await?).concat(), keys);
    }
    sql.run("DROP TABLE h").await?;
    sql.run("CREATE TABLE h (k BIGINT PRIMARY KEY) PARTITION BY HASH (k) PARTITIONS 3").await?;
    client.tablet = Tablet(tablets[1]);
    client.execute("h", on(1, T::INSERT, &[])).await?;
    assert_eq!(code(client.stream("h", everything(&[])).await), ResultCode::SCHEMA_CHANGED);
    cluster.finish()
}

#[tokio::test]
async fn a_route_hides_no_row_from_a_check() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, SETUP).await?;
    let tablets = ids(&mut cluster.session_in("sys", FIRST).await?, "h").await?.1;
    sql.run("INSERT INTO h VALUES (1)").await?;
    client.tablet = Tablet(tablets[0]);
    let unless_1_exists = |key: i64| {
        let query = kv::between([1.into()], [1.into()]);
        let checks = CHECK_AND_EXECUTE | CHECK_NOT_EXISTS;
        Mutation { checks, ..kv::mutation(query, on(key, T::INSERT_OR_UPDATE, &[])) }
    };
    assert_eq!(code(client.mutate("h", unless_1_exists(2)).await), ResultCode::NOT_SUPPORTED);
    assert_eq!(client.mutate("h", unless_1_exists(3)).await?.affected_rows, 0);
    assert_eq!(sql.count("h").await?, 1);
    cluster.finish()
}
