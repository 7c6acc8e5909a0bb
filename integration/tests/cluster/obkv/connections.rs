use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::ensure;
use cluster_config::NodeId;
use ebb::launcher::Port;
use integration::eventually;
use obkv::REQUEST_BYTES_MAX;
use obkv::wire::{Call, Flags, Login, OperationResult, OperationType as T, ReadLevel, Wire};

use super::*;

const TABLE: &str = "CREATE TABLE t (k BIGINT PRIMARY KEY, n BIGINT)";

fn increment() -> Operation {
    on(1, T::INCREMENT, &[("n", 1.into())])
}

fn increment_frame(client: &mut Client) -> Vec<u8> {
    let request = client.execution("t", increment());
    client.header(Call::EXECUTE).frame(|out| request.put(out))
}

#[tokio::test]
async fn a_login_is_checked_as_sqls_is_and_binds_its_connection() -> Result<()> {
    let (cluster, mut sql, client) = stage(1, &[TABLE, "CREATE DATABASE other"]).await?;
    let mut guest = Client::connect(cluster.layout.address(FIRST, Port::Obkv)).await?;
    guest.credential = client.credential.clone();
    assert_eq!(code(guest.execute("t", increment()).await), ResultCode::NO_PRIVILEGE);

    let good = Login {
        tenant: "test".into(),
        user: "root".into(),
        database: "other".into(),
        ..Login::default()
    };
    for (login, expected) in [
        (Login { user: "admin".into(), ..good.clone() }, ResultCode::LOGIN_DENIED),
        (Login { secret: Blob(vec![1; 20]), ..good.clone() }, ResultCode::LOGIN_DENIED),
        (Login { tenant: "nobody".into(), ..good.clone() }, ResultCode::LOGIN_DENIED),
        (Login { database: "nowhere".into(), ..good.clone() }, ResultCode::UNKNOWN_DATABASE),
    ] {
        assert_eq!(code(guest.log_in(&login).await), expected, "{login:?}");
    }
    assert_eq!(guest.log_in(&good).await?.version, "OceanBase 4.2.1.0");
    assert_eq!(code(guest.execute("t", increment()).await), ResultCode::UNKNOWN_TABLE);
    guest.credential = client.credential.clone();
    assert_eq!(code(guest.execute("t", increment()).await), ResultCode::NO_PRIVILEGE);

    let id: u32 =
        sql.cell("SELECT ID FROM information_schema.PROCESSLIST WHERE DB = 'other'").await?;
    sql.run(&format!("KILL {id}")).await?;
    assert!(guest.receive().await.is_err());
    cluster.finish()
}

#[tokio::test]
async fn a_flood_on_one_connection_is_answered_whole() -> Result<()> {
    const REQUESTS: usize = 1000;
    let (cluster, mut sql, mut client) = stage(1, &[TABLE]).await?;
    let flood: Vec<_> = (0..REQUESTS).flat_map(|_| increment_frame(&mut client)).collect();
    client.send(&flood).await?;
    client.finish_sending().await?;
    let (mut channels, mut sums) = (BTreeSet::new(), BTreeSet::new());
    while let Ok(frame) = client.receive().await {
        channels.insert(frame.header.channel);
        sums.insert(text([&kv::answer::<OperationResult>(&frame)?.entity.properties[0].1]));
    }
    assert_eq!([channels.len(), sums.len(), sql.cell("SELECT n FROM t").await?], [REQUESTS; 3]);
    cluster.finish()
}

#[tokio::test]
async fn a_bad_frame_costs_only_its_request_or_its_connection() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, &[TABLE]).await?;
    let mut stalled = cluster.kv(FIRST).await?;
    let half = increment_frame(&mut stalled);
    stalled.send(&half[..half.len() - 1]).await?;

    let mut corrupt = increment_frame(&mut client);
    *corrupt.last_mut().expect("a frame has bytes") ^= 1;
    let oversized =
        client.header(Call::BATCH).frame(|out| out.extend(vec![0; REQUEST_BYTES_MAX + 1]));
    for (bytes, expected) in [
        (corrupt, ResultCode::BAD_CHECKSUM),
        (oversized, ResultCode::TOO_LARGE),
        (client.header(Call(0x1125)).frame(|_| {}), ResultCode::NOT_SUPPORTED),
        (client.header(Call::EXECUTE).frame(|out| out.extend([1, 99, 0])), ResultCode::UNDECODABLE),
    ] {
        client.send(&bytes).await?;
        assert_eq!(code(kv::answer::<()>(&client.receive().await?)), expected);
        client.execute("t", increment()).await?;
    }
    client.send(b"GET / HTTP/1.1\r\n\r\n").await?;
    stalled.finish_sending().await?;
    assert!(client.receive().await.is_err() && stalled.receive().await.is_err());
    assert_eq!(sql.cell::<u64>("SELECT n FROM t").await?, 4);
    cluster.finish()
}

#[tokio::test]
async fn connections_past_the_limit_are_told_so() -> Result<()> {
    let cluster = cluster_of(1, &[("max_connections", "2")]).await?;
    let seated = (cluster.kv(FIRST).await?, cluster.kv(FIRST).await?);
    assert_eq!(code(cluster.kv(FIRST).await), ResultCode::TOO_MANY_CONNECTIONS);
    drop(seated);
    eventually(async || cluster.kv(FIRST).await).await?;
    cluster.finish()
}

#[tokio::test]
async fn without_a_majority_only_weak_reads_work_and_no_write_is_retried_wrongly() -> Result<()> {
    let patient = "ALTER SYSTEM SET max_stale_time_for_weak_consistency = '1h'";
    let (cluster, _, mut client) = stage(3, &[TABLE, patient]).await?;
    let get = || kv::get([1.into()], &["n"]);
    client.execute("t", increment()).await?;
    client.level = ReadLevel::WEAK;
    client.execute("t", get()).await?;
    for node in [2, 3] {
        cluster.kill(NodeId(node)).await?;
    }
    assert_eq!(client.execute("t", get()).await?.entity.properties[0].1, 1.into());

    (client.level, client.timeout) = (ReadLevel::STRONG, Duration::from_millis(500));
    assert_eq!(code(client.execute("t", get()).await), ResultCode::NOT_LEADER);
    let mut unknown = 0;
    eventually(async || {
        let request = increment_frame(&mut client);
        client.send(&request).await?;
        let frame = client.receive().await?;
        let code = code(kv::answer::<()>(&frame));
        assert_eq!(frame.header.flags.has(Flags::STALE_ROUTE), code == ResultCode::NOT_LEADER);
        unknown += u64::from(code == ResultCode::TIMEOUT);
        ensure!(code == ResultCode::NOT_LEADER, "{code:?}");
        Ok(())
    })
    .await?;
    cluster.start_all().await?;
    let total: u64 = cluster.session(FIRST).await?.cell("SELECT n FROM t").await?;
    assert!((1..=1 + unknown).contains(&total), "{total} after {unknown} of unknown outcome");
    cluster.finish()
}
