//! Plays the layer above: it says where [`TABLET`] should be, and destroys what is left over.

use std::cell::Cell;

use cluster_config::{NodeId, ReplicaId};
use futures_util::future::join_all;
use raftstore::*;

use crate::harness::*;

impl Cluster {
    pub async fn reconcile(&self, node: NodeId) -> Result<(), StorageError> {
        let store = self.store(node);
        match (self.placed.get(&node), store.replica_id(TABLET)) {
            (Some(&id), _) => store.open(ReplicaSpec { id, ..spec(TABLET, node) }).await?,
            (None, Some(id)) => store.destroy(TABLET, id.generation()).await?,
            (None, None) => {}
        }
        self.wanted.iter().for_each(|wanted| store.steer(TABLET, wanted.clone()));
        Ok(())
    }

    async fn reconcile_all(&self) {
        for store in self.running() {
            self.reconcile(store.node()).await.unwrap();
        }
    }

    /// Begins a new epoch.
    pub async fn want(&mut self, voters: &[u32], learners: &[u32]) {
        let epoch = self.wanted.as_ref().map_or(0, |wanted| wanted.epoch) + 1;
        let [voters, learners] = [voters, learners].map(|nodes| {
            let place = |node| *self.placed.entry(node).or_insert(ReplicaId::new(node, epoch));
            nodes.iter().copied().map(NodeId).map(place).collect()
        });
        self.wanted = Some(Wanted { epoch, members: Members { voters, learners } });
        self.reconcile_all().await;
    }

    pub fn progress(&self) -> impl Iterator<Item = Progress> {
        let epoch = self.wanted.as_ref().unwrap().epoch;
        self.running().filter_map(|it| it.progress(TABLET)).filter(move |it| it.epoch == epoch)
    }

    pub async fn settle(&mut self) {
        until("the move is done", || self.progress().any(|it| it.is_settled)).await;
        let wanted = self.wanted.clone().unwrap().members;
        self.placed.retain(|_, id| wanted.contains(*id));
        self.reconcile_all().await;
    }

    pub async fn move_to(&mut self, voters: &[u32]) {
        self.want(voters, &[]).await;
        self.settle().await;
    }

    pub async fn until_copying(&self, node: u32) {
        let is_copying = |progress: Progress| matches!(progress.stage, Some(Stage::Copying { to, bytes_sent: 1.. }) if to.0 == node);
        until("the copy is under way", || self.progress().any(is_copying)).await;
    }

    pub async fn until_led_by(&self, node: NodeId) {
        until("it leads", || self.store(node).progress(TABLET).is_some()).await;
    }

    /// Checks that the voters are the wanted ones, and hold the same keys.
    pub async fn audit(&self) {
        let hosts = Vec::from_iter(self.placed.keys().copied());
        let audit = self.store(hosts[0]).audit(TABLET, &hosts, within(PATIENCE)).await.unwrap();
        let first = audit.checksums[0].1.unwrap();
        assert_eq!(audit.checksums, Vec::from_iter(hosts.iter().map(|&it| (it, Some(first)))));
    }

    /// Runs `story` while clients on `nodes` count up, and checks that they saw no error, that
    /// each write counted once, and that no strong read on their nodes missed one.
    pub async fn under_writes(&mut self, nodes: &[u32], story: impl AsyncFnOnce(&mut Self)) {
        let (is_over, acknowledged) = (Cell::new(false), Cell::new(0));
        let hosts = Vec::from_iter(self.hosts.keys().copied());
        let stores = Vec::from_iter(nodes.iter().map(|&node| self.store(NodeId(node))));
        let count_up = async |store: &Store| {
            let reply = write_among(store, &hosts, "+n".into()).await.reply;
            let count = u64::from_le_bytes(reply[..].try_into().unwrap());
            acknowledged.set(count.max(acknowledged.get()));
            count
        };
        let before = count_up(&stores[0]).await;
        let writers = stores.iter().chain(&stores).map(async |store| {
            let mut counts = Vec::new();
            while !is_over.get() {
                counts.push(count_up(store).await);
                pause().await;
            }
            counts
        });
        let readers = stores.iter().map(async |store| {
            while !is_over.get() {
                let floor = acknowledged.get();
                if let Ok(view) = store.read(TABLET, within(BRIEFLY)).await {
                    assert!(count(&view, b"n") >= floor, "a stale read on node {}", store.node());
                }
                pause().await;
            }
        });
        let telling = async {
            story(self).await;
            is_over.set(true);
        };
        let (counts, ..) = tokio::join!(join_all(writers), join_all(readers), telling);
        let mut counts = counts.concat();
        counts.sort();
        assert!(counts.into_iter().eq(before + 1..count_up(&stores[0]).await));
    }
}

/// Leaves the processor to the other tests.
async fn pause() {
    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
}
