//! Scripts against a collection that answers from a rule.

use std::io::BufReader;
use std::os::unix::net::UnixStream;

use actix_web::http::StatusCode;

use super::*;
use crate::message::parse_body;
use crate::query::UserFunctions;

/// Echoes a document, finds none, and fails a delete as a cluster without a majority would.
struct Echo;

impl Collection for Echo {
    fn perform(&mut self, errand: Errand) -> Result<Answer> {
        match errand.task {
            Task::Read => Err(Error::not_found("No such document")),
            Task::Delete => Err(Error::new(StatusCode::SERVICE_UNAVAILABLE, "No majority")),
            _ => Ok(Answer { result: Some(errand.body.to_string()), continuation: None }),
        }
    }
}

/// One engine, on a thread.
fn engines() -> Engines {
    let (ours, theirs) = UnixStream::pair().unwrap();
    std::thread::spawn(move || {
        let mut input = BufReader::new(&theirs);
        engine::serve(wire::receive(&mut input).ok(), &mut |report| {
            wire::send(&theirs, &report).and_then(|()| wire::receive(&mut input)).ok()
        });
    });
    Engines::with_one_at(ours)
}

fn never() -> Deadline {
    Deadline::now() + Duration::from_secs(600)
}

fn run_on(engines: &Engines, source: &str) -> Result<Ended> {
    let invocation = Invocation::new("self", "alt".into(), never());
    let invocation =
        Invocation { request: parse_body(b"[2, 3]")?, may_respond: true, ..invocation };
    run(engines, source, &invocation, &mut Echo)
}

fn response(source: &str) -> String {
    run_on(&engines(), source).unwrap().response.to_string()
}

#[test]
fn callbacks_run_in_order_after_the_code_that_asked_for_them() {
    let source = "function (a, b) {
        const seen = [], note = (error, result) => seen.push(error ? error.number : result.n);
        __.createDocument('c', {n: a}, (error, result) => {
            note(error, result);
            __.upsertDocument('c', {n: a * b}, {}, note);
        });
        __.readDocument('d', note);
        seen.push('first');
        getContext().getResponse().setBody(seen);
    };";
    assert_eq!(response(source), r#"["first",2,404,6]"#);
}

#[test]
fn a_script_may_wait_for_its_calls_as_promises() {
    let source = "async function () {
        const made = await new Promise((resolve) =>
            __.createDocument('c', {n: 1}, (_, it) => resolve(it)));
        try { await Promise.reject(7); } catch (seven) { __.response.setBody(made.n + seven); }
    }";
    assert_eq!(response(source), "8");
}

#[test]
fn whatever_is_thrown_and_not_caught_fails_the_script() {
    for (code, cause) in [
        ("throw new Error('mine')", "Error: mine"),
        ("throw {code: 7}", r#"{"code":7}"#),
        ("__.createDocument('c', {}, () => { throw 'later' })", "later"),
        ("__.createDocument('c', {}, async () => { throw 'promised' })", "promised"),
        ("__.readDocument('d')", "No such document"),
        ("try { getContext().abort(new Error('anyway')) } catch {}", "anyway"),
        ("const loop = {}; loop.loop = loop; __.response.setBody(loop)", "circular"),
        ("require('fs')", "require is not defined"),
        ("setTimeout(() => {})", "setTimeout is not defined"),
        ("import('os')", "os"),
    ] {
        let error = run_on(&engines(), &format!("function () {{ {code} }}")).unwrap_err();
        assert!(
            error.status == StatusCode::BAD_REQUEST && error.message.contains(cause),
            "{code}: {error}"
        );
    }
}

#[test]
fn a_failure_of_the_cluster_cannot_be_caught() {
    let error = run_on(&engines(), "function () { __.deleteDocument('d', () => {}) }").unwrap_err();
    assert_eq!(error.status, StatusCode::SERVICE_UNAVAILABLE);
}

#[test]
fn the_heap_and_the_stack_are_bounded() {
    for (code, cause) in [
        ("const down = () => 1 + down(); down()", "call stack"),
        ("JSON.parse('['.repeat(1e6))", "call stack"),
        (
            "let deep = []; for (let n = 0; n < 1e5; n++) deep = [deep]; __.response.setBody(deep)",
            "call stack",
        ),
        ("const all = []; for (;;) all.push(new Uint8Array(1 << 20))", "out of memory"),
        ("new ArrayBuffer(1 << 30)", "out of memory"),
        ("__.response.setBody('x'.repeat(5 << 20))", "larger than 4 MB"),
    ] {
        let error = run_on(&engines(), &format!("function () {{ {code} }}")).unwrap_err();
        assert!(error.message.contains(cause), "{code}: {error}");
    }
}

#[test]
fn a_script_leaves_nothing_for_the_next() {
    let (engines, source) = (engines(), "() => { __.response.setBody(typeof left); left = 1 }");
    for _ in 0..2 {
        assert_eq!(run_on(&engines, source).unwrap().response, "undefined".into());
    }
}

#[test]
fn calls_are_declined_once_enough_has_been_written() {
    let source = "function () {
        let accepted = 0;
        while (__.createDocument('c', {padding: 'x'.repeat(1 << 19)})) accepted++;
        console.log('%s of %s', accepted, {all: true}, 'calls');
    }";
    assert_eq!(run_on(&engines(), source).unwrap().log, r#"4 of {"all":true} calls"#);
}

#[test]
fn a_body_must_be_one_function() {
    let check = |source: &str| check_source(&engines(), source.into(), never());
    assert_eq!(check("function named() {} // A comment"), Ok(()));
    assert!(check("function () {").unwrap_err().message.contains("SyntaxError"));
    assert!(check("7").unwrap_err().message.contains("must be one function"));
}

#[test]
fn a_user_defined_function_sees_only_its_arguments() {
    let sources = [
        ("kinds", "(...all) => [...all.map((it) => typeof it), typeof getContext]"),
        ("nothing", "() => {}"),
    ];
    let sources = sources.map(|(name, source)| (name.into(), source.to_owned()));
    let engines = engines();
    let library = Library::new(&engines, sources.into(), never()).unwrap();
    let kinds = library.call("kinds", &[Json::Undefined, 1.5.into(), Json::array([])]).unwrap();
    assert_eq!(kinds.to_string(), r#"["undefined","number","object","undefined"]"#);
    assert_eq!(library.call("nothing", &[]), Ok(Json::Undefined));
}
