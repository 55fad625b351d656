"""Checks that a database is complete, undamaged and writable."""

import asyncio
import errno
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from bot.core.errors import OperatorError
from bot.storage import engines, migrator, schema

# Larger than the transaction of a move, so a successful probe means that moves can be saved.
PROBE_BYTES = 256 * 2**10
_NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PROGRESS_INSTRUCTION_COUNT = 100_000


async def check_database_health(database: str) -> None:
    """Raise `OperatorError`, naming the cause, if `database` is full, corrupt or lacks a table.

    The check changes nothing, and accepts a database that has not been created yet. It reads every
    row, without blocking writers.
    """
    if database == engines.MEMORY:
        return
    with engines.translate_errors(database):
        file = engines.get_sqlite_path(database)
        cause = await asyncio.to_thread(_find_file_error, file) if file else None
        if (
            not cause
            and await migrator.read_stored_version(database) == migrator.get_latest_version()
        ):
            async with (
                engines.open_engine(database, read_only=bool(file), no_timeout=True) as engine,
                engine.connect() as connection,
            ):
                cause = await connection.run_sync(_find_table_error)
    if cause:
        raise OperatorError(f"Cannot use the database {engines.redact_url(database)}: {cause}.")


def _find_file_error(file: Path) -> str | None:
    if is_disk_full(file.resolve().parent):
        return engines.DISK_FULL
    return engines.DAMAGED if file.is_file() and is_corrupt(file) else None


def _find_table_error(connection: sa.Connection) -> str | None:
    """Return the cause of a table error, if any. The caller must roll back the write probe."""
    if read_table_ids(connection).keys() != schema.metadata.tables.keys():
        return engines.TABLE_MISSING
    if connection.dialect.name == "postgresql":
        for table in schema.metadata.tables.values():
            connection.execute(sa.select(sa.func.count()).select_from(table))
        probe_write(connection)
    return None


def is_disk_full(directory: Path) -> bool:
    """Try to write PROBE_BYTES to an anonymous file. Unlike statvfs, that also detects a quota."""
    try:
        with tempfile.TemporaryFile(dir=directory) as probe:
            probe.write(bytes(PROBE_BYTES))
    except OSError as error:
        return error.errno in _NO_SPACE_ERRNOS
    return False


def is_corrupt(file: Path, cancelled: threading.Event | None = None) -> bool:
    """Run quick_check on a new connection, whose page cache cannot hide damage on disk.

    Raises sqlite3.Error if `file` cannot be read, or once `cancelled` is set.
    """
    with closing(sqlite3.connect(engines.build_read_uri(file), uri=True)) as connection:
        if cancelled:
            connection.set_progress_handler(cancelled.is_set, _PROGRESS_INSTRUCTION_COUNT)
        try:
            return bool(connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",))
        except sqlite3.DatabaseError as error:
            if engines.describe_cause(error) == engines.DAMAGED:
                return True
            raise


def read_table_ids(connection: sa.Connection) -> dict[str, int]:
    """Map each existing table of the schema to its PostgreSQL OID, or to 0 on SQLite."""
    query = "SELECT name, 0 FROM sqlite_master WHERE type = 'table'"
    if connection.dialect.name == "postgresql":
        query = "SELECT relname, oid FROM pg_class WHERE relkind = 'r' AND pg_table_is_visible(oid)"
    rows = connection.exec_driver_sql(query)
    return {name: table_id for name, table_id in rows if name in schema.metadata.tables}


def probe_write(connection: sa.Connection) -> None:
    """Allocate PROBE_BYTES in a table, and drop that table in the same transaction."""
    query = f"SELECT randomblob({PROBE_BYTES})"
    if connection.dialect.name == "postgresql":
        query = f"SELECT generate_series(1, {PROBE_BYTES // 32})"  # about 32 bytes per row
    engines.begin_transaction(connection, immediate=True)
    connection.exec_driver_sql(f"CREATE TABLE write_probe AS {query}")
    connection.exec_driver_sql("DROP TABLE write_probe")
