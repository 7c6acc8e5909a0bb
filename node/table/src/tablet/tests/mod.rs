//! Tests of whole tablets, in memory. Every request goes through its encoding, as a real one does.

mod access_path;
mod alterations;
mod column_model;
mod documents;
mod expressions;
mod formats;
mod harness;
mod index_model;
mod outlook;
mod random;
mod reads;
mod replica;
mod sweep_model;
mod sweeps;
mod transfers;
mod visibility;
mod work;
mod writes;
