"""Reports on a collection: statistics, agreement, the queue, exports and health checks."""
