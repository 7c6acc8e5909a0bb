//! What clients send.

use super::encoding::{Blob, Decoded, Input, Wire, numbered, put_record, record};
use super::obj::Obj;

record! {
    Login {
        method: u8 = 1,
        client_type: u8 = 2,
        client_version: u8 = 1,
        reserved: u8,
        capabilities: i32,
        packet_bytes_max: i32,
        spare: (i32, i64),
        tenant: String,
        /// In proxy mode, the whole of `user@tenant#cluster`.
        user: String,
        /// MySQL's native-password answer to `scramble`. Empty for an empty password.
        secret: Blob,
        scramble: Blob,
        database: String,
        lifetime_us: i64,
    }
}

numbered! {
    OperationType(u8) {
        GET = 0,
        INSERT = 1,
        DELETE = 2,
        UPDATE = 3,
        INSERT_OR_UPDATE = 4,
        REPLACE = 5,
        INCREMENT = 6,
        APPEND = 7,
    }
}

numbered! {
    EntityType(u8) {
        HBASE = 2,
    }
}

numbered! {
    ReadLevel(u8) {
        STRONG = 0,
        WEAK = 1,
    }
}

/// Where a client's routing tables sent a request, or 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tablet(pub i64);

impl Wire for Tablet {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.0.to_be_bytes());
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        input.array().map(i64::from_be_bytes).map(Self)
    }
}

record! {
    Entity {
        /// The primary key's values, in its order.
        key: Vec<Obj>,
        properties: Vec<(String, Obj)>,
    }
}

record! {
    Operation {
        kind: OperationType,
        entity: Entity,
    }
}

record! {
    Operations {
        list: Vec<Operation>,
        /// Whether they only read, are of one type, and name the same columns. Nothing heeds them.
        hints: (bool, (bool, bool)),
    }
}

/// Among the `flags` of an [`Execute`] or a [`Batch`].
pub const RETURN_KEY: u8 = 1;

record! {
    Execute {
        credential: Blob,
        table: String,
        table_id: i64,
        tablet: Tablet,
        entity_type: EntityType,
        operation: Operation,
        level: ReadLevel,
        flags: u8,
        returns_entity: bool,
        returns_affected_rows: bool = true,
    }
}

record! {
    Batch {
        credential: Blob,
        table: String,
        table_id: i64,
        entity_type: EntityType,
        operations: Operations,
        level: ReadLevel,
        flags: u8,
        returns_entity: bool,
        returns_affected_rows: bool = true,
        tablet: Tablet,
        is_atomic: bool,
    }
}

/// Its ends are compared with a key as tuples. `start` is the low one, in a reverse scan too.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub start: Vec<Obj>,
    pub end: Vec<Obj>,
    pub includes_start: bool,
    pub includes_end: bool,
}

impl Range {
    pub fn closed(start: impl Into<Vec<Obj>>, end: impl Into<Vec<Obj>>) -> Self {
        Self { start: start.into(), end: end.into(), includes_start: true, includes_end: true }
    }
}

impl Wire for Range {
    fn put(&self, out: &mut Vec<u8>) {
        let (no_table, no_flags) = (-1_i64, 0_i64);
        no_table.put(out);
        out.push(u8::from(self.includes_start) | u8::from(self.includes_end) << 1);
        self.start.put(out);
        self.end.put(out);
        no_flags.put(out);
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        let (_table, borders): (i64, u8) = input.take()?;
        let (start, end, _flags) = (input.take()?, input.take()?, input.take::<i64>()?);
        Ok(Self { start, end, includes_start: borders & 1 != 0, includes_end: borders & 2 != 0 })
    }
}

numbered! {
    /// Any but `REVERSE` is forward.
    Order(u8) {
        FORWARD = 1,
        REVERSE = 2,
    }
}

numbered! {
    AggregationType(u8) {
        MAX = 1,
        MIN = 2,
        COUNT = 3,
        SUM = 4,
        AVG = 5,
    }
}

record! {
    Aggregation {
        function: AggregationType,
        /// `*` counts rows.
        column: String,
    }
}

record! {
    /// A negative limit or size is none.
    Query {
        ranges: Vec<Range>,
        /// None is all. With aggregations, it holds a label for each.
        select: Vec<String>,
        /// It may quote any bytes.
        filter: Blob,
        limit: i32 = -1,
        offset: i32,
        order: Order = Order::FORWARD,
        index: String,
        page_rows: i32 = -1,
        page_bytes: i64 = -1,
        hbase_filter: (),
        /// If these are given, the ranges may cover just a prefix of the key.
        range_columns: Vec<String>,
        aggregations: Vec<Aggregation>,
    }
}

record! {
    QueryRequest {
        credential: Blob,
        table: String,
        table_id: i64,
        tablet: Tablet,
        entity_type: EntityType,
        level: ReadLevel,
        query: Query,
    }
}

numbered! {
    SessionStep(u8) {
        START = 0,
        NEXT = 1,
        END = 2,
        RENEW = 3,
    }
}

record! {
    /// Every step repeats the whole request.
    SessionRequest {
        request: QueryRequest,
        session: u64,
        step: SessionStep,
    }
}

// The `checks` of a [`Mutation`].
pub const CHECK_AND_EXECUTE: u64 = 1;
pub const CHECK_NOT_EXISTS: u64 = 2;
pub const FAIL_IF_CHECK_FAILS: u64 = 4;

record! {
    Mutation {
        query: Query,
        /// Exactly one.
        operations: Operations,
        /// Whether to send back the rows that matched, as they were.
        returns_rows: bool,
        checks: u64,
    }
}

record! {
    MutationRequest {
        credential: Blob,
        table: String,
        table_id: i64,
        tablet: Tablet,
        entity_type: EntityType,
        mutation: Mutation,
    }
}
