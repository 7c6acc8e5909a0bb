//! `@name`, within a limit on the memory that they take.

use std::collections::HashMap;

use table::value::Value;
use table::{Code, Error, Result};

use crate::STATEMENT_BYTES_MAX;

const BYTES_MAX: usize = 2 * STATEMENT_BYTES_MAX;
const NAME_CHARS_MAX: usize = 64;

#[derive(Default)]
pub struct UserVariables {
    by_name: HashMap<String, Value>,
    bytes: usize,
}

/// Assignments that are yet to take effect.
#[derive(Default)]
pub struct Pending(UserVariables);

impl UserVariables {
    /// One that was never set is NULL.
    pub fn get(&self, name: &str) -> &Value {
        self.by_name.get(name).unwrap_or(&Value::Null)
    }

    pub fn get_all(&self, names: &[String]) -> Result<Vec<Value>> {
        if names.iter().map(|name| self.get(name).footprint_bytes()).sum::<usize>() > BYTES_MAX {
            return Err(too_large());
        }
        Ok(names.iter().map(|name| self.get(name).clone()).collect())
    }

    /// Whether there would be room for all of `pending`.
    pub fn check(&self, Pending(pending): &Pending) -> Result<()> {
        let freed: usize = pending.by_name.keys().map(|name| cost(name, self.get(name))).sum();
        if self.bytes - freed + pending.bytes > BYTES_MAX { Err(too_large()) } else { Ok(()) }
    }

    pub fn apply(&mut self, Pending(pending): Pending) {
        for (name, value) in pending.by_name {
            self.insert(&name, value);
            if self.get(&name).is_null() {
                self.by_name.remove(&name);
            }
        }
    }

    fn insert(&mut self, name: &str, value: Value) {
        self.bytes = self.bytes - cost(name, self.get(name)) + cost(name, &value);
        self.by_name.insert(name.to_owned(), value);
    }
}

impl Pending {
    pub fn set(&mut self, name: &str, value: Value) -> Result<()> {
        if name.chars().nth(NAME_CHARS_MAX).is_some() {
            let message = format!("User variable name '{name:.64}…' is too long");
            return Err(Code::BAD_VARIABLE_NAME.error(message));
        }
        self.0.insert(name, value);
        if self.0.bytes > BYTES_MAX { Err(too_large()) } else { Ok(()) }
    }
}

fn cost(name: &str, value: &Value) -> usize {
    if value.is_null() { 0 } else { size_of::<String>() + name.len() + value.footprint_bytes() }
}

fn too_large() -> Error {
    let mib = BYTES_MAX >> 20;
    Code::TOO_LARGE.error(format!("A connection's user variables may hold {mib} MiB in all"))
}
