//! Which nodes hold which replicas.
