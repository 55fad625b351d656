"""File-level operations on SQLite databases that no connection of this process has open.

Closing any descriptor of a file releases the process's POSIX locks on it, SQLite's included, so
none of these functions may be given the file of an open `Database`.
"""

import itertools
import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

# The exceptions raised by reading a missing, unreadable or corrupt file.
READ_ERRORS = (OSError, sqlite3.Error, sa.exc.SQLAlchemyError, ValueError)

_MAGIC = b"SQLite format 3\0"
_WRITE_VERSION_OFFSET = 18
_ROLLBACK_JOURNAL_MODE = b"\x01"


def get_sidecar_path(file: Path, suffix: str) -> Path:
    """Return the path of `file`'s "-wal", "-shm" or "-journal"; SQLite follows symlinks first."""
    return Path(f"{file.resolve()}{suffix}")


def has_content(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 0


def has_stale_wal(file: Path) -> bool:
    """Return whether the WAL beside `file` belongs to a database that was deleted or overwritten.

    SQLite would apply such a WAL to `file` and corrupt it. Backups are in rollback-journal mode,
    so a WAL beside one is never its own.
    """
    if not has_content(get_sidecar_path(file, "-wal")):
        return False
    if not has_content(file):
        return True
    with file.open("rb") as stream:
        header = stream.read(_WRITE_VERSION_OFFSET + 1)
    return header.startswith(_MAGIC) and header[_WRITE_VERSION_OFFSET:] == _ROLLBACK_JOURNAL_MODE


@contextmanager
def connect_read_only(file: Path) -> Iterator[sa.Connection]:
    """Open `file` with its own WAL, if any, without checkpointing it. Raises READ_ERRORS."""
    has_own_wal = has_content(get_sidecar_path(file, "-wal")) and not has_stale_wal(file)
    uri = f"{file.resolve().as_uri()}?mode=ro{'' if has_own_wal else '&immutable=1'}"
    engine = sa.create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(uri, uri=True),
        poolclass=sa.NullPool,
        hide_parameters=True,
    )
    with engine.connect() as connection:
        yield connection


def find_unused_path(prefix: str) -> Path:
    """Return `prefix` followed by a number that no file or WAL has."""
    paths = (Path(f"{prefix}{number}") for number in itertools.count(1))
    return next(
        path for path in paths if not os.path.lexists(path) and not os.path.lexists(f"{path}-wal")
    )


def copy_private_file(source: Path, target: Path) -> None:
    """Copy `source` to the new file `target` with mode 0600, and flush it to disk."""
    descriptor = os.open(target, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
    with os.fdopen(descriptor, "wb") as writer, source.open("rb") as reader:
        shutil.copyfileobj(reader, writer)
        writer.flush()
        os.fsync(writer.fileno())


def sync_directory(directory: Path) -> None:
    """Make the renames in `directory` durable. Windows and some mounts do not support this."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def inherit_owner(path: Path, *references: Path) -> None:
    """When running as root, give `path` to the first non-root owner among `references`.

    A command run with sudo must not leave files that the service user cannot open.
    """
    if sys.platform == "win32" or os.geteuid() != 0:
        return
    for reference in references:
        with suppress(OSError):
            status = reference.stat()
            if status.st_uid != 0:
                os.chown(path, status.st_uid, status.st_gid, follow_symlinks=False)
                return
