//! Tables and their TTL.

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row};

use crate::node::Node;

stories!(alterations, constraints, definitions, dumped_tables, indexes, migrations);
stories!(primary_keys, retypings, ttl);

/// Each leaves a table `t` whose columns all have defaults.
const TABLES: &[&[&str]] = &[
    &[r"create table t (a bit(7) default 5, b bit(64) default 0xffffffffffffffff, y year
        default 0, f float default 1.2345678, g double default 0.1234567890123456,
        h float(7,3) default 1.5,
        d decimal(30,10) unsigned default 1e-10, i tinyint(1) default true, n bigint default -1)"],
    &[r"create table t (a binary(3) default 'a', b varbinary(9) default 'it''s\\',
        c blob default '', e enum('it''s', 'a\\b', '', '2') default '2', f enum('2', '1') default '1',
        j json default '[1]', s char(9) binary default '\0\n%_' comment '\r''\\') comment '\\'"],
    &["create table t (a date default '0000-00-00', b time(2) default '-838:59:58.5',
        c timestamp(6) default '2040-01-01 00:00:00.000001', d datetime on update now(),
        e bigint default 7, f int) collate utf8mb4_bin
        ttl (c + interval 1 month, from_unixtime(e / 1000) + interval 99 year,
        from_unixtime(f) + interval 0 second) ttl_time_zone 'Europe/Berlin' ttl_enable 'off'"],
    &["create table t (`a``b` int default 1 check (`a``b` /* no */ > 0 -- nor this
        ), s varchar(9) default 'x', check (/*!50000 s */ <> \"it's\" and s <> _binary 'y'))"],
    &[
        "create table t (a int not null default 1, b text, c int, at datetime)
        partition by key (a) partitions 3",
        "insert into t (b) values ('x')",
        "alter table t add primary key (a), add key (b(20) desc, c), add unique (c, a)",
        "alter table t modify b varchar(9) after c, rename column at to `when`",
        "alter table t ttl (`when` + interval 1 day) ttl_hide 'on'",
    ],
];

/// The definition of `t`, and the row that its defaults make.
async fn observe(connection: &mut Conn) -> (String, Row) {
    let shown = connection.query_first("show create table t").await.unwrap();
    let (_, definition): (String, String) = shown.unwrap();
    connection.query_drop("delete from t").await.unwrap();
    connection.query_drop("insert into t values ()").await.unwrap();
    // Prepared, since only the binary protocol has all of a FLOAT's digits.
    (definition, connection.exec_first("select * from t", ()).await.unwrap().unwrap())
}

#[tokio::test]
async fn what_show_create_table_prints_makes_the_same_table() {
    let node = Node::start();
    let mut connection = node.connect().await;
    connection.query_drop("set time_zone = '+05:30'").await.unwrap();
    for statements in TABLES {
        for &statement in *statements {
            connection.query_drop(statement).await.expect(statement);
        }
        let (definition, row) = observe(&mut connection).await;
        connection.query_drop("drop table t").await.unwrap();
        connection.query_drop(&definition).await.expect(&definition);
        let (again, same_row) = observe(&mut connection).await;
        assert_eq!(again, definition);
        assert_eq!(same_row.unwrap(), row.unwrap(), "{definition}");
        connection.query_drop("drop table t").await.unwrap();
    }
}
