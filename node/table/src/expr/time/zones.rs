//! `CONVERT_TZ`.
//!
//! Two nodes may know different rules for one zone. So the node that builds a call attaches the
//! rules of each zone that it names, and evaluation never looks a name up.

use std::cell::RefCell;

use ttl::Zone;

use crate::Code;
use crate::expr::call::{Call, Eval, Stop};
use crate::expr::{Expr, Function};
use crate::value::Value;

const CACHED_MAX: usize = 4;

thread_local! {
    /// Saves parsing the rules again at every row.
    static RECENT: RefCell<Vec<Zone>> = const { RefCell::new(Vec::new()) };
}

pub(in crate::expr) fn attach_rules(operand: &mut Expr) {
    if let Expr::Literal(Value::Text(name, _)) = operand
        && let Some(zone) = Zone::parse(name).ok().filter(|zone| !zone.is_fixed())
    {
        let rules = Expr::Literal(Value::Bytes(zone.rules().to_vec()));
        *operand = Expr::Call(Function::ZoneRules, vec![Expr::literal(zone.name()), rules]);
    }
}

pub(in crate::expr) fn convert(call: &Call) -> Eval {
    let (wall, from, to) = (call.date(0)?, zone(call, 1)?, zone(call, 2)?);
    let converted = to.wall_time(from.instant(wall.micros));
    Ok(Value::DateTime(call.in_calendar(Some(converted))?, wall.fsp))
}

/// An unknown zone makes the result NULL.
fn zone(call: &Call, at: usize) -> Eval<Zone> {
    let name = call.text(at)?;
    match call.operands.get(at) {
        Some(Expr::Call(Function::ZoneRules, operands))
            if let [_, Expr::Literal(Value::Bytes(rules))] = &operands[..] =>
        {
            with_rules(&name, rules).ok_or(Stop::Null)
        }
        _ if name.starts_with(['+', '-']) || name.eq_ignore_ascii_case("UTC") => {
            Zone::parse(&name).map_err(|_| Stop::Null)
        }
        Some(Expr::Literal(_)) => Err(Stop::Null),
        _ => {
            let feature = "CONVERT_TZ with a zone's name that is computed or read from a row";
            Err(Code::NOT_SUPPORTED.error(format!("Ebb does not support {feature}")).into())
        }
    }
}

fn with_rules(name: &str, rules: &[u8]) -> Option<Zone> {
    RECENT.with_borrow_mut(|recent| {
        if let Some(known) = recent.iter().find(|known| known.rules() == rules) {
            return Some(known.clone());
        }
        let zone = Zone::with_rules(name, rules).ok()?;
        recent.truncate(CACHED_MAX - 1);
        recent.insert(0, zone.clone());
        Some(zone)
    })
}
