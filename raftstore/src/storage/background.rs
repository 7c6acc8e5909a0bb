//! Threads for slow disk work.

use std::io;
use std::thread;

use cluster_config::settings::cores;
use crossbeam_channel::Sender;
use tokio::sync::{oneshot, watch};

const THREADS_MAX: usize = 2;

type Job = Box<dyn FnOnce() + Send>;

/// A queue and its threads, which end with its last handle. The queue is bounded by its users:
/// each keeps at most a job or two per tree in it.
#[derive(Clone)]
pub struct Lane {
    jobs: Sender<Job>,
    /// Each job that waits or runs holds a receiver.
    unfinished: watch::Sender<()>,
}

impl Lane {
    pub fn start(name: &str, niceness: i32) -> io::Result<Self> {
        let (jobs, queue) = crossbeam_channel::unbounded::<Job>();
        for _ in 0..(cores() / 2).clamp(1, THREADS_MAX) {
            let queue = queue.clone();
            let work = move || {
                be_nice(niceness);
                queue.iter().for_each(|job| job());
            };
            thread::Builder::new().name(name.to_owned()).spawn(work)?;
        }
        Ok(Self { jobs, unfinished: watch::Sender::default() })
    }

    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        let unfinished = self.unfinished.subscribe();
        let job = move || {
            job();
            drop(unfinished);
        };
        self.jobs.send(Box::new(job)).expect("the threads outlive this handle");
    }

    pub async fn until_idle(&self) {
        self.unfinished.closed().await;
    }

    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let (done, result) = oneshot::channel();
        self.spawn(move || drop(done.send(job())));
        result.await.expect("a job that panics stops the node")
    }
}

/// Has this thread give way to others. Only Linux keeps a priority for each thread.
fn be_nice(niceness: i32) {
    if cfg!(target_os = "linux") {
        rustix::process::nice(niceness).ok();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_lane_is_idle_only_after_its_last_job() {
        let (lane, (release, held)) = (Lane::start("test", 0).unwrap(), std::sync::mpsc::channel());
        lane.spawn(move || held.recv().unwrap());
        assert_eq!(lane.until_idle().now_or_never(), None);
        release.send(()).unwrap();
        lane.until_idle().await;
    }
}
