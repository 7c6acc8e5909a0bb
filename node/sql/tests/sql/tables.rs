//! Tables and their TTL.

stories!(definitions, ttl);
