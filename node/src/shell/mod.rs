//! The SQL shell.
//!
//! Lines come from the `prompt` or a `script`. The `splitter` cuts them into statements, the
//! `session` runs those, and the `printer` writes their results. Nothing holds a whole script or a
//! whole result.

mod local_file;
mod printer;
mod prompt;
mod script;
mod session;
mod spelling;
mod splitter;

use std::fmt::Display;
use std::io::{self, Read, Write};

use anyhow::{Result, bail, ensure};
use table::Code;
use tabular::text::{Encoding, NAME_THE_ENCODING};

pub use self::printer::Format;
pub use self::prompt::converse;
use self::session::Session;
pub use self::session::Style;
pub use self::spelling::harmless;
use self::splitter::Input;
use crate::ERROR_PREFIX;
use crate::login::Login;

const HELP: &str = r"End a statement with ; or \g, or with \G to see a line for each value.
  \c, Ctrl-C     drop the statement being typed
  Ctrl-C         stop the statement that is running
  Ctrl-R         search the history
  use NAME       change the database
  delimiter END  end statements with END
  quit, Ctrl-D   leave";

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
    let (mut inputs, mut failures) = (script::read(source, encoding), 0);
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

/// Prints a line beside the results, where it cannot get into a file of them.
pub fn remark(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
