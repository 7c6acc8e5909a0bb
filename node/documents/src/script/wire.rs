//! What a node and an engine say to each other: a line of JSON each way, in turn.

use std::io::{self, BufRead, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Of a text that a script hands over.
pub const TEXT_BYTES_MAX: usize = 4 << 20;
/// Room for the escapes in the longest.
const LINE_BYTES_MAX: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Compiles a source.
    Check(String),
    /// `setting` is what `context.js` takes.
    Run {
        source: String,
        setting: String,
    },
    /// The outcome of the last errand.
    Answer {
        result: Option<String>,
        continuation: Option<String>,
    },
    Refuse {
        status: u16,
        message: String,
    },
    /// Names and sources of user-defined functions, for the calls that follow.
    Load(Vec<(String, String)>),
    /// Each argument is JSON, or undefined.
    Call {
        name: String,
        arguments: Vec<Option<String>>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Errand(String),
    Done(Option<String>),
    Threw(String),
}

pub fn send(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    output.write_all(&line)
}

pub fn receive<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    input.take(LINE_BYTES_MAX).read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}
