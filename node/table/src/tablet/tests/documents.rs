//! Commits to a container: their conditions, and its index under every kind of change.

use std::collections::BTreeMap;

use fastrand::Rng;
use ttl::calendar::SECOND;
use ttl::{Fence, TaskId};

use super::harness::*;
use crate::document::layout::BODY;
use crate::document::{Step, *};
use crate::expr::Expr;
use crate::schema::{Endings, Schema};
use crate::tablet::*;
use crate::{Code, Result};

/// Of one tablet and one partition key.
pub struct Container {
    pub table: Table,
    etags: u64,
}

/// `is_lazy` is `None` for no index.
fn container_definition(is_lazy: Option<bool>) -> ContainerDefinition {
    let rules = vec![PathRule { path: Vec::new(), is_subtree: true, is_included: true }];
    let index = is_lazy.map(|is_lazy| PathIndex { is_lazy, rules });
    ContainerDefinition { tablets: 1, unique_keys: 0, lifetime: DefaultLifetime::Endless, index }
}

fn key() -> PartitionKey {
    PartitionKey(vec![7])
}

pub fn n_is(n: i64) -> Condition {
    Condition::equal(&[Step::Member("n".into())], &IndexedValue::of(&n.into()))
}

pub fn n_is_at_least(n: i64) -> Condition {
    Condition::between(&[Step::Member("n".into())], Some(&IndexedValue::of(&n.into())), None)
}

impl Container {
    pub fn new(is_lazy: Option<bool>) -> Self {
        let mut table = Table::of(Schema::of_container(&container_definition(is_lazy)).unwrap());
        table.visibility = Visibility::HideExpired;
        Self { table, etags: 0 }
    }

    pub fn put(&mut self, id: &str, body: &str, lifetime: Lifetime, expects: Expectation) -> Edit {
        self.etags += 1;
        let (rid, etag, written_s) =
            (Rid(self.etags), Etag(self.etags), self.table.context.now.0 / SECOND);
        let document =
            Document { key: key(), id: id.into(), rid, etag, written_s, body: body.into() };
        let filing = Filing { lifetime, is_indexed: true, unique: Vec::new() };
        Edit::put(&self.table.schema, &document, &filing, expects).unwrap()
    }

    pub fn command(&self, guards: Vec<Guard>, edits: Vec<Edit>) -> Command {
        Command::Commit(Commit { schema_version: self.table.schema.version, guards, edits })
    }

    fn apply(&mut self, command: &Command) -> Result<Reply> {
        self.table.tablets[0].apply(command, self.table.context.now)
    }

    fn commit(&mut self, guards: Vec<Guard>, edits: Vec<Edit>) -> Result<(), Code> {
        self.apply(&self.command(guards, edits)).map(drop).map_err(|error| error.code)
    }

    fn set(&mut self, id: &str, n: i64, lifetime: Lifetime) {
        let edit = self.put(id, &format!(r#"{{"n":{n}}}"#), lifetime, Expectation::Anything);
        self.commit(Vec::new(), vec![edit]).unwrap();
    }

    /// The documents that a search names, two to a page, and the guard of all that.
    pub fn read(&mut self, condition: Option<Condition>) -> (Vec<Document>, Guard) {
        let Stretch { keys, search, .. } =
            self.table.schema.stretches(&Scope::All, condition.as_ref()).remove(0);
        let request =
            self.table.reading(keys.clone(), Output::Rows((0..=BODY).map(Expr::Column).collect()));
        let request = ReadRequest { search: search.clone(), page_rows: Some(2), ..request };
        let rows =
            self.table.tablets[0].pages(request).unwrap().into_iter().flat_map(|page| page.rows);
        let documents = Vec::from_iter(rows.map(|row| Document::of_row(row).unwrap()));
        let guard = Guard::new(keys, search, &Vec::from_iter(documents.iter().map(|it| it.etag)));
        (documents, guard)
    }

    fn ids(&mut self, condition: Option<Condition>) -> Vec<String> {
        self.read(condition).0.into_iter().map(|document| document.id).collect()
    }
}

#[test]
fn an_edit_whose_expectation_fails_undoes_those_before_it() {
    let mut container = Container::new(Some(false));
    container.set("a", 1, Lifetime::Endless);
    container.set("expired", 1, Lifetime::Seconds(1));
    container.table.wait(1);
    for (id, expects, outcome) in [
        ("a", Expectation::Absent, Err(Code::DOCUMENT_EXISTS)),
        ("new", Expectation::Absent, Err(Code::DOCUMENT_EXISTS)),
        ("a", Expectation::Etag(Etag(9)), Err(Code::VERSION_DIFFERS)),
        ("expired", Expectation::Present, Err(Code::NOT_FOUND)),
        ("expired", Expectation::Absent, Ok(())),
    ] {
        assert_eq!(container.ids(None), ["a"]);
        let edits = [("new", Expectation::Absent), (id, expects)];
        let edits = edits.map(|(id, expects)| container.put(id, "{}", Lifetime::Endless, expects));
        assert_eq!(container.commit(Vec::new(), edits.into()), outcome, "{id}");
    }
    assert_eq!(container.table.audit(), [""; 0]);
}

#[test]
fn an_edit_is_kept_though_an_earlier_one_of_its_document_has_expired_on_the_way() {
    for is_stored in [false, true] {
        let mut container = Container::new(Some(false));
        if is_stored {
            container.set("a", 1, Lifetime::Endless);
        }
        let edits = [Lifetime::Seconds(1), Lifetime::Endless]
            .map(|lifetime| container.put("a", r#"{"n":1}"#, lifetime, Expectation::Anything));
        container.table.wait(1);
        container.commit(Vec::new(), edits.into()).unwrap();
        assert_eq!(container.ids(Some(n_is(1))), ["a"]);
        assert_eq!(container.table.audit(), [""; 0]);
    }
}

#[test]
fn a_new_lifetime_holds_while_a_new_index_is_built_and_if_that_is_abandoned() {
    let mut container = Container::new(None);
    container.set("a", 1, Lifetime::Seconds(5));
    let (table, lifetime) = (&mut container.table, DefaultLifetime::Off);
    let definition = ContainerDefinition { lifetime, ..container_definition(Some(false)) };
    let next = table.schema.redefined(&definition).unwrap();
    let (interim, endings) = table.schema.stages(&next).unwrap();
    table.wait(5);
    for schema in [interim.into(), endings.refused] {
        container.table.install(schema);
        assert_eq!(container.ids(None), ["a"]);
    }
}

#[test]
fn a_guard_fails_if_and_only_if_its_search_would_find_something_else() {
    type Change = fn(&mut Container);
    let changes: [(Change, bool); 5] = [
        (|it| it.set("other", 3, Lifetime::Endless), true),
        (|it| it.set("match", 1, Lifetime::Endless), false),
        (|it| it.set("other", 1, Lifetime::Endless), false),
        (|it| it.set("phantom", 1, Lifetime::Endless), false),
        (|it| it.table.wait(5), false),
    ];
    for (change, holds) in changes {
        let mut container = Container::new(Some(false));
        container.set("match", 1, Lifetime::Seconds(5));
        container.set("other", 2, Lifetime::Endless);
        let guard = container.read(Some(n_is(1))).1;
        change(&mut container);
        let expected = if holds { Ok(()) } else { Err(Code::READ_OUTDATED) };
        assert_eq!(container.commit(vec![guard], Vec::new()), expected);
    }
}

#[test]
fn a_lazy_write_leaves_its_entries_for_later() {
    let mut container = Container::new(Some(true));
    container.set("a", 1, Lifetime::Endless);
    assert_eq!(container.ids(Some(n_is(1))), [""; 0]);
    assert_eq!(container.apply(&Command::CatchUp), Ok(Reply::Done));
    assert_eq!(container.ids(Some(n_is(1))), ["a"]);
}

#[test]
fn a_large_document_indexes_itself_if_the_queue_is_long() {
    let mut container = Container::new(Some(true));
    let small =
        |n: u32| container.put(&n.to_string(), "{}", Lifetime::Endless, Expectation::Absent);
    let edits = (0..2000).map(small).collect();
    container.commit(Vec::new(), edits).unwrap();
    for n in [1, 2] {
        let body = format!(r#"{{"n":{n},"text":"{}"}}"#, "x".repeat(200_000));
        let edit = container.put("a", &body, Lifetime::Endless, Expectation::Anything);
        container.commit(Vec::new(), vec![edit]).unwrap();
    }
    assert_eq!(container.ids(Some(n_is(2))), ["a"]);
    while container.apply(&Command::CatchUp).unwrap() == Reply::Unfinished {}
    assert_eq!(container.table.audit(), [""; 0]);
}

#[test]
fn a_search_of_any_breadth_gets_past_a_document_and_lists_only_so_much() {
    let mut container = Container::new(Some(false));
    container.set(&"\0".repeat(1000), 1, Lifetime::Endless);
    let values = Condition::All(vec![n_is(1); 40_000]);
    let spans = Condition::Any(vec![Condition::All(vec![n_is_at_least(1)]); 40_000]);
    for (condition, examined_mib) in [(values, 64..256), (spans, 0..33)] {
        let table = &mut container.table;
        let Stretch { keys, search, .. } =
            table.schema.stretches(&Scope::All, Some(&condition)).remove(0);
        let request = ReadRequest { search, ..table.reading(keys, Output::Found) };
        let (state, now) = (table.tablets[0].state(), table.context.now);
        let outcome = read(&table.tablets[0].stored, &state, now, now, &request);
        let Ok(ReadOutcome::Page(page)) = outcome else { panic!("{outcome:?}") };
        assert_eq!(page.matched, 1);
        assert!(examined_mib.contains(&(page.examined_bytes >> 20)), "{}", page.examined_bytes);
    }
}

#[test]
fn entries_count_towards_what_one_sweep_deletes() {
    let mut container = Container::new(Some(false));
    let body = format!(r#"{{"list":{:?}}}"#, Vec::from_iter(0..400));
    for n in 0..50 {
        let id = format!("{n:1000}");
        let edit = container.put(&id, &body, Lifetime::Seconds(1), Expectation::Absent);
        container.commit(Vec::new(), vec![edit]).unwrap();
    }
    container.table.wait(1);
    let found = container.table.find(0, FIRST_TASK, batches_of(1000)).unwrap();
    assert!((1..50).contains(&found.rows), "{}", found.rows);
}

#[test]
fn the_documents_that_one_commit_deletes_must_fit_in_memory() {
    let (mut container, ids) = (Container::new(None), ["a", "b"]);
    container.table.tablets[0].machine.write_bytes_max = 10_000;
    let body = format!(r#"{{"text":"{}"}}"#, "x".repeat(6000));
    for id in ids {
        let edit = container.put(id, &body, Lifetime::Endless, Expectation::Absent);
        container.commit(Vec::new(), vec![edit]).unwrap();
    }
    let edits = ids.map(|id| Edit::delete(&key(), id, Expectation::Present));
    assert_eq!(container.commit(Vec::new(), edits.into()), Err(Code::WRITE_TOO_LARGE));
}

#[test]
fn entries_count_towards_what_one_commit_may_write() {
    let mut container = Container::new(Some(false));
    container.table.tablets[0].machine.write_bytes_max = 10_000;
    let body = format!(r#"{{"list":{:?}}}"#, Vec::from_iter(0..500));
    let edit = container.put("a", &body, Lifetime::Endless, Expectation::Absent);
    assert_eq!(container.commit(Vec::new(), vec![edit]), Err(Code::WRITE_TOO_LARGE));
}

struct World {
    container: Container,
    random: Rng,
    /// Each live document's `n`, and when it expires.
    documents: BTreeMap<String, (i64, i64)>,
    build: Option<Endings>,
}

impl World {
    fn write(&mut self) {
        let mut edits = Vec::new();
        for _ in 0..self.random.u8(1..4) {
            let (id, n, seconds) = (
                self.random.char('a'..='h').to_string(),
                self.random.i64(0..4),
                self.random.u32(1..30),
            );
            if self.random.u8(..4) == 0 {
                edits.push(Edit::delete(&key(), &id, Expectation::Anything));
                self.documents.remove(&id);
            } else {
                let body = format!(r#"{{"n":{n},"list":[{n},{seconds},{n}]}}"#);
                edits.push(self.container.put(
                    &id,
                    &body,
                    Lifetime::Seconds(seconds),
                    Expectation::Anything,
                ));
                self.documents.insert(
                    id,
                    (n, self.container.table.context.now.0 + i64::from(seconds) * SECOND),
                );
            }
        }
        self.container.commit(Vec::new(), edits).unwrap();
    }

    /// Begins a change of mode, or takes a step of one.
    fn redefine(&mut self) {
        let table = &mut self.container.table;
        if let Some(endings) = self.build.take() {
            match table.step(0).unwrap() {
                Reply::Unfinished => self.build = Some(endings),
                _ => table.work_off(endings.proved).unwrap(),
            }
            return;
        }
        let mode = [None, Some(false), Some(true)][self.random.usize(..3)];
        match table.schema.redefined(&container_definition(mode)) {
            Some(next) if next.is_building() => {
                let (interim, endings) = table.schema.stages(&next).unwrap();
                table.install(interim.into());
                self.build = Some(endings);
            }
            Some(next) => table.work_off(next.into()).unwrap(),
            None => {}
        }
    }

    /// Whether there was an index to hold to its word.
    fn check(&mut self) -> bool {
        let now = self.container.table.context.now.0;
        self.documents.retain(|_, (_, expiry)| *expiry > now);
        assert_eq!(self.container.ids(None), Vec::from_iter(self.documents.keys().cloned()));
        assert_eq!(self.container.table.audit(), [""; 0]);
        let tablet = &mut self.container.table.tablets[0];
        let state = tablet.state();
        let is_lagging = !lagging_indexes(&tablet.stored, &state).unwrap().is_empty();
        if is_lagging || self.container.table.schema.ready_path_index().is_none() {
            return false;
        }
        for (condition, matches) in [
            (n_is(1), 1..2),
            (Condition::Any(vec![n_is(0), n_is(1)]), 0..2),
            (
                Condition::All(vec![
                    n_is_at_least(1),
                    Condition::Any(vec![n_is(0), n_is_at_least(2)]),
                ]),
                2..4,
            ),
        ] {
            let expected = self.documents.iter().filter(|(_, (n, _))| matches.contains(n));
            assert_eq!(
                self.container.ids(Some(condition)),
                Vec::from_iter(expected.map(|it| it.0.clone()))
            );
        }
        true
    }
}

#[test]
fn an_index_names_just_the_matches_through_writes_sweeps_and_changes_of_mode() {
    let mut searched = 0;
    for seed in 0..20 {
        let (container, random) = (Container::new(Some(seed % 2 == 0)), Rng::with_seed(seed));
        let mut world = World { container, random, documents: BTreeMap::new(), build: None };
        world.container.table.tablets[0].machine.step_rows = 2;
        for turn in 1..100 {
            match world.random.u8(..10) {
                0 => world.container.table.wait(4),
                1 => {
                    _ = world
                        .container
                        .table
                        .run_task(Fence { task: TaskId(turn), ..FIRST_TASK }, batches_of(3))
                }
                2 | 3 => _ = world.container.apply(&Command::CatchUp).unwrap(),
                4 | 5 => world.redefine(),
                _ => world.write(),
            }
            searched += u32::from(world.check());
        }
    }
    assert!(searched > 500, "{searched}");
}
