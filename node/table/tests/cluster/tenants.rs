//! Tenants: who gets in, what they may set, and what they see.

use cluster_config::TenantId;
use table::access::Proof;
use table::catalog::{Global, Scope};
use table::cluster::Claim;
use table::consistency::ConsistencyLevel;
use table::{Code, views};

use crate::harness::{Nodes, briefly, patiently, root_of, until};

const SYS: TenantId = TenantId::SYS;

#[test]
fn root_logs_in_from_loopback_even_on_a_node_that_restarts_alone() {
    Nodes::run(3, async |nodes| {
        let test = nodes.session(1).tenant;
        for claim in [
            Claim { peer: [192, 0, 2, 1].into(), ..root_of("test") },
            Claim { proof: Proof::Password(b"guess"), ..root_of("test") },
            Claim { user: "admin", ..root_of("test") },
            root_of("nobody"),
        ] {
            let login = nodes.node(1).login(claim, patiently());
            assert_eq!(login.await.unwrap_err().code, Code::LOGIN_DENIED);
        }
        let error = nodes.node(1).database(SYS, "test", patiently()).await.unwrap_err();
        assert!(error.message.contains("root@test"), "{error}");

        nodes.stop(1..=3).await;
        nodes.start_unready(1).await;
        let node = nodes.node(1);
        until("the log is replayed", async || {
            node.login(root_of("TEST"), briefly()).await.is_ok_and(|who| who.tenant == test)
        })
        .await;
        assert_eq!(node.database(test, "TEST", briefly()).await.unwrap(), "test");
        assert_eq!(
            node.client(test)
                .table("test", "t", ConsistencyLevel::Strong, briefly())
                .await
                .unwrap_err()
                .code,
            Code::UNAVAILABLE
        );
        let statuses = nodes.session(1).column("DBA_OB_SERVERS", "STATUS").await;
        assert_eq!(statuses, ["ACTIVE", "INACTIVE", "INACTIVE"]);
    });
}

#[test]
fn a_setting_is_in_force_on_every_node_when_its_statement_returns() {
    Nodes::run(4, async |nodes| {
        let (node, test) = (nodes.node(4), nodes.session(4).tenant);
        node.create_tenant(SYS, "shop", patiently()).await.unwrap();
        let values = || vec![("memstore_limit".to_owned(), "10M".to_owned())];
        let shop = || Scope::Named(vec!["shop".to_owned()]);
        let refused = node.set_parameters(test, shop(), values(), patiently()).await;
        assert_eq!(refused.unwrap_err().code, Code::PRIVILEGE_NEEDED);

        node.set_parameters(SYS, shop(), values(), patiently()).await.unwrap();
        let limits = async |tenant| {
            nodes.session_of(2, tenant).column("gv$ob_memstore", "MEMSTORE_LIMIT").await
        };
        assert_eq!(limits("shop").await, ["10485760"; 4]);
        assert_eq!(limits("test").await, ["536870912"; 4]);
        assert_eq!(limits("sys").await.len(), 3 * 4);

        node.set_global(test, Global::HideExpiredRows(true), patiently()).await.unwrap();
        for id in 1..=4 {
            assert!(nodes.node(id).catalog().tenant(test).unwrap().globals.hide_expired_rows);
        }
    });
}

#[test]
fn a_tenant_sees_nothing_of_another_and_takes_its_tables_with_it() {
    Nodes::run(3, async |nodes| {
        nodes.node(1).create_tenant(SYS, "shop", patiently()).await.unwrap();
        let [sys, test, shop] = ["sys", "test", "shop"].map(|name| nodes.session_of(2, name));
        test.create("mine", 1).await;
        let theirs = shop.create("theirs", 1).await;

        assert_eq!(test.table("theirs").await.unwrap_err().code, Code::UNKNOWN_TABLE);
        assert_eq!(test.column("DBA_OB_TENANTS", "TENANT_NAME").await, ["test"]);
        assert_eq!(test.column("DBA_OB_TABLE_LOCATIONS", "TABLE_NAME").await, ["mine"; 3]);
        assert_eq!(test.column("DBA_OB_SERVERS", "REPLICAS").await, ["NULL"; 3]);
        assert!(views::all(test.tenant).all(|view| !view.name.starts_with("CDB_")));
        assert!(views::find(test.tenant, "CDB_OB_KV_TTL_TASKS").is_err());

        assert_eq!(sys.column("DBA_OB_TENANTS", "TENANT_NAME").await, ["sys", "test", "shop"]);
        assert_eq!(sys.column("CDB_OB_TABLE_LOCATIONS", "TENANT_ID").await[2..4], ["1002", "1003"]);
        for view in views::all(SYS) {
            sys.column(view.name, view.columns[0].0).await;
        }

        sys.cluster.drop_tenant(SYS, "shop", patiently()).await.unwrap();
        assert_eq!(sys.column("DBA_OB_SERVERS", "REPLICAS").await, ["2"; 3]);
        assert_eq!(shop.table("theirs").await.unwrap_err().code, Code::UNKNOWN_TENANT);
        let late = shop.try_insert(&theirs, [1], patiently()).await;
        assert_eq!(late.unwrap_err().code, Code::SCHEMA_CHANGED);
    });
}
