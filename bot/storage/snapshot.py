"""Writes backup files atomically, never overwriting an existing file."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bot.core.errors import OperatorError
from bot.storage import engines, files

# Copies omit this table's rows, because the message digests would be stale after a restore.
DIGESTS_TABLE = "shown"


@contextmanager
def create_atomically(file: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `file` when the block succeeds."""
    engines.check_parent_directory(file)
    _require_absent(file)
    temporary_file = file.with_name(f"{file.name}.{secrets.token_hex(4)}.part")
    engines.create_private_file(temporary_file)
    try:
        yield temporary_file
        _require_absent(file)
        temporary_file.replace(file)
        files.sync_directory(file.parent)
    finally:
        temporary_file.unlink(missing_ok=True)


def write_snapshot(database: Path, file: Path, *, verify: bool = False) -> None:
    """Write a consistent copy of the SQLite `database` to `file` without blocking writers."""
    with create_atomically(file) as temporary_file:
        _copy_database(database, temporary_file)
        if verify:
            verify_integrity(temporary_file)


def copy_backup(source: Path, target: Path) -> None:
    """Copy `source`, with its own WAL or journal, to the self-contained file `target`.

    `source` is not modified, and may be read-only or in a read-only directory.
    """
    has_stale_wal = files.has_stale_wal(source)
    if files.get_sidecar_path(source, "-shm").exists() and not has_stale_wal:
        # Another process may be writing, so only SQLite can take a consistent copy.
        with suppress(sqlite3.OperationalError):  # a leftover -shm that this user cannot write
            write_snapshot(source, target)
            return
    files.copy_private_file(source, target)
    for suffix in ("-journal",) if has_stale_wal else ("-journal", "-wal"):
        if files.has_content(sidecar := files.get_sidecar_path(source, suffix)):
            files.copy_private_file(sidecar, files.get_sidecar_path(target, suffix))
    with closing(sqlite3.connect(target)) as connection:
        _finalize_copy(connection)


def verify_integrity(file: Path) -> None:
    """Run PRAGMA integrity_check on `file`, and raise `OperatorError` if it is corrupt."""
    with closing(sqlite3.connect(file)) as copy:
        result = copy.execute("PRAGMA integrity_check(1)").fetchone()
    if result != ("ok",):
        raise OperatorError(
            "The copy failed its check, so it was not kept. The database or a disk is damaged:"
            " keep the older backups, and run doctor."
        )


def _copy_database(database: Path, temporary_file: Path) -> None:
    with (
        closing(sqlite3.connect(engines.build_read_uri(database), uri=True)) as source,
        closing(sqlite3.connect(temporary_file)) as target,
    ):
        # `backup` would retry a locked source indefinitely; this read times out or pins the
        # snapshot.
        source.execute("BEGIN")
        source.execute("SELECT count(*) FROM sqlite_master").fetchall()
        source.backup(target)
        _finalize_copy(target)


def _finalize_copy(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA journal_mode = DELETE")
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [DIGESTS_TABLE]).fetchone():
        with connection:
            connection.execute(f"DELETE FROM {DIGESTS_TABLE}")


def _require_absent(file: Path) -> None:
    if file.exists() or file.is_symlink():
        raise OperatorError(f"{file} exists already; name a new file for the backup.")
