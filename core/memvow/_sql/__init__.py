"""The reference provider, on SQLite and PostgreSQL."""
