//! How fast a table is loaded, and how fast its expired rows are deleted right afterwards.

use std::time::Duration;

use anyhow::Result;
use cluster_config::settings::DEFAULT_BLOCK_CACHE_BYTES;
use tokio::time::sleep;

use crate::Size;
use crate::dataset::Dataset;
use crate::readings::{Measure, Readings, Scale};
use crate::servers::{Servers, System};
use crate::table::Table;

const MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_millis(200);

pub async fn one_percent(servers: Servers, size: Size, readings: &mut Readings) -> Result<()> {
    let dataset = Dataset { rows: size.drain_rows, expired_percent: 1 };
    let (system, mut table) = (servers.system(), Table::create(&servers, dataset).await?);
    table.load().await?;
    readings.note(system, Measure::DrainOfOnePercent, table.drain().await?);
    table.check().await?;

    if system == System::Ebb {
        let before_restart = table.rows_read_by_a_task().await?;
        table.crash_and_restart().await?;
        let read = before_restart + table.rows_read_by_a_task().await?;
        readings.note(system, Measure::RowsReadInVain, read as f64);
        readings.note(system, Measure::RowsStored, dataset.live() as f64);
    }
    servers.finish()
}

pub async fn half(servers: Servers, size: Size, readings: &mut Readings) -> Result<()> {
    half_at(Scale::Base, &servers, size, readings).await?;
    servers.finish()
}

pub async fn half_of_tenfold(servers: Servers, size: Size, readings: &mut Readings) -> Result<()> {
    let mut peak = 0;
    let watch = async {
        loop {
            peak = servers.memory()?.max(peak);
            sleep(MEMORY_SAMPLE_INTERVAL).await;
        }
    };
    tokio::select! {
        outcome = half_at(Scale::Tenfold, &servers, size, readings) => outcome?,
        failure = watch => return failure,
    }
    let limit = "SELECT MAX(MEMSTORE_LIMIT) FROM oceanbase.GV$OB_MEMSTORE";
    let memstore: u64 = servers.session().await?.cell(limit).await?;
    let allowed = memstore + DEFAULT_BLOCK_CACHE_BYTES;
    readings.note(System::Ebb, Measure::PeakMemory, peak as f64 / 1e6);
    readings.note(System::Ebb, Measure::AllowedMemory, allowed as f64 / 1e6);
    servers.finish()
}

async fn half_at(
    scale: Scale,
    servers: &Servers,
    size: Size,
    readings: &mut Readings,
) -> Result<()> {
    let rows = match scale {
        Scale::Base => size.drain_rows,
        Scale::Tenfold => 10 * size.drain_rows,
    };
    let mut table = Table::create(servers, Dataset { rows, expired_percent: 50 }).await?;
    let system = servers.system();
    readings.note(system, Measure::Load(scale), table.load().await?);
    readings.note(system, Measure::DrainOfHalf(scale), table.drain().await?);
    table.check().await?;
    if system == System::Ebb {
        let updates = table.traffic(size).with("read_percent", 0).run().await?;
        readings.note(system, Measure::Rewrites(scale), updates.per_second);
    }
    Ok(())
}
