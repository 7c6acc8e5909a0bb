//! Three MariaDB Galera nodes on loopback. It needs Debian's mariadb-server, galera-4 and rsync.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use ebb::client;
use ebb::launcher::PortBlock;
use integration::eventually;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, Uid, User};
use tempfile::TempDir;

use crate::programs::output_of;

const NODES: [u16; 3] = [0, 1, 2];

/// Every commit is synced and every read is strong, as in Ebb. The rest is tuning in its favour.
const SETTINGS: &[&str] = &[
    "--innodb-flush-log-at-trx-commit=1",
    "--wsrep-sync-wait=1",
    "--wsrep-slave-threads=16",
    "--innodb-buffer-pool-size=1G",
    "--innodb-log-file-size=512M",
    "--innodb-autoinc-lock-mode=2",
    "--binlog-format=ROW",
    "--character-set-server=utf8mb4",
    "--max-connections=500",
    "--bind-address=127.0.0.1",
    "--wsrep-on=ON",
    "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
];
const FLOW_CONTROL: &str = "gcs.fc_limit=256";

#[derive(Clone, Copy)]
enum Port {
    Sql,
    Group,
    IncrementalTransfer,
    FullTransfer,
}

/// Dropping it kills the nodes and deletes their data.
pub struct Galera {
    servers: Vec<Child>,
    owner: User,
    dir: TempDir,
    ports: PortBlock,
}

impl Galera {
    pub async fn up() -> Result<Self> {
        let mut galera = Self::installed().await?;
        for node in NODES {
            galera.start(node).await?;
        }
        Ok(galera)
    }

    /// With its folders and system tables, and no node running.
    pub async fn installed() -> Result<Self> {
        // Galera's rsync transfer does not work as root.
        let owner = match Uid::effective() {
            uid if uid.is_root() => User::from_name("mysql")?,
            uid => User::from_uid(uid)?,
        };
        let galera = Self {
            servers: Vec::new(),
            owner: owner.context("no user to run Galera as: is mariadb-server installed?")?,
            dir: tempfile::Builder::new().prefix("galera-").tempdir()?,
            ports: PortBlock::reserve()?,
        };
        galera.install().await?;
        Ok(galera)
    }

    pub fn sql_addresses(&self) -> Vec<SocketAddr> {
        NODES.map(|node| self.address(node, Port::Sql)).into()
    }

    fn address(&self, node: u16, port: Port) -> SocketAddr {
        ([127, 0, 0, 1], self.ports.base_port + 10 * node + port as u16).into()
    }

    fn data_dir(&self, node: u16) -> PathBuf {
        self.dir.path().join(node.to_string())
    }

    /// Only the first node gets system tables. The others copy them when they join.
    async fn install(&self) -> Result<()> {
        let hand_over = |dir: &Path| chown(dir, Some(self.owner.uid.as_raw()), None);
        hand_over(self.dir.path())?;
        for dir in NODES.map(|node| self.data_dir(node)) {
            fs::create_dir(&dir)?;
            hand_over(&dir)?;
        }
        let mut install = self.command("mariadb-install-db", 0);
        install.arg("--auth-root-authentication-method=normal");
        output_of(&mut install.into()).await.map(drop)
    }

    fn command(&self, program: &str, node: u16) -> Command {
        let mut command = Command::new(program);
        // Debian keeps the server outside an ordinary user's PATH.
        command.env("PATH", std::env::var("PATH").unwrap_or_default() + ":/usr/sbin");
        // Its user may have no right to write in ours.
        command.env("TMPDIR", self.dir.path());
        command.args(["--no-defaults", &format!("--user={}", self.owner.name)]);
        command.arg(format!("--datadir={}", self.data_dir(node).display()));
        command
    }

    fn server_command(&self, node: u16) -> Command {
        let group = NODES.map(|node| self.address(node, Port::Group).to_string()).join(",");
        let [sql, own, incremental, full] =
            [Port::Sql, Port::Group, Port::IncrementalTransfer, Port::FullTransfer]
                .map(|port| self.address(node, port));
        let options = format!("gmcast.listen_addr=tcp://{own};ist.recv_addr={incremental}");
        let mut command = self.command("mariadbd", node);
        command.args(SETTINGS).args([
            format!("--socket={}", self.data_dir(node).with_extension("sock").display()),
            format!("--port={}", sql.port()),
            format!("--wsrep-cluster-address=gcomm://{group}"),
            format!("--wsrep-node-address={own}"),
            format!("--wsrep-sst-receive-address={full}"),
            format!("--wsrep-provider-options={options};{FLOW_CONTROL}"),
        ]);
        command.args((node == 0).then_some("--wsrep-new-cluster"));
        command
    }

    async fn start(&mut self, node: u16) -> Result<()> {
        let (sql, log_file) =
            (self.address(node, Port::Sql), self.data_dir(node).with_extension("log"));
        let log = File::create(&log_file)?;
        let mut command = self.server_command(node);
        // In a group of its own, so that its transfer scripts die with it.
        command.process_group(0).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let server = self.servers.push_mut(command.spawn().context("cannot run mariadbd")?);

        let exit = eventually(async || match server.try_wait()? {
            None => ensure_synced(sql).await.map(|()| None),
            exit => Ok(exit),
        });
        if let Some(status) = exit.await? {
            self.servers.pop();
            bail!("Galera ended with {status}:\n{}", fs::read_to_string(log_file)?);
        }
        Ok(())
    }
}

async fn ensure_synced(sql: SocketAddr) -> Result<()> {
    let mut connection = client::connect(sql, "root", None).await?;
    let state =
        client::query(&mut connection, "SHOW STATUS LIKE 'wsrep_local_state_comment'").await?;
    ensure!(state.column("Value") == ["Synced"], "Galera is not synced:\n{state}");
    Ok(connection.disconnect().await?)
}

impl Drop for Galera {
    fn drop(&mut self) {
        for server in &mut self.servers {
            _ = killpg(Pid::from_raw(server.id().cast_signed()), Signal::SIGKILL);
            _ = server.wait();
        }
    }
}
