//! SQL against one node in this process, over the real protocol.

#![cfg(test)]

#[macro_use]
mod story;

mod large;
mod load;
mod node;
mod protocol;
mod queries;
mod tables;
mod values;
