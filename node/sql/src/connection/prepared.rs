//! A connection's prepared statements, within limits on their number and their size.

use std::collections::HashMap;
use std::fmt::Display;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use table::value::Value;
use table::{Code, Error, Result};

use crate::STATEMENT_BYTES_MAX;
use crate::execute::Compiled;
use crate::room::Place;
use crate::wire::Parameters;

pub const STATEMENTS_MAX: usize = 16_382;
const TEXT_BYTES_MAX: usize = 4 * STATEMENT_BYTES_MAX;
/// As much of a statement as SHOW FULL PROCESSLIST has.
const TEXT_BYTES_KEPT: usize = 4096;

#[derive(Default)]
pub struct Statements {
    by_id: FxHashMap<u32, Prepared>,
    /// Those that PREPARE made.
    ids_by_name: HashMap<String, u32>,
    last_id: u32,
    /// Totals over `by_id`.
    text_bytes: usize,
    long_data_bytes: usize,
}

pub struct Prepared {
    pub compiled: Compiled,
    pub text: Bytes,
    parameters: Parameters,
    /// Long data gets no answer, so its error waits for the execution.
    failure: Option<Error>,
    _place: Option<Place>,
}

impl Prepared {
    pub fn new(compiled: Compiled, text: &[u8], place: Option<Place>) -> Self {
        let text = Bytes::copy_from_slice(&text[..text.len().min(TEXT_BYTES_KEPT)]);
        let parameters = Parameters::new(compiled.parameters);
        Self { compiled, text, parameters, failure: None, _place: place }
    }
}

impl Statements {
    pub fn insert(&mut self, prepared: Prepared) -> Result<u32> {
        let text_bytes = self.text_bytes + prepared.compiled.text_bytes;
        if self.by_id.len().max(self.ids_by_name.len()) == STATEMENTS_MAX
            || text_bytes > TEXT_BYTES_MAX
        {
            return Err(Code::TOO_MANY_STATEMENTS.error(format!(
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
        self.by_id.insert(id, prepared);
        self.text_bytes = text_bytes;
        Ok(id)
    }

    pub fn insert_as(&mut self, name: &str, prepared: Prepared) -> Result<()> {
        let id = self.insert(prepared)?;
        self.ids_by_name.insert(name.to_owned(), id);
        Ok(())
    }

    pub fn named(&mut self, name: &str) -> Result<&mut Prepared> {
        let prepared = self.ids_by_name.get(name).and_then(|id| self.by_id.get_mut(id));
        prepared.ok_or_else(|| unknown(name))
    }

    pub fn forget(&mut self, name: &str) {
        if let Some(id) = self.ids_by_name.remove(name) {
            self.close(id);
        }
    }

    /// Returns the statement, and the values for this execution of it.
    pub fn bind(&mut self, id: u32, arguments: &[u8]) -> Result<(&mut Prepared, Vec<Value>)> {
        let prepared = self.by_id.get_mut(&id).ok_or_else(|| unknown(id))?;
        self.long_data_bytes -= prepared.parameters.long_data_bytes();
        let values = prepared.parameters.decode(arguments);
        match prepared.failure.take() {
            Some(failure) => Err(failure),
            None => Ok((prepared, values?)),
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

fn unknown(id: impl Display) -> Error {
    Code::UNKNOWN_STATEMENT.error(format!("Unknown prepared statement handler ({id})"))
}
