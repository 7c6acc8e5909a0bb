//! What an HTTP handler is told of its connection.

use crate::Pass;

/// The connection that a request has come by.
pub struct Origin {
    pub pass: Pass,
    pub has_tls: bool,
    /// The node requires TLS of it, and it has none.
    pub misses_tls: bool,
}

impl Origin {
    /// Call for each request that has shown who sends it. The error is the words of a refusal.
    pub fn admit(&self) -> Result<(), &'static str> {
        match self.pass.is_admitted() || self.pass.admit().is_ok() {
            true => Ok(()),
            false => Err("The node has too many connections: see its max_connections"),
        }
    }

    /// Call before looking at any secret. The error is the words of a refusal.
    pub fn check_tls(&self) -> Result<(), &'static str> {
        let refusal =
            "Requests from other machines must use HTTPS while this node's require_tls is on";
        if self.misses_tls { Err(refusal) } else { Ok(()) }
    }
}
