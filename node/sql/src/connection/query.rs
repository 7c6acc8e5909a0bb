//! The commands that carry statements: queries, and prepared statements by number or by name.

use bytes::Bytes;
use table::access::Principal;
use table::cluster::Work;
use table::value::{ColumnType, Value};
use table::{Code, Result};
use tokio::time::Instant;

use super::prepared::{Prepared, Statements};
use super::{Connection, Failure};
use crate::ast::Named;
use crate::charset::Charset;
use crate::execute::Compiled;
use crate::wire::rows::Format;
use crate::wire::{Heading, response};
use crate::{parse, room};

impl Connection<'_> {
    /// Each statement is parsed once the one before it has run, and the first error ends them.
    pub(super) async fn query(
        &mut self,
        mut text: Bytes,
        statements: &mut Statements,
    ) -> Result<(), Failure> {
        loop {
            let (mut compiled, rest) = self.executor().compile(text.clone()).await?;
            if rest.is_some() && !self.session.wishes.multi_statements {
                let message = "Several statements in one query need the client's option for that";
                return Err(Code::SYNTAX.error(message).into());
            }
            if compiled.parameters > 0 {
                return Err(Code::SYNTAX.error("Only a prepared statement may hold a '?'").into());
            }
            self.has_more_results = rest.is_some();
            let own_text = text.slice(..compiled.text_bytes);
            match compiled.named() {
                Some(named) => Box::pin(self.named(named, statements)).await?,
                None => self.run(&mut compiled, own_text, Vec::new(), Format::Text).await?,
            }
            let Some(rest) = rest else { return Ok(()) };
            text = rest;
            self.channel.flush().await?;
        }
    }

    pub(super) async fn prepare(&mut self, text: Bytes, statements: &mut Statements) -> Result<()> {
        let (prepared, headings) =
            self.prepared(text, self.session.variables.client_charset).await?;
        let (columns, parameters) = (headings.len() as u16, prepared.compiled.parameters as u16);
        let id = statements.insert(prepared)?;
        self.channel.send(|out| response::put_prepared(out, id, columns, parameters));
        let placeholder = Heading::computed("?", ColumnType::VarBinary(0));
        self.send_headings(std::iter::repeat_n(&placeholder, parameters.into()));
        self.send_headings(headings.iter());
        Ok(())
    }

    async fn prepared(
        &mut self,
        text: Bytes,
        charset: Charset,
    ) -> Result<(Prepared, Vec<Heading>)> {
        let place = self.server.room.keep(text.len())?;
        let mut executor = self.executor();
        let (mut compiled, rest) = executor.compile_from(text.clone(), charset).await?;
        if rest.is_some() {
            return Err(Code::SYNTAX.error("Only one statement can be prepared at a time"));
        }
        if compiled.named().is_some() {
            return Err(Code::NOT_PREPARABLE.error("This statement cannot be prepared"));
        }
        if compiled.parameters > u16::MAX.into() {
            let message = format!("A statement may have {} placeholders", u16::MAX);
            return Err(Code::TOO_MANY_PARAMETERS.error(message));
        }
        let headings = executor.describe(&mut compiled).await?.to_vec();
        Ok((Prepared::new(compiled, &text, place), headings))
    }

    pub(super) async fn execute(
        &mut self,
        id: u32,
        arguments: &[u8],
        statements: &mut Statements,
    ) -> Result<(), Failure> {
        let (prepared, mut values) = statements.bind(id, arguments)?;
        if self.session.variables.client_charset == Charset::Latin1 {
            prepared.compiled.has_latin1_arguments = from_latin1(&mut values);
        }
        self.run_prepared(prepared, values, Format::Binary).await
    }

    async fn run_prepared(
        &mut self,
        Prepared { compiled, text, .. }: &mut Prepared,
        values: Vec<Value>,
        format: Format,
    ) -> Result<(), Failure> {
        let bytes = compiled.bytes_with(&values);
        if room::is_large(compiled.text_bytes) || room::is_large(bytes) && self.place.is_none() {
            self.take_place(bytes).await;
        }
        self.run(compiled, text.clone(), values, format).await
    }

    /// Answers, in sight of SHOW PROCESSLIST and the log.
    async fn run(
        &mut self,
        compiled: &mut Compiled,
        text: Bytes,
        values: Vec<Value>,
        format: Format,
    ) -> Result<(), Failure> {
        let (began, text) = (Instant::now(), compiled.shown(text));
        self.show(Work::Running(text.clone()));
        let answered = self.answer(compiled, values, format).await;
        let Principal { tenant, user, .. } = &self.session.principal;
        self.server.cluster.log_if_slow(began, *tenant, user, || parse::outline(&text));
        answered
    }

    /// PREPARE, EXECUTE and DEALLOCATE.
    async fn named(&mut self, named: &Named, statements: &mut Statements) -> Result<(), Failure> {
        match named {
            Named::Prepare { name, text } => {
                statements.forget(name);
                let text = self.executor().evaluate(text, &[]).await?;
                let text = text.to_bytes(&self.session.variables.time_zone).unwrap_or_default();
                if room::is_large(text.len()) {
                    self.take_place(text.len()).await;
                }
                let (prepared, _) = self.prepared(text.to_vec().into(), Charset::Utf8mb4).await?;
                statements.insert_as(name, prepared)?;
            }
            Named::Execute { name, arguments } => {
                let prepared = statements.named(name)?;
                if arguments.len() != prepared.compiled.parameters {
                    return Err(Code::BAD_ARGUMENTS.error("Incorrect arguments to EXECUTE").into());
                }
                let values = self.session.user_variables.get_all(arguments)?;
                return self.run_prepared(prepared, values, Format::Text).await;
            }
            Named::Deallocate(name) => {
                statements.named(name)?;
                statements.forget(name);
            }
        }
        self.session.conditions.clear();
        self.send_ok();
        Ok(())
    }
}

/// Reads each string as latin1. Returns whether that changed any.
fn from_latin1(values: &mut [Value]) -> bool {
    let mut is_changed = false;
    for value in values {
        let bytes = match &*value {
            Value::Text(text, _) => text.as_bytes(),
            Value::Bytes(bytes) => bytes,
            _ => continue,
        };
        if !bytes.is_ascii() {
            *value = Charset::Latin1.decode(bytes).into_owned().into();
            is_changed = true;
        }
    }
    is_changed
}
