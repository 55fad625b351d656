"""The hosting process: its lifecycle, logs, metrics, health checks and backups."""
