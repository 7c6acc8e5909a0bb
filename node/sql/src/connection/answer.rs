//! Runs one statement, and sends what comes of it.

use std::pin::pin;

use table::value::Value;
use table::{Error, Result};

use super::watch::Watch;
use super::{Connection, Failure};
use crate::charset::Charset;
use crate::execute::{Answer, Compiled, ResultSet};
use crate::wire::response::{self, Status};
use crate::wire::rows::{Format, put_column_count};
use crate::wire::{Heading, narrow};

impl Connection<'_> {
    pub(super) async fn answer(
        &mut self,
        compiled: &mut Compiled,
        values: Vec<Value>,
        format: Format,
    ) -> Result<(), Failure> {
        let answered = async {
            self.executor().begin(compiled, &values).await?;
            let watch = Watch::new(self.presence, compiled.statement(), &self.session.variables);
            let mut answer = watch.over(pin!(self.executor().execute(compiled, values))).await?;
            loop {
                match answer {
                    Answer::Done { affected_rows, info } => {
                        self.send_done(affected_rows, &info);
                        return Ok(());
                    }
                    Answer::Rows(result) => {
                        return self.send_rows(result, format, compiled, &watch).await;
                    }
                    Answer::WantsFile(loader) => {
                        answer = Box::pin(self.load(*loader, compiled, &watch)).await?;
                    }
                }
            }
        }
        .await;
        self.session.end_statement();
        answered
    }

    fn send_done(&mut self, affected_rows: u64, info: &str) {
        self.session.row_count = Some(affected_rows);
        let (status, id) = (self.status(), self.session.insert_id);
        self.channel.send(|out| response::put_ok(out, affected_rows, id, info, status));
    }

    /// Reads more rows only as fast as the client takes them, and for as long as it may.
    async fn send_rows(
        &mut self,
        ResultSet { headings, mut rows, mut rest }: ResultSet,
        format: Format,
        compiled: &Compiled,
        watch: &Watch<'_>,
    ) -> Result<(), Failure> {
        self.channel.send(|out| put_column_count(out, headings.len()));
        self.send_headings(headings.iter());
        let (charset, mut count) = (self.charset(), 0);
        loop {
            count += rows.len() as u64;
            for mut row in rows {
                let zone = &self.session.variables.time_zone;
                if charset.is_narrow() {
                    narrow::convert_row(&mut row, &headings, charset, zone);
                }
                self.channel.send(|out| format.put_row(out, &headings, &row, zone));
                if self.channel.is_full() {
                    self.channel.flush().await?;
                }
            }
            let Some(stream) = rest else { break };
            Box::pin(self.executor().authorize(compiled)).await?;
            (rows, rest) = watch.over(pin!(stream.next(self.server))).await?;
        }
        (self.session.row_count, self.session.rows_sent) = (None, count);
        self.send_end();
        Ok(())
    }

    pub(super) fn send_headings<'h>(
        &mut self,
        headings: impl ExactSizeIterator<Item = &'h Heading>,
    ) {
        if headings.len() > 0 {
            let charset = self.charset();
            headings.for_each(|it| self.channel.send(|out| put_heading(out, it, charset)));
            self.send_end();
        }
    }

    pub(super) async fn send_fields(&mut self, table: &str) -> Result<()> {
        let charset = self.charset();
        for (heading, default) in self.executor().fields(table).await? {
            self.channel.send(|out| {
                put_heading(out, &heading, charset);
                response::put_default(
                    out,
                    default.as_deref().map(|it| charset.encode(it)).as_deref(),
                );
            });
        }
        self.send_end();
        Ok(())
    }

    pub(super) fn send_end(&mut self) {
        let status = self.status();
        self.channel.send(|out| response::put_end(out, status));
    }

    pub(super) fn send_ok(&mut self) {
        let status = Status { warnings: 0, ..self.status() };
        self.channel.send(|out| response::put_ok(out, 0, 0, "", status));
    }

    pub(super) fn send_error(&mut self, error: Error) {
        let charset = self.charset();
        self.channel.send(|out| response::put_error(out, &error, charset));
        self.session.fail(error);
    }

    fn status(&mut self) -> Status {
        Status { has_more_results: self.has_more_results, ..self.session.status() }
    }

    fn charset(&self) -> Charset {
        self.session.variables.results_charset.unwrap_or_default()
    }
}

fn put_heading(out: &mut Vec<u8>, heading: &Heading, charset: Charset) {
    if charset.is_narrow() { narrow::put_heading(out, heading, charset) } else { heading.put(out) }
}
