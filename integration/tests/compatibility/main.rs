//! What an earlier version stored, this one opens whole.
//!
//! Each folder in `fixtures/` holds a node's data folder and a backup as one version wrote them,
//! and beside each a [`transcript`] of what that version then did with it. A fixture needs nothing
//! outside its folder, so the `scenario/` that [`recording`] plays can grow without touching it.
//!
//! The node's clock is steered to the time that the transcript names. So the same rows are expired,
//! and the same history is kept, whatever the date of the test.
//!
//! Left out: the folder is of a cluster of one, so it holds no move and no node that joined. Nor
//! is a backup or an alteration under way in it.

mod archive;
mod recording;
mod stage;
mod transcript;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::stage::Stage;

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compatibility");

fn fixtures() -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(Path::new(HERE).join("fixtures"))?;
    let fixtures = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    ensure!(!fixtures.is_empty(), "there is no fixture");
    Ok(fixtures)
}

/// A node that is yet to start, with the fixture's `data` or `backup` as its folder of that name.
fn stage_with(fixture: &Path, part: &str) -> Result<Stage> {
    let stage = Stage::new()?;
    archive::unpack(&fixture.join(format!("{part}.tar.gz")), &stage.folder(part))?;
    Ok(stage)
}

async fn replay(part: &str) -> Result<()> {
    for fixture in fixtures()? {
        let path = fixture.join(format!("{part}.txt"));
        let (mut stage, recorded) = (stage_with(&fixture, part)?, fs::read_to_string(&path)?);
        transcript::verify(&mut stage, &recorded).await.context(path.display().to_string())?;
    }
    Ok(())
}

#[tokio::test]
async fn the_data_folder_of_every_version_opens_whole_and_works() -> Result<()> {
    replay("data").await
}

#[tokio::test]
async fn the_backup_of_every_version_restores_whole_and_works() -> Result<()> {
    replay("backup").await
}

#[tokio::test]
async fn the_format_that_this_version_writes_has_a_fixture() -> Result<()> {
    let format_of = |stage: &Stage| {
        let identity = fs::read_to_string(stage.folder("data").join("identity.toml"))?;
        identity.parse::<toml::Table>()?.remove("format_version").context("no format_version")
    };
    let mut new = Stage::new()?;
    transcript::verify(&mut new, "start").await?;
    let format = format_of(&new)?;
    for fixture in fixtures()? {
        if format_of(&stage_with(&fixture, "data")?)? == format {
            return Ok(());
        }
    }
    anyhow::bail!("format {format} has no fixture: docs/testing.md says how to record one")
}
