//! The `sql_mode` variable.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SqlMode {
    pub(super) keeps_zero: bool,
}

impl SqlMode {
    /// Whether a 0 for an AUTO_INCREMENT column is stored as it is.
    #[allow(dead_code)]
    pub fn no_auto_value_on_zero(self) -> bool {
        self.keeps_zero
    }
}
