//! What a transaction has written, which its later reads must see.

use std::collections::{BTreeMap, HashMap};

use table::document::{Document, Place, Rid, UniqueValue};

use super::form::Draft;

#[derive(Default)]
pub struct Overlay {
    /// `None` for a document that has been deleted.
    written: BTreeMap<Place, Option<Draft>>,
    marked: HashMap<Mark, Place>,
}

/// What only one document of a partition has, besides its id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mark {
    Rid(Rid),
    /// Of the unique key with that number.
    Unique(usize, UniqueValue),
}

impl Draft {
    pub fn unique_marks(&self) -> impl Iterator<Item = Mark> {
        self.filing.unique.iter().enumerate().map(|(number, value)| Mark::Unique(number, *value))
    }

    fn marks(&self) -> impl Iterator<Item = Mark> {
        self.unique_marks().chain([Mark::Rid(self.document.rid)])
    }
}

impl Overlay {
    pub fn write(&mut self, place: Place, draft: Option<Draft>) {
        let old = self.written.remove(&place).flatten();
        old.iter().flat_map(Draft::marks).for_each(|mark| drop(self.marked.remove(&mark)));
        self.marked.extend(draft.iter().flat_map(Draft::marks).map(|mark| (mark, place.clone())));
        self.written.insert(place, draft);
    }

    pub fn has_written(&self, place: &Place) -> bool {
        self.written.contains_key(place)
    }

    pub fn get(&self, place: &Place) -> Option<&Document> {
        Some(&self.written.get(place)?.as_ref()?.document)
    }

    pub fn holder(&self, mark: Mark) -> Option<&Document> {
        self.get(self.marked.get(&mark)?)
    }

    pub fn present_from(&self, start: &Place) -> impl Iterator<Item = (&Place, &Document)> {
        let written = self.written.range(start.clone()..);
        written.filter_map(|(place, draft)| Some((place, &draft.as_ref()?.document)))
    }
}
