//! Which of a row's columns to decode or to rewrite.

use crate::expr::Expr;
use crate::schema::COLUMNS_MAX;

/// Positions in a row.
#[derive(Clone, Copy, Default)]
pub struct ColumnSet([u64; COLUMNS_MAX / 64]);

impl ColumnSet {
    pub fn read_by<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        let mut set = Self::default();
        exprs.into_iter().for_each(|expr| expr.for_each_column(&mut |at| set.insert(at)));
        set
    }

    /// A position that no table has is ignored: evaluating it is what fails.
    pub fn insert(&mut self, position: usize) {
        if let Some(word) = self.0.get_mut(position / 64) {
            *word |= 1 << (position % 64);
        }
    }

    pub fn contains(&self, position: usize) -> bool {
        self.0.get(position / 64).is_some_and(|word| word >> (position % 64) & 1 == 1)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).any(|(word, other)| word & other != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }
}

impl Extend<usize> for ColumnSet {
    fn extend<I: IntoIterator<Item = usize>>(&mut self, positions: I) {
        positions.into_iter().for_each(|position| self.insert(position));
    }
}
