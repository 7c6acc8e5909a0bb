//! Operands read as dates and times. One that is neither makes the result NULL, with a warning.

use cluster_config::Timestamp;

use crate::expr::call::{Call, Eval};
use crate::value::temporal::{self, TIME_MAX, WallTime, ZERO_DATE};
use crate::value::{Decimal, FSP_MAX, Fsp, Number, Rounding, Value};
use crate::{Code, Result};

impl Call<'_> {
    /// It may be the zero date. A TIME counts from the start of today.
    pub fn as_wall_time(&self, value: &Value) -> Eval<WallTime> {
        if let Value::Time(micros, fsp) = *value {
            let today = temporal::midnight(self.zone().wall_time(self.now()));
            return Ok(WallTime { micros: today.saturating_add(micros), fsp, date_only: false });
        }
        let wall_time = value.to_wall_time(self.zone());
        wall_time.ok_or_else(|| self.refuse(self.scope.incorrect("datetime", value)))
    }

    /// One that can be computed with.
    pub fn as_date(&self, value: &Value) -> Eval<WallTime> {
        let date = Some(self.as_wall_time(value)?).filter(|date| date.micros != ZERO_DATE);
        date.ok_or_else(|| self.refuse(self.scope.incorrect("datetime", value)))
    }

    pub fn wall_time(&self, at: usize) -> Eval<WallTime> {
        self.as_wall_time(&*self.value(at)?)
    }

    pub fn date(&self, at: usize) -> Eval<WallTime> {
        self.as_date(&*self.value(at)?)
    }

    pub fn as_time_or_date(&self, value: &Value) -> Eval {
        match value.to_time_or_date(self.zone()) {
            Some(Value::Time(micros, fsp)) => self.time_value(micros, fsp),
            Some(date) => Ok(date),
            None => Err(self.refuse(self.scope.truncated("time", value))),
        }
    }

    /// Of a date, its time of day.
    pub fn duration(&self, at: usize) -> Eval<(i64, Fsp)> {
        Ok(self.as_time_or_date(&*self.value(at)?)?.to_duration(self.zone()).unwrap_or_default())
    }

    /// A number of seconds, in microseconds, and the fractional digits that it has. Saturates.
    pub fn seconds(&self, at: usize) -> Eval<(i64, Fsp)> {
        let number = self.exact(at)?;
        let is_exact = !matches!(number, Number::Double(_));
        let seconds = number.into_decimal();
        let micros = seconds.times(&Decimal::from(1_000_000_i64)).to_integer(Rounding::Nearest);
        let most = i128::from(i64::MAX);
        let fsp = if is_exact { seconds.scale().min(FSP_MAX) } else { FSP_MAX };
        Ok((micros.clamp(-most, most) as i64, fsp))
    }

    /// The fractional digits that an operand asks for, if it is there.
    pub fn precision(&self, at: usize) -> Result<Fsp> {
        match if self.has(at) { self.setting::<u64>(at)? } else { 0 } {
            digits @ 0..=6 => Ok(digits as Fsp),
            _ => Err(Code::PRECISION_TOO_BIG.error("A time has at most 6 fractional digits")),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.scope.context.now
    }

    /// The nearest TIME.
    pub fn time_value(&self, micros: i64, fsp: Fsp) -> Eval {
        let nearest = micros.clamp(-TIME_MAX, TIME_MAX);
        if nearest != micros {
            let message = "Truncated incorrect time value: it is beyond 838:59:59";
            self.scope.warn(Code::BAD_TEMPORAL_VALUE.error(message))?;
        }
        Ok(Value::Time(nearest, fsp))
    }

    pub fn in_calendar(&self, wall_time: Option<i64>) -> Eval<i64> {
        let overflow =
            || Code::DATETIME_OVERFLOW.error("Datetime function: datetime field overflow");
        wall_time.and_then(temporal::in_calendar).ok_or_else(|| self.refuse(overflow()))
    }
}
