//! The values that system variables take, and those that they refuse.

use std::time::Duration;

use table::catalog::Global;
use table::consistency::{ConsistencyLevel, Token};
use table::value::{Value, Zone};
use table::{Code, Error, Result};

use super::known::{GENERAL_CI, Kind};
use super::{ISOLATION, SqlMode, Variables, kind_of};
use crate::charset::Charset;
use crate::error::unsupported;

/// Tools set a huge number to mean no limit.
const TIME_MAX: Duration = Duration::from_secs(100 * 365 * 86_400);

/// A variable's name, and the text of its new value.
struct Setting<'a> {
    name: &'a str,
    text: String,
}

impl Variables {
    /// Returns a warning if the value is taken but has no effect.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<Option<Error>> {
        let (kind, new) = (kind_of(name)?, Setting::new(name, value));
        match kind {
            Kind::Autocommit => self.autocommit = new.switch()?,
            Kind::ClientCharset => self.client_charset = new.charset()?,
            Kind::GroupConcatMaxLen => self.group_concat_max_len = new.number()?.max(4),
            Kind::HideExpiredRows => self.hide_expired_rows = new.switch()?,
            Kind::MaxExecutionTime => {
                self.max_execution_time = Duration::from_millis(new.number()?).min(TIME_MAX);
            }
            Kind::MaxStatementTime => self.max_statement_time = new.seconds()?,
            Kind::QueryTimeout => match new.number() {
                Ok(us @ 1..) => self.query_timeout = Duration::from_micros(us).min(TIME_MAX),
                _ => return Err(new.wants("a positive number of microseconds")),
            },
            Kind::ReadConsistency => self.read_consistency = Some(new.level()?),
            Kind::ReadOnly => self.read_only = new.switch()?,
            Kind::ResultsCharset if value.is_null() => self.results_charset = None,
            Kind::ResultsCharset => self.results_charset = Some(new.charset()?),
            Kind::SelectLimit => self.sql_select_limit = new.number()?,
            Kind::SessionToken => self.new_token = Some(self.client.parse_token(&new.text)?),
            Kind::SqlMode => {
                let (mode, warning) = SqlMode::parse(&new.text)?;
                self.sql_mode = mode;
                return Ok(warning);
            }
            Kind::SqlNotes => self.sql_notes = new.switch()?,
            Kind::TimeZone => self.time_zone = new.zone()?,
            Kind::WaitTimeout => {
                self.wait_timeout = Duration::from_secs(new.number()?.max(1)).min(TIME_MAX);
            }
            constant => return new.check_against(constant),
        }
        Ok(None)
    }

    /// `SET name = DEFAULT`.
    pub fn reset(&mut self, name: &str, global: &Self) -> Result<()> {
        match kind_of(name)? {
            Kind::ReadConsistency => self.read_consistency = None,
            Kind::SessionToken => self.new_token = Some(Token::default()),
            kind => drop(self.set(name, &global.value(kind))?),
        }
        Ok(())
    }
}

/// The change that `SET GLOBAL` makes. No value means the default.
pub fn global_change(name: &str, value: Option<&Value>) -> Result<Global> {
    let or = |default: &str| Setting::new(name, value.unwrap_or(&default.into()));
    match kind_of(name)? {
        Kind::TimeZone => or("UTC").zone().map(Global::TimeZone),
        Kind::HideExpiredRows => or("OFF").switch().map(Global::HideExpiredRows),
        Kind::ReadConsistency => {
            or(ConsistencyLevel::default().name()).level().map(Global::ReadConsistency)
        }
        _ => Err(unsupported(format!("SET GLOBAL {name}"))),
    }
}

impl<'a> Setting<'a> {
    fn new(name: &'a str, value: &Value) -> Self {
        Self { name, text: value.to_text(&Zone::utc()).unwrap_or("NULL".into()).into() }
    }

    /// For a variable that keeps its value: nothing if this is that value, else a warning or an
    /// error.
    fn check_against(&self, kind: Kind) -> Result<Option<Error>> {
        let is = |text: &&str| self.text.eq_ignore_ascii_case(text);
        let (is_same, is_tolerated) = match kind {
            Kind::Switch(is_on) => (self.switch()? == is_on, false),
            Kind::Number(number) => (self.number()? == number, false),
            Kind::OneOf(spellings) => (spellings.iter().any(is), false),
            Kind::ConnectionCollation if self.text.to_ascii_lowercase().ends_with("_bin") => {
                let lacking = self.lacking();
                return Err(lacking.code.error(format!(
                    "{lacking}: give the collation to the columns, or use COLLATE in the expression"
                )));
            }
            Kind::ConnectionCollation => {
                (GENERAL_CI.iter().any(is), self.text.to_ascii_lowercase().ends_with("_ci"))
            }
            Kind::Isolation => (is(&ISOLATION), true),
            Kind::InertNumber(number) => (self.number()? == number, true),
            Kind::InertSwitch(is_on) => (self.switch()? == is_on, true),
            Kind::InertText(text) => (is(&text), true),
            _ => {
                let message = format!("Variable '{}' is a read only variable", self.name);
                return Err(Code::READ_ONLY_VARIABLE.error(message));
            }
        };
        match (is_same, is_tolerated) {
            (true, _) => Ok(None),
            (false, true) => Ok(Some(self.lacking())),
            (false, false) => Err(self.lacking()),
        }
    }

    fn lacking(&self) -> Error {
        unsupported(format!("{} = '{:.64}'", self.name, self.text))
    }

    fn wants(&self, wanted: &str) -> Error {
        let Self { name, text } = self;
        Code::BAD_VARIABLE_VALUE.error(format!(
            "Variable '{name}' can't be set to the value of '{text:.64}': use {wanted}"
        ))
    }

    fn switch(&self) -> Result<bool> {
        crate::parse::switch(&self.text).ok_or_else(|| self.wants("ON or OFF"))
    }

    fn number(&self) -> Result<u64> {
        self.text.parse().map_err(|_| self.wants("a whole number, not negative"))
    }

    fn seconds(&self) -> Result<Duration> {
        let seconds = self.text.parse().ok().filter(|seconds: &f64| *seconds >= 0.0);
        let seconds = seconds.ok_or_else(|| self.wants("a number of seconds"))?;
        Ok(Duration::from_secs_f64(seconds.min(TIME_MAX.as_secs_f64())))
    }

    fn charset(&self) -> Result<Charset> {
        Charset::named(&self.text).ok_or_else(|| self.lacking())
    }

    fn level(&self) -> Result<ConsistencyLevel> {
        ConsistencyLevel::named(&self.text).ok_or_else(|| self.wants(ConsistencyLevel::CHOICES))
    }

    /// The host's zone never counts, so SYSTEM is UTC.
    fn zone(&self) -> Result<Zone> {
        if self.text.eq_ignore_ascii_case("SYSTEM") {
            return Ok(Zone::utc());
        }
        Zone::parse(&self.text)
            .map_err(|unknown| Code::UNKNOWN_TIME_ZONE.error(unknown.to_string()))
    }
}
