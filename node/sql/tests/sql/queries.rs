//! Reading and writing rows.

stories!(queries, writes);
