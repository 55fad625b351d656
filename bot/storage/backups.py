"""Manages the directory of automatic backups, and identifies which files the bot owns."""

import asyncio
import re
import shutil
import time
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from bot.core.errors import OperatorError
from bot.storage import engines, files, lineage
from bot.storage.maintenance import inspect_database, write_backup

_TIMESTAMP_FORMAT = "%Y%m%d-%H%M%S"
_BACKUP_NAME = re.compile(r"(durakdos-[0-9a-f]{8}-)[0-9]{8}-[0-9]{6}\.db")
_TEMPORARY_SUFFIX = r"\.[0-9a-f]{8}\.part(-journal|-shm|-wal)?"
_MIGRATION_COPY_SUFFIX = r"\.schema-[0-9]+\.backup-[0-9]+"
_REPLACED_SUFFIX = r"\.replaced-[0-9]+"
_MIN_FREE_BYTES = 64 * 2**20  # must remain free, because the database may share the disk


def list_sibling_backups(file: Path) -> list[Path]:
    """Return the automatic backups beside `file` whose names have the same database hash."""
    match = _BACKUP_NAME.fullmatch(file.name)
    return _list_files(file.parent, rf"{match[1]}[0-9]{{8}}-[0-9]{{6}}\.db") if match else []


def _list_files(directory: Path, name_pattern: str) -> list[Path]:
    if not directory.is_dir():
        return []
    matches = (file for file in directory.iterdir() if re.fullmatch(name_pattern, file.name))
    return sorted(file for file in matches if file.is_file() and not file.is_symlink())


def _sort_by_age(timestamps: dict[Path, float], now: float) -> dict[Path, float]:
    """Sort oldest first. A time after `now` came from a wrong clock, and sorts before the rest."""
    return dict(sorted(timestamps.items(), key=lambda item: (item[1] <= now, item[1])))


def _is_backup_of(file: Path, database: lineage.Fingerprint) -> bool:
    fingerprint = lineage.read_backup_fingerprint(file)
    return fingerprint is not None and fingerprint.is_copy_of(database)


def _delete_backup(file: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        files.get_sidecar_path(file, suffix).unlink(missing_ok=True)


class BackupDirectory:
    """The copies of one database path. Only copies of the database now at that path are deleted.

    Automatic backups are in `path`. Copies made by a migration or a restore are beside a SQLite
    file, or in `path` for PostgreSQL.
    """

    def __init__(self, directory: str | Path, database: str) -> None:
        self.path, self._database = Path(directory), database
        self._file = engines.get_sqlite_path(database)
        # Two bots may share a directory, so each file name includes a hash of the database's
        # location.
        database_key = str(self._file.resolve()) if self._file else engines.redact_url(database)
        self._prefix = f"durakdos-{sha256(database_key.encode(errors='replace')).hexdigest()[:8]}-"
        self._copy_base = self._file or self.path / self._prefix.removesuffix("-")

    @classmethod
    def for_database(cls, database: str, backup_directory: str) -> BackupDirectory:
        """If `backup_directory` is empty, use the SQLite file's directory or the working one."""
        file = engines.get_sqlite_path(database)
        return cls(backup_directory or (file.parent if file else Path()), database)

    def list_backups(self) -> dict[Path, float]:
        """Return this database path's backups with their timestamps, oldest first.

        Raises OSError.
        """
        timestamps = {}
        for file in self._list_own_files(r"\.db"):
            with suppress(ValueError):
                created_at = datetime.strptime(
                    file.stem.removeprefix(self._prefix), _TIMESTAMP_FORMAT
                )
                timestamps[file] = created_at.replace(tzinfo=UTC).timestamp()
        return timestamps

    def list_restorable(self) -> list[Path]:
        """Return automatic backups, rescue copies and pre-migration copies, oldest first."""
        return list(_sort_by_age(self.list_backups() | self._list_extra_copies(), time.time()))

    def list_migration_copies(self) -> list[Path]:
        return self._list_copies(_MIGRATION_COPY_SUFFIX)

    def list_replaced_databases(self) -> list[Path]:
        return self._list_copies(_REPLACED_SUFFIX)

    def allocate_copy_path(self, label: str) -> Path:
        """Return an unused path for a copy named `label`. The caller holds the leader lock."""
        self._create_copy_directory()
        for temporary_file in self._list_copies(
            f"({_MIGRATION_COPY_SUFFIX}|{_REPLACED_SUFFIX}){_TEMPORARY_SUFFIX}"
        ):
            temporary_file.unlink()  # left by a process that was killed
        # A replaced database is renamed, which cannot cross file systems as a symlink can.
        base = self._file.resolve() if self._file and label == "replaced" else self._copy_base
        return files.find_unused_path(f"{base}.{label}-")

    def prepare_staging_path(self) -> Path:
        """Return a restore's staging directory path, deleting any left by an interrupted one."""
        self._create_copy_directory()
        path = Path(f"{self._copy_base.resolve()}.restoring")
        if path.exists():
            shutil.rmtree(path)
        return path

    async def find_latest_timestamp(self, now: float) -> float | None:
        """Return the time of the present database's newest backup that is not in the future.

        An empty backup stops counting once the database has data.
        """
        backups = {
            file: timestamp for file, timestamp in self.list_backups().items() if timestamp <= now
        }
        if not backups:
            return None
        database = await lineage.read_database_fingerprint(self._database)
        for file, timestamp in reversed(backups.items()):
            copy = await asyncio.to_thread(lineage.read_backup_fingerprint, file)
            if copy and copy.is_copy_of(database) and copy.is_empty == database.is_empty:
                return timestamp
        return None

    async def list_unmanaged_copies(self) -> list[Path]:
        """Return the copies that never expire: replaced, unreadable or of another database."""
        copies = self.list_restorable()
        if copies:
            database = await lineage.read_database_fingerprint(self._database)
            if database.is_empty:  # a restore needs these copies
                return []
            copies = [file for file in copies if not _is_backup_of(file, database)]
        return [*copies, *self.list_replaced_databases()]

    def get_backup_path(self, created_at: float) -> Path:
        timestamp = datetime.fromtimestamp(created_at, UTC).strftime(_TIMESTAMP_FORMAT)
        return self.path / f"{self._prefix}{timestamp}.db"

    async def create_backup(self, now: float, keep_count: int) -> Path:
        """Create and verify a backup, then delete the oldest. Raises `OperatorError` or OSError."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for temporary_file in self._list_own_files(rf"\.db{_TEMPORARY_SUFFIX}"):
            temporary_file.unlink(missing_ok=True)  # left by a process that was killed
        older = _sort_by_age(self.list_backups(), now)
        self._require_free_space(self._file or next(reversed(older), None))
        file = self.get_backup_path(now)
        await write_backup(self._database, file)
        await asyncio.to_thread(self._rotate_backups, file, older, now, keep_count)
        return file

    async def delete_migration_copies(self, older_than: float) -> None:
        """Expire pre-migration copies by age, for when there is no rotation to expire them."""
        expired = [f for f in self.list_migration_copies() if f.stat().st_mtime < older_than]
        if not expired:
            return
        await inspect_database(self._database)  # a damaged database needs every copy
        database = await lineage.read_database_fingerprint(self._database)
        for file in expired:
            if _is_backup_of(file, database):
                _delete_backup(file)

    def _rotate_backups(
        self, newest: Path, older: dict[Path, float], now: float, keep_count: int
    ) -> None:
        """Keep the newest `keep_count` backups, and extra copies newer than the oldest kept."""
        database = lineage.read_backup_fingerprint(newest)
        if database is None:
            raise OperatorError(
                f"Cannot read the new backup {newest}, so no older one was deleted."
            )
        own_backups = [file for file in reversed(older) if _is_backup_of(file, database)]
        retained, expired = own_backups[: keep_count - 1], own_backups[keep_count - 1 :]
        if len(retained) == keep_count - 1:
            cutoff = min([now, *(older[file] for file in retained)])
            extra_copies = self._list_extra_copies()
            expired += [
                file
                for file, timestamp in extra_copies.items()
                if timestamp < cutoff and _is_backup_of(file, database)
            ]
        for file in expired:
            _delete_backup(file)

    def _list_extra_copies(self) -> dict[Path, float]:
        """Return pre-migration copies, and rescue copies beside the database, with their times."""
        copies = {file: file.stat().st_mtime for file in self.list_migration_copies()}
        if self._file and self._file.parent.resolve() != self.path.resolve():
            copies |= BackupDirectory(self._file.parent, self._database).list_backups()
        return copies

    def _list_copies(self, suffix_pattern: str) -> list[Path]:
        bases = {self._copy_base.parent.resolve() / self._copy_base.name, self._copy_base.resolve()}
        return sorted(
            file
            for base in bases
            for file in _list_files(base.parent, re.escape(base.name) + suffix_pattern)
        )

    def _create_copy_directory(self) -> None:
        if not self._file and not self.path.exists():
            self.path.mkdir(mode=0o700, parents=True)
            files.inherit_owner(self.path, self.path.parent)

    def _list_own_files(self, suffix_pattern: str) -> list[Path]:
        return _list_files(self.path, rf"{self._prefix}[0-9]{{8}}-[0-9]{{6}}{suffix_pattern}")

    def _require_free_space(self, reference_file: Path | None) -> None:
        """Raise `OperatorError` unless a copy of `reference_file` leaves `_MIN_FREE_BYTES` free."""
        required_bytes = _MIN_FREE_BYTES + (reference_file.stat().st_size if reference_file else 0)
        if shutil.disk_usage(self.path).free < required_bytes:
            raise OperatorError(
                f"The disk of {self.path} needs {required_bytes / 2**20:,.0f} MiB free for a"
                " backup; free"
                " some space, or lower keep in [backup] and delete the oldest."
            )
