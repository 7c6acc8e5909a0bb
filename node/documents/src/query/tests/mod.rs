//! Queries over documents in memory. `UPDATE_GOLDENFILES=1` records the answers in `stories/`.

mod properties;

use std::time::Duration;

use cluster_config::Timestamp;
use goldenscript::Command;
use table::cluster::Deadline;

use super::*;

/// 2024-06-01 12:00:00.25 UTC
const NOW: Timestamp = Timestamp(1_717_243_200_250_000);
const FAMILIES: &str = r#"[
    {"id": "ames", "size": 4, "city": "Oslo", "tags": ["old", "large"],
     "kids": [{"name": "Ann", "age": 9, "pets": ["cat"]}, {"name": "Bo", "age": 4, "pets": []}]},
    {"id": "berg", "size": 2, "city": "Rome", "tags": [], "odd name": true},
    {"id": "cole", "size": 3, "city": "Oslo", "tags": ["new"],
     "kids": [{"name": "Cy", "age": 9, "pets": ["dog", "fish"]}]},
    {"id": "dunn", "size": "many", "city": null},
    {"id": "eddy"}
]"#;

fn surroundings(patience: Duration) -> Surroundings<'static> {
    Surroundings { now: NOW, deadline: Deadline::now() + patience, functions: None }
}

fn listed(documents: &Json) -> Listed {
    Listed((0..).zip(documents.as_array().unwrap().iter().cloned()).collect())
}

/// The rows of every page.
fn pages(query: &Query, source: &mut dyn Source, size: i64) -> Result<Vec<Vec<String>>> {
    let (mut pages, mut continuation) = (Vec::new(), None::<String>);
    loop {
        let paging = Paging::new(Some(size), continuation.as_deref())?;
        let page = run(query, source, &paging, &surroundings(Duration::from_secs(600)))?;
        pages.push(page.rows);
        continuation = page.continuation;
        match &continuation {
            Some(text) => assert!(text.len() <= 1024 && pages.len() < 10_000),
            None => return Ok(pages),
        }
    }
}

fn answer(text: &str) -> Result<String> {
    let parameters = parse_body(
        br#"[{"name": "@two", "value": 2}, {"name": "@cities", "value": ["Rome", null]}]"#,
    )?;
    let query = Query::of(&Json::object([("query", text.into()), ("parameters", parameters)]))?;
    Ok(pages(&query, &mut listed(&parse_body(FAMILIES.as_bytes())?), 2)?.concat().join("\n"))
}

struct Story;

impl goldenscript::Runner for Story {
    fn run(&mut self, command: &Command) -> Result<String, Box<dyn std::error::Error>> {
        Ok(match answer(&command.name) {
            Ok(rows) if rows.is_empty() => "no rows".to_owned(),
            Ok(rows) => rows,
            Err(error) => format!("{}: {error}", error.status.as_u16()),
        })
    }
}

#[test]
fn the_stories_have_their_recorded_answers() {
    for story in ["clauses", "expressions", "refusals"] {
        goldenscript::run(&mut Story, format!("src/query/tests/stories/{story}")).unwrap();
    }
}

/// A test's thread has the stack of a worker.
#[test]
fn nesting_is_refused_before_it_fills_the_stack() {
    let wrappers = [
        ("(", ")"),
        ("[", "]"),
        ("{a: ", "}"),
        ("NOT ", ""),
        ("- ", ""),
        ("ABS(", ")"),
        ("true ? 1 : ", ""),
        ("", " + 1"),
        ("", ".a"),
        ("(SELECT VALUE ", ")"),
        ("(SELECT VALUE MAX(x) FROM x IN [", "])"),
    ];
    for (before, after) in wrappers {
        let nested = |depth| {
            answer(&format!(
                "SELECT VALUE {}c.size{} FROM c",
                before.repeat(depth),
                after.repeat(depth)
            ))
        };
        let refused_from = (1..=101).find(|&depth| nested(depth).is_err()).unwrap();
        assert!(refused_from > 20, "{before}{after} fails at {refused_from}");
        assert!(nested(10_000).unwrap_err().message.contains("nested deeper than 100"));
    }
}

#[test]
fn a_long_list_of_alternatives_is_not_deep() {
    let terms = Vec::from_iter((3..5000).map(|size| format!("(c.size = {size} AND c.id > 'b')")));
    assert_eq!(
        answer(&format!("SELECT VALUE c.id FROM c WHERE {}", terms.join(" OR "))).unwrap(),
        r#""cole""#
    );
}

#[test]
fn a_parameter_that_is_used_many_times_is_not_copied_for_each() {
    let list = Json::object([
        ("name", "@list".into()),
        ("value", Json::array((0..20_000_i64).map(Json::from))),
    ]);
    let need = |uses| {
        let text = format!(
            "SELECT * FROM c WHERE {}",
            vec!["ARRAY_CONTAINS(@list, c.n)"; uses].join(" OR ")
        );
        let given =
            Json::object([("query", text.into()), ("parameters", Json::array([list.clone()]))]);
        Query::of(&given).map(|query| query.need())
    };
    assert!(need(2).unwrap().is_some() && need(100).unwrap().is_none());
    assert!(need(10_000).unwrap_err().message.contains("over 8 MB"));
}

#[test]
fn a_very_long_path_is_not_copied_for_each_value() {
    let need = |steps| {
        let path = ".a".repeat(steps);
        let text = format!("SELECT 1 FROM c JOIN x IN c{path} WHERE x{path} IN (1, 2)");
        Query::of(&text.into()).unwrap().need()
    };
    assert!(need(15).is_some() && need(90).is_none());
}

#[test]
fn values_and_time_are_bounded() {
    let doubled =
        (0..30).fold("c.id".to_owned(), |text, _| format!("REPLACE({text}, 'e', 'eeee')"));
    let refusal = answer(&format!("SELECT VALUE {doubled} FROM c")).unwrap_err();
    assert!(refusal.message.contains("over 4 MB"), "{refusal}");

    let joins =
        String::from_iter((0..10).map(|it| format!(" JOIN x{it} IN [0,1,2,3,4,5,6,7,8,9]")));
    let query = Query::of(&format!("SELECT VALUE COUNT(1) FROM c{joins}").into()).unwrap();
    let (mut source, paging) = (Listed(vec![(0, Json::Null)]), Paging::whole());
    let outcome = run(&query, &mut source, &paging, &surroundings(Duration::from_millis(20)));
    assert_eq!(outcome.err().unwrap().status, StatusCode::REQUEST_TIMEOUT);
}

#[test]
fn rows_too_large_to_sort_at_once_come_over_several_pages() {
    let padding = Json::from("x".repeat(1 << 20));
    let document =
        |n: i64| Json::object([("n", (n * 7 % 40).into()), ("padding", padding.clone())]);
    let query = Query::of(&"SELECT * FROM c ORDER BY c.n OFFSET 36 LIMIT 9".into()).unwrap();
    let pages = pages(&query, &mut listed(&Json::array((0..40).map(document))), 100).unwrap();
    assert!(pages.iter().all(|page| page.concat().len() <= 4 << 20));
    let starts = Vec::from_iter(pages.iter().flatten().map(|row| &row[..7]));
    assert_eq!(starts, [r#"{"n":36"#, r#"{"n":37"#, r#"{"n":38"#, r#"{"n":39"#]);
}

#[test]
fn a_garbled_continuation_is_refused() {
    let (query, paging) = (Query::of_everything().unwrap(), Paging::new(Some(1), None).unwrap());
    let mut source = listed(&parse_body(FAMILIES.as_bytes()).unwrap());
    let page = run(&query, &mut source, &paging, &surroundings(Duration::from_secs(600)));
    let text = page.unwrap().continuation.unwrap();
    assert!(Paging::new(None, Some(&text)).is_ok());
    for garbled in [&text[1..], &text[..text.len() - 4], &text.replace("AAAA", "AAAB"), "{}"] {
        assert!(Paging::new(None, Some(garbled)).is_err(), "{garbled}");
    }
}
