//! Whole files, as people save them.

use std::io::Cursor;

use clap::Parser;
use encoding_rs::{Encoding, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::export::{Value, csv_record};

const CLEAN: &str = "\
id,full_name,price,seen
1,\"Lee, Ann\",1234.5,2025-04-03 17:06:00
2,Zoë,-0.25,2025-12-31 00:00:00
3,,,
";
const ROWS: &str = "\
1|Lee, Ann|1234.5|2025-04-03 17:06:00
2|Zoë|-0.25|2025-12-31 00:00:00
3|∅|∅|∅";

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

fn column(name: &str, kind: Kind) -> Column {
    Column { name: name.into(), kind, nullable: name != "id", has_default: false }
}

fn people() -> Vec<Column> {
    vec![
        column("id", Kind::Integer),
        column("full_name", Kind::Text),
        column("price", Kind::Decimal { scale: 2 }),
        column("seen", Kind::Timestamp { scale: 0 }),
    ]
}

fn read(columns: Vec<Column>, file: &[u8], flags: &str) -> Result<(Vec<Row>, Notes), Problem> {
    let options = Flags::parse_from(format!("import {flags}").split_whitespace()).options;
    let table = Table { columns, zone: TimeZone::get("Europe/London").unwrap() };
    let mut file = Cursor::new(file);
    let survey = Survey::of(&mut file, table, options)?;
    let mut rows = survey.rows(&mut file)?;
    Ok((rows.by_ref().collect::<Result<_, _>>()?, rows.notes))
}

/// The rows, without the cells that are left to their defaults, or else the problem.
fn outcome(file: impl AsRef<[u8]>, flags: &str) -> String {
    let spell = |cell: &Cell| match cell {
        Cell::Null => Some("∅".into()),
        Cell::Default => None,
        Cell::Text(text) => Some(text.clone()),
        Cell::Bytes(bytes) => Some(export::hex(bytes)),
    };
    let line = |row: &Row| row.cells.iter().filter_map(spell).collect::<Vec<_>>().join("|");
    match read(people(), file.as_ref(), flags) {
        Ok((rows, _)) => rows.iter().map(line).collect::<Vec<_>>().join("\n"),
        Err(problem) => problem.to_string(),
    }
}

/// The file is refused at `place`, with a message that names the first of `flags`. Those give `rows`.
#[track_caller]
fn asks(file: impl AsRef<[u8]>, place: &str, flags: &str, rows: &str) {
    refuses(&file, place, flags.split(' ').next().unwrap());
    assert_eq!(outcome(file, flags), rows);
}

#[track_caller]
fn refuses(file: impl AsRef<[u8]>, place: &str, cause: &str) {
    let message = outcome(file, "");
    assert!(message.starts_with(place) && message.contains(cause), "{message}");
}

#[test]
fn other_layouts_give_the_same_rows() {
    let files = [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', ",,\n\n   \n,,,\n"),
        format!("Sales, by person\n# Exported: 1, 2, 3, 4\n,,,\n{CLEAN}"),
        format!("sep=~\n{}", CLEAN.replace(',', "~").replace("~ ", ", ")),
        CLEAN.replace(',', "\t").replace("\t ", ", "),
        CLEAN.replace(',', " | ").replace("Lee |  ", "Lee, "),
        "Seen ;PRICE;Full Name;Id;Remarks\n03.04.2025 17:06;1.234,50;Lee, Ann;1;a\n\
         31.12.2025;−0,25; Zoë ;2,0;b\nn/a;#N/A;NULL;3;c"
            .into(),
        "\"id\",\"full_name\",\"price\",\"seen\"\n\"1\",\"Lee, Ann\",\"1,234.50\",\"4/3/2025 5:06 PM\"\n\
         \"2\",\"Zoë\",\"(0.25)\",\"12/31/2025\"\n\"3\",\"\",\"\",\"\"\n\"\",\"\",\"\",\"\""
            .into(),
        r#"{"id":1,"full_name":"Lee, Ann","price":1.2345e3,"seen":"2025-04-03T16:06:00Z"}

           {"Seen":"31 Dec 2025","price":"-0.25","fullName":"Zo\u00eb","id":2}
           {"id":3,"full_name":null,"price":null,"seen":null,"other":{"a":"}"}}"#
            .into(),
        r#"[
             {"id": 1, "full_name": "Lee, Ann", "price": 1234.5,
              "seen": "2025-04-03 21:36:00+05:30"},
             {"id": 2, "full_name": "Zoë", "price": -0.25, "seen": "2025/12/31"},
             {"id": 3, "full_name": null, "price": "", "seen": ""}
           ]"#
        .into(),
    ];
    for file in files {
        assert_eq!(outcome(&file, ""), ROWS, "{file}");
    }
}

#[test]
fn utf16_is_read_with_or_without_its_mark() {
    for mark in ["", "\u{feff}"] {
        for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
            let file: Vec<u8> =
                format!("{mark}{CLEAN}").encode_utf16().flat_map(bytes_of).collect();
            assert_eq!(outcome(file, ""), ROWS);
        }
    }
}

#[test]
fn a_code_page_is_read_rightly_or_asked_for() {
    let samples: [(&'static Encoding, &str, &str); 5] = [
        (WINDOWS_1252, "Muñoz", "Café Müller à Besançon"),
        (WINDOWS_1250, "Peć", "Příliš žluťoučký kůň úpěl ďábelské ódy a písně"),
        (WINDOWS_1251, "Ян", "Съешь же ещё этих мягких французских булок"),
        (GBK, "王", "这些数据会在三十分钟以后自动过期并且被删除"),
        (SHIFT_JIS, "林", "このデータは三十分後に自動的に削除されます"),
    ];
    for (encoding, short, long) in samples {
        let file = |name| encoding.encode(&format!("id,full_name\n1,{name}\n")).0.into_owned();
        assert_eq!(outcome(file(long), ""), format!("1|{long}"));
        if outcome(file(short), "") != format!("1|{short}") {
            let flags = format!("--encoding {}", encoding.name());
            asks(file(short), "line 2, column full_name", &flags, &format!("1|{short}"));
        }
    }
    let mixed = ["id,full_name\n1,Zoë\n2,".as_bytes(), &WINDOWS_1252.encode(samples[0].2).0];
    refuses(mixed.concat(), "line 3, column full_name", "mixes encodings");
}

#[test]
fn an_ambiguous_cell_names_its_place_and_the_flag() {
    let seen = "line 2, column seen";
    asks("id,seen\n1,03/04/2025", seen, "--date-order mdy", "1|2025-03-04 00:00:00");
    asks("id,seen\n1,31/12/24", seen, "--date-order ymd", "1|2031-12-24 00:00:00");
    asks("id,seen\n1,45750", seen, "--date-numbers excel", "1|2025-04-03 00:00:00");
    asks("id,seen\n1,1735689600", seen, "--date-numbers unix", "1|2025-01-01 00:00:00");
    let price = "line 2, column price";
    asks("id,price\n1,\"1,234\"", price, "--decimal-mark point", "1|1234");
    asks("id;price\n1;1.234", price, "--decimal-mark comma", "1|1234");
    asks("id\tprice\n1,0\t1.234", price, "--decimal-mark comma", "1|1234");
    asks("id,price\n1,-", price, "--null -", "1|∅");
    refuses("id\tprice\n1\t1.234\n2\t1,234", "line 3, column price", "--decimal-mark");
    asks("id\n1.23E+17", "line 2, column id", "--allow-exponents", "123000000000000000");
    let name = "line 2, column full_name";
    asks("id,full_name\n1,4.47E+11", name, "--allow-exponents", "1|4.47E+11");
    asks("id\tfull_name\n1\t\"Al\" Jo", name, "--no-quotes", "1|\"Al\" Jo");
}

#[test]
fn a_time_at_a_change_of_the_clocks_is_never_guessed() {
    let (seen, twice) = ("line 2, column seen", "id,seen\n1,2025-10-26 01:30:00");
    asks(twice, seen, "--repeated-hour earlier", "1|2025-10-26 00:30:00Z");
    asks(twice, seen, "--repeated-hour later", "1|2025-10-26 01:30:00Z");
    assert_eq!(outcome(format!("{twice}+01:00"), ""), "1|2025-10-26 00:30:00Z");
    assert_eq!(outcome("id,seen\n1,2025-10-26 09:30:00+08:00", ""), "1|2025-10-26 01:30:00Z");
    refuses("id,seen\n1,2025-03-30 01:30:00", seen, "--time-zone");
    let wall_clock = vec![column("at", Kind::DateTime { scale: 0 })];
    assert!(read(wall_clock, b"at\n2025-03-30 01:30:00\n2025-10-26 01:30:00", "").is_ok());
}

#[test]
fn backslashes_that_may_be_escapes_are_asked_about() {
    let (name, escape) = ("line 2, column full_name", "--backslashes escape");
    let batch = "id\tfull_name\n1\ta\\tb\\n\\\\\n2\t\\N\n3\t\\\\N\n4\t\"Al\"";
    asks(batch, name, escape, "1|a\tb\n\\\n2|∅\n3|\\N\n4|\"Al\"");
    asks("id\tfull_name\n1\tC:\\temp", name, "--backslashes literal", "1|C:\\temp");
    asks("id,full_name\n1,a\\\\b\n2,\\N", name, escape, "1|a\\b\n2|∅");
    let outfile = "id,full_name\n1,a\\,b\\\nc\n2,\"\\\"d\\\"\"";
    assert_eq!(outcome(outfile, escape), "1|a,b\nc\n2|\"d\"");
    assert_eq!(outcome("id,full_name\n1,C:\\temp", ""), "1|C:\\temp");
    let paths = "id\tfull_name\n1\tC:\\temp\n2\tC:\\Users";
    assert_eq!(outcome(paths, ""), "1|C:\\temp\n2|C:\\Users");
    assert!(outcome(paths, escape).starts_with("line 3, column full_name: a backslash"));
}

#[test]
fn no_advice_would_discard_a_value() {
    for row in ["1,$5.00,", "1,5%,", "1,,2025-02-30", "ID,PRICE,SEEN", "id,price,seen"] {
        let message = outcome(format!("id,price,seen\n{row}"), "");
        assert!(message.starts_with("line 2") && !message.contains("--null"), "{message}");
    }
    asks("id,full_name\n1,Ann\nid,full_name\n2,Bo", "line 3", "--lines 1-2,4-", "1|Ann\n2|Bo");
}

#[test]
fn other_cells_settle_an_ambiguous_one_unless_they_disagree() {
    assert_eq!(outcome("id,price\n1,1.234", ""), "1|1.234");
    assert_eq!(outcome("id;price\n1;1.234\n2;5,5", ""), "1|1234\n2|5.5");
    assert_eq!(outcome("id,price\n\"1,234\",2.5", ""), "1234|2.5");
    refuses("id;price\n1;2.5\n2;5,5", "line 3, column price", "'2.5' on line 2");
    refuses("id,seen\n1,13/1/2025\n2,1/13/2025", "line 3, column seen", "on line 2");
}

#[test]
fn an_ambiguous_layout_names_its_line_and_the_flag() {
    asks("1,Ann\n2,Bo", "line 1", "--columns id,full_name", "1|Ann\n2|Bo");
    asks("1,Ann\nid,full_name\n2,Bo", "line 1", "--skip-lines 1", "2|Bo");
    asks("# Exported today\n{\"id\":1}", "line 1", "--skip-lines 1", "1");
    asks("id:price\n1:2", "line 1", "--separator :", "1|2");
    asks("id,nmae\n1,Ann", "line 1", "--skip-column nmae", "1");
    asks("{\"id\":1}\n{\"id\":2,\"nmae\":3}", "line 2", "--skip-column nmae", "1\n2");
    asks("id,full_name,price\n1,a,2\n2,b", "line 3", "--ragged", "1|a|2\n2|b");
    asks("full_name,id\nAnn,1\nTotal,1", "line 3", "--lines 1-2", "1|Ann");
    assert!(outcome("id,price\n1,2", "--columns id,price").contains("looks like a header"));
    assert_eq!(outcome("a;b;c\n0;1;2", "--columns -,id,price --skip-lines 1"), "1|2");
}

#[test]
fn a_broken_file_is_refused_where_it_breaks() {
    refuses("", "the file is empty", "");
    refuses(b"PK\x03\x04...", "the input is a workbook", "save it as CSV");
    refuses("full_name\nAnn", "the file lacks id", "");
    refuses("id,ID\n1,2", "line 1", "named twice");
    refuses("id,full_name\n1,\"a\r\nb\"\n2,\"Bo\n3,Cy", "line 4, column full_name", "never closed");
    refuses("id,full_name\n1,Lee, Ann", "line 2, column 3", "under no heading");
    refuses("id,full_name,price\n1,a,\n2,Lee, 5,", "line 3", "line 2 has 3");
    refuses("id\n1.5", "line 2, column id", "not a whole number");
    refuses("id,price\n,1", "line 2, column id", "no value");
    refuses("id,price\n1,#DIV/0!", "line 2, column price", "not a number");
    refuses("id,seen\n1,2025-02-30", "line 2, column seen", "not a date");
    refuses("{\"id\":1,\"Id\":2}", "line 1, column id", "twice");
    refuses("{\"id\":1}\n{\"id\":\nNaN}", "line 3, column id", "not valid");
    refuses("[{\"id\":1},\n{\"id\":2}", "line 2", "never closed");
    let endless = format!("id,full_name\n1,\"{}", "x".repeat(RECORD_BYTES_MAX + 1));
    refuses(endless, "line 2, column full_name", "over 16 MiB");
}

#[test]
fn whatever_is_not_taken_literally_is_noted() {
    let file = "Title\nid,full_name,price,seen,x\nyes, a ,0.125,NA,\nno,'=1,0.999,,";
    let (_, notes) = read(people(), file.as_bytes(), "").unwrap();
    let expected = [
        "skipped what is above the header on line 2: 'Title'",
        "skipped 'x', which the table does not have",
        "column full_name, line 4: dropped the apostrophe before a formula; --verbatim keeps it",
        "column full_name, line 3: trimmed the spaces around text; --verbatim keeps them",
        "column price, line 3 and 1 more: rounded to the column's decimal places",
        "column seen, line 3: read a word such as n/a as NULL",
    ];
    assert_eq!(notes.iter().collect::<Vec<_>>(), expected);
    assert_eq!(outcome(file, "--verbatim"), "1| a |0.125|∅\n0|'=1|0.999|∅");
    assert_eq!(outcome("id,full_name\n1,'=1\n2,=2", ""), "1|'=1\n2|=2");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_export_holds_no_formula_and_is_read_back(
        rows in prop::collection::vec((
            prop::option::of("(NULL|Total|1.2E\\+15|\\\\N|[-=+@'\", ;\t\r\né\u{a0}a]){0,3}"),
            prop::option::of(prop::collection::vec(any::<u8>(), 0..3)),
        ), 0..6),
    ) {
        let (mut file, mut expected) = (String::from("t,b\n"), Vec::new());
        for (text, bytes) in rows {
            let record = csv_record(&[
                text.as_deref().map_or(Value::Null, Value::Text),
                bytes.as_deref().map_or(Value::Null, Value::Bytes),
            ]);
            prop_assert!(!record.trim_start_matches(['"', ' ']).starts_with(['=', '+', '-', '@'])
                || record.starts_with("\"\"\""));
            file += &(record + "\n");
            let cells = [text.map(Cell::Text), bytes.map(Cell::Bytes)];
            expected.push(cells.map(|cell| cell.unwrap_or(Cell::Null)).to_vec());
        }
        let columns = vec![column("t", Kind::Text), column("b", Kind::Binary)];
        let (rows, _) = read(columns, file.as_bytes(), "").unwrap();
        prop_assert_eq!(rows.into_iter().map(|row| row.cells).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn any_file_gives_rows_or_a_problem(
        start in "(id,price,seen\n|id;seen\r|\\{\"id\":|\\[|sep=)?",
        rest in "([-+.,;:/\"{}\\[\\]\r\n eEé年T]|[0-9]{1,5}|Apr|PM){0,30}",
        noise in prop::collection::vec(any::<u8>(), 0..3),
    ) {
        let file = [start.as_bytes(), rest.as_bytes(), &noise].concat();
        if let Ok((rows, _)) = read(people(), &file, "") {
            prop_assert!(rows.is_sorted_by_key(|row| row.line));
        }
    }
}
