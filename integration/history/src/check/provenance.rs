//! At every level, a value comes from a write that was not refused, and that was called before
//! the read returned.

use std::collections::HashMap;

use super::verdict::Finding;
use super::{Rule, Verdicts};
use crate::operation::Operation;

pub fn check(operations: &[&Operation], verdicts: &mut Verdicts) {
    // In reverse, so that of several attempts at one write the first remains.
    let writes: HashMap<_, _> =
        operations.iter().rev().filter_map(|&it| Some((it.written()?, it))).collect();
    for &read in operations.iter().filter(|it| it.level().is_some()) {
        let finding = read.rows().find_map(|(key, value)| {
            let write = writes.get(&(key, value)).copied();
            write.is_none_or(|write| write.call_us > read.return_us).then(|| {
                let summary = format!("Key {key} held {value}, which nobody had written there.");
                Finding::new(summary, write).with(read)
            })
        });
        verdicts.judge(Rule::Provenance, read.level(), finding);
    }
}

#[cfg(test)]
mod tests {
    use crate::Level::Eventual;
    use crate::Rule::Provenance;
    use crate::Workload;
    use crate::story::Story;

    fn story() -> Story {
        Story::of(Workload::Convergence)
    }

    #[test]
    fn a_value_needs_a_write_to_its_key_that_was_not_refused() {
        assert!(story().write(0..1, 1, 7).read(2..3, Eventual, 1, 7).keeps(Provenance));
        assert!(story().write(0..1, 1, 7).unknown().read(2..3, Eventual, 1, 7).keeps(Provenance));
        assert!(story().write(0..1, 1, 7).refused().read(2..3, Eventual, 1, 7).breaks(Provenance));
        assert!(story().write(0..1, 1, 7).scan(2..3, Eventual, &[(2, 7)]).breaks(Provenance));
        assert!(story().read(2..3, Eventual, 1, 0).keeps(Provenance));
    }

    #[test]
    fn a_value_cannot_come_from_the_future() {
        assert!(story().read(0..5, Eventual, 1, 7).write(5..6, 1, 7).keeps(Provenance));
        assert!(story().read(0..5, Eventual, 1, 7).write(6..7, 1, 7).breaks(Provenance));
    }

    #[test]
    fn a_value_may_come_from_an_earlier_attempt() {
        let mut story = story();
        story.write(0..1, 1, 7).unknown().read(2..3, Eventual, 1, 7).write(4..5, 1, 7);
        assert!(story.keeps(Provenance));
    }
}
