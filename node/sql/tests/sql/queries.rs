//! Reading and writing rows.

mod bulk;
mod paths;

stories!(explain, inserts, queries, writes);
