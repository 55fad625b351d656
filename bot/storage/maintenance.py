"""Operator tasks on a whole database: backup, copy and inspection."""

import asyncio
import os
import sqlite3
import tempfile
from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.core.errors import OperatorError
from bot.storage import engines, files, leader_lock, migrator, postgres, schema
from bot.storage.snapshot import (
    DIGESTS_TABLE,
    copy_backup,
    create_atomically,
    verify_integrity,
    write_snapshot,
)

_BATCH_SIZE = 2000


async def write_backup(database: str, file: str | Path) -> None:
    """Write a verified snapshot of `database` to the new SQLite `file`. Raises `OperatorError`."""
    with engines.translate_errors(database, f"Cannot write {file} from the database"):
        version = await require_schema_version(database)
        if source := engines.get_sqlite_path(database):
            await asyncio.to_thread(write_snapshot, source, Path(file), verify=True)
        else:
            with create_atomically(Path(file)) as temporary_file:
                await copy_rows(
                    database,
                    str(temporary_file),
                    lambda db: migrator.upgrade_schema(db, str(temporary_file), version),
                )
                await asyncio.to_thread(verify_integrity, temporary_file)


async def stage_copy(source: str, staged_file: Path) -> None:
    """Write a verified copy of `source`, migrated to the newest schema, to `staged_file`."""
    if file := engines.get_sqlite_path(source):
        with engines.translate_errors(source, "Cannot make a working copy of"):
            await asyncio.to_thread(_copy_and_check, file, staged_file)
    else:
        await write_backup(source, staged_file)
    with engines.translate_errors(source, "Cannot migrate a copy of"):
        await migrator.apply_migrations(str(staged_file))


def _copy_and_check(source: Path, staged_file: Path) -> None:
    try:
        copy_backup(source, staged_file)
        with files.connect_read_only(staged_file) as db:
            if not migrator.read_version(db, str(source)):
                raise OperatorError(
                    f"There is no durakdos database at {source}: the file is empty."
                )
            is_intact = db.scalar(sa.text("PRAGMA integrity_check(1)")) == "ok"
    except (sqlite3.DatabaseError, sa.exc.DatabaseError) as error:
        error_code = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) & 0xFF
        if error_code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        is_intact = False
    if not is_intact:
        raise OperatorError(f"{source} is damaged, or is not a SQLite database.")


async def copy_database(source: str, target: str) -> None:
    """Copy `source`, of any schema version, into an empty `target` atomically.

    Raises `OperatorError` on failure.
    """
    with engines.translate_errors(source):
        version = await require_schema_version(source)
    if target == engines.MEMORY:
        raise OperatorError("A copy in memory would be lost at once; name a file or a URL.")

    def require_empty(db: sa.Connection) -> None:
        migrator.upgrade_schema(db, target)
        for table in schema.metadata.sorted_tables:
            if db.execute(sa.select(table).limit(1)).first():
                raise OperatorError(
                    f"The database {engines.redact_url(target)} is not empty; name a new one."
                )

    with engines.translate_errors(target):
        if 0 < await migrator.read_stored_version(target) < migrator.get_latest_version():
            raise OperatorError(
                f"The database {engines.redact_url(target)} is not empty; name a new one."
            )
        if await leader_lock.is_locked(target):
            raise OperatorError(
                f"A bot is hosting {engines.redact_url(target)}; name a new database."
            )
        await migrator.prepare_database(target)
    target_file = engines.get_sqlite_path(target)
    with engines.translate_errors(target, f"Cannot copy {engines.redact_url(source)} to"):
        if version == migrator.get_latest_version():
            await copy_rows(source, target, require_empty)
        else:
            with tempfile.TemporaryDirectory(dir=target_file and target_file.parent) as directory:
                staged_file = Path(directory, "staged.db")
                await stage_copy(source, staged_file)
                await copy_rows(str(staged_file), target, require_empty)
        if target_file:
            files.inherit_owner(target_file, target_file.parent)
        else:
            await analyze_tables(target)


async def inspect_database(database: str) -> str:
    """Return a one-line health summary without modifying `database`. Raises `OperatorError`."""
    if database == engines.MEMORY:
        return "in memory: nothing is kept after a restart"
    name = engines.redact_url(database)
    with engines.translate_errors(database):
        if file := engines.get_sqlite_path(database):
            _check_writable(file)
        else:
            await postgres.require_dedicated_session(database)
        version = await migrator.read_stored_version(database)
        if not version and file:
            return f"{name}: new; it will be set up at the first start"
        async with (
            engines.open_engine(database, read_only=True, no_timeout=True) as engine,
            engine.connect() as db,
        ):
            return f"{name}: {await db.run_sync(_describe_health, name, version)}"


def _describe_health(db: sa.Connection, name: str, version: int) -> str:
    if not version:
        if not db.scalar(sa.text("SELECT has_schema_privilege(current_schema(), 'CREATE')")):
            raise OperatorError(f"The user cannot create tables in {name}; make it the owner.")
        return "new; it will be set up at the first start"
    if db.dialect.name == "sqlite" and db.scalar(sa.text("PRAGMA quick_check(1)")) != "ok":
        raise OperatorError(f"The database {name} is damaged; restore a backup.")
    if version < migrator.get_latest_version():
        return (
            f"schema {version}; it will be migrated to {migrator.get_latest_version()} at the next"
            " start"
        )
    queries = {
        "people": sa.select(schema.people).where(schema.people.c.account.is_not(None)),
        "open tables": sa.select(schema.tables).where(schema.tables.c.spot.is_not(None)),
        "tables set aside": sa.select(schema.tables).where(schema.tables.c.aside),
        "finished games": sa.select(schema.games),
    }
    row_counts = (
        f"{label} {db.scalar(sa.select(sa.func.count()).select_from(query.subquery())):,}"
        for label, query in queries.items()
    )
    return ", ".join((f"schema {version}", *row_counts))


def _check_writable(file: Path) -> None:
    engines.check_parent_directory(file)
    for path in (file.parent, file):
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            raise OperatorError(
                f"This user cannot write to {path.resolve()}; change its owner or mode."
            )


async def require_schema_version(database: str) -> int:
    """Return the schema version of `database`. Raises `OperatorError` if it does not exist."""
    version = await migrator.read_stored_version(database)
    if not version:
        raise OperatorError(
            f"There is no durakdos database at {engines.redact_url(database)}; check `database` in"
            " the config."
        )
    return version


async def copy_rows(
    source: str, target: str, prepare_target: Callable[[sa.Connection], None]
) -> None:
    """Copy a snapshot of `source` in one transaction of `target`.

    `prepare_target` runs first in that transaction, and must leave empty tables with the schema
    version of `source`.
    """
    async with (
        engines.open_engine(source, read_only=True, no_timeout=True) as source_engine,
        engines.open_engine(target, no_timeout=True) as target_engine,
        source_engine.connect() as reader,
        target_engine.begin() as writer,
    ):
        await reader.run_sync(engines.begin_transaction)
        version = await reader.run_sync(migrator.read_version, source)
        await writer.run_sync(prepare_target)
        if version != await writer.run_sync(migrator.read_version, target):
            raise OperatorError(
                f"{engines.redact_url(source)} was migrated during the copy; try again."
            )
        metadata = schema.metadata
        if version < migrator.get_latest_version():
            metadata = sa.MetaData()
            await writer.run_sync(metadata.reflect)
        for table in metadata.sorted_tables:
            if table.name in (DIGESTS_TABLE, migrator.VERSION_TABLE):
                continue
            async with reader.stream(sa.select(table)) as rows:
                async for batch in rows.mappings().partitions(_BATCH_SIZE):
                    await writer.execute(table.insert(), [dict(row) for row in batch])
            await _sync_sequence(writer, table)


async def _sync_sequence(db: AsyncConnection, table: sa.Table) -> None:
    """Set the PostgreSQL sequence of `table` to its highest id; explicit ids do not advance it."""
    column = table.autoincrement_column
    if column is not None and db.dialect.name == "postgresql":
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        await db.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))


async def analyze_tables(database: str) -> None:
    """Run VACUUM ANALYZE, because PostgreSQL has no planner statistics after a bulk load."""
    async with engines.open_engine(database, no_timeout=True) as engine, engine.connect() as db:
        await db.execution_options(isolation_level="AUTOCOMMIT")
        await db.exec_driver_sql("SET lock_timeout = 0")  # autovacuum may hold the lock
        await db.exec_driver_sql(f"VACUUM ANALYZE {', '.join(schema.metadata.tables)}")
