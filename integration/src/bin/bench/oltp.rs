//! sysbench's own loads.

use anyhow::Result;

use crate::Size;
use crate::readings::{Measure, Readings};
use crate::servers::{Servers, System, TABLETS};
use crate::sysbench::Sysbench;

const SELECT: &str = "oltp_point_select";
const UPDATE: &str = "oltp_update_non_index";
const INSERT: &str = "oltp_insert";
/// `SET k = k + 1`
const INCREMENT: &str = "oltp_update_index";

pub async fn prepare(servers: &Servers, size: Size) -> Result<()> {
    prepare_for(SELECT, servers, size).await
}

/// Galera's table stays whole, which is its faster form.
async fn prepare_for(script: &str, servers: &Servers, size: Size) -> Result<()> {
    let mut sysbench = Sysbench::oltp(script, servers, size).with("threads", 1);
    if servers.system() == System::Ebb {
        // sysbench has no flag for partitions, but pastes the engine's name inside a comment.
        let engine = format!("innodb */ partition by hash(id) partitions {TABLETS} /*");
        sysbench = sysbench.with("mysql_storage_engine", engine);
    }
    servers.session().await?.run("DROP TABLE IF EXISTS sbtest1").await?;
    sysbench.execute("prepare").await.map(drop)
}

pub async fn reads(servers: &Servers, size: Size, readings: &mut Readings) -> Result<()> {
    let (system, selects) = (servers.system(), || Sysbench::oltp(SELECT, servers, size));
    readings.note(system, Measure::StrongSelects, selects().run().await?.per_second);
    readings.note(system, Measure::LoneRead, lone_latency_ms(selects()).await?);
    if system == System::Ebb {
        let mut session = servers.session().await?;
        let choose = |level| format!("ALTER SYSTEM SET default_consistency_level = '{level}'");
        for (level, measure) in
            [("SESSION", Measure::SessionSelects), ("EVENTUAL", Measure::EventualSelects)]
        {
            session.run(&choose(level)).await?;
            readings.note(system, measure, selects().run().await?.per_second);
        }
        session.run(&choose("STRONG")).await?;
    }
    Ok(())
}

pub async fn writes(servers: &Servers, size: Size, readings: &mut Readings) -> Result<()> {
    let (system, load) = (servers.system(), |script| Sysbench::oltp(script, servers, size));
    let updates = load(UPDATE).run().await?;
    readings.note(system, Measure::Updates, updates.per_second);
    readings.note(system, Measure::UpdateP99, updates.p99_ms);
    readings.note(system, Measure::LoneWrite, lone_latency_ms(load(UPDATE)).await?);

    let hot_row = || load(INCREMENT).with("table-size", 1);
    let mut per_second = hot_row().run().await?.per_second;
    if system == System::Galera {
        // Its nodes' writes to one row conflict, so a DBA might send them all to one.
        per_second = per_second.max(hot_row().on_one_node().run().await?.per_second);
    }
    readings.note(system, Measure::HotRowUpdates, per_second);

    prepare_for(INSERT, servers, size).await?;
    let inserts = load(INSERT).run().await?;
    readings.note(system, Measure::Inserts, inserts.per_second);
    readings.note(system, Measure::InsertP99, inserts.p99_ms);
    Ok(())
}

/// The mean, with the client's own time.
async fn lone_latency_ms(load: Sysbench) -> Result<f64> {
    Ok(1000.0 / load.with("threads", 1).run().await?.per_second)
}
