//! The limit on what one step of a query may hold in memory.

use table::value::Value;
use table::{Code, Result};

use super::Row;

pub const MEMORY_BYTES_MAX: usize = 256 << 20;

#[derive(Default)]
pub struct Held {
    bytes: usize,
}

impl Held {
    pub fn add(&mut self, bytes: usize, step: &str) -> Result<()> {
        self.bytes += bytes;
        Self::check(self.bytes, step)
    }

    pub fn check(bytes: usize, step: &str) -> Result<()> {
        if bytes <= MEMORY_BYTES_MAX {
            return Ok(());
        }
        Err(Code::OUT_OF_SORT_MEMORY.error(format!(
            "Out of sort memory: {step} needs over {} MiB. Narrow the query, or add a LIMIT",
            MEMORY_BYTES_MAX >> 20
        )))
    }
}

pub fn row_bytes(row: &[Value]) -> usize {
    size_of::<Row>() + row.iter().map(Value::footprint_bytes).sum::<usize>()
}
