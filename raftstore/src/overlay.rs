//! Newer writes laid over older pairs, as one ordered walk.

use std::cmp::Ordering;
use std::iter::Peekable;

use crate::{Direction, Pairs, Slice, StorageError};

/// Both must run in `direction`. A write of `None` deletes.
pub fn overlay<'a>(
    stored: Pairs<'a>,
    written: impl Iterator<Item = (Slice, Option<Slice>)> + 'a,
    direction: Direction,
) -> Pairs<'a> {
    let mut written = written.peekable();
    if written.peek().is_none() {
        return stored;
    }
    Box::new(Overlay { stored: stored.peekable(), written, direction })
}

struct Overlay<'a, W: Iterator> {
    stored: Peekable<Pairs<'a>>,
    written: Peekable<W>,
    direction: Direction,
}

impl<W: Iterator<Item = (Slice, Option<Slice>)>> Iterator for Overlay<'_, W> {
    type Item = Result<(Slice, Slice), StorageError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let stored_comes = match (self.stored.peek(), self.written.peek()) {
                (Some(Ok((stored, _))), Some((written, _))) => match self.direction {
                    Direction::Forward => stored[..].cmp(written),
                    Direction::Backward => written[..].cmp(stored),
                },
                (None, Some(_)) => Ordering::Greater,
                (Some(Err(_)), _) | (_, None) => Ordering::Less,
            };
            match stored_comes {
                Ordering::Less => return self.stored.next(),
                Ordering::Equal => drop(self.stored.next()),
                Ordering::Greater => {}
            }
            if let (key, Some(value)) = self.written.next()? {
                return Some(Ok((key, value)));
            }
        }
    }
}
