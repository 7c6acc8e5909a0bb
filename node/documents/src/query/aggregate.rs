//! COUNT, SUM, AVG, MIN and MAX.

use table::document::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Count,
    Sum,
    Average,
    Least,
    Greatest,
}

/// An aggregate of the values so far.
pub struct Total {
    aggregate: Aggregate,
    count: usize,
    /// Not a number once it has met something else.
    sum: f64,
    extreme: Json,
    has_met_a_compound: bool,
}

impl Aggregate {
    pub fn named(name: &str) -> Option<Self> {
        use Aggregate::*;
        let all =
            [("COUNT", Count), ("SUM", Sum), ("AVG", Average), ("MIN", Least), ("MAX", Greatest)];
        all.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, it)| it)
    }
}

impl Total {
    pub fn new(aggregate: Aggregate) -> Self {
        Self { aggregate, count: 0, sum: 0.0, extreme: Json::Undefined, has_met_a_compound: false }
    }

    pub fn add(&mut self, value: Json) {
        if !value.is_defined() {
            return;
        }
        self.count += 1;
        self.sum += value.as_f64().unwrap_or(f64::NAN);
        self.has_met_a_compound |= matches!(value, Json::Array(_) | Json::Object(_));
        let order = value.compare(&self.extreme).unwrap_or(value.rank().cmp(&self.extreme.rank()));
        let is_better = match self.aggregate {
            Aggregate::Least => order.is_lt() || self.count == 1,
            Aggregate::Greatest => order.is_gt(),
            _ => false,
        };
        if is_better && !self.has_met_a_compound {
            self.extreme = value;
        }
    }

    /// Of the memory that it holds on to.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.extreme.as_str().map_or(0, str::len)
    }

    pub fn result(self) -> Json {
        match self.aggregate {
            Aggregate::Count => self.count.into(),
            Aggregate::Sum => self.sum.into(),
            Aggregate::Average => (self.sum / self.count as f64).into(),
            _ if self.has_met_a_compound => Json::Undefined,
            Aggregate::Least | Aggregate::Greatest => self.extreme,
        }
    }
}
