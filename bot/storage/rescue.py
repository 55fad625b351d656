"""Copies a SQLite database that only an open connection can still read."""

import sqlite3
from contextlib import closing
from pathlib import Path

from bot.storage import snapshot


def write_rescue_copy(connection: sqlite3.Connection, output_file: Path) -> None:
    """Write a verified backup of what `connection` reads to `output_file`, which must be new.

    Raises OSError, `OperatorError` or sqlite3.Error, and then leaves no file.
    """
    output_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with snapshot.create_atomically(output_file) as temporary_file:
        with closing(sqlite3.connect(temporary_file)) as target:
            connection.backup(target)
            target.execute("PRAGMA journal_mode = DELETE")
            with target:
                target.execute(f"DELETE FROM {snapshot.DIGESTS_TABLE}")
            # Cached pages of an overwritten file can be mixed with pages of its replacement.
            if target.execute("PRAGMA foreign_key_check").fetchone():
                raise sqlite3.IntegrityError("The copy failed PRAGMA foreign_key_check.")
        snapshot.verify_integrity(temporary_file)
