"""Detects that the files of an open SQLite database were deleted, replaced or truncated.

SQLite keeps committing through its open descriptors after such a change. Without this guard,
every later commit would succeed and then be lost when the process exits.
"""

import io
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from bot.core.errors import DatabaseLostError

# Bytes 18 and 19 of the header are 2 in WAL mode. A backup, which is not in WAL mode, has 1.
_FORMAT_VERSION_OFFSET = 18
_WAL_FORMAT_VERSIONS = b"\x02\x02"


class FileGuard:
    """Watches a SQLite database's files.

    Create it after the writer has opened `file` and its WAL.
    """

    def __init__(self, file: Path) -> None:
        self.file = file.absolute()
        self._wal_file = Path(f"{file.resolve()}-wal")
        self._shm_file = Path(f"{file.resolve()}-shm")
        self._stats: dict[Path, os.stat_result] = {}
        self._header_stream: io.FileIO | None = None
        self._is_corrupted_in_place = False
        self._is_detached = False
        for path in (self.file, self._wal_file, self._shm_file):
            self.watch_file(path)

    def watch_file(self, path: Path) -> None:
        """Require `path`, if it exists now, to keep its inode."""
        if stat := _stat_file(path):
            self._stats[path] = stat

    def was_file_written(self) -> bool:
        """Return whether the main file was written since the last call of `verify_contents`."""
        stat = _stat_file(self.file)
        return not stat or stat.st_mtime_ns != self._stats[self.file].st_mtime_ns

    def verify_paths(self) -> bool:
        """Raise DatabaseLostError if a path names another inode, or none. Costs one stat per path.

        Return whether the sizes or the modification time call for `verify_contents`.
        """
        is_suspect = False
        for path, previous in list(self._stats.items()):
            if not (stat := _stat_file(path)):
                raise DatabaseLostError(f"The file {path} was deleted or moved")
            if not os.path.samestat(stat, previous):
                raise DatabaseLostError(f"The file {path} was replaced")
            if path == self.file:
                is_suspect |= stat.st_mtime_ns != previous.st_mtime_ns
                is_suspect |= stat.st_size != previous.st_size
            elif path == self._wal_file and stat.st_size < previous.st_size:
                is_suspect = True
            else:
                self._stats[path] = stat
        return is_suspect

    def verify_contents(self, connection: sqlite3.Connection) -> None:
        """Raise DatabaseLostError unless a checkpoint or VACUUM explains the changes to the files.

        `connection` is the writer, outside a transaction.
        """
        stats = {path: path.stat() for path in (self.file, self._wal_file) if path in self._stats}
        error = None
        for path, stat in stats.items():
            if stat.st_size < self._stats[path].st_size and self._is_too_short(path, connection):
                error = f"The file {path} was truncated or overwritten"
        if not error and self._wal_file in stats and not self._has_wal_header():
            error = f"The file {self.file} was overwritten"
        if error:
            self._is_corrupted_in_place = True
            raise DatabaseLostError(error)
        self._stats |= stats

    def detach_files(self, connection: sqlite3.Connection, *, has_rescue_copy: bool) -> None:
        """After a loss, keep the WAL of `connection` from corrupting the file at the path."""
        if self._is_detached:
            return
        self._is_detached = True
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
        is_checkpointed = False
        if not self._is_corrupted_in_place:
            # This writes through the open descriptors, so it completes a file that was moved, or
            # whose WAL was deleted.
            with suppress(sqlite3.Error):
                is_busy = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
                is_checkpointed = not is_busy
        if self._is_corrupted_in_place or not self._has_same_inode(self.file):
            # The next connection would apply this WAL to whichever file has the path by then.
            with suppress(OSError):
                if self._has_same_inode(self._wal_file) and (has_rescue_copy or is_checkpointed):
                    self._wal_file.unlink()
                elif self._has_same_inode(self._wal_file):
                    self._wal_file.replace(f"{self._wal_file}.orphaned")
                if self._has_same_inode(self._shm_file):
                    self._shm_file.unlink()

    def close(self) -> None:
        """Close the header stream. Call this only after the last connection has closed."""
        if self._header_stream:
            self._header_stream.close()

    def _has_same_inode(self, path: Path) -> bool:
        stat = _stat_file(path)
        return bool(stat and path in self._stats and os.path.samestat(stat, self._stats[path]))

    def _is_too_short(self, path: Path, connection: sqlite3.Connection) -> bool:
        """Return whether `path` is too short for the pages that `connection` expects in it."""
        size_before = path.stat().st_size
        try:
            (page_size,) = connection.execute("PRAGMA page_size").fetchone()
            if path == self.file:
                (page_count,) = connection.execute("PRAGMA page_count").fetchone()
            else:  # SQLite before 3.51 reads NOOP as PASSIVE, which also returns the frame count
                page_count = connection.execute("PRAGMA wal_checkpoint(NOOP)").fetchone()[1]
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                raise
            return True
        # Another process may commit or checkpoint on either side of the query.
        return bool(max(size_before, path.stat().st_size) < page_count * page_size)

    def _has_wal_header(self) -> bool:
        # Closing any descriptor of a file releases all of this process's POSIX locks on it,
        # SQLite's included, so this one stays open.
        self._header_stream = self._header_stream or io.FileIO(self.file)
        self._header_stream.seek(_FORMAT_VERSION_OFFSET)
        return self._header_stream.read(len(_WAL_FORMAT_VERSIONS)) == _WAL_FORMAT_VERSIONS


def _stat_file(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError, NotADirectoryError:
        return None
