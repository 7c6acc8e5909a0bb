//! The parser on arbitrary input. Most of it is made from the statements in the stories, so that
//! it gets past the first word, and so that new grammar is tried as soon as it has a story.

use std::fs;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Syntax, parse, parse_first};
use crate::ast::{Expr, Statement};
use crate::plan::{Plan, Relation};
use crate::trial::{seeded, within};

const BYTES_BASE: usize = 256 << 10;
/// A token may be one byte, and a tree has some hundreds for each.
const BYTES_PER_BYTE: usize = 2048;

/// What no story can send.
const UNTOLD: &[&str] = &[
    "select distinct 1 + ? as a, -2, count(*) where 'a' like ? escape '!' group by 1 limit ?, ?",
    "insert into d.t (a, b) values (?, default), (x'00', abs(?)) on duplicate key update a = ?",
    "load data local infile 'f' replace into table t fields terminated by ',' optionally \
     enclosed by '\"' lines terminated by '\\r\\n' ignore 1 lines (a, @b) set b = nullif(@b, '')",
    "kill query _latin1 'é'",
];

type Pieces = Vec<Vec<u8>>;

static STATEMENTS: LazyLock<Vec<Pieces>> = LazyLock::new(|| {
    let stories = fs::read_dir("tests/sql/stories").unwrap();
    let stories: Vec<_> =
        stories.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    let told =
        stories.iter().flat_map(|story| story.lines()).filter_map(|it| it.strip_prefix("> "));
    let mut statements: Vec<_> = told.chain(UNTOLD.iter().copied()).map(pieces).collect();
    assert!(statements.len() > 100, "the stories have moved");
    statements.sort();
    statements
});

/// Each word with the space after it, and each other byte by itself.
fn pieces(sql: &str) -> Pieces {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let pieces = sql.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b) || *b == b' ');
    pieces.map(<[u8]>::to_vec).collect()
}

fn statement() -> impl Strategy<Value = Pieces> {
    select(&STATEMENTS[..])
}

fn piece() -> impl Strategy<Value = Vec<u8>> {
    const NUMBERS: &[&str] = &["0 ", "-1 ", "4294967295 ", "18446744073709551616 ", "1e309 "];
    prop_oneof![
        6 => (statement(), any::<Index>()).prop_map(|(pieces, at)| at.get(&pieces).clone()),
        1 => select(NUMBERS).prop_map(Vec::from),
        2 => prop::collection::vec(any::<u8>(), 0..4),
    ]
}

/// A statement in which a few pieces have been added or replaced. It may be cut short.
fn mutated() -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec((any::<Index>(), 0..2_usize, piece()), 0..4);
    let cut = prop::option::weighted(0.1, any::<Index>());
    (statement(), edits, cut).prop_map(|(mut pieces, edits, cut)| {
        for (at, replaced, piece) in edits {
            let at = at.index(pieces.len());
            pieces.splice(at..at + replaced, [piece]);
        }
        let mut source = pieces.concat();
        source.truncate(cut.map_or(usize::MAX, |cut| cut.index(source.len() + 1)));
        source
    })
}

/// A statement in which two runs of pieces are repeated, which makes lists, chains and nests.
fn stretched() -> impl Strategy<Value = Vec<u8>> {
    let runs = any::<[Index; 2]>().prop_flat_map(|starts| (Just(starts), [1..5_usize, 0..3_usize]));
    (statement(), runs, select(&[30, 200, 1500][..])).prop_map(|(mut pieces, runs, times)| {
        for (start, length) in runs.0.into_iter().zip(runs.1) {
            let start = start.index(pieces.len());
            let run: Vec<_> = pieces[start..].iter().take(length).flatten().copied().collect();
            pieces.insert(start, run.repeat(if run.len() < 100 { times } else { 1 }));
        }
        pieces.concat()
    })
}

/// Parses and, if it needs no table, plans.
fn check(source: Vec<u8>, syntax: Syntax) -> Result<(), TestCaseError> {
    let shown = format!("{:.300}", String::from_utf8_lossy(&source));
    let length = source.len();
    let outcome: table::Result<_> = within(BYTES_BASE + BYTES_PER_BYTE * length, move || {
        let (parsed, next) = parse_first(&source, syntax)?;
        if matches!(&parsed.statement, Statement::Select(select) if select.source.is_none()) {
            Plan::new(&parsed.statement, parsed.parameters, Relation::dual())?;
        }
        Ok(next)
    });
    match outcome {
        // Several statements in a query must come to an end.
        Ok(next) => prop_assert!(next.is_none_or(|next| (1..length).contains(&next)), "{shown}"),
        Err(error) => prop_assert!(!error.message.is_empty(), "{shown}"),
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(8000))]

    #[test]
    fn any_text_is_parsed_or_refused(
        source in prop_oneof![9 => mutated(), 1 => any::<Vec<u8>>()],
        ansi_quotes in prop::bool::weighted(0.1),
        is_latin1 in prop::bool::weighted(0.1),
    ) {
        check(source, Syntax { ansi_quotes, is_latin1 })?;
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn repetition_costs_no_more_than_its_length(source in stretched()) {
        check(source, Syntax::default())?;
    }

    #[test]
    fn any_bytes_survive_being_quoted_as_drivers_do(bytes: Vec<u8>) {
        let mut sql = b"select _binary'".to_vec();
        for &byte in &bytes {
            match byte {
                0 => sql.extend(br"\0"),
                b'\'' | b'\\' => sql.extend([b'\\', byte]),
                _ => sql.push(byte),
            }
        }
        sql.push(b'\'');
        let Statement::Select(select) = parse(&sql).unwrap().statement else { panic!() };
        let literal = Expr::Literal(table::value::Value::Bytes(bytes));
        prop_assert_eq!(select.items[0].expr(), Some(&literal));
    }
}
