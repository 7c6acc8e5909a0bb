//! The `ebb` binary, run as a user runs it. These are one test binary, so that they link once.

mod cluster;
mod console;
mod demo;
mod faults;
mod http;
mod links;
mod passwords;
mod reference;
mod resize;
mod sandbox;
mod shell;
mod start;
mod tls;
mod watching;
