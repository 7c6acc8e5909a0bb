//! The manual's reference tables say what the code does.

use std::fs;
use std::path::{Path, PathBuf};

use cluster_config::parameters::Parameters;
use cluster_config::settings::{KEYS, Settings, Sources};
use obkv::wire::{ResultCode, Status};
use table::Code;

const MARKER: &str = "<!-- Generated from here on: see CONTRIBUTING.md. -->\n";

fn page(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name)
}

fn check_generated(name: &str, table: &str) {
    let text = fs::read_to_string(page(name)).expect("the page is there");
    let (written, _) = text.split_once(MARKER).expect("the page has the marker");
    let expected = format!("{written}{MARKER}\n{table}");
    if std::env::var_os("UPDATE_GOLDENFILES").is_some() {
        return fs::write(page(name), expected).expect("the page can be written");
    }
    assert!(text == expected, "docs/{name} is out of date: run this with UPDATE_GOLDENFILES=1");
}

#[test]
fn the_table_of_settings_has_every_setting_and_the_true_defaults() {
    let text = fs::read_to_string(page("reference.md")).unwrap();
    let (settings, _) = text.split_once("## Parameters").unwrap();
    let load = |flags: &[(&str, &str)]| {
        let flags = flags.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
        Settings::load(&Sources { flags, file: None, variables: Some([].into()) }).unwrap()
    };
    let mut listed = Vec::new();
    for row in settings.lines().filter(|line| line.starts_with("| `")) {
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        listed.extend(cells[1].split(", ").map(|key| key.trim_matches('`')));
        let is_plain_value = cells[2].starts_with('`') && !cells[2].contains(' ');
        if is_plain_value {
            let [key, value] = [cells[1], cells[2]].map(|it| it.trim_matches('`'));
            assert_eq!(load(&[(key, value)]), load(&[]), "{row}");
        }
    }
    let mut known = Vec::from_iter(KEYS.iter().map(|(key, _)| *key));
    listed.sort_unstable();
    known.sort_unstable();
    assert_eq!(listed, known);
}

#[test]
fn the_table_of_parameters_is_current() {
    let mut table = "| Parameter | Default | Takes | Meaning |\n|---|---|---|---|\n".to_owned();
    for it in Parameters::default().list() {
        table += &format!("| `{}` | `'{}'` | {} | {} |\n", it.name, it.default, it.takes, it.info);
    }
    check_generated("reference.md", &table);
}

#[test]
fn the_table_of_errors_is_current() {
    assert!(Code::ALL.is_sorted_by(|a, b| a.0.0 < b.0.0), "numbers ascend, and none comes twice");
    let mut table = "| Error | SQLSTATE | OBKV | Meaning |\n|---|---|---|---|\n".to_owned();
    for &(code, name, comment) in Code::ALL {
        let state = str::from_utf8(sql::sql_state(code)).unwrap();
        let obkv = match Status::from(code.error("")).code {
            ResultCode::INVALID_ARGUMENT => String::new(),
            own => own.0.to_string(),
        };
        let meaning = match comment.trim() {
            "" => in_words(name),
            comment => comment.trim_end_matches('.').to_owned(),
        };
        table += &format!("| {} | {state} | {obkv} | {meaning} |\n", code.0);
    }
    check_generated("errors.md", &table);
}

fn in_words(name: &str) -> String {
    let word = |word: &str| match word {
        "JSON" | "NULL" | "TLS" | "TTL" => word.to_owned(),
        _ => word.to_lowercase(),
    };
    let words = Vec::from_iter(name.split('_').map(word)).join(" ");
    words[..1].to_uppercase() + &words[1..]
}
