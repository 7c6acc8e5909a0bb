//! LOAD DATA LOCAL: takes the client's file a packet at a time.

use bytes::Bytes;
use table::Result;

use super::{Answer, Compiled, Executor};
use crate::ast::Load;
use crate::error::unsupported;

pub enum Loader {}

impl Executor<'_> {
    pub(super) async fn load(&mut self, _: &Load, _: &Compiled) -> Result<Answer> {
        Err(unsupported("LOAD DATA")).map(Answer::WantsFile)
    }
}

impl Loader {
    pub fn file_name(&self) -> &str {
        match *self {}
    }

    pub async fn take(&mut self, _: &mut Executor<'_>, _: Bytes) -> Result<()> {
        match *self {}
    }

    pub async fn finish(self, _: &mut Executor<'_>) -> Result<Answer> {
        match self {}
    }
}
