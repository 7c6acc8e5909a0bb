//! The other programs that the benchmark runs.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

/// Runs a program to its end, and returns what it printed.
pub async fn output_of(command: &mut Command) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.with_context(|| format!("cannot run {program}: is it installed?"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{program} failed:\n{printed}");
    Ok(printed)
}

pub async fn check(program: &Path) -> Result<()> {
    output_of(Command::new(program).arg("--version")).await.map(drop)
}

pub async fn build_release() -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--release", "-p", "ebb", "--message-format=json-render-diagnostics"]);
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR"))).stdout(Stdio::piped());
    let build = cargo.kill_on_drop(true).spawn().context("cannot run cargo: pass --ebb PATH")?;
    let output = build.wait_with_output().await?;
    ensure!(output.status.success(), "the release build failed");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let executable = |message: serde_json::Value| message["executable"].as_str().map(PathBuf::from);
    messages.flatten().filter_map(executable).last().context("cargo built no binary")
}
