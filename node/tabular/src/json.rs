//! Cuts text into JSON objects: one after another, or in an array.
//!
//! This only finds where each object ends, so that memory is bounded and lines are counted.
//! serde_json parses it.

use std::fmt;
use std::io::{self, BufRead};

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::scanner::Scanner;
use crate::{Field, Form, Problem, RECORD_BYTES_MAX};

pub struct Object {
    pub line: u64,
    pub members: Vec<(String, Field)>,
}

#[derive(Default)]
pub struct Objects {
    in_array: bool,
}

impl Objects {
    pub fn next(&mut self, text: &mut Scanner<impl BufRead>) -> Result<Option<Object>, Problem> {
        let found = self.find(text);
        let line = text.line;
        let at_line = |error: io::Error| Problem::at(line, error.to_string());
        if !found.map_err(at_line)? {
            return Ok(None);
        }
        let bytes = extent(text).map_err(at_line)?;
        let mut open_key = None;
        let members =
            serde_json::Deserializer::from_slice(&bytes).deserialize_map(Members(&mut open_key));
        let members = members.map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let line = line + error.line().saturating_sub(1) as u64;
            let problem = Problem::at(line, format!("the JSON is not valid: {cause}"));
            open_key.into_iter().fold(problem, Problem::in_column)
        })?;
        Ok(Some(Object { line, members }))
    }

    /// Goes to the start of the next object, if there is one.
    fn find(&mut self, text: &mut Scanner<impl BufRead>) -> io::Result<bool> {
        loop {
            match text.peek()? {
                Some(b'{') => return Ok(true),
                None if self.in_array => return Err(io::Error::other("the array is never closed")),
                None => return Ok(false),
                Some(b'[') if !self.in_array => self.in_array = true,
                Some(b']') if self.in_array => self.in_array = false,
                Some(b',' | b' ' | b'\t' | b'\r' | b'\n') => {}
                Some(_) => return Err(io::Error::other("expected a JSON object for each row")),
            }
            text.next()?;
        }
    }
}

/// Reads from an opening brace to its partner.
fn extent(text: &mut Scanner<impl BufRead>) -> io::Result<Vec<u8>> {
    let (mut bytes, mut depth, mut in_string) = (Vec::new(), 0_usize, false);
    while bytes.len() <= RECORD_BYTES_MAX {
        if text.copy_run(|byte| matches!(byte, b'{' | b'}' | b'"' | b'\\'), &mut bytes)? {
            continue;
        }
        let byte = text.next()?.ok_or_else(|| io::Error::other("the object is never closed"))?;
        bytes.push(byte);
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => bytes.extend(text.next()?),
            (b'\r' | b'\n', true) => return Err(io::Error::other("a string is never closed")),
            (b'{', false) => depth += 1,
            (b'}', false) if depth == 1 => return Ok(bytes),
            (b'}', false) => depth -= 1,
            _ => {}
        }
    }
    Err(io::Error::other(format!("the object is over {} MiB", RECORD_BYTES_MAX >> 20)))
}

/// Keeps numbers as they were written, and a key that comes twice. It leaves behind the key whose
/// value could not be read.
struct Members<'k>(&'k mut Option<String>);

impl<'de> Visitor<'de> for Members<'_> {
    type Value = Vec<(String, Field)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(key) = map.next_key()? {
            *self.0 = Some(key);
            let value = map.next_value::<&RawValue>()?.get();
            let field = if value.starts_with('"') {
                let text = serde_json::from_str(value).map_err(serde::de::Error::custom)?;
                Field { text, form: Form::JsonString }
            } else {
                Field { text: value.to_owned(), form: Form::JsonValue }
            };
            members.extend(self.0.take().map(|key| (key, field)));
        }
        Ok(members)
    }
}
