use std::collections::BTreeSet;

use super::*;

const FILE: &str = r#"# The second node, in Zürich.
node_id = 2
data_dir = "données"
block_cache_size = "1G"

[members]
1 = "db1.example:2884"
2 = "[::1]:2884"
"#;

type Pairs<'a> = &'a [(&'a str, &'a str)];

fn load(file: impl AsRef<[u8]>, variables: Pairs, flags: Pairs) -> Result<Settings, String> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("ebb.toml");
    std::fs::write(&path, file).unwrap();
    let map = |pairs: Pairs| pairs.iter().map(|&(k, v)| (k.to_owned(), v.to_owned())).collect();
    let sources = Sources { file: Some(path), variables: Some(map(variables)), flags: map(flags) };
    let folder = format!("{}/", dir.path().display());
    Settings::load(&sources).map_err(|error| error.to_string().replace(&folder, ""))
}

#[test]
fn a_file_is_read() {
    let settings = load(FILE, &[], &[]).unwrap();
    assert_eq!(settings.node_id, Some(NodeId(2)));
    assert_eq!(settings.data_dir, PathBuf::from("données"));
    assert_eq!(settings.block_cache_bytes, 1 << 30);
    assert_eq!(format_members(&settings.members.unwrap()), "1=db1.example:2884,2=[::1]:2884");
    assert_eq!(settings.sql_address, "127.0.0.1:2881");
}

#[test]
fn variables_beat_the_file_and_flags_beat_both() {
    let variables =
        [("EBB_NODE_ID", "3"), ("EBB_MEMBERS", "3=a:1"), ("EBB_DATA_DIR", "x"), ("HOME", "/")];
    let settings = load(FILE, &variables, &[("data_dir", "y")]).unwrap();
    assert_eq!(settings.block_cache_bytes, 1 << 30);
    assert_eq!(settings.node_id, Some(NodeId(3)));
    assert_eq!(settings.members, Some([(NodeId(3), "a:1".to_owned())].into()));
    assert_eq!(settings.data_dir, PathBuf::from("y"));
}

#[test]
fn a_folder_of_certificates_gives_the_files_that_are_not_named() {
    let tls = load("tls_dir = 'd'\ntls_key = 'k'\nrequire_tls = false", &[], &[]).unwrap().tls;
    let identity = IdentityFiles { cert: "d/tls.crt".into(), key: "k".into() };
    assert_eq!(tls.peers, Some(PeerFiles { ca: "d/ca.crt".into(), identity: identity.clone() }));
    assert_eq!((tls.service, tls.is_required), (Some(identity), false));
}

#[test]
fn every_key_is_read() {
    for (key, _) in KEYS {
        let error = load("", &[], &[(key, " ")]).unwrap_err();
        assert!(error.ends_with("it is empty"), "{key}: {error}");
    }
}

#[test]
fn an_unknown_key_names_the_nearest() {
    assert_eq!(
        load("Data-Dir = 'x'", &[], &[]).unwrap_err(),
        "unknown setting 'Data-Dir' in ebb.toml: the nearest known one is 'data_dir'"
    );
    assert_eq!(
        load("", &[("EBB_WORKERS", "2")], &[]).unwrap_err(),
        "unknown setting 'EBB_WORKERS' in the environment: \
         the nearest known one is 'EBB_WORKER_THREADS'"
    );
}

#[test]
fn a_bad_value_names_its_source_and_the_cause() {
    assert_eq!(
        load("worker_threads = 2", &[], &[("worker_threads", "0")]).unwrap_err(),
        "bad value for '--worker-threads' in the command line: \
         '0' is not a whole number from 1 to 256"
    );
    for (file, cause) in [
        ("node_id = -1", "'-1' is not a node id"),
        ("node_id = [1]", "it takes one value"),
        ("sql_address = 2881", "'2881' is not a host and a port"),
        ("sql_address = 'a:65536'", "'a:65536' is not a host and a port"),
        ("block_cache_size = 512", "'512' is below the least, which is 1M"),
        ("max_clock_offset = '1h'", "'1h' is not from 10ms to 1m"),
        ("members = '1=a:1,1=b:1'", "node 1 is listed twice"),
        ("members = { 1 = 'a:1', 2 = 'a:1' }", "two nodes have the address a:1"),
        ("log_level = 'loud'", "'loud' is not error, warn, info or debug"),
        ("insecure = 'maybe'", "'maybe' is not true or false"),
        ("tls_cert = 'a'\ntls_key = 'b'", "the setting 'tls_cert' needs 'tls_ca' too"),
        ("tls_service_key = 'a'", "the setting 'tls_service_key' needs 'tls_service_cert' too"),
        ("require_tls = true", "the setting 'require_tls' needs 'tls_dir' too"),
        ("\nnode_id 1", "cannot read ebb.toml: TOML parse error at line 2"),
    ] {
        let error = load(file, &[], &[]).unwrap_err();
        assert!(error.contains(cause), "{file}: {error}");
    }
}

#[test]
fn a_file_reads_the_same_however_windows_saved_it() {
    let crlf = FILE.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    for text in [crlf, marked] {
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [little, big, text.into_bytes()] {
            assert_eq!(load(bytes, &[], &[]).unwrap(), load(FILE, &[], &[]).unwrap());
        }
    }
}

#[test]
fn another_encoding_is_harmless_in_a_comment_and_refused_in_a_value() {
    assert_eq!(load(b"# Z\xfcrich\nnode_id = 2", &[], &[]).unwrap().node_id, Some(NodeId(2)));
    let error = load(b"data_dir = 'Z\xfcrich'", &[], &[]).unwrap_err();
    assert!(error.ends_with("save the file as UTF-8"), "{error}");
}

#[test]
fn the_example_file_has_every_setting_and_the_true_defaults() {
    const EXAMPLE: &str = include_str!("../../../deploy/ebb.toml");
    let is_setting = |line: &&str| line.starts_with(|it: char| it.is_ascii_lowercase());
    let lines =
        Vec::from_iter(EXAMPLE.lines().filter_map(|it| it.strip_prefix('#')).filter(is_setting));
    let keys = lines.iter().filter_map(|line| line.split(' ').next());
    assert_eq!(BTreeSet::from_iter(keys), KEYS.iter().map(|(key, _)| *key).collect());

    let defaults = Vec::from_iter(lines.iter().copied().filter(|it| !it.ends_with("# example")));
    for file in [EXAMPLE, &defaults.join("\n")] {
        assert_eq!(load(file, &[], &[]).unwrap(), load("", &[], &[]).unwrap());
    }
    assert_eq!(load(lines.join("\n"), &[], &[]).unwrap().members.unwrap().len(), 3);
}
