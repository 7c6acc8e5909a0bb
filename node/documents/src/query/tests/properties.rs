//! Seeded random documents and queries.

use std::ops::ControlFlow;

use fastrand::Rng;
use table::document::{IndexedValue, Step};

use super::*;

/// Leaves out all that an index would let it, and counts what it shows.
struct Indexed {
    documents: Listed,
    shown: usize,
}

impl Indexed {
    fn value(document: &Json, span: &Span) -> Option<IndexedValue> {
        let [Step::Member(name)] = &span.path[..] else { panic!("{span:?}") };
        let value = Some(document.get(name)).filter(|it| it.is_defined()).map(IndexedValue::of)?;
        let is_low_enough =
            span.last.as_ref().is_none_or(|last| value <= *last || value.0.starts_with(&last.0));
        (span.first.as_ref() <= Some(&value) && is_low_enough).then_some(value)
    }
}

impl Source for Indexed {
    fn scan(
        &mut self,
        start: &[u8],
        expected: usize,
        within: Option<Span>,
        visit: Visit,
    ) -> Result<()> {
        self.documents.scan(start, expected, None, &mut |place, document| {
            if within.as_ref().is_some_and(|span| Self::value(&document, span).is_none()) {
                return Ok(ControlFlow::Continue(()));
            }
            self.shown += 1;
            visit(place, document)
        })
    }

    fn reach(
        &mut self,
        span: &Span,
        is_descending: bool,
        count: usize,
    ) -> Result<Option<IndexedValue>> {
        let mut values =
            Vec::from_iter(self.documents.0.iter().filter_map(|(_, it)| Self::value(it, span)));
        values.sort();
        Ok(if is_descending {
            values.into_iter().nth_back(count - 1)
        } else {
            values.into_iter().nth(count - 1)
        })
    }
}

fn value(random: &mut Rng) -> Json {
    match random.u8(..9) {
        0 => Json::Undefined,
        1 => Json::Null,
        2 => random.bool().into(),
        3 => Json::array((0..random.u8(..3)).map(|_| random.i64(..3).rem_euclid(3).into())),
        // These differ only beyond what an index or a continuation holds.
        4 => format!("{}{}", "long".repeat(200), random.u8(..4)).into(),
        5 => random.lowercase().to_string().into(),
        _ => random.i64(-5..5).into(),
    }
}

#[test]
fn the_pages_of_any_size_add_up_to_the_whole_result() {
    let queries = [
        "SELECT c.n, x FROM c JOIN x IN c.list",
        "SELECT VALUE c.a FROM c WHERE c.b != 0 OFFSET 2 LIMIT 5",
        "SELECT VALUE c.n FROM c ORDER BY c.a",
        "SELECT VALUE c.n FROM c ORDER BY c.a DESC, c.b",
        "SELECT TOP 7 c.n FROM c WHERE c.a > -3 ORDER BY c.a",
        "SELECT VALUE c.n FROM c WHERE c.a < 3 AND c.a >= -4 ORDER BY c.a DESC OFFSET 3 LIMIT 99",
        "SELECT VALUE c.n FROM c WHERE STARTSWITH(c.a, 'l') ORDER BY c.a DESC",
        "SELECT c.n, x FROM c JOIN x IN c.list WHERE c.b != 1 ORDER BY c.a DESC",
        "SELECT DISTINCT VALUE c.a FROM c",
        "SELECT DISTINCT c.a, c.b FROM c ORDER BY c.a DESC",
        "SELECT DISTINCT VALUE c.b FROM c ORDER BY c.a",
        "SELECT c.a, COUNT(1) AS n, MAX(c.b) AS b FROM c GROUP BY c.a",
        "SELECT c.a, c.b, SUM(c.n) FROM c GROUP BY c.a, c.b ORDER BY c.b DESC OFFSET 1 LIMIT 20",
        "SELECT DISTINCT VALUE COUNT(1) FROM c GROUP BY c.a",
    ];
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let documents = Json::array((0..random.i64(0..50)).map(|n| {
            let list = Json::array((0..random.u8(..4)).map(|_| value(random)));
            Json::object([
                ("n", n.into()),
                ("a", value(random)),
                ("b", value(random)),
                ("list", list),
            ])
        }));
        for text in queries {
            let (query, size) = (Query::of(&text.into()).unwrap(), random.i64(1..6));
            let whole = pages(&query, &mut listed(&documents), 1000).unwrap();
            let paged =
                pages(&query, &mut Indexed { documents: listed(&documents), shown: 0 }, size)
                    .unwrap();
            assert_eq!(whole, [paged.concat()], "seed {seed}: {text}");
            assert!(paged.iter().all(|page| page.len() <= size as usize));
        }
    }
}

#[test]
fn an_ordered_query_reads_little_more_than_it_returns() {
    let documents =
        Json::array((0..1000_i64).map(|n| Json::object([("a", (n * 7 % 1000).into())])));
    for (text, first) in [
        ("SELECT TOP 30 VALUE c.a FROM c ORDER BY c.a DESC", "999"),
        ("SELECT TOP 30 VALUE c.a FROM c WHERE c.a >= 500 ORDER BY c.a", "500"),
    ] {
        let mut source = Indexed { documents: listed(&documents), shown: 0 };
        let rows = pages(&Query::of(&text.into()).unwrap(), &mut source, 10).unwrap().concat();
        assert_eq!((rows.len(), &*rows[0]), (30, first));
        assert!(source.shown < 40, "{text} read {}", source.shown);
    }
}

#[test]
fn an_ordered_query_with_few_matches_reads_them_once() {
    let documents = Json::array((0..1000_i64).map(|n| Json::object([("a", n.into())])));
    for (order, rows) in [("ASC", ["500", "501"]), ("DESC", ["501", "500"])] {
        let text =
            format!("SELECT VALUE c.a FROM c WHERE c.a BETWEEN 500 AND 501 ORDER BY c.a {order}");
        let mut source = Indexed { documents: listed(&documents), shown: 0 };
        assert_eq!(pages(&Query::of(&text.into()).unwrap(), &mut source, 10).unwrap(), [rows]);
        assert_eq!(source.shown, 2);
    }
}

#[test]
fn any_run_of_tokens_is_answered_or_refused() {
    let tokens = "SELECT VALUE FROM WHERE JOIN IN c c.kids x ( ) [ ] { } : , . * - ?? ? = < NOT \
                  AND OR BETWEEN LIKE ESCAPE 'é%' '[' \" 1 1e999 0x @two @ COUNT( LEFT( ARRAY( udf.f( \
                  GROUP ORDER BY DESC TOP DISTINCT OFFSET LIMIT -- \\";
    let (tokens, random) = (Vec::from_iter(tokens.split(' ')), &mut Rng::with_seed(1));
    let mut answered = 0;
    for _ in 0..5000 {
        let middle =
            Vec::from_iter((0..random.u8(1..6)).map(|_| tokens[random.usize(..tokens.len())]));
        match answer(&format!("SELECT {} FROM c", middle.join(" "))) {
            Ok(_) => answered += 1,
            Err(error) => assert_eq!(error.status, StatusCode::BAD_REQUEST),
        }
    }
    assert!(answered > 50, "{answered}");
}
