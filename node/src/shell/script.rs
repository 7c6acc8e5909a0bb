//! The shell without a terminal: runs a script, and reads its statements as they are needed.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use table::Code;
use tabular::text::{Decoded, Encoding, NAME_THE_ENCODING, evident_encoding};
use tokio::sync::mpsc;

use super::HELP;
use super::session::{Session, Style};
use super::splitter::{Input, Open, Splitter};
use crate::ERROR_PREFIX;
use crate::client::STATEMENT_BYTES_MAX;
use crate::login::Login;
use crate::terminal::{counted, remark};

/// A line may hold several statements.
const LINE_BYTES_MAX: usize = 4 * STATEMENT_BYTES_MAX;
/// What a script in a code page runs into.
const TEXT_ERRORS: [Code; 3] = [Code::BAD_VALUE, Code::INVALID_TEXT, Code::SYNTAX];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnError {
    Stop,
    GoOn,
}

pub async fn run_script(
    login: Login,
    style: Style,
    on_error: OnError,
    source: impl Read + Send + 'static,
    encoding: Option<&'static Encoding>,
) -> Result<()> {
    let mut session = Session::open(login, style).await?;
    let (mut inputs, mut failures) = (read(source, encoding), 0);
    loop {
        let input = tokio::select! {
            biased;
            () = session.interrupted() => bail!("interrupted"),
            input = inputs.recv() => input.transpose()?,
        };
        let statement = match input {
            Some(Input::Statement(statement)) => statement,
            Some(Input::Help) => {
                remark(HELP);
                continue;
            }
            Some(Input::Quit) | None => break,
        };
        if let Err(failure) = session.run(&statement).await {
            let mut message = format!("line {}: {}", statement.line, failure.message);
            if failure.code.is_some_and(|code| TEXT_ERRORS.contains(&code))
                && str::from_utf8(&statement.text).is_err()
            {
                message += &format!(". The statement is not UTF-8. {NAME_THE_ENCODING}");
            }
            ensure!(on_error == OnError::GoOn && !failure.ends_script, message);
            remark(format!("{ERROR_PREFIX}{message}"));
            failures += 1;
        }
    }
    session.close().await;
    ensure!(failures == 0, "{} failed", counted(failures, "statement"));
    Ok(())
}

/// Reads on a thread of its own, so that a wait for input does not hold up Ctrl-C.
fn read(
    source: impl Read + Send + 'static,
    encoding: Option<&'static Encoding>,
) -> mpsc::Receiver<Result<Input>> {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        if let Err(error) = split(source, encoding, |input| Ok(sender.blocking_send(Ok(input))?)) {
            _ = sender.blocking_send(Err(error));
        }
    });
    receiver
}

fn split(
    source: impl Read,
    encoding: Option<&'static Encoding>,
    mut emit: impl FnMut(Input) -> Result<()>,
) -> Result<()> {
    let mut text = as_text(source, encoding)?;
    let (mut splitter, mut line) = (Splitter::default(), Vec::new());
    for number in 1_u64.. {
        line.clear();
        let read = (&mut text).take(LINE_BYTES_MAX as u64).read_until(b'\n', &mut line);
        match read.with_context(|| format!("line {number}"))? {
            0 => break,
            LINE_BYTES_MAX => bail!("line {number} is over {} MiB", LINE_BYTES_MAX >> 20),
            _ => {}
        }
        let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(&line);
        splitter.push(line).into_iter().try_for_each(&mut emit)?;
        if let Some((_, start)) = splitter.unfinished() {
            ensure!(
                splitter.pending_bytes() <= STATEMENT_BYTES_MAX,
                "line {start}: the statement is over {} MiB",
                STATEMENT_BYTES_MAX >> 20
            );
        }
    }
    match splitter.unfinished() {
        Some((Open::Quote(quote), line)) => bail!("line {line}: a {quote} is never closed"),
        Some((Open::Comment, line)) => bail!("line {line}: a comment is never closed"),
        _ => splitter.take(false).into_iter().try_for_each(emit),
    }
}

/// A byte-order mark overrules `given`. UTF-8 is not checked, since dumps put raw bytes in it.
fn as_text<'s>(
    mut source: impl Read + 's,
    given: Option<&'static Encoding>,
) -> io::Result<Box<dyn BufRead + 's>> {
    let mut start = Vec::new();
    (&mut source).take(4).read_to_end(&mut start)?;
    let encoding =
        evident_encoding(&start)?.or(given).filter(|encoding| encoding.name() != "UTF-8");
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start).to_vec();
    let whole = io::Cursor::new(start).chain(source);
    Ok(match encoding {
        Some(encoding) => Box::new(Decoded::new(whole, encoding)),
        None => Box::new(BufReader::new(whole)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statements(script: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut texts = Vec::new();
        split(script, None, |input| {
            let Input::Statement(statement) = input else { bail!("{input:?}") };
            texts.push(statement.text);
            Ok(())
        })?;
        Ok(texts)
    }

    #[test]
    fn windows_scripts_give_the_same_statements() {
        let script = "\u{feff}a 'é\r\nb';\r\nc";
        let wide: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [script.as_bytes(), &wide, &wide[2..]] {
            assert_eq!(statements(bytes).unwrap(), ["a 'é\nb'".as_bytes(), b"c"]);
        }
    }

    #[test]
    fn raw_bytes_pass_and_a_script_cut_in_a_string_does_not() {
        assert_eq!(statements(b"a '\xff\x00';").unwrap(), [b"a '\xff\x00'"]);
        assert_eq!(statements(b"a;\nb 'c").unwrap_err().to_string(), "line 2: a ' is never closed");
    }
}
