//! The user-defined functions of one query. They see their arguments and nothing else.

use std::cell::RefCell;

use table::cluster::Deadline;
use table::document::Json;

use super::engines::{Engines, Lease};
use super::time_limit;
use super::wire::{Order, Report};
use crate::error::Result;
use crate::message::parse_json;
use crate::query::UserFunctions;

pub struct Library<'a> {
    engine: RefCell<Lease<'a>>,
    deadline: Deadline,
}

impl<'a> Library<'a> {
    /// Takes each one's name and source.
    pub fn new(
        engines: &'a Engines,
        sources: Vec<(String, String)>,
        deadline: Deadline,
    ) -> Result<Self> {
        let mut engine = engines.lease()?;
        engine.exchange(&Order::Load(sources), time_limit(deadline))?;
        Ok(Self { engine: RefCell::new(engine), deadline })
    }
}

impl UserFunctions for Library<'_> {
    fn call(&self, name: &str, arguments: &[Json]) -> Result<Json> {
        let arguments =
            arguments.iter().map(|it| it.is_defined().then(|| it.to_string())).collect();
        let order = Order::Call { name: name.to_owned(), arguments };
        match self.engine.borrow_mut().exchange(&order, time_limit(self.deadline))? {
            Report::Done(Some(text)) => parse_json("The function's result", text.as_bytes()),
            _ => Ok(Json::Undefined),
        }
    }
}
