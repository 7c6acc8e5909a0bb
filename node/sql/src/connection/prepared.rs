//! A connection's prepared statements, within limits on their number and their size.

use rustc_hash::FxHashMap;
use table::value::Value;
use table::{Code, Error, Result};

use crate::STATEMENT_BYTES_MAX;
use crate::error::code;
use crate::execute::Compiled;
use crate::wire::Parameters;

const STATEMENTS_MAX: usize = 16_382;
const TEXT_BYTES_MAX: usize = 4 * STATEMENT_BYTES_MAX;

#[derive(Default)]
pub struct Statements {
    by_id: FxHashMap<u32, Prepared>,
    last_id: u32,
    /// Totals over `by_id`.
    text_bytes: usize,
    long_data_bytes: usize,
}

struct Prepared {
    compiled: Compiled,
    parameters: Parameters,
    /// Long data gets no answer, so its error waits for the execution.
    failure: Option<Error>,
}

impl Statements {
    pub fn insert(&mut self, compiled: Compiled) -> Result<u32> {
        let text_bytes = self.text_bytes + compiled.text_bytes;
        if self.by_id.len() == STATEMENTS_MAX || text_bytes > TEXT_BYTES_MAX {
            return Err(code::TOO_MANY_STATEMENTS.error(format!(
                "A connection may hold {STATEMENTS_MAX} prepared statements, \
                 with {} MiB of text in all: close some",
                TEXT_BYTES_MAX >> 20
            )));
        }
        // Ids start again after 2^32, and skip those that are still in use.
        while self.last_id == 0 || self.by_id.contains_key(&self.last_id) {
            self.last_id = self.last_id.wrapping_add(1);
        }
        let id = self.last_id;
        self.last_id = id.wrapping_add(1);
        let parameters = Parameters::new(compiled.parameters);
        self.by_id.insert(id, Prepared { compiled, parameters, failure: None });
        self.text_bytes = text_bytes;
        Ok(id)
    }

    /// Returns the statement, and the values for this execution of it.
    pub fn bind(&mut self, id: u32, arguments: &[u8]) -> Result<(&mut Compiled, Vec<Value>)> {
        let prepared = self.by_id.get_mut(&id).ok_or_else(|| unknown(id))?;
        self.long_data_bytes -= prepared.parameters.long_data_bytes();
        let values = prepared.parameters.decode(arguments);
        match prepared.failure.take() {
            Some(failure) => Err(failure),
            None => Ok((&mut prepared.compiled, values?)),
        }
    }

    pub fn append(&mut self, id: u32, parameter: u16, data: &[u8]) {
        let Some(prepared) = self.by_id.get_mut(&id) else { return };
        let appended = if self.long_data_bytes + data.len() > STATEMENT_BYTES_MAX {
            let mib = STATEMENT_BYTES_MAX >> 20;
            Err(Code::TOO_LARGE.error(format!("The long data sent is over {mib} MiB")))
        } else {
            prepared.parameters.append(parameter, data)
        };
        match appended {
            Ok(()) => self.long_data_bytes += data.len(),
            Err(failure) => prepared.failure = Some(failure),
        }
    }

    pub fn reset(&mut self, id: u32) -> Result<()> {
        let prepared = self.by_id.get_mut(&id).ok_or_else(|| unknown(id))?;
        self.long_data_bytes -= prepared.parameters.long_data_bytes();
        prepared.parameters.reset();
        prepared.failure = None;
        Ok(())
    }

    pub fn close(&mut self, id: u32) {
        if let Some(prepared) = self.by_id.remove(&id) {
            self.long_data_bytes -= prepared.parameters.long_data_bytes();
            self.text_bytes -= prepared.compiled.text_bytes;
        }
    }

    /// Closes all. Their ids stay unknown.
    pub fn clear(&mut self) {
        *self = Self { last_id: self.last_id, ..Self::default() };
    }
}

fn unknown(id: u32) -> Error {
    code::UNKNOWN_STATEMENT.error(format!("Unknown prepared statement handler ({id})"))
}
