//! ORDER BY, in memory. With a LIMIT, only the rows that could still be among the first are kept.

use table::Result;
use table::tablet::SortColumn;
use table::value::Value;

use super::Row;
use super::held::{Held, row_bytes};

pub struct Sorter {
    keys: Vec<SortColumn>,
    wanted: usize,
    rows: Vec<Row>,
    held: Held,
}

impl Sorter {
    pub fn new(keys: Vec<SortColumn>, wanted: u64) -> Self {
        let wanted = wanted.try_into().unwrap_or(usize::MAX);
        Self { keys, wanted, rows: Vec::new(), held: Held::default() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn push(&mut self, row: Row) -> Result<()> {
        // Waiting for twice as many as are wanted spreads the cost of a sort over as many rows.
        if self.rows.len() / 2 > self.wanted {
            self.sort();
            self.held = Held::default();
            self.rows.iter().try_for_each(|row| Self::hold(&mut self.held, row))?;
        }
        Self::hold(&mut self.held, &row)?;
        self.rows.push(row);
        Ok(())
    }

    fn hold(held: &mut Held, row: &[Value]) -> Result<()> {
        held.add(row_bytes(row), "ORDER BY")
    }

    /// Stable, so that ties fall the same way whatever the LIMIT, and pages do not overlap.
    fn sort(&mut self) {
        self.rows.sort_by(|a, b| SortColumn::compare(&self.keys, a, b));
        self.rows.truncate(self.wanted);
    }

    pub fn finish(mut self) -> Vec<Row> {
        self.sort();
        self.rows
    }
}

#[cfg(test)]
mod tests {
    use table::Code;

    use super::*;
    use crate::execute::held::MEMORY_BYTES_MAX;

    const DESCENDING: SortColumn = SortColumn { position: 0, descending: true };

    #[test]
    fn a_limit_gives_the_start_of_the_full_order_from_few_rows() {
        let sorted = |wanted| {
            let (mut random, mut most) = (fastrand::Rng::with_seed(1), 0);
            let mut sorter = Sorter::new(vec![DESCENDING], wanted);
            for arrival in 0..1000 {
                sorter.push(vec![random.i64(0..50).into(), Value::Int(arrival)]).unwrap();
                most = most.max(sorter.len());
            }
            (sorter.finish(), most)
        };
        let (all, _) = sorted(u64::MAX);
        for wanted in [0, 1, 30] {
            let (top, most) = sorted(wanted as u64);
            assert_eq!(top, all[..wanted]);
            assert!(most <= 2 * wanted + 2);
        }
    }

    #[test]
    fn a_sort_past_its_memory_is_an_error() {
        // Zeroed memory that nobody reads costs nothing.
        let mut sorter = Sorter::new(vec![DESCENDING], u64::MAX);
        let mut push = || sorter.push(vec![Value::Bytes(vec![0; MEMORY_BYTES_MAX / 2])]);
        push().unwrap();
        assert_eq!(push().unwrap_err().code, Code::OUT_OF_SORT_MEMORY);
    }
}
