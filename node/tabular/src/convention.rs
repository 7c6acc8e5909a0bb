//! Settles how a column is spelled, where its cells could be read in two ways.
//!
//! Each cell is tried both ways. One that only one way can read is evidence for that way. One that
//! the two read differently needs evidence, or an option.

use crate::cell::unhex;
use crate::number::{Number, is_digits};
use crate::options::{BinarySpelling, DateOrder, DecimalMark};
use crate::problem::excerpt;
use crate::{Column, Kind, Options, Problem, date};

/// How to read one column.
#[derive(Clone, Copy, Debug)]
pub struct Convention {
    pub mark: DecimalMark,
    pub order: DateOrder,
    pub binary: BinarySpelling,
}

#[derive(Clone, Debug)]
struct Witness {
    line: u64,
    text: String,
}

/// What the cells of one column show. The first way is a decimal point, the day first, or hex.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    only_first: Option<Witness>,
    only_second: Option<Witness>,
    either: Option<Witness>,
}

/// What the rest of the file suggests about numbers.
#[derive(Clone, Copy)]
pub struct Surroundings {
    has_points: bool,
    has_commas: bool,
    /// Spreadsheets use them where the comma is the decimal mark.
    has_semicolons: bool,
}

impl Surroundings {
    pub fn new<'e>(
        columns: impl Iterator<Item = (Kind, &'e Evidence)> + Clone,
        has_semicolons: bool,
    ) -> Self {
        let mut numbers = columns.filter(|(kind, _)| kind.is_number());
        Self {
            has_points: numbers.clone().any(|(_, evidence)| evidence.only_first.is_some()),
            has_commas: numbers.any(|(_, evidence)| evidence.only_second.is_some()),
            has_semicolons,
        }
    }
}

impl Evidence {
    pub fn add(&mut self, kind: Kind, line: u64, text: &str) {
        if kind.is_number() && !is_digits(text) {
            let read = |mark| Number::parse(text, mark);
            self.weigh(read(DecimalMark::Point), read(DecimalMark::Comma), line, text);
        } else if kind.is_date() && !text.get(..4).is_some_and(is_digits) {
            let read = |order| date::parse(text, order).filter(|date| !date.has_short_year);
            self.weigh(read(DateOrder::Dmy), read(DateOrder::Mdy), line, text);
        } else if kind == Kind::Binary {
            self.weigh(unhex(text).map(|_| true), Some(false), line, text);
        }
    }

    fn weigh<T: PartialEq>(&mut self, first: Option<T>, second: Option<T>, line: u64, text: &str) {
        let witness = match (first, second) {
            (Some(_), None) => &mut self.only_first,
            (None, Some(_)) => &mut self.only_second,
            (first, second) if first != second => {
                // `1.234` may pass without evidence, so it must not hide a `1,234`, which may not.
                self.either.take_if(|known| !known.text.contains(',') && text.contains(','));
                &mut self.either
            }
            _ => return,
        };
        witness.get_or_insert_with(|| Witness { line, text: text.to_owned() });
    }

    pub fn settle(
        &self,
        &Column { ref name, kind, .. }: &Column,
        around: Surroundings,
        options: &Options,
    ) -> Result<Convention, Problem> {
        let mut convention = Convention {
            mark: options.decimal_mark.unwrap_or(DecimalMark::Point),
            order: options.date_order.unwrap_or(DateOrder::Dmy),
            binary: options.binary.unwrap_or(BinarySpelling::Hex),
        };
        let mut settle = || {
            if kind.is_number() && options.decimal_mark.is_none() {
                convention.mark = self.mark(kind, around)?;
            } else if kind.is_date() && options.date_order.is_none() {
                convention.order = self.order()?;
            } else if kind == Kind::Binary && options.binary.is_none() {
                convention.binary = self.binary()?;
            }
            Ok(convention)
        };
        settle().map_err(|problem: Problem| problem.in_column(name))
    }

    fn mark(&self, kind: Kind, around: Surroundings) -> Result<DecimalMark, Problem> {
        let either = match (&self.only_first, &self.only_second, &self.either) {
            (Some(point), Some(comma), _) => {
                return Err(clash((point, "a decimal point"), (comma, "a decimal comma")));
            }
            (None, Some(_), _) => return Ok(DecimalMark::Comma),
            (Some(_), None, _) | (None, None, None) => return Ok(DecimalMark::Point),
            (None, None, Some(either)) => either,
        };
        let is_as_in_sql = !either.text.contains(',');
        match (around.has_points, around.has_commas) {
            (true, false) => Ok(DecimalMark::Point),
            (false, false) if is_as_in_sql && !around.has_semicolons => Ok(DecimalMark::Point),
            // Coordinates keep their points in files whose prices have commas.
            (false, true) if !is_as_in_sql || kind == Kind::Integer => Ok(DecimalMark::Comma),
            _ => {
                let [point, comma] = [DecimalMark::Point, DecimalMark::Comma]
                    .map(|mark| Number::parse(&either.text, mark).map(|n| n.to_string()))
                    .map(Option::unwrap_or_default);
                Err(either.doubt(&format!(
                    "could be {point} or {comma}: pass --decimal-mark point or --decimal-mark comma"
                )))
            }
        }
    }

    fn order(&self) -> Result<DateOrder, Problem> {
        match (&self.only_first, &self.only_second, &self.either) {
            (Some(day), Some(month), _) => {
                Err(clash((day, "the day first"), (month, "the month first")))
            }
            (None, Some(_), _) => Ok(DateOrder::Mdy),
            (Some(_), None, _) | (None, None, None) => Ok(DateOrder::Dmy),
            (None, None, Some(either)) => Err(either.doubt(
                "could have the day or the month first: pass --date-order dmy or --date-order mdy",
            )),
        }
    }

    fn binary(&self) -> Result<BinarySpelling, Problem> {
        match (&self.only_second, &self.either) {
            (Some(Witness { line, .. }), Some(hex)) => Err(hex.doubt(&format!(
                "looks like hex, but line {line} does not: pass --binary text to load every cell \
                 as it is written"
            ))),
            (Some(_), None) => Ok(BinarySpelling::Text),
            (None, _) => Ok(BinarySpelling::Hex),
        }
    }
}

impl Witness {
    fn doubt(&self, why: &str) -> Problem {
        Problem::at(self.line, format!("{} {why}", excerpt(&self.text)))
    }
}

fn clash(one: (&Witness, &str), another: (&Witness, &str)) -> Problem {
    let ((earlier, was), (later, is)) =
        if one.0.line < another.0.line { (one, another) } else { (another, one) };
    let (text, line) = (excerpt(&earlier.text), earlier.line);
    later.doubt(&format!("has {is}, but {text} on line {line} has {was}. Make them agree"))
}
