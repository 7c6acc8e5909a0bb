//! A task for each piece of work that is wanted, so that one that is stuck holds up no other.

use std::collections::HashMap;
use std::hash::Hash;

use tokio::task::{AbortHandle, JoinSet};

/// Dropping it ends its tasks.
pub struct Crew<K> {
    tasks: JoinSet<()>,
    running: HashMap<K, AbortHandle>,
}

impl<K: Eq + Hash> Crew<K> {
    pub fn new() -> Self {
        Self { tasks: JoinSet::new(), running: HashMap::new() }
    }

    /// Starts what is wanted and not running, even if it ran before, and ends what is not wanted.
    pub fn assign<T, F>(&mut self, wanted: impl Iterator<Item = (K, T)>, start: impl Fn(&K, T) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        while self.tasks.try_join_next().is_some() {}
        let mut unwanted = std::mem::take(&mut self.running);
        for (key, work) in wanted {
            let task = unwanted.remove(&key).filter(|task| !task.is_finished());
            let task = task.unwrap_or_else(|| self.tasks.spawn(start(&key, work)));
            self.running.insert(key, task);
        }
        unwanted.values().for_each(AbortHandle::abort);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::sync::Arc;

    use super::*;

    #[tokio::test]
    async fn work_is_started_once_restarted_if_it_gives_up_and_ended_when_unwanted() {
        let (started, alive) = (RefCell::new(String::new()), Arc::new(()));
        let start = |&key: &char, ()| {
            started.borrow_mut().push(key);
            let alive = alive.clone();
            async move {
                let _alive = alive;
                if key == 's' {
                    std::future::pending::<()>().await;
                }
            }
        };
        let mut crew = Crew::new();
        for wanted in ["sq", "sq", ""] {
            crew.assign(wanted.chars().map(|key| (key, ())), start);
            while Arc::strong_count(&alive) > 1 + usize::from(wanted.contains('s')) {
                tokio::task::yield_now().await;
            }
        }
        assert_eq!(*started.borrow(), "sqq");
    }
}
