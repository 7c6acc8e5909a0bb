//! When a follower may put off applying what is committed.
//!
//! Applying a tick's worth of entries in one run costs much less than applying each as it comes,
//! with the processor's caches cold. Nobody waits for a follower but its readers. So one that has
//! none applies once a tick, and a reader that comes is made to wait for what was put off.

/// After a read, a replica applies at once for this many ticks.
const EAGER_TICKS: u32 = 40;

#[derive(Default)]
pub struct Deferral {
    eager_ticks: u32,
    /// The entries up to this one were committed by the last tick.
    due: u64,
    /// The last entry that has been put off.
    deferred: u64,
}

impl Deferral {
    pub fn tick(&mut self, committed: u64) {
        self.eager_ticks = self.eager_ticks.saturating_sub(1);
        self.due = committed;
    }

    /// Whether the entries after `applied` can wait.
    pub fn defers(&mut self, applied: u64, committed: u64) -> bool {
        let defers = self.eager_ticks == 0 && applied >= self.due;
        if defers {
            self.deferred = committed;
        }
        defers
    }

    /// Returns the entry that the reader must wait for, and whether the replica has to be told.
    pub fn note_reader(&mut self) -> (u64, bool) {
        (self.deferred, std::mem::replace(&mut self.eager_ticks, EAGER_TICKS) == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_wait_for_the_next_tick_or_the_first_reader() {
        let mut deferral = Deferral::default();
        assert!(deferral.defers(3, 5));
        deferral.tick(5);
        assert!(!deferral.defers(3, 6) && deferral.defers(6, 8));
        assert_eq!([deferral.note_reader(), deferral.note_reader()], [(8, true), (8, false)]);
        assert!(!deferral.defers(6, 8));
        (0..EAGER_TICKS).for_each(|_| deferral.tick(8));
        assert!(deferral.defers(8, 9));
    }
}
