//! Sorts, groups and removes duplicates, for the rows of one page.
//!
//! Only the first rows from the page's start are kept. The least key that has been let go is the
//! *horizon*, and rows from there on are ignored, so each group before it has met all of its rows.

use std::collections::{BTreeMap, HashSet};

use sha2::{Digest, Sha256};
use table::document::{IndexedValue, Json};

use super::aggregate::Total;
use super::ast::{Expr, Name, Operator, Select};
use super::evaluate::{Evaluator, measure};
use crate::error::{Error, Result};

const HELD_BYTES_MAX: usize = 16 << 20;
const ENTRY_OVERHEAD_BYTES: usize = 100;
/// Of a value that tells groups or distinct rows apart. A digest stands for the rest.
const IDENTITY_BYTES_MAX: usize = 128;

pub struct Gatherer<'q> {
    select: &'q Select,
    /// How many of the evaluator's bindings belong to outer queries.
    outer: usize,
    start: Vec<u8>,
    /// `None` if it must hold every row.
    count_max: Option<usize>,
    horizon: Option<Vec<u8>>,
    entries: BTreeMap<Vec<u8>, Entry>,
    bytes: usize,
    /// The last row's place, and its number among those from there.
    last: (Vec<u8>, u32),
}

struct Entry {
    content: Content,
    bytes: usize,
}

enum Content {
    Row(Json),
    /// The bindings of its first row stand for all.
    Group(Vec<(Name, Json)>, Vec<Total>),
}

pub struct Gathered {
    /// With their keys, ascending.
    pub rows: Vec<(Vec<u8>, Json)>,
    pub horizon: Option<Vec<u8>>,
}

impl<'q> Gatherer<'q> {
    pub fn whole(select: &'q Select, outer: usize) -> Self {
        let (start, horizon, entries, last) = Default::default();
        Self { select, outer, start, count_max: None, horizon, entries, bytes: 0, last }
    }

    /// For the first `count` rows whose keys lie from `start` up to `horizon`.
    pub fn window(
        select: &'q Select,
        start: &[u8],
        count: usize,
        horizon: Option<Vec<u8>>,
    ) -> Self {
        let count_max = can_start_midway(select).then_some(count);
        Self { start: start.to_vec(), count_max, horizon, ..Self::whole(select, 0) }
    }

    /// Whether a later horizon would give it no more rows.
    pub fn is_full(&self) -> bool {
        self.count_max.is_some_and(|count| self.entries.len() >= count)
    }

    /// Takes the row that the evaluator's bindings make. It comes from the document at `place`.
    pub fn add(&mut self, evaluator: &mut Evaluator, place: &[u8]) -> Result<()> {
        let select = self.select;
        let mut key = order_key(select, evaluator)?;
        if select.is_grouped() {
            for by in &select.group_by {
                key.extend(identity(&evaluator.value(by)?));
            }
            return if self.admits(&key) { self.add_to_group(key, evaluator) } else { Ok(()) };
        }
        let row = evaluator.value(&select.projection)?;
        if select.is_distinct && self.count_max.is_some() {
            key.extend(identity(&row));
        } else {
            let number = if self.last.0 == place { self.last.1.wrapping_add(1) } else { 0 };
            key.extend([place, &number.to_be_bytes()].concat());
            self.last = (place.into(), number);
        }
        if !row.is_defined() || !self.admits(&key) || self.entries.contains_key(&key) {
            return Ok(());
        }
        self.insert(key, Entry { bytes: measure(&row)?, content: Content::Row(row) })
    }

    fn admits(&self, key: &[u8]) -> bool {
        (self.count_max.is_none() || *key >= *self.start)
            && self.horizon.as_deref().is_none_or(|horizon| key < horizon)
    }

    fn add_to_group(&mut self, key: Vec<u8>, evaluator: &mut Evaluator) -> Result<()> {
        let mut entry = match self.remove(&key) {
            Some(entry) => entry,
            None => self.new_group(&evaluator.bindings[self.outer..])?,
        };
        if let Content::Group(_, totals) = &mut entry.content {
            for (total, (_, argument)) in totals.iter_mut().zip(&self.select.aggregates) {
                let before = total.bytes();
                total.add(evaluator.value(argument)?);
                entry.bytes = entry.bytes + total.bytes() - before;
                if entry.bytes > HELD_BYTES_MAX {
                    return Err(holds_too_much());
                }
            }
        }
        self.insert(key, entry)
    }

    fn new_group(&self, bindings: &[(Name, Json)]) -> Result<Entry> {
        let totals = Vec::from_iter(self.select.aggregates.iter().map(|(it, _)| Total::new(*it)));
        let held = bindings.iter().map(|(_, value)| measure(value));
        let bytes = held.chain(totals.iter().map(|it| Ok(it.bytes()))).sum::<Result<_>>()?;
        Ok(Entry { content: Content::Group(bindings.to_vec(), totals), bytes })
    }

    fn insert(&mut self, key: Vec<u8>, entry: Entry) -> Result<()> {
        self.bytes += ENTRY_OVERHEAD_BYTES + key.len() + entry.bytes;
        self.entries.insert(key, entry);
        while self.bytes > HELD_BYTES_MAX
            || self.count_max.is_some_and(|it| self.entries.len() > it)
        {
            let last = self.entries.last_key_value().filter(|_| self.count_max.is_some());
            let last = last.ok_or_else(holds_too_much)?.0.clone();
            self.remove(&last);
            self.horizon = Some(last);
        }
        Ok(())
    }

    fn remove(&mut self, key: &[u8]) -> Option<Entry> {
        let entry = self.entries.remove(key)?;
        self.bytes -= ENTRY_OVERHEAD_BYTES + key.len() + entry.bytes;
        Some(entry)
    }

    pub fn finish(mut self, evaluator: &mut Evaluator) -> Result<Gathered> {
        let select = self.select;
        if self.entries.is_empty() && select.is_grouped() && select.group_by.is_empty() {
            self.insert(Vec::new(), self.new_group(&[])?)?;
        }
        let (mut rows, mut seen, mut bytes) = (Vec::new(), HashSet::new(), 0);
        for (key, entry) in self.entries {
            let row = entry.content.into_row(select, evaluator)?;
            let is_new = !select.is_distinct || seen.insert(identity(&row));
            if !row.is_defined() || !is_new || key < self.start {
                continue;
            }
            bytes += measure(&row)?;
            if bytes > HELD_BYTES_MAX {
                let horizon = self.count_max.map(|_| Some(key)).ok_or_else(holds_too_much)?;
                return Ok(Gathered { rows, horizon });
            }
            rows.push((key, row));
        }
        Ok(Gathered { rows, horizon: self.horizon })
    }
}

impl Content {
    fn into_row(self, select: &Select, evaluator: &mut Evaluator) -> Result<Json> {
        let (bindings, totals) = match self {
            Self::Row(row) => return Ok(row),
            Self::Group(bindings, totals) => (bindings, totals.into_iter().map(Total::result)),
        };
        let outer =
            (evaluator.bindings.len(), std::mem::replace(&mut evaluator.totals, totals.collect()));
        evaluator.bindings.extend(bindings);
        let row = evaluator.value(&select.projection);
        evaluator.bindings.truncate(outer.0);
        evaluator.totals = outer.1;
        row
    }
}

/// Whether the rows from a key on can be known without those before it. They cannot if a duplicate
/// may have another key.
pub fn can_start_midway(select: &Select) -> bool {
    let is_shown = |by: &Expr| match &select.projection {
        Expr::Apply(Operator::Object(_), columns) => columns.contains(by),
        value => value == by,
    };
    !select.is_distinct
        || (!select.is_grouped() && select.order_by.iter().all(|it| is_shown(&it.by)))
}

/// It begins with the first value as an index holds it, so that a search can resume from a key.
fn order_key(select: &Select, evaluator: &mut Evaluator) -> Result<Vec<u8>> {
    let mut key = Vec::new();
    for order in &select.order_by {
        let value = evaluator.value(&order.by)?;
        let lead = if key.is_empty() { IndexedValue::of(&value).0 } else { Vec::new() };
        key.extend(directed(&[lead, value.sort_key()].concat(), order.is_descending));
        if key.len() > HELD_BYTES_MAX {
            return Err(holds_too_much());
        }
    }
    Ok(key)
}

/// Its own inverse.
pub fn directed(bytes: &[u8], is_descending: bool) -> Vec<u8> {
    bytes.iter().map(|&byte| if is_descending { !byte } else { byte }).collect()
}

fn identity(value: &Json) -> Vec<u8> {
    let key = value.sort_key();
    match key.get(..IDENTITY_BYTES_MAX) {
        Some(start) => [start, &Sha256::digest(&key)].concat(),
        None => key,
    }
}

pub fn holds_too_much() -> Error {
    let megabytes = HELD_BYTES_MAX >> 20;
    Error::bad(format!("The query would have to hold more than {megabytes} MB of rows at once"))
}
