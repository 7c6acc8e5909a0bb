//! Aggregations, whose types are not SQL's: a sum has 64 bits, and an average is a DOUBLE.

use table::catalog::Table;
use table::expr::{Aggregate, AggregateFunction, Expr};
use table::schema::COLUMNS_MAX;
use table::value::{ColumnType, Sign, Value, Zone};

use super::column;
use super::value::Shape;
use crate::Answer;
use crate::wire::{Aggregation, AggregationType, Obj, ObjType, Query, ResultCode, Rows};

pub struct Totals {
    labels: Vec<String>,
    totals: Vec<Total>,
}

/// Each but the first is of the column at a position.
#[derive(Clone, Copy)]
enum Total {
    Rows,
    Count(usize),
    Extreme(usize, AggregateFunction, Shape),
    /// Without a sign, it is of floating-point numbers.
    Sum(usize, Option<Sign>),
    Average(usize),
}

impl Totals {
    pub fn new(table: &Table, Query { aggregations, select, .. }: &Query) -> Answer<Self> {
        if select.len() != aggregations.len() || aggregations.len() > COLUMNS_MAX {
            let message = format!(
                "A query may have {COLUMNS_MAX} aggregations, and selects a label for each"
            );
            return Err(ResultCode::INVALID_ARGUMENT.because(message));
        }
        let totals = aggregations.iter().map(|it| Total::new(table, it)).collect::<Answer<_>>()?;
        Ok(Self { labels: select.clone(), totals })
    }

    pub fn aggregates(&self) -> Vec<Aggregate> {
        self.totals.iter().flat_map(|total| total.aggregates()).collect()
    }

    /// `values` are those of [`Self::aggregates`]. There is a row even if none matched: the Rust
    /// and Java clients fail without one.
    pub fn rows(self, values: Vec<Value>) -> Answer<Rows> {
        let mut values = values.into_iter();
        let row = self.totals.iter().zip(&self.labels).map(|(total, label)| {
            total.obj(&mut values).ok_or_else(|| {
                ResultCode::OUT_OF_RANGE.because(format!("Out of range value for '{label:.64}'"))
            })
        });
        Ok(Rows { rows: vec![row.collect::<Answer<_>>()?], columns: self.labels })
    }
}

impl Total {
    fn new(table: &Table, Aggregation { function, column: name }: &Aggregation) -> Answer<Self> {
        if *function == AggregationType::COUNT && name == "*" {
            return Ok(Self::Rows);
        }
        let (at, column) = column(table, name)?;
        let sign = || match column.column_type {
            ColumnType::Int(_, sign) => Ok(Some(sign)),
            ColumnType::Float | ColumnType::Double => Ok(None),
            _ => Err(ResultCode::NOT_SUPPORTED.because(format!(
                "Column '{name}' is no integer, FLOAT or DOUBLE, so it cannot be added up"
            ))),
        };
        Ok(match *function {
            AggregationType::COUNT => Self::Count(at),
            AggregationType::MAX => Self::Extreme(at, AggregateFunction::Max, Shape::of(column)?),
            AggregationType::MIN => Self::Extreme(at, AggregateFunction::Min, Shape::of(column)?),
            AggregationType::SUM => Self::Sum(at, sign()?),
            AggregationType::AVG => sign().map(|_| Self::Average(at))?,
            AggregationType(other) => {
                let message = format!("Ebb does not support aggregations of type {other}");
                return Err(ResultCode::NOT_SUPPORTED.because(message));
            }
        })
    }

    fn aggregates(self) -> Vec<Aggregate> {
        let of = |at, function| Aggregate::new(function, vec![Expr::Column(at)]);
        match self {
            Self::Rows => vec![Aggregate::count_rows()],
            Self::Count(at) => vec![of(at, AggregateFunction::Count)],
            Self::Extreme(at, function, _) => vec![of(at, function)],
            Self::Sum(at, _) => vec![of(at, AggregateFunction::Sum)],
            // SQL's would be rounded to four places.
            Self::Average(at) => {
                vec![of(at, AggregateFunction::Sum), of(at, AggregateFunction::Count)]
            }
        }
    }

    /// Takes the values of its aggregates. `None` if it does not fit its type.
    fn obj(self, values: &mut impl Iterator<Item = Value>) -> Option<Obj> {
        let value = values.next()?;
        Some(match self {
            Self::Extreme(.., shape) => shape.obj(value),
            Self::Average(_) => match number::<f64>(&values.next()?)? {
                0.0 => Obj::Null,
                count => Obj::Double(number::<f64>(&value)? / count),
            },
            _ if value.is_null() => Obj::Null,
            Self::Rows | Self::Count(_) | Self::Sum(_, Some(Sign::Signed)) => {
                Obj::Int(ObjType::BigInt, number(&value)?)
            }
            Self::Sum(_, Some(Sign::Unsigned)) => Obj::UInt(ObjType::UBigInt, number(&value)?),
            Self::Sum(_, None) => Obj::Double(number(&value)?),
        })
    }
}

/// By way of its digits, since a sum of integers is a DECIMAL of any length.
fn number<T: std::str::FromStr>(value: &Value) -> Option<T> {
    match value {
        Value::Float(number) => f64::from(*number).to_string().parse().ok(),
        _ => value.to_text(&Zone::utc())?.parse().ok(),
    }
}
