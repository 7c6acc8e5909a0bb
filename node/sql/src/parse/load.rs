//! LOAD DATA.

use table::Result;

use super::cursor::Cursor;
use crate::ast::{Load, Statement};

impl Cursor<'_> {
    pub fn load(&mut self) -> Result<Statement> {
        self.expect("DATA LOCAL INFILE")?;
        let file_name = self.string()?;
        self.skip_to_end();
        Ok(Statement::Load(Box::new(Load { file_name })))
    }
}
