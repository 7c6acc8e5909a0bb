//! Expressions and their contexts in protobuf, for log entries and forwarded reads.

use bytes::Bytes;
use cluster_config::Timestamp;
use raftstore::StorageError;
use ttl::Zone;

use super::{Context, Expr, Function};
use crate::proto::expr as pb;
use crate::proto::expr::Node_oneof_kind as Kind;
use crate::value::Value;

fn undecodable(what: &str) -> StorageError {
    StorageError::Undecodable(what.to_owned())
}

impl Expr {
    pub(crate) fn to_proto(&self) -> pb::Expr {
        let mut nodes = Vec::new();
        self.write_nodes(&mut nodes);
        pb::Expr { nodes: nodes.into(), ..Default::default() }
    }

    fn write_nodes(&self, nodes: &mut Vec<pb::Node>) {
        self.operands().iter().for_each(|operand| operand.write_nodes(nodes));
        let kind = match self {
            Self::Literal(value) => Kind::literal(value.to_proto()),
            Self::Column(position) => Kind::column(u32::try_from(*position).unwrap_or(u32::MAX)),
            Self::Call(function, _) => Kind::function(*function as u32),
            Self::In(_) => Kind::in_list(true),
        };
        let operands = self.operands().len() as u32;
        nodes.push(pb::Node { kind: Some(kind), operands, ..Default::default() });
    }

    pub(crate) fn from_proto(expr: pb::Expr) -> Result<Self, StorageError> {
        let malformed = || undecodable("expression");
        let mut stack = Vec::new();
        for node in expr.nodes.into_vec() {
            let first = stack.len().checked_sub(node.operands as usize).ok_or_else(malformed)?;
            let mut operands = stack.drain(first..);
            let expr = match node.kind.ok_or_else(malformed)? {
                Kind::literal(value) => Self::Literal(Value::from_proto(value)?),
                Kind::column(position) => Self::Column(position as usize),
                Kind::function(number) => {
                    let function = Function::numbered(number).ok_or_else(malformed)?;
                    Self::Call(function, operands.by_ref().collect())
                }
                Kind::in_list(_) => operands.next().ok_or_else(malformed)?.in_list(&mut operands),
            };
            drop(operands);
            stack.push(expr);
        }
        stack.pop().filter(|_| stack.is_empty()).ok_or_else(malformed)
    }
}

impl Context {
    /// A named zone takes its rules along, since another node's may differ. UTC takes no room.
    pub(crate) fn to_proto(&self) -> pb::Context {
        let zone = Some(self.zone.name()).filter(|name| !matches!(*name, "UTC" | "+00:00"));
        pb::Context {
            now_us: self.now.0,
            zone: zone.unwrap_or_default().to_owned(),
            zone_rules: Bytes::copy_from_slice(self.zone.rules()),
            seed: self.next_seed().map_or(Bytes::new(), |seed| seed.to_le_bytes().to_vec().into()),
            ..Default::default()
        }
    }

    /// Reuses `recent` if that is the zone, to save parsing its rules again.
    pub(crate) fn from_proto(context: &pb::Context, recent: &Zone) -> Result<Self, StorageError> {
        let zone = match context.zone.as_str() {
            "" => Zone::utc(),
            name if name == recent.name() && context.zone_rules == recent.rules() => recent.clone(),
            name => Zone::with_rules(name, &context.zone_rules).map_err(|_| undecodable("zone"))?,
        };
        let unseeded = Self::new(zone, Timestamp(context.now_us));
        Ok(match context.seed[..].try_into() {
            Ok(seed) => unseeded.with_seed(u128::from_le_bytes(seed)),
            Err(_) => unseeded,
        })
    }
}
