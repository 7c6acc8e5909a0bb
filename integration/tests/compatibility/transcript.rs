//! [Commands](Stage::obey), each with the answer that it gets.
//!
//! ```text
//! # A comment.
//! SELECT id, name
//!   FROM people
//! > 1 | Ann
//! until SELECT COUNT(*) FROM sessions
//! > 0
//! ```
//!
//! An indented line continues a command. After `until`, a command is repeated until it gets the
//! answer, which is therefore written by hand and never recorded.

use anyhow::{Context, Result, ensure};
use integration::eventually;

use crate::stage::Stage;

#[derive(Default)]
struct Step<'a> {
    line_number: usize,
    /// As written, after the comments before it.
    text: Vec<&'a str>,
    command: String,
    answer: Vec<&'a str>,
}

fn parse(transcript: &str) -> Vec<Step<'_>> {
    let (mut steps, mut comments) = (Vec::<Step>::new(), Vec::new());
    for (line, line_number) in transcript.lines().zip(1..) {
        match (line.chars().next(), steps.last_mut()) {
            (None | Some('#'), _) => comments.push(line),
            (Some('>'), Some(step)) => step.answer.push(line.get(2..).unwrap_or_default()),
            (Some(' '), Some(step)) => {
                step.text.push(line);
                step.command.extend([" ", line.trim_start()]);
            }
            _ => {
                let text = comments.drain(..).chain([line]).collect();
                steps.push(Step { line_number, text, command: line.into(), answer: Vec::new() });
            }
        }
    }
    steps
}

impl Step<'_> {
    async fn verify(&self, stage: &mut Stage) -> Result<()> {
        let mut attempt = async |command: &str| {
            let (answer, expected) = (stage.obey(command).await?, self.answer.join("\n"));
            ensure!(answer == expected, "it answers\n{answer}\nin place of\n{expected}");
            Ok(())
        };
        let outcome = match self.command.strip_prefix("until ") {
            Some(command) => eventually(async || attempt(command).await).await,
            None => attempt(&self.command).await,
        };
        outcome.with_context(|| self.describe(stage))
    }

    fn describe(&self, stage: &Stage) -> String {
        format!("line {}: {}\n{}", self.line_number, self.command, stage.last_words())
    }
}

/// Fails at the first command that gets another answer.
pub async fn verify(stage: &mut Stage, transcript: &str) -> Result<()> {
    for step in parse(transcript) {
        step.verify(stage).await?;
    }
    Ok(())
}

/// Fills in the answers that are missing, and verifies those that are given.
pub async fn record(stage: &mut Stage, script: &str) -> Result<String> {
    let mut transcript = String::new();
    for step in parse(script) {
        let answer = if step.answer.is_empty() {
            stage.obey(&step.command).await.with_context(|| step.describe(stage))?
        } else {
            step.verify(stage).await.map(|()| step.answer.join("\n"))?
        };
        transcript.extend(step.text.iter().map(|line| format!("{line}\n")));
        transcript.extend(answer.lines().map(|line| format!("> {line}\n")));
    }
    Ok(transcript)
}
