"""Reads a database's schema version, and applies migrations."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from bot.core.errors import OperatorError
from bot.storage import engines, files

VERSION_TABLE = "schema_version"
_MIGRATION_LOCK_KEY = int.from_bytes(b"durakmig")


@cache
def load_scripts() -> ScriptDirectory:
    """Load the migrations. Revisions count up from "1", and each `upgrade` receives `op`."""
    return ScriptDirectory(str(Path(__file__).parent / "migrations"))


def get_latest_version() -> int:
    return int(load_scripts().get_current_head() or 0)


def create_context(db: sa.Connection) -> MigrationContext:
    logging.getLogger("alembic").setLevel(logging.WARNING)
    return MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})


def read_version(db: sa.Connection, database: str) -> int:
    """Return the schema version, or 0 for an empty database.

    Raises `OperatorError` if the schema is newer than this program, or belongs to another program.
    """
    version = int(create_context(db).get_current_revision() or 0)
    if version > get_latest_version():
        raise OperatorError(
            f"The database {engines.redact_url(database)} is from a newer durakdos (schema "
            f"{version};"
            f" this one reads up to {get_latest_version()}); upgrade durakdos, or restore an"
            " older backup."
        )
    if not version and db.dialect.name == "sqlite" and sa.inspect(db).get_table_names():
        raise OperatorError(
            f"The database {database} belongs to another program; name another file."
        )
    return version


async def read_stored_version(database: str) -> int:
    """Return the schema version of `database` without creating or modifying it."""
    file = engines.get_sqlite_path(database)
    # Opening a 0-byte file would make SQLite delete the WAL beside it.
    if file and not files.has_content(file):
        return 0
    async with engines.open_engine(database, read_only=True) as engine, engine.connect() as db:
        return await db.run_sync(read_version, database)


def upgrade_schema(db: sa.Connection, database: str, target_version: int | None = None) -> None:
    """Migrate to `target_version`, by default the newest, in a transaction the caller commits."""
    engines.begin_transaction(db, immediate=True)
    if db.dialect.name == "postgresql":
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK_KEY)))
    context = create_context(db)
    for revision in range(
        read_version(db, database) + 1, (target_version or get_latest_version()) + 1
    ):
        load_scripts().get_revision(str(revision)).module.upgrade(Operations(context))
        context.stamp(load_scripts(), str(revision))


async def prepare_database(database: str) -> None:
    """Create `database` if it is new. An older one needs `startup.migrate_database` first."""
    file = engines.get_sqlite_path(database)
    if file:
        engines.check_parent_directory(file)
    version = await read_stored_version(database)
    if 0 < version < get_latest_version():
        raise OperatorError(
            f"The database {engines.redact_url(database)} has schema {version}, not "
            f"{get_latest_version()}; start the"
            " bot on it to migrate it."
        )
    if file:
        with suppress(FileExistsError):
            engines.create_private_file(file)
        async with engines.open_engine(database, no_timeout=True) as engine, engine.connect() as db:
            await db.exec_driver_sql("PRAGMA journal_mode = WAL")
    if not version:
        await apply_migrations(database)


async def apply_migrations(database: str) -> None:
    """Migrate without a lock or a backup; the caller has both, or `database` is new or a copy."""
    async with engines.open_engine(database, no_timeout=True) as engine, engine.connect() as db:
        if engines.get_sqlite_path(database):
            # Altering a SQLite table drops and recreates it, which must not cascade.
            await db.exec_driver_sql("PRAGMA foreign_keys = OFF")
        await db.run_sync(upgrade_schema, database)
        await db.commit()
