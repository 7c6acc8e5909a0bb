//! LOAD DATA LOCAL.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Error};

use crate::node::Node;

const ROWS: &str = "SELECT CONCAT(id, '=', IFNULL(name, '∅')) FROM t ORDER BY id";

async fn connect(node: &Node) -> Conn {
    let mut connection = node.connect().await;
    let create = "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(8), data VARBINARY(8)) \
        PARTITION BY KEY (id) PARTITIONS 2";
    connection.query_drop(create).await.unwrap();
    connection
}

/// `rest` follows the file's name. Returns the rows of the table, or the error.
async fn load(connection: &mut Conn, file: &[u8], rest: &str) -> String {
    let packets: Vec<_> = file.chunks(5 + file.len() / 9).map(Bytes::copy_from_slice).collect();
    connection.set_infile_handler(async { Ok(stream::iter(packets).map(Ok).boxed()) });
    match connection.query_drop(format!("LOAD DATA LOCAL INFILE 'f' {rest}")).await {
        Ok(()) => connection.query::<String, _>(ROWS).await.unwrap().join(" "),
        Err(Error::Server(error)) => format!("{}: {}", error.code, error.message),
        Err(other) => panic!("{other}"),
    }
}

#[tokio::test]
async fn files_in_each_format_give_their_rows() {
    let wide: Vec<u8> = "\u{feff}1\té\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let csv = "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"'";
    let cases: [(&[u8], &str, &str); 10] = [
        (b"1\ta\\tb\t\xff\n2\t\\N\t\n3\tNULL\t\\0", "", "1=a\tb 2=∅ 3=NULL"),
        (b"\xef\xbb\xbf1\ta\r\n\r\n2\tb\t\r\n", "(id, name)", "1=a 2=b"),
        (&wide, "(id, name)", "1=é"),
        (b"1\t\xe9\n", "CHARACTER SET latin1 (id, name)", "1=é"),
        (b"1\t\x95\x5c\n", "CHARACTER SET sjis (id, name)", "1=表"),
        (
            b"name,id\r\n\"a,\"\"\r\n\",1\r\nNULL,\"2\"\r\n\"NULL\",3",
            &format!("{csv} IGNORE 1 LINES (name, id)"),
            "1=a,\"\r\n 2=∅ 3=NULL",
        ),
        (
            b"x>1||a\\;skipped;>2||b;",
            "COLUMNS TERMINATED BY '||' ESCAPED BY '' LINES STARTING BY '>' TERMINATED BY ';' (id, name)",
            "1=a\\ 2=b",
        ),
        (
            b"1\tx\ta\n2\ty\t\n",
            "(@N, @unused, @a) SET id = @n * 10, name = NULLIF(@a, '')",
            "10=a 20=∅",
        ),
        (b"1\ta\n", "(id, name) SET name = UPPER(name)", "1=A"),
        (b"", "", ""),
    ];
    let node = Node::start();
    let mut connection = connect(&node).await;
    for (file, clauses, rows) in cases {
        assert_eq!(load(&mut connection, file, &format!("INTO TABLE t {clauses}")).await, rows);
        connection.query_drop("DELETE FROM t").await.unwrap();
    }
}

#[tokio::test]
async fn a_duplicate_is_skipped_unless_it_is_to_replace() {
    let node = Node::start();
    let mut connection = connect(&node).await;
    let into = "INTO TABLE t (id, name)";
    assert_eq!(load(&mut connection, b"1\ta\n1\tb", into).await, "1=a");
    assert_eq!(load(&mut connection, b"1\tc\n2\td", &format!("IGNORE {into}")).await, "1=a 2=d");
    connection.set_infile_handler(async { Ok(stream::iter([Ok("1\te\n3\tf".into())]).boxed()) });
    connection.query_drop(format!("LOAD DATA LOCAL INFILE 'f' REPLACE {into}")).await.unwrap();
    assert_eq!(connection.affected_rows(), 3);
    assert_eq!(connection.info(), "Records: 2  Deleted: 1  Skipped: 0  Warnings: 0");
    assert_eq!(connection.query::<String, _>(ROWS).await.unwrap(), ["1=e", "2=d", "3=f"]);
}

#[tokio::test]
async fn what_would_be_misread_is_refused_with_its_line_and_the_clause() {
    let cases: [(&[u8], &str, &[&str]); 10] = [
        (b"1\ta\n\nx\tb\n", "", &["1366", "column 'id' at line 3"]),
        (b"1\ttoo long by far\n", "", &["1406", "column 'name' at line 1"]),
        (b"1\ta\n2\t\xe9\n", "", &["1300", "column 'name' at line 2", "CHARACTER SET"]),
        (b"1,a\n", "", &["1261", "line 1", "FIELDS TERMINATED BY"]),
        (b"1\ta\n2\tb\tc\n", "", &["1262", "line 2"]),
        (b"1\ta\r2\tb\r", "", &["line 1", "LINES TERMINATED BY"]),
        (b"1\ta\n2\tb\r\n", "", &["line 2", "LINES TERMINATED BY"]),
        (b"a\tb\n1\ta\n", r"LINES TERMINATED BY '\r\n' IGNORE 1 LINES", &["LINES TERMINATED BY"]),
        (b"ID\tName\n1\ta\n", "", &["IGNORE 1 LINES"]),
        (b"1\t\"a\n2\tb\n", "FIELDS ENCLOSED BY '\"'", &["never closed at line 1"]),
    ];
    let node = Node::start();
    let mut connection = connect(&node).await;
    for (file, clauses, words) in cases {
        let message =
            load(&mut connection, file, &format!("INTO TABLE t {clauses} (id, name)")).await;
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
        assert!(message.ends_with("Nothing was loaded"), "{message}");
    }
    assert!(load(&mut connection, b"", "INTO TABLE t (id, absent)").await.starts_with("1054"));
    assert_eq!(load(&mut connection, b"", "INTO TABLE t").await, "");
    let error = connection.query_drop("LOAD DATA INFILE 'f' INTO TABLE t").await.unwrap_err();
    assert!(error.to_string().contains("without LOCAL"), "{error}");
}

#[tokio::test]
async fn a_load_obeys_checks_and_partitions_and_generates_ids() {
    let node = Node::start();
    let mut connection = node.connect().await;
    let create = "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(8) \
        CHECK (name <> 'x')) PARTITION BY HASH (id) PARTITIONS 2";
    connection.query_drop(create).await.unwrap();
    assert_eq!(load(&mut connection, b"a\nb\n", "INTO TABLE t (name)").await, "1=a 2=b");
    let cases: [(&[u8], &str, &str); 2] =
        [(b"4\tc\n6\tx\n", "", "4025"), (b"4\tc\n5\td\n", "PARTITION (p0)", "1748")];
    for (file, clause, code) in cases {
        let message = load(&mut connection, file, &format!("INTO TABLE t {clause}")).await;
        assert!(message.starts_with(code), "{message}");
        assert!(message.ends_with("at line 2. Nothing was loaded"), "{message}");
    }
}

#[tokio::test]
async fn a_load_that_fails_late_says_exactly_what_it_loaded() {
    const LINES: usize = 25_000;
    let node = Node::start();
    let mut connection = connect(&node).await;
    let line = |id| format!("{id}\t{}\n", "x".repeat(100));
    let file: String = (1..=LINES).map(line).collect();
    let into = |ignored| format!("INTO TABLE t IGNORE {ignored} LINES (id, @unused)");
    let message = load(&mut connection, format!("{file}bad\t\n").as_bytes(), &into(0)).await;
    let loaded: usize = connection.query_first("SELECT MAX(id) FROM t").await.unwrap().unwrap();
    assert!(
        message.contains(&format!("at line {}. The {loaded} rows up to", LINES + 1)),
        "{message}"
    );
    assert!(message.contains(&format!("IGNORE {loaded} LINES")), "{message}");

    load(&mut connection, file.as_bytes(), &into(loaded)).await;
    assert_eq!(connection.query_first("SELECT COUNT(*) FROM t").await.unwrap(), Some(LINES));
}
