"""Token counts and the record of learned messages, in SQLite or PostgreSQL."""
