//! A statement gives the same rows by any key, over any partitions, as by a scan of one tablet.

use fastrand::Rng;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row, Value};

use crate::node::Node;

const COLUMNS: &str = "a int not null, b int not null, n int, s varchar(4), e enum('z', 'a')";
const KEYS: &str = "primary key (a, b), key (n), key (s, n), key (s(1)), key (e, b)";

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn value(random: &mut Rng, column: &str) -> String {
    match column {
        _ if random.u8(..8) == 0 && !["a", "b"].contains(&column) => "null".to_owned(),
        "s" => pick(random, &["''", "'k'", "'ka'", "'kb'", "'m'"]).to_owned(),
        "e" => pick(random, &["'z'", "'a'"]).to_owned(),
        _ => random.i8(-2..6).to_string(),
    }
}

fn filter(random: &mut Rng) -> String {
    let terms = (0..random.usize(..3)).map(|_| {
        let column = pick(random, &["a", "b", "n", "s", "e"]);
        let (one, another) = (value(random, column), value(random, column));
        match random.u8(..9) {
            0 => format!(" and {column} in ({one}, {another})"),
            1 => format!(" and {column} is {}null", pick(random, &["", "not "])),
            2 => " and s like 'k%'".to_owned(),
            3 => {
                let keys = [(); 3]
                    .map(|()| format!("a = {} and b = {}", value(random, "a"), value(random, "b")));
                format!(" and ({})", keys.join(" or "))
            }
            _ => format!(" and {column} {} {one}", pick(random, &["=", "=", "<", ">=", "<=>"])),
        }
    });
    format!("where true{}", terms.collect::<String>())
}

/// It ends in the primary key, so that it leaves no ties.
fn order(random: &mut Rng) -> String {
    let way = pick(random, &["", " desc"]);
    let first: &[&str] =
        [&[][..], &["n"], &["s", "n"], &["e", "b"], &["b"], &["-n"]][random.usize(..6)];
    let keys: Vec<_> = first.iter().chain(&["a", "b"]).map(|key| format!("{key}{way}")).collect();
    format!("order by {}", keys.join(", "))
}

fn statement(random: &mut Rng) -> String {
    let (filter, order, count) = (filter(random), order(random), random.u8(..6));
    let column = pick(random, &["a", "b", "n", "s", "e"]);
    match random.u8(..20) {
        0 => format!("delete from $ {filter} {order} limit {}", count / 3),
        1 => format!("update $ set n = (n + 1) % 6 {filter} {order} limit {count}"),
        2 => format!("update $ set s = {} {filter}", value(random, "s")),
        3..6 => format!("select min({column}), max({column}) from $ {filter}"),
        6..8 => format!("select {column}, count(*), sum(distinct n) from $ {filter} group by 1"),
        8 => format!("select distinct {column} from $ {filter} order by 1 limit {count}"),
        9..12 => format!("select * from $ {filter} {order}"),
        _ => format!("select * from $ {filter} {order} limit {}, {count}", random.u8(..3)),
    }
}

async fn answer(connection: &mut Conn, sql: String) -> (Vec<Vec<Value>>, u64) {
    let rows: Vec<Row> = connection.query(&sql).await.expect(&sql);
    (rows.into_iter().map(Row::unwrap).collect(), connection.affected_rows())
}

#[tokio::test]
async fn keys_and_partitions_change_no_result() {
    let node = Node::start();
    let (mut connection, random) = (node.connect().await, &mut Rng::with_seed(1));
    let mut rows = Vec::new();
    for (a, b) in (-2..6).flat_map(|a| (-2..6).map(move |b| (a, b))) {
        let [n, s, e] = ["n", "s", "e"].map(|column| value(random, column));
        rows.push(format!("({a}, {b}, {n}, {s}, {e})"));
    }
    let tables = [
        ("plain", format!("({COLUMNS})")),
        ("keyed", format!("({COLUMNS}, {KEYS})")),
        ("split", format!("({COLUMNS}, {KEYS}) partition by key (b) partitions 6")),
    ];
    for (name, definition) in &tables {
        answer(&mut connection, format!("create table {name} {definition}")).await;
        answer(&mut connection, format!("insert into {name} values {}", rows.join(", "))).await;
    }
    let mut with_rows = 0;
    for _ in 0..600 {
        let sql = statement(random);
        let expected = answer(&mut connection, sql.replace('$', "plain")).await;
        with_rows += usize::from(!expected.0.is_empty());
        for name in ["keyed", "split"] {
            let got = answer(&mut connection, sql.replace('$', name)).await;
            assert_eq!(got, expected, "{name}: {sql}");
        }
    }
    assert!(with_rows > 250, "only {with_rows} statements found rows");

    // Where the order leaves ties, pages still neither overlap nor miss a row.
    for order in ["n", "-n", "n desc"] {
        let select = format!("select a, b from split order by {order}");
        let (all, _) = answer(&mut connection, select.clone()).await;
        for (number, page) in all.chunks(7).enumerate() {
            let (got, _) =
                answer(&mut connection, format!("{select} limit {}, 7", 7 * number)).await;
            assert_eq!(got, page, "page {number} by {order}");
        }
    }
}
