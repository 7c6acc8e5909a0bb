//! Tables and their TTL.

stories!(alterations, constraints, definitions, dumped_tables, indexes, ttl);
