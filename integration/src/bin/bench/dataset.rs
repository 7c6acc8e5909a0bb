//! The rows that are drained: a key of 16 characters, 100 bytes of random text, and a time.

use std::fmt::Write;

const TEXT_BYTES: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct Dataset {
    pub rows: u64,
    pub expired_percent: u64,
}

pub struct Row {
    pub key: String,
    pub text: String,
    pub is_expired: bool,
}

impl Dataset {
    pub fn expired(&self) -> u64 {
        self.rows / 100 * self.expired_percent + self.expired_percent.min(self.rows % 100)
    }

    pub fn live(&self) -> u64 {
        self.rows - self.expired()
    }

    /// The same rows each time, so many to a batch.
    pub fn batches(self, batch_rows: u64) -> impl Iterator<Item = Vec<Row>> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..self.rows).step_by(batch_rows as usize).map(move |first| {
            let row = |number| {
                let is_expired = number % 100 < self.expired_percent;
                Row { key: key(number), text: text(&mut random), is_expired }
            };
            (first..self.rows.min(first + batch_rows)).map(row).collect()
        })
    }
}

/// Scatters the rows, and can be worked out by `live_rows.lua` too. No two numbers share a key.
fn key(number: u64) -> String {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = number.wrapping_mul(ODD);
    format!("{:016x}", (product ^ (product >> 32)).wrapping_mul(ODD))
}

fn text(random: &mut fastrand::Rng) -> String {
    let mut text = String::with_capacity(TEXT_BYTES + 16);
    while text.len() < TEXT_BYTES {
        _ = write!(text, "{:016x}", random.u64(..));
    }
    text.truncate(TEXT_BYTES);
    text
}
