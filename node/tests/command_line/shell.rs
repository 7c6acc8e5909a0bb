//! `ebb sql` and `ebb import`.

use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Result, ensure};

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
    let script = "\u{feff}CREATE TABLE t (id INT PRIMARY KEY, -- it's the key;\r\n\
        name VARCHAR(9), data VARBINARY(9));\r\n\
        INSERT INTO t VALUES (1, '过期;', x'00ff'), (20, 'NULL', '');\r\n\
        INSERT INTO t (id) VALUES (3);\r\n\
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
