//! Arithmetic on doubles. A result that is not finite is undefined.

use super::{Arguments, Function, Outcome, function};

pub static ALL: &[Function] = &[
    function("+", 1..=1, |it| of_one(it, |x| x)),
    function("-", 1..=1, |it| of_one(it, |x| -x)),
    function("+", 2..=2, |it| of_two(it, |x, y| x + y)),
    function("-", 2..=2, |it| of_two(it, |x, y| x - y)),
    function("*", 2..=2, |it| of_two(it, |x, y| x * y)),
    function("/", 2..=2, |it| of_two(it, |x, y| x / y)),
    function("%", 2..=2, |it| of_two(it, |x, y| x % y)),
    function("~", 1..=1, |it| of_one(it, |x| (!bits(x)).into())),
    function("|", 2..=2, |it| of_two(it, |x, y| (bits(x) | bits(y)).into())),
    function("^", 2..=2, |it| of_two(it, |x, y| (bits(x) ^ bits(y)).into())),
    function("&", 2..=2, |it| of_two(it, |x, y| (bits(x) & bits(y)).into())),
    function("<<", 2..=2, |it| of_two(it, |x, y| bits(x).wrapping_shl(unsigned(y)).into())),
    function(">>", 2..=2, |it| of_two(it, |x, y| bits(x).wrapping_shr(unsigned(y)).into())),
    function(">>>", 2..=2, |it| of_two(it, |x, y| unsigned(x).wrapping_shr(unsigned(y)).into())),
    function("ABS", 1..=1, |it| of_one(it, f64::abs)),
    function("CEILING", 1..=1, |it| of_one(it, f64::ceil)),
    function("FLOOR", 1..=1, |it| of_one(it, f64::floor)),
    function("ROUND", 1..=1, |it| of_one(it, f64::round)),
    function("ROUND", 2..=2, |it| of_two(it, round_to)),
    function("TRUNC", 1..=1, |it| of_one(it, f64::trunc)),
    function("SIGN", 1..=1, |it| of_one(it, |x| if x == 0.0 { 0.0 } else { x.signum() })),
    function("SQRT", 1..=1, |it| of_one(it, f64::sqrt)),
    function("POWER", 2..=2, |it| of_two(it, f64::powf)),
    function("EXP", 1..=1, |it| of_one(it, f64::exp)),
    function("LOG", 1..=1, |it| of_one(it, f64::ln)),
    function("LOG", 2..=2, |it| of_two(it, f64::log)),
];

fn of_one(arguments: &Arguments, apply: fn(f64) -> f64) -> Outcome {
    Ok(apply(arguments.number(0)?).into())
}

fn of_two(arguments: &Arguments, apply: fn(f64, f64) -> f64) -> Outcome {
    Ok(apply(arguments.number(0)?, arguments.number(1)?).into())
}

fn round_to(number: f64, places: f64) -> f64 {
    let scale = 10_f64.powf(places.trunc());
    (number * scale).round() / scale
}

/// The low 32, as JavaScript takes them.
fn bits(number: f64) -> i32 {
    unsigned(number).cast_signed()
}

fn unsigned(number: f64) -> u32 {
    number.trunc().rem_euclid(2_f64.powi(32)) as u32
}
