//! SQL against one node in this process, over the real protocol.

#![cfg(test)]

#[macro_use]
mod story;

mod arbitrary;
mod connections;
mod large;
mod limits;
mod load;
mod node;
mod protocol;
mod queries;
mod raw;
mod recorded;
mod tables;
mod values;
