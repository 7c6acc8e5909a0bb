//! Stops a statement that is killed, or that runs out of its time.
//!
//! Its work is dropped wherever it waits, which to the tablets looks like a node that crashed. So
//! a statement that changes anything ends with an error that says it may have. Reading from the
//! client and writing to it are never cut short, so the connection stays in step.

use std::pin::Pin;

use table::cluster::Presence;
use table::{Code, Error, Result};
use tokio::time::{Instant, sleep_until};

use crate::ast::Statement;
use crate::session::variables::Variables;

pub struct Watch<'a> {
    presence: &'a Presence,
    limit: Option<(Instant, Code)>,
    only_reads: bool,
}

impl<'a> Watch<'a> {
    pub fn new(presence: &'a Presence, statement: &Statement, variables: &Variables) -> Self {
        let limits = [
            (variables.max_statement_time, Code::STATEMENT_TIMEOUT, true),
            (
                variables.max_execution_time,
                Code::QUERY_TIMEOUT,
                matches!(statement, Statement::Select(_)),
            ),
        ];
        let limits = limits.into_iter().filter(|(time, _, applies)| *applies && !time.is_zero());
        let limit = limits
            .min_by_key(|(time, ..)| *time)
            .map(|(time, code, _)| (Instant::now() + time, code));
        Self { presence, limit, only_reads: statement.only_reads() }
    }

    pub async fn over<T>(&self, work: Pin<&mut impl Future<Output = Result<T>>>) -> Result<T> {
        if self.presence.is_interrupted() {
            return Err(self.stopped(Code::INTERRUPTED));
        }
        let timed_out = async {
            let Some((end, code)) = self.limit else { return std::future::pending().await };
            sleep_until(end).await;
            code
        };
        tokio::select! {
            biased;
            result = work => result,
            () = self.presence.interrupted() => Err(self.stopped(Code::INTERRUPTED)),
            code = timed_out => Err(self.stopped(code)),
        }
    }

    fn stopped(&self, code: Code) -> Error {
        let why = match code {
            Code::STATEMENT_TIMEOUT => " (max_statement_time exceeded)",
            Code::QUERY_TIMEOUT => ", maximum statement execution time exceeded",
            _ => "",
        };
        let effect =
            if self.only_reads { "" } else { ". It may have been applied, wholly or in part" };
        let error = code.error(format!("Query execution was interrupted{why}{effect}"));
        Error { failed_part_way: !self.only_reads, ..error }
    }
}
