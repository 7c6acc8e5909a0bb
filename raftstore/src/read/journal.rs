//! Which of this node's answers to probes have stopped being true.
//!
//! Only an answer that someone watches is noted, and only once, so a busy tablet costs the journal
//! one line for each time that it is asked about.

use std::collections::VecDeque;

use cluster_config::TabletId;
use parking_lot::Mutex;

use crate::proto::peer::{Bookmark, ProbeReply};

const CHANGES_KEPT: usize = 16 << 10;

#[derive(Default)]
pub struct Journal(Mutex<Changes>);

#[derive(Default)]
struct Changes {
    /// How many have ever been noted.
    end: u64,
    latest: VecDeque<TabletId>,
}

impl Journal {
    pub fn note(&self, tablet: TabletId) {
        let mut changes = self.0.lock();
        if changes.latest.len() == CHANGES_KEPT {
            changes.latest.pop_front();
        }
        changes.latest.push_back(tablet);
        changes.end += 1;
    }

    pub fn since(&self, boot: u64, bookmark: &Bookmark) -> ProbeReply {
        let Changes { end, latest } = &*self.0.lock();
        let unread = end.checked_sub(bookmark.position).filter(|_| bookmark.boot == boot);
        let first = unread.and_then(|unread| latest.len().checked_sub(unread as usize));
        ProbeReply {
            bookmark: Some(Bookmark { boot, position: *end, ..Default::default() }).into(),
            knows_changes: first.is_some(),
            changed: latest.range(first.unwrap_or(latest.len())..).map(|it| it.0).collect(),
            ..Default::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_names_each_change_once_or_admits_that_it_cannot() {
        let journal = Journal::default();
        journal.note(TabletId(1));
        let first = journal.since(3, &Bookmark::default());
        assert!(!first.knows_changes);

        journal.note(TabletId(2));
        let second = journal.since(3, first.get_bookmark());
        assert_eq!((second.knows_changes, &second.changed[..]), (true, &[2][..]));
        assert!(journal.since(3, second.get_bookmark()).changed.is_empty());
        assert!(!journal.since(4, second.get_bookmark()).knows_changes);

        (0..CHANGES_KEPT).for_each(|_| journal.note(TabletId(5)));
        assert!(journal.since(3, second.get_bookmark()).knows_changes);
        assert!(!journal.since(3, first.get_bookmark()).knows_changes);
    }
}
