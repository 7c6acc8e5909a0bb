//! The built-in functions, and the operators that are plain functions of their operands.

mod numbers;
mod patterns;
mod strings;
mod structures;

use std::ops::RangeInclusive;

use cluster_config::Timestamp;
use table::document::Json;

pub use self::patterns::{Patterns, like_prefix};
use crate::error::{Error, Result};

/// By how their names begin.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("ST_", "spatial functions"),
    ("VECTOR", "vector search"),
    ("FULLTEXT", "full-text search"),
    ("RRF", "full-text search"),
];

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    arity: RangeInclusive<usize>,
    apply: fn(&Arguments) -> Outcome,
}

pub struct Arguments<'a> {
    pub values: &'a [Json],
    pub patterns: &'a Patterns,
    pub now: Timestamp,
}

type Outcome<T = Json> = Result<T, Fault>;

enum Fault {
    /// An argument has the wrong type, so the result is undefined.
    Type,
    Refused(Error),
}

static CLOCK: [Function; 2] = [
    function("GetCurrentTimestamp", 0..=0, |it| Ok(it.now.0.div_euclid(1000).into())),
    function("GetCurrentDateTime", 0..=0, |it| {
        let now = jiff::Timestamp::from_microsecond(it.now.0).map_err(|_| Fault::Type)?;
        Ok(format!("{now:.7}").into())
    }),
];

const fn function(
    name: &'static str,
    arity: RangeInclusive<usize>,
    apply: fn(&Arguments) -> Outcome,
) -> Function {
    Function { name, arity, apply }
}

impl Function {
    /// The one to call with `count` arguments.
    pub fn named(name: &str, count: usize) -> Result<&'static Self> {
        let all = [numbers::ALL, strings::ALL, patterns::ALL, structures::ALL, &CLOCK].into_iter();
        let mut namesakes =
            all.flatten().filter(|it| it.name.eq_ignore_ascii_case(name)).peekable();
        if namesakes.peek().is_none() {
            let family =
                UNSUPPORTED.iter().find(|(start, _)| name.to_uppercase().starts_with(start));
            let unknown = || Error::unsupported(&format!("the function {name:.100}"));
            return Err(family.map_or_else(unknown, |(_, feature)| Error::unsupported(feature)));
        }
        let found = namesakes.find(|function| function.arity.contains(&count));
        found.ok_or_else(|| Error::bad(format!("{name} cannot take {count} arguments")))
    }

    pub fn call(&self, arguments: &Arguments) -> Result<Json> {
        match (self.apply)(arguments) {
            Ok(value) => Ok(value),
            Err(Fault::Type) => Ok(Json::Undefined),
            Err(Fault::Refused(error)) => Err(error),
        }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl<'a> Arguments<'a> {
    fn value(&self, at: usize) -> &'a Json {
        self.values.get(at).unwrap_or(&Json::Undefined)
    }

    fn has(&self, at: usize) -> bool {
        at < self.values.len()
    }

    fn number(&self, at: usize) -> Outcome<f64> {
        self.value(at).as_f64().ok_or(Fault::Type)
    }

    /// A length or a position. What is less than zero counts as zero.
    fn size(&self, at: usize) -> Outcome<usize> {
        Ok(self.number(at)? as usize)
    }

    fn text(&self, at: usize) -> Outcome<&'a str> {
        self.value(at).as_str().ok_or(Fault::Type)
    }

    fn array(&self, at: usize) -> Outcome<&'a [Json]> {
        self.value(at).as_array().ok_or(Fault::Type)
    }

    /// False if it is left out.
    fn flag(&self, at: usize) -> Outcome<bool> {
        if self.has(at) { self.value(at).as_bool().ok_or(Fault::Type) } else { Ok(false) }
    }
}
