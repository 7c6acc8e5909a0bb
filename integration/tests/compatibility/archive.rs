//! Folders as compressed archives, since a log file is mostly zeros and git keeps no empty folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

pub fn pack(folder: &Path, archive: &Path) -> Result<()> {
    tar(&["--owner=0", "--group=0", "--numeric-owner", "-czf"], archive, folder)
}

pub fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    tar(&["--no-same-owner", "-xmzf"], archive, folder)
}

fn tar(options: &[&str], archive: &Path, folder: &Path) -> Result<()> {
    let mut tar = Command::new("tar");
    let status = tar.args(options).arg(archive).arg("-C").arg(folder).arg(".").status()?;
    ensure!(status.success(), "{tar:?} ended with {status}");
    Ok(())
}
