//! One client: it does one thing at a time, at the node of its choice, and records the outcome.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use super::connection::{Answer, Connection, Reply, without_effect};
use super::documents::DocumentClient;
use super::door::{self, Door, Errand, RowClient};
use super::statements;
use crate::operation::{
    ABSENT, Action, Key, Kind, Micros, Operation, Outcome, TaskCounters, Value,
};
use crate::{Recorder, Workload};

/// Short, so that a client of a minority asks many times during one fault.
const QUERY_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Client {
    recorder: Recorder,
    workload: Workload,
    id: u32,
    /// Decides where the next operation goes.
    pub seat: usize,
    /// Where the operation under way has gone.
    node: (u32, SocketAddr),
    query_timeout: Duration,
    connections: BTreeMap<u32, Connection>,
    pub door: Option<Door>,
    row_clients: BTreeMap<u32, Box<dyn RowClient>>,
    document_clients: BTreeMap<u32, DocumentClient>,
    /// Only a session workload carries one, and only once an operation has succeeded.
    token: Option<String>,
}

#[derive(Clone, Copy)]
enum Way {
    Sql,
    Door(Door),
    Documents,
}

impl Client {
    pub fn new(recorder: &Recorder, workload: Workload, seat: usize) -> Self {
        Self {
            recorder: recorder.clone(),
            workload,
            id: recorder.new_client(),
            seat,
            node: recorder.node_at(seat),
            query_timeout: QUERY_TIMEOUT,
            connections: BTreeMap::new(),
            door: None,
            row_clients: BTreeMap::new(),
            document_clients: BTreeMap::new(),
            token: None,
        }
    }

    /// Applies to the connections that it has yet to make.
    pub fn set_query_timeout(&mut self, query_timeout: Duration) {
        self.query_timeout = query_timeout;
    }

    pub async fn perform(&mut self, action: Action) -> Operation {
        let operation = self.attempt(action).await;
        self.recorder.record(operation.clone());
        operation
    }

    /// Like [`Self::perform`], but leaves it to the caller to record the operation.
    pub async fn attempt(&mut self, action: Action) -> Operation {
        let (phase, client) = (self.recorder.phase(), self.id);
        let way = self.way_of(action);
        let prepared = self.prepare(way).await.map_err(without_effect);
        let call_us = self.recorder.now_us();
        let answer = match prepared {
            Ok(()) => self.send(way, action, call_us).await,
            Err(failure) => Err(failure),
        };
        let (return_us, (outcome, replica)) =
            (self.recorder.now_us(), answer.unwrap_or_else(|failure| (failure, None)));

        let (workload, node) = (self.workload, self.node.0);
        let mut operation = Operation {
            workload,
            phase,
            client,
            node,
            replica,
            call_us,
            return_us,
            action,
            outcome,
        };
        if operation.is_ok()
            && !matches!(way, Way::Documents)
            && let Err(failure @ Outcome::Unexpected(_)) = self.follow_up(&mut operation).await
        {
            operation.outcome = failure;
        }
        operation
    }

    /// Runs a statement that is no part of the history.
    pub async fn run(&mut self, statement: &str) -> Answer<Reply> {
        self.take_seat().await?;
        self.connection().run(statement).await
    }

    async fn take_seat(&mut self) -> Answer<()> {
        self.node = self.recorder.node_at(self.seat);
        self.connection().ensure_open().await
    }

    fn way_of(&self, action: Action) -> Way {
        match self.door {
            _ if self.workload.uses_documents() && action != Action::Compare => Way::Documents,
            Some(door) if door::admits(self.workload, action) => Way::Door(door),
            _ => Way::Sql,
        }
    }

    /// Also gives the replica that served a read, if the answer names it.
    async fn send(
        &mut self,
        way: Way,
        action: Action,
        now_us: Micros,
    ) -> Answer<(Outcome, Option<u32>)> {
        let workload = self.workload;
        match way {
            Way::Sql => {
                let statement = statements::of_action(workload, action, now_us);
                Ok((interpret(action, self.connection().run(&statement).await?)?, None))
            }
            Way::Door(door) => {
                let expires_ms = match action {
                    Action::Lease { expires_us, .. } => {
                        statements::wall_clock_ms(expires_us, now_us)
                    }
                    _ => 0,
                };
                let errand = Errand { table: statements::table(workload), action, expires_ms };
                Ok((self.row_client(door).perform(errand).await, None))
            }
            Way::Documents => {
                let token = self.token.clone();
                let told =
                    self.document_client().perform(workload, action, token.as_deref()).await?;
                self.token = Some(told.token).filter(|_| workload.has_sessions());
                Ok((told.outcome, told.replica))
            }
        }
    }

    async fn prepare(&mut self, way: Way) -> Answer<()> {
        self.node = self.recorder.node_at(self.seat);
        match way {
            Way::Door(door) => return self.row_client(door).ensure_open().await,
            Way::Documents => return self.document_client().ensure_open().await,
            Way::Sql => {}
        }
        self.take_seat().await?;
        if let Some(token) = self.token.as_ref().filter(|_| self.workload == Workload::Session) {
            let literal = mysql_async::Value::from(token).as_sql(false);
            self.connection().run(&format!("SET @@session_token = {literal}")).await?;
        }
        Ok(())
    }

    /// Asks for the new token, and for the replica that a bounded read must not go back on.
    async fn follow_up(&mut self, operation: &mut Operation) -> Answer<()> {
        if self.workload == Workload::Session {
            let token = self.connection().run("SELECT @@session_token").await;
            // Without a token that covers this operation, nothing more is owed to the session.
            let token = token.and_then(Reply::only_row);
            self.token = Some(token.inspect_err(|_| self.id = self.recorder.new_client())?);
        }
        if matches!(operation.kind(), Kind::Read(level) if level.is_bounded()) {
            let status = self.connection().run("SHOW STATUS LIKE 'Last_read_node'").await?;
            operation.replica = Some(status.only_row::<(String, u32)>()?.1);
        }
        Ok(())
    }

    fn row_client(&mut self, door: Door) -> &mut dyn RowClient {
        let (node, address) = self.node;
        &mut **self.row_clients.entry(node).or_insert_with(|| door(address, self.query_timeout))
    }

    fn document_client(&mut self) -> &mut DocumentClient {
        let (node, address) = self.node;
        self.document_clients
            .entry(node)
            .or_insert_with(|| DocumentClient::new(address, self.query_timeout))
    }

    fn connection(&mut self) -> &mut Connection {
        let (node, address) = self.node;
        let hides_expired_rows = self.workload == Workload::Ttl;
        let new = || Connection::new(address, self.query_timeout, hides_expired_rows);
        self.connections.entry(node).or_insert_with(new)
    }
}

fn interpret(action: Action, reply: Reply) -> Answer<Outcome> {
    Ok(match action {
        Action::Read { key, .. } => match reply.rows::<(Key, Value)>()?[..] {
            [] => Outcome::Value(ABSENT),
            [(found, value)] if found == key => Outcome::Value(value),
            ref rows => Outcome::Unexpected(format!("a read of key {key} returned {rows:?}")),
        },
        Action::Scan { .. } => {
            let mut rows = reply.rows::<(Key, Value)>()?;
            rows.sort_unstable();
            match rows.array_windows().find(|[a, b]| a.0 == b.0) {
                Some([(key, _), _]) => Outcome::Unexpected(format!("a scan had key {key} twice")),
                None => Outcome::Rows(rows),
            }
        }
        Action::Swap { .. } if reply.affected == 0 => Outcome::Mismatch,
        Action::Tally => {
            let mut tasks = BTreeMap::<u64, TaskCounters>::new();
            for (task, deleted, scanned) in reply.rows::<(u64, u64, u64)>()? {
                let total = tasks.entry(task).or_default();
                (total.deleted, total.scanned) = (total.deleted + deleted, total.scanned + scanned);
            }
            Outcome::Tasks(tasks.into_values().collect())
        }
        Action::Compare => {
            let rows = reply.rows::<(String, String, String, String)>()?;
            let messages: Vec<_> = rows.into_iter().map(|(.., message)| message).collect();
            if messages == ["OK"] { Outcome::Done } else { Outcome::Differences(messages) }
        }
        _ => Outcome::Done,
    })
}
