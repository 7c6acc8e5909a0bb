//! Tests of whole tablets, in memory. Every request goes through its encoding, as a real one does.

mod access_path;
mod expressions;
mod formats;
mod harness;
mod random;
mod reads;
mod sweep_model;
mod sweeps;
mod visibility;
mod work;
mod writes;
