//! A benchmark's timed turns, in which each connection has one request in flight.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;

use crate::TestCluster;

/// What the turns of one side add up to.
#[derive(Default)]
pub struct Turns {
    elapsed: Duration,
    node_cpu: Duration,
    latencies: Vec<Duration>,
}

impl Turns {
    /// `client` sends requests on one connection for as long as its [`Stopwatch`] runs.
    pub async fn take<C, F: Future<Output = Result<Stopwatch>> + Send + 'static>(
        &mut self,
        cluster: &TestCluster,
        length: Duration,
        connections: Vec<C>,
        client: impl Fn(C, Stopwatch) -> F,
    ) -> Result<()> {
        let node_cpu =
            || cluster.layout.nodes().map(|node| cluster.cpu_time(node)).sum::<Result<Duration>>();
        let (cpu_before, start) = (node_cpu()?, Instant::now());
        let spawn = |connection| tokio::spawn(client(connection, Stopwatch::until(start + length)));
        for stopwatch in try_join_all(connections.into_iter().map(spawn)).await? {
            self.latencies.extend(stopwatch?.latencies);
        }
        self.elapsed += start.elapsed();
        self.node_cpu += node_cpu()? - cpu_before;
        Ok(())
    }

    pub fn per_second(&self) -> f64 {
        self.latencies.len() as f64 / self.elapsed.as_secs_f64()
    }

    pub fn percentile_ms(&mut self, percent: usize) -> String {
        percentile_ms(&mut self.latencies, percent)
    }

    pub fn node_cpu_us_per_request(&self) -> f64 {
        self.node_cpu.as_secs_f64() * 1e6 / self.latencies.len() as f64
    }
}

/// Times one connection's requests.
pub struct Stopwatch {
    end: Instant,
    sent: Option<Instant>,
    latencies: Vec<Duration>,
}

impl Stopwatch {
    pub fn until(end: Instant) -> Self {
        Self { end, sent: None, latencies: Vec::new() }
    }

    /// Ends the last request, and says whether there is time to begin another.
    pub fn lap(&mut self) -> bool {
        let now = Instant::now();
        self.latencies.extend(self.sent.replace(now).map(|sent| now - sent));
        now < self.end
    }

    pub fn percentile_ms(&mut self, percent: usize) -> String {
        percentile_ms(&mut self.latencies, percent)
    }
}

fn percentile_ms(latencies: &mut [Duration], percent: usize) -> String {
    latencies.sort_unstable();
    format!("{:.2}", latencies[latencies.len() * percent / 100].as_secs_f64() * 1e3)
}
