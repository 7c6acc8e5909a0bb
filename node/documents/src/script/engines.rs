//! A node's engine processes. Each is started when none is idle, and killed if it is late.

use std::io::{self, BufReader, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use actix_web::http::StatusCode;
use parking_lot::Mutex;
use table::cluster::Deadline;

use super::wire::{self, Order, Report};
use crate::error::{Error, Result};

/// Given this argument, the node's own program must call [`run_engine`](super::run_engine).
pub const ENGINE_COMMAND: &str = "script-engine";
/// It is this program even after an upgrade has replaced the file.
const OWN_PROGRAM: &str = "/proc/self/exe";

/// There are as many as have ever been in use at once, which the workers' lanes bound.
#[derive(Default)]
pub struct Engines {
    idle: Mutex<Vec<Engine>>,
}

struct Engine {
    socket: BufReader<UnixStream>,
    /// `None` in tests, which serve the socket from a thread.
    process: Option<Child>,
}

/// The use of one engine, which goes back if it is left between scripts.
pub struct Lease<'a> {
    engines: &'a Engines,
    engine: Option<Engine>,
    is_between_scripts: bool,
}

impl Engines {
    pub fn lease(&self) -> Result<Lease<'_>> {
        let idle = std::iter::from_fn(|| self.idle.lock().pop()).find_map(Engine::if_alive);
        let engine = idle.map_or_else(Engine::start, Ok).map_err(|error| {
            Error::new(
                StatusCode::SERVICE_UNAVAILABLE,
                format!("No script engine can start: {error}"),
            )
        })?;
        Ok(Lease { engines: self, engine: Some(engine), is_between_scripts: true })
    }

    #[cfg(test)]
    pub fn with_one_at(socket: UnixStream) -> Self {
        Self { idle: Mutex::new(vec![Engine { socket: BufReader::new(socket), process: None }]) }
    }
}

impl Engine {
    fn start() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let program = if Path::new(OWN_PROGRAM).exists() {
            OWN_PROGRAM.into()
        } else {
            std::env::current_exe()?
        };
        let mut command = Command::new(program);
        // Scripts see UTC, whatever the host's zone.
        command
            .arg(ENGINE_COMMAND)
            .env("TZ", "UTC")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null());
        Ok(Self { socket: BufReader::new(ours), process: Some(command.spawn()?) })
    }

    fn if_alive(mut self) -> Option<Self> {
        self.process.as_mut().is_none_or(|it| matches!(it.try_wait(), Ok(None))).then_some(self)
    }

    fn exchange(&mut self, order: &Order, deadline: Deadline) -> io::Result<Report> {
        let (socket, patience) =
            (self.socket.get_ref(), deadline.saturating_duration_since(Deadline::now()));
        if patience.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
        socket.set_write_timeout(Some(patience))?;
        socket.set_read_timeout(Some(patience))?;
        wire::send(socket, order)?;
        wire::receive(&mut self.socket)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

impl Lease<'_> {
    /// Never a throw, which becomes the error.
    pub fn exchange(&mut self, order: &Order, deadline: Deadline) -> Result<Report> {
        let report = self
            .engine
            .as_mut()
            .map_or(Err(ErrorKind::BrokenPipe.into()), |it| it.exchange(order, deadline));
        self.is_between_scripts = matches!(report, Ok(Report::Done(_) | Report::Threw(_)));
        match report {
            Ok(Report::Threw(thrown)) => Err(Error::bad(format!("The script failed: {thrown}"))),
            Ok(report) => Ok(report),
            Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) => {
                let message = "The script ran out of time, and nothing that it wrote was kept";
                Err(Error::new(StatusCode::REQUEST_TIMEOUT, message))
            }
            Err(_) => {
                let message = "The script's engine ended, and nothing that it wrote was kept";
                Err(Error::new(StatusCode::INTERNAL_SERVER_ERROR, message))
            }
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let engine = self.engine.take().filter(|_| self.is_between_scripts);
        self.engines.idle.lock().extend(engine);
    }
}
