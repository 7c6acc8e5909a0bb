//! Whatever the manual points to is there.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn docs() -> Vec<PathBuf> {
    let entries = fs::read_dir(root().join("docs")).expect("the manual is there");
    let paths = entries.map(|entry| entry.expect("the manual can be listed").path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let others = ["README.md", "CONTRIBUTING.md", "examples/README.md"];
    docs().into_iter().chain(others.map(|name| root().join(name)))
}

/// Without its blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).expect("a page is text").split("```").step_by(2).collect()
}

fn links(text: &str) -> impl Iterator<Item = &str> {
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.contains("://"))
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    prose(page).lines().filter(|line| line.starts_with('#')).any(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&it| it.is_alphanumeric() || "-_".contains(it)).eq(anchor.chars())
    })
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in links(&prose(&page)) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || has_heading(&target, anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_path_of_the_source_that_a_page_names_exists() {
    const FOLDERS: &[&str] =
        &["cluster-config", "deploy", "integration", "node", "ports", "raftstore", "ttl"];
    let is_source = |code: &&str| {
        code.split_once('/').is_some_and(|(folder, _)| FOLDERS.contains(&folder))
            && !code.contains([' ', '{', '*'])
    };
    let mut missing = Vec::new();
    for page in pages() {
        for path in prose(&page).split('`').skip(1).step_by(2).filter(is_source) {
            if !root().join(path).exists() {
                missing.push(format!("{}: {path}", page.display()));
            }
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = prose(&root().join("README.md"));
    for page in docs() {
        let link = format!("(docs/{})", page.file_name().unwrap().display());
        assert!(readme.contains(&link), "README.md lacks {link}");
    }
}
