//! The files in a local cluster's folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use cluster_config::{NodeId, settings};

use super::Layout;
use crate::certs::{self, CertFolder};
use crate::{files, folder};

const LAYOUT_FILE: &str = "cluster.toml";
const SETTINGS_FILE: &str = "settings.toml";
const CERTS_FOLDER: &str = "certs";
/// The nodes share a host, and so a certificate.
const CERTIFIED_HOST: &str = "localhost";

impl Layout {
    pub(in crate::launcher) fn load(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(LAYOUT_FILE);
        let parse = |text: String| {
            let stored: Self = toml::from_str(&text)?;
            Self { dir: dir.to_owned(), ..stored }.checked()
        };
        let layout =
            files::read(&path).map_err(Into::into).and_then(|text| text.map(parse).transpose());
        layout.with_context(|| format!("cannot read {}", path.display()))
    }

    /// With the nodes that other commands have added and removed meanwhile.
    pub(in crate::launcher) fn reloaded(&self) -> Result<Self> {
        Ok(Self::load(&self.dir)?.unwrap_or_else(|| self.clone()))
    }

    /// A new cluster must not strew its files among someone else's.
    pub(in crate::launcher) fn ensure_vacant(&self) -> Result<()> {
        let dir = self.dir.display();
        let entries = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries.with_context(|| format!("cannot read the folder {dir}"))?,
        };
        for entry in entries {
            let name = entry?.file_name();
            let name = name.to_string_lossy();
            ensure!(
                is_own_name(&name) || folder::LITTER.contains(&&*name),
                "{dir} holds '{name}' and no cluster: choose an empty or a new folder for --dir"
            );
        }
        Ok(())
    }

    pub(in crate::launcher) fn save(&self) -> Result<()> {
        let save = || {
            files::create_folder(&self.dir)?;
            if !self.settings_file().exists() {
                files::replace(&self.settings_file(), &self.first_settings())?;
            }
            anyhow::Ok(files::replace(&self.dir.join(LAYOUT_FILE), &toml::to_string(self)?)?)
        };
        save().with_context(|| format!("cannot write to {}", self.dir.display()))
    }

    fn first_settings(&self) -> String {
        let threads = (settings::cores() / self.nodes.len()).max(1);
        format!(
            "# Settings for every node of this cluster. A node reads them when it starts.\n\n\
             # The nodes share this machine's cores.\n\
             worker_threads = {threads}\n"
        )
    }

    /// Makes the certificates that are missing, and renews one that is about to end.
    pub(in crate::launcher) fn provide_certificates(&self) -> Result<()> {
        if !self.tls {
            return Ok(());
        }
        let host = CERTIFIED_HOST.parse().expect("it is a host name");
        let folder = CertFolder::open(&self.dir.join(CERTS_FOLDER))?;
        if !folder.has_current(&host) {
            folder.issue(&host, &[], certs::DEFAULT_DAYS)?;
        }
        Ok(())
    }

    /// `None` without TLS.
    pub fn tls_dir(&self) -> Option<PathBuf> {
        self.tls.then(|| self.dir.join(CERTS_FOLDER).join(CERTIFIED_HOST))
    }

    /// What clients check the nodes by. `None` without TLS.
    pub fn ca_file(&self) -> Option<PathBuf> {
        self.tls.then(|| certs::ca_file(&self.dir.join(CERTS_FOLDER)))
    }

    pub fn data_dir(&self, node: NodeId) -> PathBuf {
        self.dir.join(format!("node-{node}"))
    }

    /// Beside the data folder, so that a folder which is refused stays untouched.
    pub fn log_file(&self, node: NodeId) -> PathBuf {
        self.data_dir(node).with_extension("log")
    }

    pub fn settings_file(&self) -> PathBuf {
        self.dir.join(SETTINGS_FILE)
    }
}

/// Whether a file is one that a cluster's folder has, or that may be prepared for it.
fn is_own_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    let is_of_a_node = stem.strip_prefix("node-").is_some_and(|id| id.parse::<u32>().is_ok());
    let is_file = |file: &str| name == file || Path::new(name) == files::draft_of(Path::new(file));
    is_of_a_node || is_file(LAYOUT_FILE) || is_file(SETTINGS_FILE)
}
