//! The OBKV door.

use obkv::wire::{Obj, Operation, OperationType as T, Query, ResultCode, SessionStep};

use super::*;

enum Request {
    One(T),
    Batch(&'static [T]),
    Stream,
    Session,
    Mutate(T),
}

const READERS: &str = "reader editor owner";
const EDITORS: &str = "editor owner";
const WRITERS: &str = "writer editor owner";

const CASES: &[(Request, &str)] = &[
    (Request::One(T::GET), READERS),
    (Request::One(T::INSERT), "inserter writer editor owner"),
    (Request::One(T::UPDATE), WRITERS),
    (Request::One(T::DELETE), WRITERS),
    (Request::One(T::REPLACE), WRITERS),
    (Request::One(T::INSERT_OR_UPDATE), WRITERS),
    // It returns the sum.
    (Request::One(T::INCREMENT), EDITORS),
    (Request::Batch(&[T::GET, T::GET]), READERS),
    (Request::Batch(&[T::INSERT, T::DELETE]), WRITERS),
    (Request::Batch(&[T::INSERT, T::GET]), EDITORS),
    (Request::Stream, READERS),
    (Request::Session, READERS),
    (Request::Mutate(T::UPDATE), EDITORS),
    (Request::Mutate(T::DELETE), EDITORS),
];

fn everything() -> Query {
    kv::between([Obj::Min], [Obj::Max])
}

fn operation(kind: T) -> Operation {
    kv::operation(kind, [1_i64.into()], &[("v", 1_i64.into())])
}

async fn send(client: &mut kv::Client, request: &Request) -> Result<()> {
    match *request {
        Request::One(kind) => client.execute("t", operation(kind)).await.map(drop),
        Request::Batch(kinds) => {
            client.batch("t", kinds.iter().copied().map(operation).collect(), true).await.map(drop)
        }
        Request::Stream => client.stream("t", everything()).await.map(drop),
        Request::Session => client.step("t", &everything(), 0, SessionStep::START).await.map(drop),
        Request::Mutate(kind) => {
            client.mutate("t", kv::mutation(everything(), operation(kind))).await.map(drop)
        }
    }
}

fn code<T>(result: Result<T>) -> Option<ResultCode> {
    result.err().map(|error| kv::status(&error).unwrap_or_else(|| panic!("{error:#}")).code)
}

#[tokio::test]
async fn requests_need_the_rights_that_sql_needs() -> Result<()> {
    let (cluster, mut root) = stage(1).await?;
    for user in users() {
        let login = kv_as(&cluster, &format!("{user}@test"), &password(user)).await;
        if ["nobody", "neighbour"].contains(&user) {
            assert_eq!(code(login), Some(ResultCode::NO_PRIVILEGE), "{user}");
            continue;
        }
        let mut client = login?;
        for (number, (request, allowed)) in CASES.iter().enumerate() {
            let refusal = (!is_allowed(allowed, user)).then_some(ResultCode::NO_PRIVILEGE);
            assert_eq!(code(send(&mut client, request).await), refusal, "{user}: case {number}");
            let rows = root.run("DELETE FROM t").await?;
            assert!(rows == 0 || refusal.is_none(), "{user}: refused case {number} left a row");
        }
    }
    for (user, password) in [("reader@test", ""), ("reader@test", "guess"), ("root@test", "guess")]
    {
        assert_eq!(code(kv_as(&cluster, user, password).await), Some(ResultCode::LOGIN_DENIED));
    }
    cluster.finish()
}

#[tokio::test]
async fn a_revocation_reaches_open_queries_on_other_nodes() -> Result<()> {
    let (cluster, mut root) = stage(3).await?;
    root.run("INSERT INTO t (k) VALUES (1), (2), (3)").await?;
    let mut reader = kv_as(&cluster, "reader@test", &password("reader")).await?;
    let mut editor = kv_as(&cluster, "editor@test", &password("editor")).await?;
    let query = Query { page_rows: 1, ..everything() };
    let session = reader.step("t", &query, 0, SessionStep::START).await?.session;
    let next = async |client: &mut kv::Client| {
        code(client.step("t", &query, session, SessionStep::NEXT).await)
    };
    assert_eq!(next(&mut editor).await, Some(ResultCode::UNKNOWN_SESSION));
    assert_eq!(next(&mut reader).await, None);

    root.run("REVOKE SELECT ON test.* FROM reader").await?;
    assert_eq!(next(&mut reader).await, Some(ResultCode::NO_PRIVILEGE));

    for (lock, refusal) in [("LOCK", Some(ResultCode::NO_PRIVILEGE)), ("UNLOCK", None)] {
        root.run(&format!("ALTER USER editor ACCOUNT {lock}")).await?;
        assert_eq!(code(send(&mut editor, &Request::One(T::GET)).await), refusal);
    }
    cluster.finish()
}
