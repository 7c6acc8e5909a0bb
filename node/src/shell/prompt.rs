//! The shell at a terminal: line editing and history.

use std::path::PathBuf;

use anyhow::Result;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use unicode_width::UnicodeWidthStr;

use super::HELP;
use super::session::{Session, Style};
use super::splitter::{Input, Open, Splitter};
use crate::login::Login;
use crate::terminal::{harmless, remark};

const HISTORY_FILE: &str = ".ebb_history";
const HISTORY_ENTRIES_MAX: usize = 10_000;

pub async fn converse(login: Login, style: Style) -> Result<()> {
    let config = Config::builder().behavior(Behavior::PreferTerm).history_ignore_space(true);
    let mut editor =
        DefaultEditor::with_config(config.max_history_size(HISTORY_ENTRIES_MAX)?.build())?;
    let history: Option<PathBuf> = std::env::home_dir().map(|home| home.join(HISTORY_FILE));
    // The shell works without a history, as where there is no home to keep one in.
    _ = history.as_ref().map(|path| editor.load_history(path));
    let address = login.address.clone();
    let mut session = Session::open(login, style).await?;
    session.note_database().await;
    remark(format!("Connected to {address}. End a statement with ; and type help for more."));

    let (mut splitter, mut entry) = (Splitter::default(), Vec::new());
    loop {
        let typed = match editor.readline(&prompt(session.database(), &splitter)) {
            Ok(typed) => typed,
            Err(ReadlineError::Interrupted) => {
                splitter.take(false);
                entry.clear();
                continue;
            }
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        let inputs: Vec<_> = typed.split('\n').flat_map(|l| splitter.push(l.as_bytes())).collect();
        entry.push(typed);
        if splitter.unfinished().is_none() {
            let entry = std::mem::take(&mut entry).join("\n");
            if !may_hold_secret(&entry) && editor.add_history_entry(entry)? {
                _ = history.as_ref().map(|path| editor.append_history(path));
            }
        }
        if !carry_out(&mut session, inputs).await {
            break;
        }
    }
    session.close().await;
    Ok(())
}

/// Returns whether the user stays.
async fn carry_out(session: &mut Session, inputs: Vec<Input>) -> bool {
    let mut inputs = inputs.into_iter();
    while let Some(input) = inputs.next() {
        match input {
            Input::Quit => return false,
            Input::Help => remark(HELP),
            Input::Statement(statement) => match session.run(&statement).await {
                Ok(())
                    if statement.text.get(..3).is_some_and(|w| w.eq_ignore_ascii_case(b"use")) =>
                {
                    session.note_database().await;
                }
                Ok(()) => {}
                Err(failure) => {
                    remark(failure.message);
                    if inputs.len() > 0 {
                        remark("What was entered after that statement was not run.");
                    }
                    break;
                }
            },
        }
    }
    true
}

fn prompt(database: Option<&str>, splitter: &Splitter) -> String {
    let name = harmless(database.unwrap_or("ebb"));
    let open = match splitter.unfinished() {
        None => return format!("{name}> "),
        Some((Open::Statement, _)) => "-".into(),
        Some((Open::Quote(quote), _)) => quote.to_string(),
        Some((Open::Comment, _)) => "/*".into(),
    };
    format!("{open:>width$}> ", width = name.width())
}

fn may_hold_secret(entry: &str) -> bool {
    let entry = entry.to_ascii_uppercase();
    let has_word = |word| entry.split(|c: char| !c.is_ascii_alphabetic()).any(|it| it == word);
    let sets_document_key = has_word("DOCUMENT") && has_word("KEY") && entry.contains(['\'', '"']);
    entry.contains("IDENTIFIED") || entry.contains("PASSWORD") || sets_document_key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_and_keys_stay_out_of_the_history() {
        for (entry, is_secret) in [
            ("create user ann identified by 'x';", true),
            ("SET PASSWORD = 'x';", true),
            ("alter system set document /* new */\nkey='eA==';", true),
            ("SHOW DOCUMENT KEY; ALTER SYSTEM SET DOCUMENT KEY = 'eA==';", true),
            ("SHOW DOCUMENT KEY;", false),
            ("SELECT * FROM documents WHERE `key` = 'a';", false),
        ] {
            assert_eq!(may_hold_secret(entry), is_secret, "{entry}");
        }
    }
}
