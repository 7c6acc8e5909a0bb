//! Spreads a port's connections over the threads that serve them.

use std::convert::Infallible;
use std::io;

use actix::ArbiterHandle;

use crate::{Pass, Port, Socket};

impl Port {
    /// Accepts connections until it is dropped, and has the arbiters `serve` them in turn. Each
    /// future is made on its arbiter, so it need not be `Send`.
    ///
    /// # Panics
    ///
    /// If there are no arbiters.
    pub async fn spread<F>(
        mut self,
        arbiters: &[ArbiterHandle],
        serve: impl FnOnce(Socket, Pass) -> F + Clone + Send + 'static,
    ) -> Infallible
    where
        F: Future<Output = io::Result<()>> + 'static,
    {
        let mut arbiters = arbiters.iter().cycle();
        loop {
            let (arrival, serve) = (self.accept().await, serve.clone());
            let arbiter = arbiters.next().expect("connections need a thread to run on");
            arbiter.spawn_fn(move || drop(actix::spawn(arrival.attend(serve))));
        }
    }
}
