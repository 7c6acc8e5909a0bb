//! Works out expressions, and the combinations of joined elements that pass a filter.

use std::ops::ControlFlow;

use actix_web::http::StatusCode;
use cluster_config::Timestamp;
use table::cluster::Deadline;
use table::document::{DEPTH_MAX, Json};

use super::ast::{Comparison, Expr, Name, Operator, Select, Wanted};
use super::functions::{Arguments, Patterns};
use super::gather::Gatherer;
use crate::error::{Error, Result};

/// Of a value that a query makes, and of the arguments of one call together.
pub const VALUE_BYTES_MAX: usize = 4 << 20;
/// A row may wrap a document in this many levels.
const WRAPPING_DEPTH: usize = 32;
const STEPS_PER_LOOK_AT_THE_CLOCK: u32 = 64;

pub struct Surroundings<'a> {
    pub now: Timestamp,
    pub deadline: Deadline,
    pub functions: Option<&'a dyn UserFunctions>,
}

pub trait UserFunctions {
    fn call(&self, name: &str, arguments: &[Json]) -> Result<Json>;
}

pub struct Evaluator<'a> {
    surroundings: &'a Surroundings<'a>,
    /// The innermost last.
    pub bindings: Vec<(Name, Json)>,
    /// Of the group whose row is being made.
    pub totals: Vec<Json>,
    patterns: Patterns,
    steps: u32,
}

type OnMatch<'v, 'a> = &'v mut dyn FnMut(&mut Evaluator<'a>) -> Result<ControlFlow<()>>;

impl<'a> Evaluator<'a> {
    pub fn new(surroundings: &'a Surroundings<'a>) -> Self {
        let (bindings, totals, patterns) = Default::default();
        Self { surroundings, bindings, totals, patterns, steps: 0 }
    }

    /// Calls `visit` with the names bound, for each combination that passes the filter.
    pub fn each_match(
        &mut self,
        select: &Select,
        document: Json,
        visit: OnMatch<'_, 'a>,
    ) -> Result<ControlFlow<()>> {
        let outer = self.bindings.len();
        self.bindings.extend(select.root.clone().map(|root| (root, document)));
        let flow = self.join(select, 0, visit);
        self.bindings.truncate(outer);
        flow
    }

    fn join(
        &mut self,
        select: &Select,
        at: usize,
        visit: OnMatch<'_, 'a>,
    ) -> Result<ControlFlow<()>> {
        self.step()?;
        let Some((name, array)) = select.joins.get(at) else {
            let truth = select.filter.as_ref().map_or(Ok(Some(true)), |it| self.truth(it))?;
            return if truth == Some(true) { visit(self) } else { Ok(ControlFlow::Continue(())) };
        };
        for element in self.value(array)?.as_array().unwrap_or_default() {
            self.bindings.push((name.clone(), element.clone()));
            let flow = self.join(select, at + 1, visit)?;
            self.bindings.pop();
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    pub fn value(&mut self, expr: &Expr) -> Result<Json> {
        self.step()?;
        match expr {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Name(name) => {
                let binding = self.bindings.iter().rfind(|(bound, _)| bound == name);
                Ok(binding.map(|(_, value)| value.clone()).into())
            }
            Expr::Total(number) => Ok(self.totals.get(*number).cloned().into()),
            Expr::Apply(operator, operands) => self.apply(operator, operands),
            Expr::Subquery(wanted, select) => self.subquery(*wanted, select),
        }
    }

    fn truth(&mut self, expr: &Expr) -> Result<Option<bool>> {
        Ok(self.value(expr)?.as_bool())
    }

    /// Those that need not work out all of their operands are here.
    fn apply(&mut self, operator: &Operator, operands: &[Expr]) -> Result<Json> {
        match (operator, operands) {
            (Operator::Member, [whole, part]) => {
                Ok(member(&self.value(whole)?, &self.value(part)?))
            }
            (Operator::And, _) => decided_by(false, operands.iter().map(|it| self.truth(it))),
            (Operator::Or, _) => decided_by(true, operands.iter().map(|it| self.truth(it))),
            (Operator::In, [sought, list @ ..]) => {
                let sought = self.value(sought)?;
                let is_it = |it| Ok(Comparison::Equal.holds(&sought, &self.value(it)?));
                decided_by(true, list.iter().map(is_it))
            }
            (Operator::Conditional, [test, yes, no]) => {
                let chosen = if self.truth(test)? == Some(true) { yes } else { no };
                self.value(chosen)
            }
            (Operator::Coalesce, _) => {
                let mut values = operands.iter().map(|operand| self.value(operand));
                values.find(|it| !matches!(it, Ok(Json::Undefined))).unwrap_or(Ok(Json::Undefined))
            }
            _ => {
                let values = limited(operands.iter().map(|operand| self.value(operand)))?;
                self.apply_to_values(operator, values)
            }
        }
    }

    fn apply_to_values(&mut self, operator: &Operator, values: Vec<Json>) -> Result<Json> {
        Ok(match (operator, &values[..]) {
            (Operator::Array, _) => Json::array(values),
            (Operator::Object(names), _) => Json::object(names.iter().cloned().zip(values)),
            (Operator::Not, [value]) => value.as_bool().map(|truth| !truth).into(),
            (Operator::Compare(comparison), [left, right]) => comparison.holds(left, right).into(),
            (Operator::Between, [value, low, high]) => {
                let above = Comparison::AtLeast.holds(value, low);
                above.zip(Comparison::AtMost.holds(value, high)).map(|(a, b)| a && b).into()
            }
            (Operator::Builtin(function), values) => {
                let (patterns, now) = (&self.patterns, self.surroundings.now);
                function.call(&Arguments { values, patterns, now })?
            }
            (Operator::UserDefined(name), values) => {
                let refusal = || Error::bad("User-defined functions cannot be called here");
                self.surroundings.functions.ok_or_else(refusal)?.call(name, values)?
            }
            _ => Json::Undefined,
        })
    }

    fn subquery(&mut self, wanted: Wanted, select: &Select) -> Result<Json> {
        let mut gatherer = Gatherer::whole(select, self.bindings.len());
        _ = self.each_match(select, Json::Undefined, &mut |evaluator| {
            gatherer.add(evaluator, &[]).map(ControlFlow::Continue)
        })?;
        let to_size = |count: u64| usize::try_from(count).unwrap_or(usize::MAX);
        let rows = gatherer.finish(self)?.rows.into_iter().map(|(_, row)| row);
        let mut rows =
            rows.skip(to_size(select.offset)).take(select.limit.map_or(usize::MAX, to_size));
        match wanted {
            Wanted::Existence => Ok(rows.next().is_some().into()),
            Wanted::Array => limited(rows.map(Ok)).map(Json::array),
            Wanted::Value if rows.len() <= 1 => Ok(rows.next().into()),
            Wanted::Value => {
                Err(Error::bad("A subquery that stands for a value gave several rows"))
            }
        }
    }

    fn step(&mut self) -> Result<()> {
        self.steps = (self.steps + 1) % STEPS_PER_LOOK_AT_THE_CLOCK;
        if self.steps == 0 && Deadline::now() >= self.surroundings.deadline {
            return Err(Error::new(StatusCode::REQUEST_TIMEOUT, "The query took too long"));
        }
        Ok(())
    }
}

fn member(whole: &Json, part: &Json) -> Json {
    let element = || whole.as_array()?.get(usize::try_from(part.as_i64()?).ok()?);
    part.as_str().map(|name| whole.get(name)).or_else(element).cloned().into()
}

/// AND or OR, in three-valued logic.
fn decided_by(decisive: bool, truths: impl Iterator<Item = Result<Option<bool>>>) -> Result<Json> {
    let mut result = Some(!decisive);
    for truth in truths {
        match truth? {
            Some(truth) if truth == decisive => return Ok(decisive.into()),
            Some(_) => {}
            None => result = None,
        }
    }
    Ok(result.into())
}

fn limited(values: impl Iterator<Item = Result<Json>>) -> Result<Vec<Json>> {
    let mut room = VALUE_BYTES_MAX;
    let admit = |value: Result<Json>| {
        let value = value?;
        room -= value.measure(room, DEPTH_MAX + WRAPPING_DEPTH).ok_or_else(value_too_large)?;
        Ok(value)
    };
    values.map(admit).collect()
}

pub fn measure(value: &Json) -> Result<usize> {
    value.measure(2 * VALUE_BYTES_MAX, DEPTH_MAX + 2 * WRAPPING_DEPTH).ok_or_else(value_too_large)
}

pub fn value_too_large() -> Error {
    let megabytes = VALUE_BYTES_MAX >> 20;
    Error::bad(format!("The query makes a value of over {megabytes} MB, or one nested too deep"))
}
