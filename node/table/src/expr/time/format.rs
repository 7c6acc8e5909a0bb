//! `DATE_FORMAT` and its relatives.

use super::fields::Fields;
use crate::expr::call::{Call, Eval, Stop};

#[rustfmt::skip]
pub(super) const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
];
pub(super) const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// A standard's name, and its formats for a date, a time and both.
const STANDARDS: [(&str, [&str; 3]); 5] = [
    ("USA", ["%m.%d.%Y", "%h:%i:%s %p", "%Y-%m-%d %H.%i.%s"]),
    ("JIS", ["%Y-%m-%d", "%H:%i:%s", "%Y-%m-%d %H:%i:%s"]),
    ("ISO", ["%Y-%m-%d", "%H:%i:%s", "%Y-%m-%d %H:%i:%s"]),
    ("EUR", ["%d.%m.%Y", "%H.%i.%s", "%Y-%m-%d %H.%i.%s"]),
    ("INTERNAL", ["%Y%m%d", "%H%i%s", "%Y%m%d%H%i%s"]),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Piece {
    Plain(char),
    /// The letter after a `%`.
    Specifier(char),
}

/// With `%r` and `%T` written out.
pub(super) fn pieces(format: &str) -> impl Iterator<Item = Piece> {
    let (mut rest, mut expansion) = (format.chars(), "".chars());
    std::iter::from_fn(move || {
        loop {
            let source = if expansion.as_str().is_empty() { &mut rest } else { &mut expansion };
            match source.next()? {
                '%' => match source.next() {
                    Some('r') => expansion = "%h:%i:%s %p".chars(),
                    Some('T') => expansion = "%H:%i:%s".chars(),
                    Some('%') | None => return Some(Piece::Plain('%')),
                    Some(letter) => return Some(Piece::Specifier(letter)),
                },
                character => return Some(Piece::Plain(character)),
            }
        }
    })
}

pub(in crate::expr) fn date_format(call: &Call) -> Eval {
    spell(call, &call.text(1)?)
}

pub(in crate::expr) fn spell(call: &Call, format: &str) -> Eval {
    fill(call, &Fields::of_date(call.wall_time(0)?.micros), format)
}

pub(in crate::expr) fn time_format(call: &Call) -> Eval {
    fill(call, &Fields::of_time(call.duration(0)?.0), &call.text(1)?)
}

pub(super) fn fill(call: &Call, fields: &Fields, format: &str) -> Eval {
    let mut text = String::from(if fields.is_negative { "-" } else { "" });
    for piece in pieces(format) {
        match piece {
            Piece::Plain(character) => text.push(character),
            Piece::Specifier(letter) => text.push_str(&field(fields, letter).ok_or(Stop::Null)?),
        }
        call.reserve(text.len())?;
    }
    Ok((!format.is_empty()).then_some(text).into())
}

/// `None` if it needs a real day, and `fields` are those of a TIME or of the zero date.
fn field(fields: &Fields, letter: char) -> Option<String> {
    let day = || (fields.month > 0).then_some(fields);
    let month_name = || Some(MONTHS[day()?.month as usize - 1]);
    let day_name = || Some(WEEKDAYS[day()?.weekday() as usize]);
    let hour_of_twelve = (fields.hour + 11) % 12 + 1;
    let (number, width) = match letter {
        'Y' => (fields.year, 4),
        'y' => (fields.year % 100, 2),
        'm' => (fields.month, 2),
        'c' => (fields.month, 1),
        'd' => (fields.day, 2),
        'e' => (fields.day, 1),
        'H' => (fields.hour, 2),
        'k' => (fields.hour, 1),
        'h' | 'I' => (hour_of_twelve, 2),
        'l' => (hour_of_twelve, 1),
        'i' => (fields.minute, 2),
        's' | 'S' => (fields.second, 2),
        'f' => (fields.micros, 6),
        'j' => (day()?.day_of_year(), 3),
        'w' => (day()?.since_sunday(), 1),
        'U' => (day()?.week(0).1, 2),
        'u' => (day()?.week(1).1, 2),
        'V' => (day()?.week(2).1, 2),
        'v' => (day()?.week(3).1, 2),
        'X' => (day()?.week(2).0, 4),
        'x' => (day()?.week(3).0, 4),
        'M' => return Some(month_name()?.into()),
        'b' => return Some(month_name()?[..3].into()),
        'W' => return Some(day_name()?.into()),
        'a' => return Some(day_name()?[..3].into()),
        'p' => return Some(if fields.hour % 24 < 12 { "AM" } else { "PM" }.into()),
        'D' => return Some(format!("{}{}", fields.day, ordinal_suffix(fields.day))),
        _ => return Some(letter.into()),
    };
    Some(format!("{number:0width$}"))
}

fn ordinal_suffix(day: i64) -> &'static str {
    match day {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    }
}

pub(in crate::expr) fn get_format(call: &Call) -> Eval {
    let (kind, standard) = (call.text(0)?, call.text(1)?);
    let index = ["DATE", "TIME"].iter().position(|known| *known == kind).unwrap_or(2);
    let found = STANDARDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(&standard));
    Ok(found.map(|(_, formats)| formats[index]).into())
}
