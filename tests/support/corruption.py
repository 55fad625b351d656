"""Corrupts a SQLite file as a failing disk would."""

import sqlite3
from contextlib import closing


def zero_root_page(file, table_name):
    """Zero the root page of `table_name`. Return a function that writes the page back."""
    with closing(sqlite3.connect(file)) as connection:
        # A page that is also in the WAL would not be read from `file`.
        assert connection.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0] == 0
        (page_size,) = connection.execute("PRAGMA page_size").fetchone()
        root_pages = dict(connection.execute("SELECT name, rootpage FROM sqlite_master"))
    offset = ((root_pages | {"sqlite_master": 1})[table_name] - 1) * page_size
    original_page = file.read_bytes()[offset : offset + page_size]

    def write_page(content):
        with file.open("r+b") as stream:
            stream.seek(offset)
            stream.write(content)

    write_page(bytes(page_size))
    return lambda: write_page(original_page)
