//! SQL against one node in this process, over the real protocol.

#![cfg(test)]

mod large;
mod node;
mod protocol;
mod story;
