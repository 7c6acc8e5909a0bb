//! `STR_TO_DATE`.

use jiff::civil::Date;
use ttl::calendar::{self, HOUR, MINUTE, SECOND};

use super::fields::{days_before, first_week};
use super::format::{MONTHS, Piece, WEEKDAYS, pieces};
use super::start_of_day;
use crate::expr::Expr;
use crate::expr::call::{Call, Eval};
use crate::value::{ColumnType, FSP_MAX, Value, temporal};

/// It follows from the format, if that is a literal.
pub(in crate::expr) fn result_type(format: Option<&Value>) -> ColumnType {
    let Some(Value::Text(format, _)) = format else { return ColumnType::DateTime(FSP_MAX) };
    let has_any = |letters: &str| {
        pieces(format).any(|piece| matches!(piece, Piece::Specifier(it) if letters.contains(it)))
    };
    let fsp = if has_any("f") { FSP_MAX } else { 0 };
    match (has_any("YymcMbdeDjWawUuVvXx"), has_any("HkhIlisSfp")) {
        (true, true) => ColumnType::DateTime(fsp),
        (false, true) => ColumnType::Time(fsp),
        (_, false) => ColumnType::Date,
    }
}

pub(in crate::expr) fn str_to_date(call: &Call) -> Eval {
    let (text, format) = (call.text(0)?, call.text(1)?);
    let literal = if let Some(Expr::Literal(it)) = call.operands.get(1) { Some(it) } else { None };
    let mut scanner = Scanner { rest: &text, ..Scanner::default() };
    let scanned = scanner.scan(&format).and_then(|()| scanner.value(result_type(literal)));
    let value = scanned.ok_or_else(|| call.refuse(call.bad_value("datetime", &(*text).into())))?;
    if !scanner.rest.trim_ascii().is_empty() {
        call.scope.warn(call.scope.truncated("datetime", &(*text).into()))?;
    }
    Ok(value)
}

#[derive(Default)]
struct Scanner<'a> {
    rest: &'a str,
    year: i64,
    month: i64,
    day: i64,
    day_of_year: Option<i64>,
    /// Its number, and the mode of `WEEK` that counts so.
    week: Option<(i64, i64)>,
    /// 0 on a Monday.
    weekday: Option<i64>,
    hour: i64,
    /// Set if the hours go to twelve.
    is_afternoon: Option<bool>,
    minute: i64,
    second: i64,
    micros: i64,
}

impl Scanner<'_> {
    /// Spaces count for nothing, and the text may end before the format does.
    fn scan(&mut self, format: &str) -> Option<()> {
        for piece in pieces(format) {
            self.rest = self.rest.trim_ascii_start();
            match piece {
                _ if self.rest.is_empty() => break,
                Piece::Plain(character) if character.is_ascii_whitespace() => {}
                Piece::Plain(character) => self.rest = self.rest.strip_prefix(character)?,
                Piece::Specifier(letter) => self.field(letter)?,
            }
        }
        Some(())
    }

    fn field(&mut self, letter: char) -> Option<()> {
        match letter {
            'Y' | 'X' | 'x' => {
                let (year, digits) = self.digits(4)?;
                self.year = if digits <= 2 { temporal::full_year(year) } else { year };
            }
            'y' => self.year = temporal::full_year(self.digits(2)?.0),
            'm' | 'c' => self.month = self.digits(2)?.0,
            'M' | 'b' => self.month = self.name(&MONTHS)? + 1,
            'd' | 'e' => self.day = self.digits(2)?.0,
            'D' => {
                self.day = self.digits(2)?.0;
                self.rest = self.rest.get(2..).unwrap_or_default();
            }
            'j' => self.day_of_year = Some(self.digits(3)?.0),
            'W' | 'a' => self.weekday = Some(self.name(&WEEKDAYS)?),
            'w' => self.weekday = Some((self.digits(1).filter(|it| it.0 < 7)?.0 + 6) % 7),
            'U' | 'V' => self.week = Some((self.digits(2)?.0, 0)),
            'u' | 'v' => self.week = Some((self.digits(2)?.0, 1)),
            'H' | 'k' => self.hour = self.digits(2)?.0,
            'h' | 'I' | 'l' => (self.hour, self.is_afternoon) = (self.digits(2)?.0, Some(false)),
            'p' => self.is_afternoon = Some(self.is_afternoon.and(self.name(&["AM", "PM"]))? == 1),
            'i' => self.minute = self.digits(2)?.0,
            's' | 'S' => self.second = self.digits(2)?.0,
            'f' => self.micros = self.digits(6).map(|(it, digits)| it * 10_i64.pow(6 - digits))?,
            '.' => self.skip(|it| it.is_ascii_punctuation()),
            '@' => self.skip(char::is_alphabetic),
            '#' => self.skip(|it| it.is_ascii_digit()),
            _ => return None,
        }
        Some(())
    }

    fn skip(&mut self, is_skipped: fn(char) -> bool) {
        self.rest = self.rest.trim_start_matches(is_skipped);
    }

    /// A number, and how many digits it had.
    fn digits(&mut self, most: usize) -> Option<(i64, u32)> {
        let count = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        Some((digits.parse().ok()?, count as u32))
    }

    /// The index of the name that is here, whole or as its first three letters.
    fn name(&mut self, names: &[&str]) -> Option<i64> {
        let (word, rest) =
            self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_alphabetic).count());
        self.rest = rest;
        let is_meant = |name: &&str| {
            [*name, &name[..name.len().min(3)]].iter().any(|it| it.eq_ignore_ascii_case(word))
        };
        names.iter().position(is_meant).map(|index| index as i64)
    }

    fn value(&self, result_type: ColumnType) -> Option<Value> {
        let hour = match (self.hour, self.is_afternoon) {
            (hour @ 0..24, None) => hour,
            (hour @ 1..=12, Some(is_afternoon)) => hour % 12 + 12 * i64::from(is_afternoon),
            _ => return None,
        };
        let time = hour * HOUR + self.minute * MINUTE + self.second * SECOND + self.micros;
        match result_type {
            _ if self.minute >= 60 || self.second >= 60 => None,
            ColumnType::Time(fsp) => Some(Value::Time(time, fsp)),
            ColumnType::DateTime(fsp) => Some(Value::DateTime(self.midnight()? + time, fsp)),
            _ => self.midnight().map(Value::Date),
        }
    }

    fn midnight(&self) -> Option<i64> {
        let days = match (self.week.zip(self.weekday), self.day_of_year) {
            (Some(((week @ 0..=53, mode), weekday)), _) => {
                first_week(self.year, mode) + (week - 1) * 7 + (weekday + 1 - mode) % 7
            }
            (_, Some(day @ 1..)) => days_before(self.year) + day - 1,
            _ => {
                let date = Date::new(self.year as i16, self.month as i8, self.day as i8).ok()?;
                return Some(calendar::wall_time(date.into()));
            }
        };
        temporal::in_calendar(start_of_day(days)?)
    }
}
