//! Runs a script on both servers.

use std::fmt;

use anyhow::Result;
use integration::Session;
use mysql_async::Conn;

use crate::answer::{Answer, is_query};
use crate::known::Known;

pub struct Pair {
    ebb: Session,
    mariadb: Conn,
    known: Known,
    pub tally: Tally,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    statements: u64,
    /// Of the statements that the two agree on.
    with_rows: u64,
    refused: u64,
    excused: u64,
}

pub struct Difference {
    /// The statement's position in its script.
    pub step: usize,
    /// Whether it is the tables that differ after it, and not the answers to it.
    is_in_table: bool,
    answers: [String; 2],
}

impl Pair {
    pub fn new(ebb: Session, mariadb: Conn, known: Known) -> Self {
        Self { ebb, mariadb, known, tally: Tally::default() }
    }

    async fn ask(&mut self, statement: &str) -> Result<(Answer, Answer)> {
        let ebb = Answer::of(self.ebb.connection(), statement);
        tokio::try_join!(ebb, Answer::of(&mut self.mariadb, statement))
    }

    /// Plays until the script ends, or the two tables are no longer the same.
    pub async fn play(&mut self, script: &[String]) -> Result<Vec<Difference>> {
        self.ask("DROP TABLE IF EXISTS t").await?;
        let mut differences = Vec::new();
        for (step, statement) in script.iter().enumerate() {
            let (ebb, mariadb) = self.ask(statement).await?;
            let contrast = ebb.contrast(&mariadb);
            let agree = contrast.is_none();
            self.tally.statements += 1;
            match (contrast, &ebb) {
                (Some(_), _) if self.known.excuses(&script[0], statement, &ebb, &mariadb) => {
                    self.tally.excused += 1
                }
                (Some(answers), _) => {
                    differences.push(Difference { step, is_in_table: false, answers })
                }
                (None, Answer::Error { .. }) => self.tally.refused += 1,
                (None, Answer::Rows(rows)) => self.tally.with_rows += u64::from(!rows.is_empty()),
                (None, Answer::Affected(rows)) => self.tally.with_rows += u64::from(*rows > 0),
            }
            if is_query(statement) {
                continue;
            }
            let is_partial = ebb.message().contains("failed part way");
            let (ebb, mariadb) = self.ask("SELECT * FROM t").await?;
            let contrast = ebb.contrast(&mariadb);
            let goes_on = contrast.is_none() && ebb.code() == 0;
            if let Some(answers) = contrast.filter(|_| agree && !is_partial) {
                differences.push(Difference { step, is_in_table: true, answers });
            }
            if !goes_on {
                break;
            }
        }
        Ok(differences)
    }

    /// Drops the statements without which the last one still shows a difference.
    pub async fn shrink(&mut self, script: &[String]) -> Result<Vec<String>> {
        let (tally, mut script) = (self.tally, script.to_vec());
        let mut run = script.len();
        while run > 0 {
            let mut start = 1;
            while start + 1 < script.len() {
                let end = (start + run).min(script.len() - 1);
                let shorter = [&script[..start], &script[end..]].concat();
                match self.play(&shorter).await?.last() {
                    Some(last) if last.step + 1 == shorter.len() => script = shorter,
                    _ => start = end,
                }
            }
            run /= 2;
        }
        self.tally = tally;
        Ok(script)
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [ebb, mariadb] = &self.answers;
        let query = if self.is_in_table { "SELECT * FROM t;\n" } else { "" };
        write!(f, "{query}-- Ebb:     {ebb}\n-- MariaDB: {mariadb}")
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { statements, with_rows, refused, excused } = self;
        write!(
            f,
            "{statements} statements, of which {with_rows} read or changed rows alike, {refused} \
             were refused alike, and {excused} differed as known"
        )
    }
}
