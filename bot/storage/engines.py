"""Creates SQLite and PostgreSQL engines, and describes their errors without quoting any data."""

import asyncio
import logging
import os
import sqlite3
import traceback
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from bot.core.errors import OperatorError
from bot.storage import postgres

MEMORY = ":memory:"
LOCK_TIMEOUT_MS = 1500
QUERY_TIMEOUT_SECONDS = 15

LOCKED = "another program has locked it; close that program"
DISK_FULL = "its disk is full; free some space"
RESTORE_ADVICE = "restore a backup with `durakdos restore`"
DAMAGED = f"it is damaged; {RESTORE_ADVICE}"
TABLE_MISSING = f"one of its tables is missing; {RESTORE_ADVICE}"
_UNREACHABLE = "the server cannot be reached; check that it runs, and the URL's host and port"
_NOT_WRITABLE = "it cannot be opened for writing; check the permissions of the file and its folder"
_SQLITE_CAUSES = {
    sqlite3.SQLITE_BUSY: LOCKED,
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_CANTOPEN: _NOT_WRITABLE,
    sqlite3.SQLITE_READONLY: _NOT_WRITABLE,
    sqlite3.SQLITE_IOERR: "its disk failed a read or a write; check the disk and its free space",
    sqlite3.SQLITE_NOTADB: (
        f"it is damaged, or is not a SQLite database; name another file, or {RESTORE_ADVICE}"
    ),
}
_POSTGRES_CAUSES = {
    "55P03": LOCKED,
    "53100": DISK_FULL,
    "XX001": DAMAGED,
    "XX002": DAMAGED,
    "58P01": DAMAGED,
    "42P01": TABLE_MISSING,
    "28000": postgres.LOGIN_FAILED,
    "28P01": postgres.LOGIN_FAILED,
    "08003": _UNREACHABLE,
    "57P01": _UNREACHABLE,
    "57P03": "the server is starting or stopping; try again shortly",
    "3D000": postgres.NO_DATABASE,
    "26000": postgres.UNSUPPORTED_POOL_MODE,
    "42P05": postgres.UNSUPPORTED_POOL_MODE,
    "42501": "the user lacks a privilege; make it the database's owner",
    "25006": "the server is read-only; name the primary server",
    "42P07": "it holds another program's tables; name an empty database",
}


def is_postgres(database: str) -> bool:
    return database.lower().startswith(("postgresql://", "postgres://"))


def get_sqlite_path(database: str) -> Path | None:
    if database == MEMORY or is_postgres(database):
        return None
    if "://" in database:
        raise OperatorError("The database must be a file's path or a postgresql:// URL.")
    return Path(database).expanduser()


def redact_url(database: str) -> str:
    """Return `database` without its user, password or options, for use in messages."""
    if not is_postgres(database):
        return database
    with suppress(ValueError):
        url = urlsplit(database)
        # An unescaped / ? or # in a password would make part of it look like the host.
        if "@" not in url.path + url.query + url.fragment:
            return f"postgresql://{url.netloc.rpartition('@')[2]}{url.path}"
    return "postgresql://…"


def create_private_file(file: Path) -> None:
    """Create the new, empty `file` with mode 0600, because it will hold the deals of live games."""
    os.close(os.open(file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def check_parent_directory(file: Path) -> None:
    if file.is_dir():
        raise OperatorError(f"{file} is a folder; name a file in it.")
    if not file.parent.is_dir():
        raise OperatorError(
            f"The folder of {file} does not exist; create it, or name another file."
        )


class _SqliteConnection(sqlite3.Connection):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Otherwise one damaged row fails a whole query, with an error that quotes it.
        self.text_factory = lambda raw: raw.decode(errors="replace")
        try:
            self.executescript(
                "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
            )
        except sqlite3.Error:
            self.close()
            raise


_ENGINE_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "logging_name": "store",
    "max_overflow": 0,
}
_SQLITE_OPTIONS: dict[str, Any] = {
    "uri": True,
    "factory": _SqliteConnection,
    "timeout": LOCK_TIMEOUT_MS / 1000,
    # sqlite3 then begins a transaction along with its first write, saving a round trip.
    "isolation_level": "IMMEDIATE",
}


def build_read_uri(file: Path) -> str:
    """Return a URI for reading the SQLite `file` that leaves its directory unchanged."""
    # The last writable connection to close checkpoints a leftover WAL, while a read-only connection
    # leaves behind the empty WAL that it created.
    mode = "ro" if Path(f"{file.resolve()}-wal").exists() else "rw"
    return f"{file.resolve().as_uri()}?mode={mode}"


@asynccontextmanager
async def open_engine(
    database: str, *, read_only: bool = False, no_timeout: bool = False
) -> AsyncIterator[AsyncEngine]:
    """Open a PostgreSQL pool or one SQLite connection. `no_timeout` disables the query timeout."""
    _disable_value_logging()
    options = _ENGINE_OPTIONS
    if is_postgres(database):
        engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=lambda: postgres.connect(
                database,
                None if no_timeout else QUERY_TIMEOUT_SECONDS,
                lock_timeout=str(LOCK_TIMEOUT_MS),
            ),
            isolation_level="REPEATABLE READ" if read_only else "READ COMMITTED",
            pool_size=2 if read_only else 1,
            **options,
        )
    else:
        uri, sqlite_options = _build_sqlite_uri(database, read_only), _SQLITE_OPTIONS
        # When aiosqlite cannot connect, its thread may outlive the loop and print a traceback.
        await asyncio.to_thread(lambda: sqlite3.connect(uri, **sqlite_options).close())
        engine = create_async_engine(
            "sqlite+aiosqlite://",
            poolclass=sa.AsyncAdaptedQueuePool,
            pool_size=1,
            **options,
        )

        @sa.event.listens_for(engine.sync_engine, "do_connect")
        def set_connect_arguments(
            dialect: Any, record: Any, arguments: list[Any], keyword_arguments: dict[str, Any]
        ) -> None:
            arguments[:] = [uri]
            keyword_arguments.update(sqlite_options)

    try:
        yield engine
    finally:
        await engine.dispose()


def create_sync_engine(database: str) -> sa.Engine:
    """Create a blocking SQLite engine with one write connection, for one thread at a time."""
    _disable_value_logging()
    uri = _build_sqlite_uri(database, read_only=False)
    return sa.create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(uri, check_same_thread=False, **_SQLITE_OPTIONS),
        poolclass=sa.QueuePool,
        pool_size=1,
        **_ENGINE_OPTIONS,
    )


def _build_sqlite_uri(database: str, read_only: bool) -> str:
    file = get_sqlite_path(database)
    return (build_read_uri(file) if read_only else file.resolve().as_uri()) if file else MEMORY


def _disable_value_logging() -> None:
    """Silence the two loggers that would log bound values and fetched rows, including seeds."""
    for name in ("aiosqlite", "sqlalchemy.engine.Engine.store"):
        logging.getLogger(name).setLevel(logging.WARNING)


def begin_transaction(db: sa.Connection, *, immediate: bool = False) -> None:
    """Begin a transaction explicitly, because sqlite3 begins none for a SELECT or a CREATE."""
    if db.dialect.name == "sqlite":
        db.exec_driver_sql("BEGIN IMMEDIATE" if immediate else "BEGIN")


def is_unique_violation(error: BaseException) -> bool:
    driver_error = getattr(error, "orig", None)
    return getattr(driver_error, "sqlstate", None) == "23505" or getattr(
        driver_error, "sqlite_errorcode", 0
    ) in (
        sqlite3.SQLITE_CONSTRAINT_UNIQUE,
        sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY,
    )


def is_rolled_back(error: BaseException) -> bool:
    """Return whether a COMMIT that failed with `error` is certain to have stored nothing."""
    code = getattr(getattr(error, "orig", None), "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY)


def describe_cause(error: BaseException) -> str:
    """Describe `error` from its code alone, because drivers quote rows in their messages."""
    driver_error = getattr(error, "orig", None) or error
    if isinstance(driver_error, postgres.ConnectError):
        return str(driver_error)
    if code := getattr(driver_error, "sqlite_errorcode", 0):
        return _SQLITE_CAUSES.get(code & 0xFF, f"SQLite reported error {code}")
    if sqlstate := getattr(driver_error, "sqlstate", None):
        return _POSTGRES_CAUSES.get(sqlstate, f"PostgreSQL reported error {sqlstate}")
    if isinstance(driver_error, OSError) and driver_error.filename:
        return f"{driver_error.filename}: {driver_error.strerror}"
    if isinstance(driver_error, OSError) or getattr(error, "connection_invalidated", False):
        return _UNREACHABLE
    frames = traceback.extract_tb(error.__traceback__)
    storage_frames = [
        frame for frame in frames if Path(frame.filename).parent == Path(__file__).parent
    ]
    location = (
        f" in {storage_frames[-1].name}, line {storage_frames[-1].lineno}" if storage_frames else ""
    )
    return f"an unexpected {type(driver_error).__name__}{location}"


@contextmanager
def translate_errors(database: str, prefix: str = "Cannot use the database") -> Iterator[None]:
    """Convert any exception to a one-line `OperatorError` that starts with `prefix`."""
    try:
        yield
    except OperatorError:
        raise
    except Exception as error:
        raise OperatorError(f"{prefix} {redact_url(database)}: {describe_cause(error)}.") from None
