//! A running cluster of either system that speaks SQL, and the few ways in which they differ.

use std::fmt;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Result, bail};
use clap::ValueEnum;
use integration::{Session, TestCluster};

use crate::galera::Galera;

pub const TABLETS: u64 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum System {
    Ebb,
    Galera,
    #[value(name = "mongodb")]
    MongoDb,
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ebb => "Ebb",
            Self::Galera => "Galera",
            Self::MongoDb => "MongoDB",
        })
    }
}

pub enum Servers {
    Ebb(Box<TestCluster>),
    Galera(Box<Galera>),
}

impl Servers {
    /// With the default settings.
    pub async fn ebb(binary: &Path) -> Result<Self> {
        Ok(Self::Ebb(TestCluster::up(binary, 3, &[]).await?.into()))
    }

    pub async fn galera() -> Result<Self> {
        Ok(Self::Galera(Galera::up().await?.into()))
    }

    pub fn system(&self) -> System {
        match self {
            Self::Ebb(_) => System::Ebb,
            Self::Galera(_) => System::Galera,
        }
    }

    pub fn cluster(&self) -> Result<&TestCluster> {
        match self {
            Self::Ebb(cluster) => Ok(cluster),
            Self::Galera(_) => bail!("this load is for Ebb only"),
        }
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        match self {
            Self::Ebb(cluster) => cluster.sql_addresses(cluster.layout.nodes()),
            Self::Galera(galera) => galera.sql_addresses(),
        }
    }

    pub fn user(&self) -> &'static str {
        match self {
            Self::Ebb(_) => "root@test",
            Self::Galera(_) => "root",
        }
    }

    /// On the first node.
    pub async fn session(&self) -> Result<Session> {
        Session::open_as(self.addresses()[0], self.user(), Some("test")).await
    }

    /// The bytes of memory of the node of Ebb that has the most.
    pub fn memory(&self) -> Result<u64> {
        let cluster = self.cluster()?;
        cluster.layout.nodes().try_fold(0, |most, it| Ok(cluster.resident_bytes(it)?.max(most)))
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Ebb(cluster) => cluster.finish(),
            Self::Galera(_) => Ok(()),
        }
    }
}
