//! What a drain does to the latency of clients of the same table.

use std::fs::{self, File};

use anyhow::Result;
use integration::eventually;

use crate::Size;
use crate::dataset::Dataset;
use crate::readings::{Figure, Measure, Readings};
use crate::servers::{Servers, System};
use crate::table::Table;

/// The clients send at half the rate that the cluster can hold, whether or not it keeps up.
pub async fn measure(servers: Servers, size: Size, readings: &mut Readings) -> Result<()> {
    let dataset = Dataset { rows: size.drain_rows, expired_percent: 50 };
    let mut table = Table::create(&servers, dataset).await?;
    table.load().await?;
    let rate = (table.traffic(size).run().await?.per_second / 2.0).ceil();
    let quiet = table.traffic(size).with("rate", rate).run().await?;

    // The load lasts just as long as the drain, so no quiet time dilutes its p99.
    let dir = tempfile::tempdir()?;
    let flag_file = dir.path().join("load");
    File::create(&flag_file)?;
    let traffic = table.traffic(size).with("rate", rate).with("time", 0);
    let drain = async {
        eventually(async || Ok(fs::metadata(flag_file.with_extension("begun"))?)).await?;
        let rows_per_second = table.drain().await?;
        fs::remove_file(&flag_file)?;
        Ok(rows_per_second)
    };
    let (draining, drained) =
        tokio::try_join!(traffic.with("flag_file", flag_file.display()).run(), drain)?;
    table.check().await?;

    eprintln!("  {} rows a second went, beside {rate} requests", Figure(drained));
    readings.note(System::Ebb, Measure::QuietP99, quiet.p99_ms);
    readings.note(System::Ebb, Measure::DrainingP99, draining.p99_ms);
    servers.finish()
}
