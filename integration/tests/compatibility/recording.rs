//! Writes a new fixture, by playing the scripts in `scenario/`.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::Builder;

use crate::stage::Stage;
use crate::transcript::{record, verify};
use crate::{HERE, archive, stage_with};

/// The catalog keeps a backup's path, so this is one that says nothing of the machine.
const DESTINATION: (&str, &str) = ("/var/tmp", "fixture-backups");

/// A line `include NAME TENANT` stands for that script, with the tenant in place of `{tenant}`.
fn script(name: &str) -> Result<String> {
    let text = fs::read_to_string(format!("{HERE}/scenario/{name}.txt"))?;
    let expand = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        ["include", name, tenant] => Ok(script(name)?.replace("{tenant}", tenant)),
        _ => Ok(format!("{line}\n")),
    };
    text.lines().map(expand).collect()
}

/// Returns what the node answered before it was killed, and so before it read any file again.
async fn write_archives(fixture: &Path) -> Result<String> {
    let (parent, name) = DESTINATION;
    let destination = Builder::new().prefix(name).rand_bytes(0).tempdir_in(parent)?;
    let writes = script("write")?.replace("{destination}", &format!("file://{parent}/{name}"));
    let mut stage = Stage::new()?;
    verify(&mut stage, &writes).await.context("write.txt")?;
    let answers = record(&mut stage, &script("read")?).await.context("read.txt")?;
    verify(&mut stage, "kill").await?;
    archive::pack(&stage.folder("data"), &fixture.join("data.tar.gz"))?;
    archive::pack(&destination.path().join("stored"), &fixture.join("backup.tar.gz"))?;
    Ok(answers)
}

#[tokio::test]
#[ignore = "it writes the fixture that NEW_FIXTURE names"]
async fn record_a_fixture() -> Result<()> {
    let name = env::var("NEW_FIXTURE").context("NEW_FIXTURE must name it")?;
    let fixture = Path::new(HERE).join("fixtures").join(name);
    ensure!(!fixture.exists(), "{} exists, and is never replaced", fixture.display());
    let draft = Builder::new().prefix("draft-").tempdir_in(HERE)?;

    let reads = format!("hour 2\nstart\n\n{}", write_archives(draft.path()).await?);
    let mut stage = stage_with(draft.path(), "data")?;
    verify(&mut stage, &reads).await.context("read.txt, after a restart")?;
    let rest = record(&mut stage, &script("go-on")?).await.context("go-on.txt")?;
    fs::write(draft.path().join("data.txt"), format!("{reads}\n{rest}"))?;

    let mut stage = stage_with(draft.path(), "backup")?;
    let restore = record(&mut stage, &script("restore")?).await.context("restore.txt")?;
    fs::write(draft.path().join("backup.txt"), restore)?;
    Ok(fs::rename(draft.keep(), fixture)?)
}
