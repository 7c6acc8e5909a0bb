//! Reads one field as a value of its column.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::convention::Convention;
use crate::date::{self, Moment};
use crate::number::{self, Number};
use crate::options::{BinarySpelling, DecimalMark, RepeatedHour};
use crate::problem::excerpt;
use crate::{Cell, Column, Field, Form, Kind, Options, export};

/// What databases write for NULL. `Null` and `NA` are not here, since they are names and places.
pub const NULL_SPELLINGS: [&str; 4] = ["", "NULL", "null", r"\N"];
/// These too mean NULL where no text is expected, in any letter case.
const MISSING_SPELLINGS: [&str; 8] =
    ["null", "(null)", "<null>", "na", "n/a", "#n/a", "none", "nil"];

/// How the whole of a file is written.
#[derive(Clone, Copy, Debug)]
pub struct Habits {
    /// If everything is in quotes, they do not mark a field as literal text.
    pub quotes_all: bool,
    /// Whether every text that looks like a formula has an apostrophe before it.
    pub guards_formulas: bool,
}

pub struct CellReader<'a> {
    pub column: &'a Column,
    pub convention: Convention,
    pub habits: Habits,
    pub zone: &'a TimeZone,
    pub options: &'a Options,
    /// What was not taken literally.
    pub note: Option<&'static str>,
}

impl CellReader<'_> {
    pub fn read(&mut self, field: Option<Field>) -> Result<Cell, String> {
        let Column { kind, nullable, has_default, .. } = *self.column;
        let Some(field) = field else {
            let is_optional = nullable || has_default;
            return if is_optional { Ok(Cell::Default) } else { Err("it has no value".into()) };
        };
        if self.is_null(&field) {
            return self.null(&field);
        }
        let text = field.text.trim();
        let value = match kind {
            Kind::Text => self.text(field)?,
            Kind::Binary if self.convention.binary == BinarySpelling::Hex && !text.is_empty() => {
                let bytes = unhex(text).ok_or_else(|| format!("{} is not hex", excerpt(text)));
                return bytes.map(Cell::Bytes);
            }
            Kind::Binary => return Ok(Cell::Bytes(self.text(field)?.into_bytes())),
            Kind::Bits => return bits(text).map(Cell::Bytes),
            Kind::Json => self.unguarded(text.to_owned(), field.form),
            Kind::Integer | Kind::Decimal { .. } | Kind::Float => self.number(text, field.form)?,
            Kind::Date | Kind::DateTime { .. } | Kind::Timestamp { .. } => self.date(text)?,
        };
        Ok(Cell::Text(value))
    }

    fn holds_text(&self) -> bool {
        matches!(self.column.kind, Kind::Text | Kind::Binary)
    }

    /// Whether the file marks the field as being just the text that it spells.
    fn is_literal(&self, form: Form) -> bool {
        form != Form::Bare && !(form == Form::Quoted && self.habits.quotes_all)
    }

    fn is_null(&mut self, field: &Field) -> bool {
        let text = field.text.trim();
        if field.form == Form::JsonValue {
            return text == "null";
        }
        if !self.options.null.is_empty() {
            let is_given = self.options.null.iter().any(|null| null == text);
            return is_given || (text.is_empty() && !self.holds_text());
        }
        if self.holds_text() || (self.column.kind == Kind::Json && !text.is_empty()) {
            let is_null = !self.is_literal(field.form) && NULL_SPELLINGS.contains(&text);
            if is_null && !text.is_empty() {
                self.note = Some("read a spelling of NULL as NULL; --null sets the spellings");
            }
            return is_null;
        }
        let is_missing = MISSING_SPELLINGS.iter().any(|word| text.eq_ignore_ascii_case(word));
        if is_missing && !NULL_SPELLINGS.contains(&text) {
            self.note = Some("read a word such as n/a as NULL");
        }
        is_missing || NULL_SPELLINGS.contains(&text)
    }

    fn null(&self, field: &Field) -> Result<Cell, String> {
        match (field.is_blank(), self.holds_text()) {
            _ if self.column.nullable => Ok(Cell::Null),
            (true, true) => Ok(Cell::Text(String::new())),
            (false, true) if field.form != Form::JsonValue => Err(format!(
                "{} means NULL, which the column does not allow. If it is text, pass --null ''",
                excerpt(&field.text)
            )),
            _ if self.column.has_default => Ok(Cell::Default),
            _ => Err("it has no value, and the column does not allow NULL".into()),
        }
    }

    fn text(&mut self, Field { mut text, form }: Field) -> Result<String, String> {
        if !self.is_literal(form) {
            if !self.options.verbatim && text.trim().len() < text.len() {
                text = text.trim().to_owned();
                self.note = Some("trimmed the spaces around text; --verbatim keeps them");
            }
            if number::looks_shortened(&text) {
                self.allow_shortened(&text)?;
            }
        }
        Ok(self.unguarded(text, form))
    }

    fn unguarded(&mut self, text: String, form: Form) -> String {
        let is_csv = matches!(form, Form::Bare | Form::Quoted);
        match export::unguarded(&text) {
            Some(rest) if is_csv && self.habits.guards_formulas && !self.options.verbatim => {
                self.note = Some("dropped the apostrophe before a formula; --verbatim keeps it");
                rest.to_owned()
            }
            _ => text,
        }
    }

    fn allow_shortened(&self, text: &str) -> Result<(), String> {
        if self.options.allow_exponents {
            return Ok(());
        }
        Err(format!(
            "{} looks like a long number that a spreadsheet cut short. Save the column as text, or \
             pass --allow-exponents if it is exact",
            excerpt(text)
        ))
    }

    fn number(&mut self, text: &str, form: Form) -> Result<String, String> {
        let is_json = form == Form::JsonValue;
        let mark = if is_json { DecimalMark::Point } else { self.convention.mark };
        let Some(number) = Number::parse(text, mark) else {
            return match number::boolean(text) {
                Some(truth) if self.column.kind == Kind::Integer => Ok(u8::from(truth).to_string()),
                _ => {
                    Err(self.unreadable(text, "a number", "Write it without a unit or a currency"))
                }
            };
        };
        if number.is_shortened && self.column.kind != Kind::Float {
            self.allow_shortened(text)?;
        }
        match self.column.kind {
            Kind::Integer if !number.fraction.is_empty() => {
                return Err(format!(
                    "{} is not a whole number. If the mark groups thousands, pass --decimal-mark",
                    excerpt(text)
                ));
            }
            Kind::Decimal { scale } if number.fraction.len() > scale.into() => {
                self.note = Some("rounded to the column's decimal places");
            }
            _ => {}
        }
        Ok(number.to_string())
    }

    fn date(&mut self, text: &str) -> Result<String, String> {
        // MySQL's zero date is on no calendar.
        if text.starts_with("0000-00-00") {
            return Ok(text.to_owned());
        }
        let moment = self.moment(text)?;
        let wall = self.wall_time(&moment)?;
        let (Kind::DateTime { scale } | Kind::Timestamp { scale }) = self.column.kind else {
            if wall.time() != Time::MIN {
                return Err(format!(
                    "{} has a time of day, but the column does not",
                    excerpt(text)
                ));
            }
            return Ok(wall.date().to_string());
        };
        if wall.subsec_nanosecond() % 10_i32.pow(9_u32.saturating_sub(scale.into())) != 0 {
            self.note = Some("rounded to the column's fraction of a second");
        }
        let Some(instant) = self.instant_in_doubt(&moment, wall, text)? else {
            return Ok(format!("{} {}", wall.date(), wall.time()));
        };
        let utc = Offset::UTC.to_datetime(instant);
        Ok(format!("{} {}Z", utc.date(), utc.time()))
    }

    /// Only a text that has no value in it is worth passing to `--null`.
    fn unreadable(&self, text: &str, wanted: &str, correction: &str) -> String {
        let advice = if text.eq_ignore_ascii_case(&self.column.name) {
            "If the line is a header, leave it out with --lines"
        } else if !text.starts_with('#') && text.contains(char::is_numeric) {
            correction
        } else {
            "If it stands for none, pass it to --null"
        };
        format!("{} is not {wanted}. {advice}", excerpt(text))
    }

    fn moment(&self, text: &str) -> Result<Moment, String> {
        let refusal = |why: &str| format!("{} {why}", excerpt(text));
        let number = || [DecimalMark::Point, DecimalMark::Comma].map(|m| Number::parse(text, m));
        if let Some(unit) = self.options.date_numbers
            && let [Some(number), _] | [None, Some(number)] = number()
        {
            return date::from_number(&number, unit)
                .ok_or_else(|| refusal("is out of range for this --date-numbers"));
        }
        let has_order = self.options.date_order.is_some();
        match date::parse(text, self.convention.order) {
            Some(date) if has_order || !date.has_short_year => Ok(date.moment),
            _ if !has_order && date::has_short_year(text) => Err(refusal(
                "has a two-digit year, which could be in any place: pass --date-order dmy, mdy or \
                 ymd, and it is read as 1970 to 2069",
            )),
            _ if number().iter().any(Option::is_some) => Err(refusal(
                "is a number. If it counts time, pass --date-numbers unix, unix-ms or excel",
            )),
            _ if has_order => Err(refusal("is not a date in this --date-order")),
            _ => Err(self.unreadable(text, "a date", "Write it like 2025-04-03 17:06:00")),
        }
    }

    fn wall_time(&self, &Moment { wall, offset }: &Moment) -> Result<DateTime, String> {
        // A day is the same day wherever it was written.
        let Some(offset) = offset.filter(|_| self.column.kind != Kind::Date) else {
            return Ok(wall);
        };
        let instant = offset.to_timestamp(wall).map_err(|error| error.to_string())?;
        Ok(self.zone.to_datetime(instant))
    }

    /// The instant for a TIMESTAMP, if its time on the zone's clocks would not tell which it is.
    fn instant_in_doubt(
        &self,
        moment: &Moment,
        wall: DateTime,
        text: &str,
    ) -> Result<Option<Timestamp>, String> {
        if !matches!(self.column.kind, Kind::Timestamp { .. }) {
            return Ok(None);
        }
        let refusal = |why: &str| Err(format!("{} {why}", excerpt(text)));
        let offset = match self.zone.to_ambiguous_timestamp(wall).offset() {
            AmbiguousOffset::Unambiguous { .. } => return Ok(None),
            AmbiguousOffset::Gap { .. } => {
                return refusal(
                    "is skipped when the zone's clocks go forward. If the file is in another zone, \
                     pass --time-zone",
                );
            }
            AmbiguousOffset::Fold { before, after } => {
                match (moment.offset, self.options.repeated_hour) {
                    (Some(written), _) => written,
                    (None, Some(RepeatedHour::Earlier)) => before,
                    (None, Some(RepeatedHour::Later)) => after,
                    (None, None) => {
                        return refusal(
                            "comes twice when the zone's clocks go back: pass --repeated-hour \
                             earlier or --repeated-hour later",
                        );
                    }
                }
            }
        };
        offset.to_timestamp(moment.wall).map(Some).map_err(|error| error.to_string())
    }
}

fn bits(text: &str) -> Result<Vec<u8>, String> {
    let number = || text.parse::<u64>().ok().or(number::boolean(text).map(u64::from));
    let bytes = unhex(text).or_else(|| number().map(|number| number.to_be_bytes().into()));
    bytes.ok_or_else(|| format!("{} is neither a whole number nor hex", excerpt(text)))
}

/// The bytes of `0x00ff`, or of PostgreSQL's `\x00ff`.
pub fn unhex(text: &str) -> Option<Vec<u8>> {
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix(r"\x"))?;
    let (pairs, []) = digits.as_bytes().as_chunks::<2>() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    pairs.iter().map(|&[high, low]| Some((digit(high)? * 16 + digit(low)?) as u8)).collect()
}
