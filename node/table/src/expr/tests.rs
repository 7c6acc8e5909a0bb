use Function as F;
use cluster_config::Timestamp;
use ttl::Zone;

use super::*;
use crate::value::ColumnType;

fn context() -> Context {
    // 2024-06-01 12:00:00.654321 UTC
    Context::new(Zone::parse("+08:00").unwrap(), Timestamp(1_717_243_200_654_321))
}

fn int(number: i64) -> Expr {
    Expr::literal(number)
}

fn text(text: &str) -> Expr {
    Expr::literal(text)
}

fn decimal(digits: &str) -> Expr {
    Expr::Literal(Value::Decimal(digits.parse().unwrap()))
}

fn shifted(function: F, start: Expr, amount: Expr, unit: IntervalUnit) -> String {
    call(function, [start, amount, Expr::literal(unit)])
}

const NULL: Expr = Expr::Literal(Value::Null);

/// The answer as a client sees it, or the error's number.
fn answer(expr: Expr) -> String {
    let context = context();
    match expr.check().and_then(|()| expr.eval(&[], &context)) {
        Ok(value) => {
            let result_type = expr.result_type(&|_| ColumnType::Null);
            result_type.cast(value.into_owned(), &context.zone).excerpt(&context.zone)
        }
        Err(error) => format!("error {}", error.code.0),
    }
}

fn call<const N: usize>(function: Function, operands: [Expr; N]) -> String {
    answer(Expr::call(function, operands))
}

#[test]
fn logic_has_three_values() {
    assert_eq!(call(F::And, [NULL, int(0)]), "0");
    assert_eq!(call(F::And, [NULL, int(1)]), "NULL");
    assert_eq!(call(F::Or, [NULL, text("2x")]), "1");
    assert_eq!(call(F::Not, [NULL]), "NULL");
    assert_eq!(call(F::Equal, [NULL, NULL]), "NULL");
    assert_eq!(call(F::NullSafeEqual, [NULL, NULL]), "1");
    assert_eq!(call(F::Between, [int(5), NULL, int(4)]), "0");
    assert_eq!(call(F::Between, [int(4), NULL, int(4)]), "NULL");
    assert_eq!(answer(int(1).in_list([int(2), NULL])), "NULL");
    assert_eq!(answer(int(1).in_list([NULL, text("1")])), "1");
}

#[test]
fn arithmetic_is_exact_or_an_error() {
    assert_eq!(call(F::Add, [int(i64::MAX), int(1)]), "error 1690");
    assert_eq!(call(F::Subtract, [Expr::literal(0_u64), int(1)]), "error 1690");
    assert_eq!(call(F::Multiply, [Expr::literal(u64::MAX), Expr::literal(u64::MAX)]), "error 1690");
    assert_eq!(call(F::IntegerDivide, [int(i64::MIN), int(-1)]), "error 1690");
    assert_eq!(call(F::Abs, [int(i64::MIN)]), "error 1690");
    assert_eq!(call(F::Negate, [Expr::literal(1_u64 << 63)]), i64::MIN.to_string());
    assert_eq!(call(F::Divide, [int(2), int(3)]), "0.6667");
    assert_eq!(call(F::Divide, [int(2), int(0)]), "NULL");
    assert_eq!(call(F::Modulo, [int(-7), int(4)]), "-3");
    assert_eq!(call(F::IntegerDivide, [decimal("7.9"), int(2)]), "3");
    assert_eq!(call(F::Multiply, [decimal("1.50"), decimal("0.0")]), "0.000");
    assert_eq!(call(F::Add, [text("1.5 kg"), int(1)]), "2.5");
    assert_eq!(call(F::Multiply, [text("1e308"), int(10)]), "error 1690");
}

#[test]
fn a_branch_that_is_not_taken_is_not_evaluated() {
    let overflow = || Expr::call(F::Abs, [int(i64::MIN)]);
    assert_eq!(call(F::If, [int(0), overflow(), int(2)]), "2");
    assert_eq!(call(F::Coalesce, [NULL, int(1), overflow(), decimal("0.5")]), "1.0");
    assert_eq!(call(F::CaseOf, [text("B"), text("a"), overflow(), text("b"), int(2)]), "2");
    assert_eq!(call(F::Case, [NULL, overflow()]), "NULL");
}

#[test]
fn string_functions_count_characters_or_bytes() {
    assert_eq!(call(F::Concat, [text("k"), int(-7), decimal("1.50")]), "k-71.50");
    assert_eq!(call(F::Concat, [text("k"), NULL]), "NULL");
    assert_eq!(call(F::Length, [text("é世")]), "5");
    assert_eq!(call(F::CharLength, [text("é世")]), "2");
    assert_eq!(call(F::Upper, [text("éß")]), "Éß");
    assert_eq!(call(F::Hex, [text("é")]), "C3A9");
    assert_eq!(call(F::Hex, [int(-1)]), "FFFFFFFFFFFFFFFF");
    assert_eq!(call(F::Repeat, [text("ab"), int(2)]), "abab");
    assert_eq!(call(F::Repeat, [text(""), int(i64::MAX)]), "");
    assert_eq!(call(F::Repeat, [text("ab"), int(i64::MAX)]), "NULL");
}

#[test]
fn like_follows_the_collation_but_does_not_pad() {
    for (subject, pattern, expected) in [
        ("Résumé", "re%E", "1"),
        ("a ", "a", "0"),
        ("世", "_", "1"),
        ("", "%%", "1"),
        ("abcabd", "%ab_", "1"),
        ("abcabd", "%abc", "0"),
        ("50%", "50\\%", "1"),
        ("500", "50\\%", "0"),
        ("a\\", "a\\", "1"),
    ] {
        assert_eq!(call(F::Like, [text(subject), text(pattern)]), expected, "{subject} {pattern}");
    }
    assert_eq!(call(F::Like, [text("a_"), text("a|_"), text("|")]), "1");
    assert_eq!(call(F::Like, [Expr::Literal(Value::Bytes("é".into())), text("__")]), "1");
}

#[test]
fn times_are_shown_and_added_in_the_sessions_zone() {
    use IntervalUnit::{Day, Hour, Month, Second, Year};
    let now = || Expr::call(F::Now, []);
    assert_eq!(answer(now()), "2024-06-01 20:00:00");
    assert_eq!(call(F::Now, [int(3)]), "2024-06-01 20:00:00.654");
    assert_eq!(call(F::Now, [int(7)]), "error 1426");
    assert_eq!(call(F::UnixTimestamp, [now()]), "1717243200");
    assert_eq!(call(F::UnixTimestamp, [text("1970-01-01 08:00:01.50")]), "1.50");
    assert_eq!(call(F::FromUnixTime, [decimal("1.5")]), "1970-01-01 08:00:01.5");
    assert_eq!(call(F::FromUnixTime, [int(-1)]), "NULL");
    assert_eq!(shifted(F::DateAdd, now(), int(36), Hour), "2024-06-03 08:00:00");
    assert_eq!(shifted(F::DateSub, now(), decimal("0.5"), Second), "2024-06-01 19:59:59.5");
    assert_eq!(shifted(F::DateAdd, now(), int(i64::MAX), Year), "NULL");

    let add = |start, unit| shifted(F::DateAdd, text(start), int(1), unit);
    assert_eq!(add("2024-01-31 10:00:00", Month), "2024-02-29 10:00:00");
    assert_eq!(add("2024-02-29", Year), "2025-02-28");
    assert_eq!(add("9999-12-31 00:00:00", Day), "NULL");
}

#[test]
fn depth_and_arity_are_checked() {
    let nested = |depth| (1..depth).fold(int(1), |inner, _| Expr::call(F::Add, [inner, int(1)]));
    assert_eq!(answer(nested(DEPTH_MAX)), DEPTH_MAX.to_string());
    assert_eq!(answer(nested(DEPTH_MAX + 1)), "error 1436");
    assert_eq!(call(F::Length, []), "error 1582");
}

#[test]
fn a_division_by_zero_is_never_stored() {
    let stored = |function, a| {
        let hidden = Expr::call(F::IfNull, [Expr::call(function, [a, text("0.0")]), int(7)]);
        assert_eq!(hidden.eval(&[], &context()).unwrap().into_owned(), Value::Int(7));
        hidden.eval_to_store(&[], &context()).map_err(|error| error.code.0)
    };
    for function in [F::Divide, F::IntegerDivide, F::Modulo] {
        assert_eq!(stored(function, int(1)), Err(1365));
        assert_eq!(stored(function, NULL), Ok(Value::Int(7)));
    }
}

#[test]
fn only_few_and_plain_computations_are_quick() {
    let sum = Expr::call(F::Add, [Expr::Column(0), int(1)]);
    assert!(are_quick(std::iter::repeat_n(&Expr::Column(0), 1000).chain([&sum])));
    assert!(!are_quick(std::iter::repeat_n(&sum, 1000)));
    assert!(!are_quick([&Expr::call(F::Length, [Expr::call(F::Repeat, [text("a"), sum])])]));
}

#[test]
fn replicas_draw_alike_but_no_two_messages_do() {
    let sender = context().with_seed(7);
    let draws = |message| {
        let replica = Context::from_proto(message, &Zone::utc()).unwrap();
        [F::Uuid, F::Uuid, F::Rand].map(|it| Expr::call(it, []).eval_to_store(&[], &replica))
    };
    let (first, second) = (sender.to_proto(), sender.to_proto());
    assert_eq!(draws(&first), draws(&first));
    assert_ne!(draws(&first)[0], draws(&first)[1]);
    assert!(draws(&first).iter().all(|draw| !draws(&second).contains(draw)));
    assert!(!Expr::call(F::Abs, [Expr::call(F::Rand, [])]).is_constant());
}

#[test]
fn a_zone_is_read_by_the_rules_that_came_with_it() {
    let tokyo = Zone::parse("Asia/Tokyo").unwrap().rules().to_vec();
    let zone = Expr::call(F::ZoneRules, [text("Europe/Paris"), Expr::literal(Value::Bytes(tokyo))]);
    assert_eq!(call(F::ConvertTz, [text("2024-01-01"), text("UTC"), zone]), "2024-01-01 09:00:00");
}

#[test]
fn no_two_functions_share_a_name() {
    for &function in Function::ALL {
        let names = function.definition().names.iter();
        for name in names.filter(|name| name.starts_with(char::is_uppercase)) {
            assert_eq!(Function::named(name), Some(function));
        }
    }
}
