use table::Code;
use table::schema::Schema;
use table::value::Zone;

use super::parse;
use crate::ast::{Ddl, Definition, Expr, Statement};
use crate::render;

fn condition(text: &str) -> Expr {
    match parse(format!("select 1 where {text}").as_bytes()).unwrap().statement {
        Statement::Select(select) => select.filter.unwrap(),
        other => panic!("{other:?}"),
    }
}

fn error(sql: &str) -> table::Error {
    parse(sql.as_bytes()).err().unwrap_or_else(|| panic!("accepted: {sql:.100}"))
}

#[test]
fn operators_bind_as_in_mysql() {
    for (bare, grouped) in [
        ("a or b and c", "a or (b and c)"),
        ("a || b && c", "a or (b and c)"),
        ("a or b xor c and d", "a or (b xor (c and d))"),
        ("not a = b and c", "(not (a = b)) and c"),
        ("a = b is null", "(a = b) is null"),
        ("a = b like c", "a = (b like c)"),
        ("a = b in (c)", "a = (b in (c))"),
        ("a between b and c and d", "(a between b and c) and d"),
        ("a - b - c div d mod e", "(a - b) - mod(c div d, e)"),
        ("a mod (b)", "mod(a, b)"),
        ("-a * b", "(-a) * b"),
        ("a + interval 1 day <= b", "date_add(a, interval 1 day) <= b"),
        ("a not in (b)", "not (a in (b))"),
    ] {
        assert_eq!(condition(bare), condition(grouped), "{bare}");
    }
}

#[test]
fn the_keywords_of_other_databases_are_names() {
    for name in ["value", "user", "day", "end", "struct", "array", "floor", "timestamp", "any"] {
        let (bare, quoted) = (format!("{name} = 1 + {name}"), format!("`{name}` = 1 + `{name}`"));
        assert_eq!(condition(&bare), condition(&quoted));
    }
}

#[test]
fn a_long_chain_is_flat_and_a_broken_one_is_an_error() {
    let chain = "a = 1 or ".repeat(100_000);
    let Expr::Call(_, operands) = condition(&format!("({chain} b)")) else { panic!() };
    assert_eq!(operands.len(), 100_001);
    assert_eq!(error(&format!("select ({chain})")).code, Code::SYNTAX);
}

#[test]
fn deep_nesting_is_refused() {
    for (open, close) in [
        ("(", ")"),
        ("-", ""),
        ("not ", ""),
        ("abs(", ")"),
        ("1 in (", ")"),
        ("case when ", " then 1 end"),
        ("a + interval ", " day"),
        ("", " + 1"),
        ("", " div 1"),
        ("", " is null"),
        ("", " in (1, 2)"),
    ] {
        for depth in [1000, 20_000] {
            let sql = format!("select {}1{}", open.repeat(depth), close.repeat(depth));
            assert_eq!(error(&sql).code, Code::NESTED_TOO_DEEP, "{open}1{close}");
        }
    }
}

/// Trying a form twice would double the work at each level.
#[test]
fn a_mistake_inside_nesting_is_found_without_backtracking() {
    for open in ["interval ", "interval(", "case ", "case(", "not(", "a.f(", "f(a, ", "1 in (("] {
        for close in ["", ")"] {
            error(&format!("select {}1 1{}", open.repeat(60), close.repeat(60)));
            error(&format!("select {}1{} 1", open.repeat(60), close.repeat(60)));
        }
    }
}

#[test]
fn a_syntax_error_says_where() {
    let message = error("select a,\n  (b + ) from t").message;
    assert!(message.ends_with("near ') from t' at line 2"), "{message}");
}

fn schema(sql: &str, zone: &Zone) -> Schema {
    match parse(sql.as_bytes()).unwrap().statement {
        Statement::Define(Definition { action: Ddl::CreateTable(_, table), .. }) => {
            Schema::new(*table, zone, zone).unwrap()
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_rendered_table_parses_back_to_the_same_table() {
    let zone = Zone::parse("Asia/Shanghai").unwrap();
    for sql in [
        "create table t (a int)",
        r"create table t (id serial comment 'a\nb''c', s text collate utf8mb4_general_ci, n int,
          p decimal(4,1) default 1.5, e enum('a', 'b''') default 'a', b bit(3) default 5,
          unique u (n desc, s(3)) comment '\\', check (n <> 3 and s like '%`'))
          collate utf8mb4_bin comment 'x'",
        r"create table t (`a``b` tinyint unsigned default 3, `select` char(9) default '\\''\n\\%',
          c varbinary(3) not null default x'ff0027', d varchar(5) collate utf8mb4_bin,
          e timestamp(3) default now(3) on update now(3), f timestamp default '2030-01-01',
          g bigint default -1, h datetime, primary key (d, `a``b`))
          ttl (h + interval 1 month, from_unixtime(g / 1000) + interval 0 second)
          ttl_enable 'off' ttl_hide = on partition by key() partitions 3",
        r#"create table t (K varbinary(9), Q varbinary(9), T bigint, V varbinary(9),
          primary key (K, Q, T)) partition by hash(T)
          kv_attributes '{"Hbase": {"TimeToLive": 9, "MaxVersions": 2}}'"#,
    ] {
        let original = schema(sql, &zone);
        let rendered = render::create_table("t`$f", &original, None, &zone);
        assert_eq!(schema(&rendered, &zone), original, "{rendered}");
    }
}

#[test]
fn other_systems_spellings_mean_the_same() {
    let create = "create table t (b datetime) ttl (b + interval 3 month)";
    let set = "alter system set a = 1, b = 2";
    for (spelling, plain) in [
        ("create table t (b datetime) /*T![ttl] TTL=`b` + INTERVAL 3 MONTH */", create),
        ("create table t (b datetime) ttl (b + interval '3' month) /*T![other] x */", create),
        ("alter system set a = 1 scope = both, b = 2 SCOPE BOTH", set),
        ("// 默认值\nalter system set a = 1, b = 2; // it's \"off\"", set),
        ("// alone", ";"),
    ] {
        assert_eq!(parse(spelling.as_bytes()), Ok(parse(plain.as_bytes()).unwrap()), "{spelling}");
    }
    for (sql, code) in [("select 4 // 2", 1064), ("alter system set a = 1 scope = memory", 1235)] {
        assert_eq!(parse(sql.as_bytes()).unwrap_err().code.0, code, "{sql}");
    }
}
