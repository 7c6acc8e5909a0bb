//! Threads for slow disk work.

use std::io;
use std::thread;

use cluster_config::settings::cores;
use crossbeam_channel::Sender;
use tokio::sync::oneshot;

const THREADS_MAX: usize = 2;

type Job = Box<dyn FnOnce() + Send>;

/// A queue and its threads, which end with its last handle. The queue is bounded by its users:
/// each keeps at most a job or two per tree in it.
#[derive(Clone)]
pub struct Lane {
    jobs: Sender<Job>,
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
        Ok(Self { jobs })
    }

    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        self.jobs.send(Box::new(job)).expect("the threads outlive this handle");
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
