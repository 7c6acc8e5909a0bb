//! Inserts at full speed that soon expire. If TTL keeps up, nothing goes on growing.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use clap::value_parser;
use ebb::grid::Grid;
use integration::{Session, eventually};
use tokio::time::{Instant, sleep_until};

use crate::readings::{Figure, Gauge, Measure, Readings, Spread, Third};
use crate::servers::{Servers, System, TABLETS};
use crate::sysbench::Sysbench;

/// Shares no factor with the usual intervals, so that samples fall on all phases of a task.
const SAMPLE_SECONDS: u64 = 7;
const JOB_INTERVAL: &str = "5s";
const LINES_SHOWN: usize = 10;
const GAUGES: [Gauge; 4] = [Gauge::Disk, Gauge::Memory, Gauge::Overdue, Gauge::P99];

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(id = "steady")]
#[command(next_help_heading = "The steady load")]
pub struct Size {
    /// How long it lasts
    #[arg(long, default_value_t = 600, value_parser = value_parser!(u64).range(3..))]
    steady_seconds: u64,
    /// How long a row lives
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u64).range(1..))]
    ttl_seconds: u64,
}

#[derive(Clone, Copy, Default)]
struct Sample {
    inserts_per_second: f64,
    p99_ms: f64,
    overdue_rows: f64,
    disk_mb: f64,
    memory_mb: f64,
}

pub struct Series {
    samples: Vec<Sample>,
    period_seconds: u64,
}

pub async fn measure(servers: Servers, load: crate::Size, size: Size) -> Result<Series> {
    let Size { steady_seconds, ttl_seconds } = size;
    let mut session = servers.session().await?;
    let create = format!(
        "CREATE TABLE sbtest1 (id INT PRIMARY KEY, k INT, c CHAR(120), pad CHAR(60), \
         at TIMESTAMP DEFAULT CURRENT_TIMESTAMP) TTL (at + INTERVAL {ttl_seconds} SECOND) \
         PARTITION BY HASH (id) PARTITIONS {TABLETS}"
    );
    session.run(&create).await?;
    session.run("ALTER SYSTEM SET enable_kv_ttl = true").await?;
    session.run(&format!("ALTER SYSTEM SET kv_ttl_job_interval = '{JOB_INTERVAL}'")).await?;

    eprintln!("Inserting for {steady_seconds} s");
    let period_seconds = SAMPLE_SECONDS.min(steady_seconds / 3);
    // A second more, or sysbench may end before it reports the last period.
    let inserts = Sysbench::oltp("oltp_insert", &servers, load).with("time", steady_seconds + 1);
    let watch = async {
        let (began, mut samples) = (Instant::now(), Vec::new());
        for period in 1..=steady_seconds / period_seconds {
            sleep_until(began + Duration::from_secs(period * period_seconds)).await;
            samples.push(sample(&servers, &mut session).await?);
        }
        Ok(samples)
    };
    let (periods, mut samples) = tokio::try_join!(inserts.run_in_periods(period_seconds), watch)?;
    anyhow::ensure!(periods.len() >= samples.len(), "sysbench left periods out of its report");
    for (sample, figures) in samples.iter_mut().zip(periods) {
        (sample.inserts_per_second, sample.p99_ms) = (figures.per_second, figures.p99_ms);
    }
    servers.finish()?;
    Ok(Series { samples, period_seconds })
}

/// Disk and memory are those of the node that needs the most.
async fn sample(servers: &Servers, session: &mut Session) -> Result<Sample> {
    let (cluster, mut disk) = (servers.cluster()?, 0);
    for node in cluster.layout.nodes() {
        // A compaction may delete a file under the count.
        disk = eventually(async || Ok(cluster.folder_bytes(node)?)).await?.max(disk);
    }
    Ok(Sample {
        overdue_rows: session.cell("SELECT EXPIRED_CNT FROM oceanbase.DBA_EBB_TTL_TABLES").await?,
        disk_mb: disk as f64 / 1e6,
        memory_mb: servers.memory()? as f64 / 1e6,
        ..Sample::default()
    })
}

impl Sample {
    fn read(&self, gauge: Gauge) -> f64 {
        match gauge {
            Gauge::Disk => self.disk_mb,
            Gauge::Memory => self.memory_mb,
            Gauge::Overdue => self.overdue_rows,
            Gauge::P99 => self.p99_ms,
        }
    }
}

impl Series {
    pub fn note(&self, readings: &mut Readings) {
        let (before, last) = self.samples.split_at(self.samples.len() * 2 / 3);
        let middle = &before[before.len() / 2..];
        for (third, samples) in [(Third::Middle, middle), (Third::Last, last)] {
            for gauge in GAUGES {
                let values = samples.iter().map(|sample| sample.read(gauge));
                readings.note_all(System::Ebb, Measure::Steady(gauge, third), values);
            }
        }
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = ["Until s", "Inserts/s", "Disk MB", "Memory MB", "Overdue rows", "p99 ms"];
        let mut grid = Grid { columns: columns.map(String::from).into(), rows: Vec::new() };
        let mut seconds = 0;
        for samples in self.samples.chunks(self.samples.len().div_ceil(LINES_SHOWN)) {
            let median = |read: &dyn Fn(&Sample) -> f64| {
                let spread = Spread::of(samples.iter().map(read).collect());
                spread.map(|it| Figure(it.median).to_string()).unwrap_or_default()
            };
            seconds += samples.len() as u64 * self.period_seconds;
            let first = [seconds.to_string(), median(&|sample| sample.inserts_per_second)];
            let gauges = GAUGES.map(|gauge| median(&|sample| sample.read(gauge)));
            grid.rows.push(first.into_iter().chain(gauges).collect());
        }
        write!(f, "Inserts that expire: medians of samples {} s apart\n{grid}", self.period_seconds)
    }
}
