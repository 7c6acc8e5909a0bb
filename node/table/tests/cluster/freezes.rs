//! Freezes give memory and disk back, on every node.

use std::time::Duration;

use table::catalog::{FreezeKind, Scope};

use crate::harness::{Nodes, bytes_under, patiently, until};
use crate::session::Session;

/// The Raft log keeps its last two files, each an eighth of its limit.
const LEFT_BYTES_MAX: u64 = 5 << 20;

async fn freeze(session: &Session, kind: FreezeKind) {
    session.cluster.freeze(session.tenant, Scope::Implicit, kind, patiently()).await.unwrap();
}

async fn until_idle(session: &Session) {
    let status = async || session.column("DBA_OB_MAJOR_COMPACTION", "STATUS").await;
    until("the freeze has finished", async || status().await == ["IDLE"]).await;
}

#[test]
fn a_minor_freeze_empties_the_memstores() {
    Nodes::run(3, async |nodes| {
        let session = nodes.session(2);
        session.insert(&*session.create("t", 2).await, 0..100).await;
        assert_eq!(session.column("GV$OB_MEMSTORE", "FREEZE_CNT").await, ["0"; 3]);
        freeze(&session, FreezeKind::Minor).await;
        assert_eq!(session.column("GV$OB_MEMSTORE", "MEMSTORE_USED").await, ["0"; 3]);
        assert!(!session.column("GV$OB_MEMSTORE", "FREEZE_CNT").await.contains(&"0".to_owned()));
    });
}

#[test]
fn a_major_freeze_gives_the_disk_back_also_on_a_node_that_was_down() {
    Nodes::run(3, async |nodes| {
        let session = nodes.session(1);
        let table = session.create("t", 3).await;
        for batch in 0..40 {
            session.insert(&table, batch * 300..(batch + 1) * 300).await;
        }
        freeze(&session, FreezeKind::Minor).await;
        assert!((1..=3).all(|id| bytes_under(&nodes.dir(id)) > 3 * LEFT_BYTES_MAX));

        nodes.stop([3]).await;
        session.delete_all(&table).await;
        session.insert(&table, [7]).await;
        freeze(&session, FreezeKind::Major).await;
        until_idle(&session).await;
        assert_ne!(session.column("DBA_OB_MAJOR_COMPACTION", "LAST_FINISH_TIME").await, ["NULL"]);
        for id in [1, 2] {
            assert!(
                bytes_under(&nodes.dir(id)) < LEFT_BYTES_MAX,
                "{}",
                bytes_under(&nodes.dir(id))
            );
        }

        nodes.start([3]).await;
        until("the third node has compacted", async || bytes_under(&nodes.dir(3)) < LEFT_BYTES_MAX)
            .await;
        assert_eq!(nodes.session(3).keys(&table).await, [7]);
    });
}

#[test]
fn the_daily_freeze_starts_once_a_day_across_a_failover() {
    Nodes::run(3, async |nodes| {
        let rounds = async |session: &Session| {
            let catalog = session.cluster.fresh_catalog(patiently()).await.unwrap();
            catalog.tenant(session.tenant).unwrap().freezes.round()
        };
        let leader = nodes.meta_leader().await;
        let session = nodes.session(leader % 3 + 1);
        session.set("major_freeze_duty_time", "13:00").await;
        assert_eq!(rounds(&session).await, 0);
        nodes.pass(Duration::from_secs(3600)).await;
        until("the freeze has started", async || rounds(&session).await == 1).await;

        // Only the new leader can finish this one, so it has looked at the schedule by then.
        nodes.stop([leader]).await;
        freeze(&session, FreezeKind::Major).await;
        until_idle(&session).await;
        assert_eq!(rounds(&session).await, 2);

        nodes.pass(Duration::from_secs(24 * 3600)).await;
        until("the next day's has started", async || rounds(&session).await == 3).await;
    });
}
