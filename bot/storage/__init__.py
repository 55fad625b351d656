"""SQLite and PostgreSQL: connections, schema, migrations, the leader lock and backups."""
