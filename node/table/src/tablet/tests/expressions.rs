//! Apply evaluates whatever a client sends, on every replica, so no expression may panic.

use fastrand::Rng;

use super::harness::START;
use super::random::{self, pick};
use crate::expr::{Context, Expr, Function, IntervalUnit};
use crate::value::{ColumnType, Decimal, Value};

fn extreme(random: &mut Rng) -> Value {
    let mantissa = i128::MAX >> pick(random, &[0, 32, 63, 64, 96, 126]);
    match random.u8(..4) {
        0 => Value::Double(pick(random, &[f64::MAX, f64::MIN, 5e-324, -0.0, 7.9e28, 1e-28])),
        1 => pick(random, &["1e999", "-1e-999", ".", "0000-01-01", "99999999999999"]).into(),
        _ => {
            let signed = mantissa * pick(random, &[1, -1]);
            Value::Decimal(Decimal::new(signed, pick(random, &[0, 1, 14, 28])))
        }
    }
}

/// What some function takes for a unit, a format, a pattern, a document, a path or a zone.
fn meaningful(random: &mut Rng) -> Value {
    #[rustfmt::skip]
    const TEXTS: &[&str] = &[
        "%Y-%m-%d %T.%f", "%X %V %W %D %r %j", "%x%v%w", "9999-12-31 23:59:59.999999", "0000-00-00",
        "-838:59:59", "1 2:3", "(é*)|$", "$1é", "[1, {\"a\": [\"é\"]}]", "{\"a\": 1e308}", "$",
        "$[last]", "$.a", "$**[0 to 9]", "all", "Asia/Tokyo", "-13:59", "utf8mb4_bin", "::1", "1.2",
    ];
    match random.u8(..5) {
        0 | 1 => Value::Int(random.i64(-1..21)),
        2 => pick(random, &[i64::MIN, i64::MAX]).into(),
        _ => pick(random, TEXTS).into(),
    }
}

fn expr(random: &mut Rng, depth: u32) -> Expr {
    let units =
        [IntervalUnit::Microsecond, IntervalUnit::Second, IntervalUnit::Week, IntervalUnit::Year];
    match if depth == 0 { random.u8(..3) } else { random.u8(..20) } {
        0 => Expr::Literal(extreme(random)),
        1 => Expr::Literal(meaningful(random)),
        2 => Expr::Literal(random::any_value(random)),
        3 | 4 => {
            let (start, amount) = (expr(random, depth - 1), expr(random, depth - 1));
            Expr::call(Function::DateAdd, [start, amount, Expr::literal(pick(random, &units))])
        }
        5 => expr(random, depth - 1).in_list((0..12).map(|_| expr(random, 0))),
        _ => {
            let function = pick(random, Function::ALL);
            let (least, most) = function.arity().into_inner();
            let count = random.usize(least..=most.min(5));
            Expr::Call(function, (0..count).map(|_| expr(random, depth - 1)).collect())
        }
    }
}

#[test]
fn any_expression_survives_its_encoding_and_fits_its_result_type() {
    let mut values = 0;
    for seed in 0..40_000 {
        let random = &mut Rng::with_seed(seed);
        let context = Context::new(random::zone(random), START);
        let sent = expr(random, 1 + (seed % 2) as u32);
        let received = Expr::from_proto(sent.to_proto()).unwrap();
        assert_eq!(received, sent);

        let Ok(value) = received.eval(&[], &context) else { continue };
        let result_type = received.result_type(&|_| ColumnType::Null);
        let cast = result_type.cast(value.clone().into_owned(), &context.zone);
        assert_eq!(cast.is_null(), value.is_null(), "seed {seed}: {sent:?} as {result_type:?}");
        assert_eq!(cast.to_bytes(&context.zone).is_none(), cast.is_null(), "seed {seed}");
        values += u32::from(!cast.is_null());
    }
    assert!(values > 15_000, "only {values} expressions had a value");
}
