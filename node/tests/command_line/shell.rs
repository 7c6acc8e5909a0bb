//! `ebb sql` and `ebb import`.

use std::fs;
use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::sandbox::Sandbox;

struct Client(Sandbox);

/// What a command that failed had printed by then, and its last words.
struct Failure {
    output: String,
    message: String,
}

impl Client {
    fn up() -> Result<Self> {
        let sandbox = Sandbox::new()?;
        sandbox.ebb(&format!("{} --nodes 1 --detach", sandbox.up()))?;
        Ok(Self(sandbox))
    }

    fn run(&self, words: &[&str], input: impl AsRef<[u8]>) -> Result<(bool, Failure)> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_ref())?;
        stdin.rewind()?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_ebb"));
        command.args(words).arg(format!("-P{}", self.0.address(0).port()));
        let done = command.current_dir(self.0.path("")).stdin(stdin).output()?;
        let (output, message) = (String::from_utf8(done.stdout)?, String::from_utf8(done.stderr)?);
        ensure!(matches!(done.status.code(), Some(0 | 1)), "{}: {message}", done.status);
        Ok((done.status.success(), Failure { output, message }))
    }

    fn ok(&self, words: &[&str], input: impl AsRef<[u8]>) -> Result<String> {
        let (succeeded, Failure { output, message }) = self.run(words, input)?;
        ensure!(succeeded, "{words:?}: {message}");
        Ok(output)
    }

    fn fails(&self, words: &[&str], input: impl AsRef<[u8]>) -> Result<Failure> {
        let (succeeded, failure) = self.run(words, input)?;
        ensure!(!succeeded, "{words:?} succeeded: {}", failure.output);
        Ok(failure)
    }

    fn csv(&self, statements: &str) -> Result<String> {
        self.ok(&["sql", "--format", "csv", "-e", statements], "")
    }
}

#[test]
fn the_shell_says_what_to_do_when_nothing_listens() -> Result<()> {
    let Failure { message, .. } = Client(Sandbox::new()?).fails(&["sql"], "")?;
    assert!(message.contains("nothing listens") && message.contains("ebb cluster up"), "{message}");
    Ok(())
}

#[test]
fn the_shell_runs_scripts_and_prints_each_format() -> Result<()> {
    let client = Client::up()?;
    fs::write(client.0.path("rows.tsv"), "3\t\\N\t\\N\n")?;
    let script = "\u{feff}CREATE TABLE t (id INT PRIMARY KEY, -- it's the key;\r\n\
        name VARCHAR(9), data VARBINARY(9));\r\n\
        INSERT INTO t VALUES (1, '过期;', x'00ff'), (20, 'NULL', '');\r\n\
        LOAD DATA LOCAL INFILE 'rows.tsv' INTO TABLE t;\r\n\
        SELECT * FROM t ORDER BY id; SELECT id, '\x1b[2J' AS t FROM t WHERE id = 1\\G";
    let expected = r"+----+--------+--------+
| id | name   | data   |
+----+--------+--------+
|  1 | 过期;  | 0x00FF |
|  3 | NULL   | NULL   |
| 20 | 'NULL' | 0x     |
+----+--------+--------+
*************************** 1. row ***************************
id: 1
 t: '\u{1b}[2J'
";
    assert_eq!(client.ok(&["sql"], script)?, expected);
    let query = "SELECT * FROM t WHERE id > 1 ORDER BY id";
    assert_eq!(client.csv(query)?, "id,name,data\n3,,\n20,\"NULL\",0x\n");
    let json = client.ok(&["sql", "test", "--format", "json", "-e", query], "")?;
    let rows = serde_json::json!([
        {"id": 3, "name": null, "data": null},
        {"id": 20, "name": "NULL", "data": "0x"},
    ]);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json)?, rows);

    let script = "DROP TABLE IF EXISTS absent;\n\nSELECT nothing\nFROM t;\nSELECT 'after';";
    let Failure { output, message } = client.fails(&["sql"], script)?;
    assert!(message.starts_with("Note 1051") && output.is_empty(), "{message}");
    assert!(message.contains("error: line 3: ERROR 1054 (42S22)"), "{message}");
    assert!(client.fails(&["sql", "--force"], script)?.output.contains("after"));
    let western = b"UPDATE t SET name = 'Zo\xeb' WHERE id = 1; SELECT name FROM t WHERE id = 1";
    let Failure { message, .. } = client.fails(&["sql"], western)?;
    assert!(message.contains("column 'name'") && message.contains("--encoding"), "{message}");
    assert!(client.ok(&["sql", "--encoding", "cp1252"], western)?.contains("Zoë"));
    assert!(client.ok(&["sql", "-uroot", "-e", "SHOW DATABASES"], "")?.contains("oceanbase"));
    Ok(())
}

#[test]
fn an_export_imports_as_the_same_rows() -> Result<()> {
    let client = Client::up()?;
    let columns = "(id INT PRIMARY KEY, name VARCHAR(40), data VARBINARY(9), seen TIMESTAMP(3) NULL, \
        price DECIMAL(30,2), ratio DOUBLE, doc JSON, day DATE, span TIME, bits BIT(9))";
    client.csv(&format!(
        r#"CREATE TABLE a {columns}; CREATE TABLE b {columns};
           INSERT INTO a (id, name, data, seen) VALUES (1, '=1+1', x'00ff', '2025-04-03 17:06:07.5'), (2, '', '', NULL),
             (3, NULL, NULL, NULL), (4, ' \\''); DROP TABLE a; -- "\r\n', '0x41', NULL);
           UPDATE a SET price = -12345678901234567890.5, ratio = 1e-300, doc = '{{"a": [1.50]}}',
             day = '0000-00-00', span = '-100:00:01', bits = 258 WHERE id = 1;
           UPDATE a SET doc = 'null' WHERE id = 2"#
    ))?;
    let rows = |table| client.csv(&format!("SELECT *, HEX(name) FROM {table} ORDER BY id"));
    for format in ["csv", "json", "jsonl"] {
        let export = client.ok(&["sql", "--format", format, "-e", "SELECT * FROM a"], "")?;
        assert!(client.ok(&["import", "test.b", "-"], export)?.starts_with("Loaded 4 rows"));
        assert_eq!(rows("b")?, rows("a")?, "{format}");
        client.csv("DELETE FROM b")?;
    }
    Ok(())
}

#[test]
fn a_failed_import_says_exactly_what_it_loaded_and_how_to_go_on() -> Result<()> {
    const ROWS: usize = 10_000;
    let client = Client::up()?;
    client
        .csv("CREATE TABLE t (id INT PRIMARY KEY, n TINYINT) PARTITION BY KEY (id) PARTITIONS 2")?;
    // Each row's id is its line.
    let file: String = (2..ROWS + 2).map(|id| format!("{id},1\n")).collect();
    let file = format!("id,n\n{file}");
    let count = |filter: &str| -> Result<usize> {
        let count = client.csv(&format!("SELECT COUNT(*) n FROM t WHERE {filter}"))?;
        Ok(count.trim_start_matches('n').trim().parse()?)
    };

    let Failure { message, .. } = client.fails(&["import", "t", "-"], format!("{file}0,300"))?;
    assert!(message.contains(&format!("line {}, column n: Out of range", ROWS + 2)), "{message}");
    assert!(message.contains("Nothing was loaded") && count("TRUE")? == 0, "{message}");

    client.csv("INSERT INTO t VALUES (100, 0)")?;
    let Failure { message, .. } = client.fails(&["import", "t", "-"], &file)?;
    assert!(message.starts_with("error: line 100: ERROR 1062"), "{message}");
    let after =
        |words| message.split_once(words).and_then(|(_, rest)| rest.split([' ', '.']).next());
    let ranges = after("rows: lines ").context("no lines")?.split(',');
    let ranges: Vec<_> =
        ranges.map(|it| format!("id BETWEEN {}", it.replace('-', " AND "))).collect();
    let loaded: usize = after("Loaded ").context("no count")?.parse()?;
    assert_eq!((count("n = 1")?, count(&ranges.join(" OR "))?), (loaded, loaded), "{message}");

    let rest = after("--lines ").context("no way on")?;
    let report =
        client.ok(&["import", "t", "-", "--lines", rest, "--duplicates", "ignore"], &file)?;
    assert!(report.contains("skipped 1 duplicate."), "{report}");
    assert_eq!((count("TRUE")?, count("n = 0")?), (ROWS, 1));
    client.ok(&["import", "t", "-", "--duplicates", "replace"], "id,n\n100,2\n100,3")?;
    assert_eq!(count("id = 100 AND n = 3")?, 1);
    Ok(())
}

#[test]
fn an_import_keeps_the_ids_that_it_is_given_and_skips_only_duplicates() -> Result<()> {
    let client = Client::up()?;
    client.csv("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT CHECK (n > 0))")?;
    client.ok(&["import", "t", "-"], "id,n\n0,1\n,2\n,3")?;
    let ignoring = ["import", "t", "-", "--duplicates", "ignore"];
    let Failure { message, .. } = client.fails(&ignoring, "id,n\n0,4\n9,-1")?;
    assert!(message.starts_with("error: line 3: ERROR 4025"), "{message}");
    assert_eq!(client.csv("SELECT * FROM t ORDER BY id")?, "id,n\n0,1\n1,2\n2,3\n");
    Ok(())
}
