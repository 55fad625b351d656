"""Scheduled backups in the running bot. A failed backup never affects a game."""

import asyncio
import time

from bot.config import Config
from bot.core.errors import OperatorError
from bot.core.logs import get_logger
from bot.storage.backups import BackupDirectory
from bot.storage.engines import MEMORY

log = get_logger(__name__)

# The backup directory is checked at least this often, which also retries a failure and catches up
# after a system suspend.
MAX_WAIT_SECONDS = 600.0


def get_backup_directory(config: Config) -> BackupDirectory | None:
    """Return the backup directory, or None if backups are off or the database is in memory."""
    if not config.backup_directory or config.database == MEMORY:
        return None
    return BackupDirectory(config.backup_directory, config.database)


def _raise_if_cancelled() -> None:
    """Raise `CancelledError` if the current task is being cancelled.

    A rollback that fails during cancellation replaces `CancelledError` with its own error.
    """
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


class BackupScheduler:
    def __init__(self, config: Config) -> None:
        self._directory, self._keep_count = get_backup_directory(config), config.backup.keep
        self._interval = max(1.0, config.backup.hours * 3600)  # File names have 1 s resolution.
        self._config = config
        self._latest_backup_at = 0.0
        self._failure_count = 0

    def get_metrics(self) -> dict[str, float]:
        return {
            "backup_timestamp_seconds": self._latest_backup_at,
            "backup_failures_total": self._failure_count,
        }

    async def run(self) -> None:
        while self._directory:
            delay = await self.create_backup_if_due(time.time())
            await asyncio.sleep(delay)
        while await self.expire_migration_copies(time.time()):  # noqa: ASYNC110 (polls the disk)
            await asyncio.sleep(MAX_WAIT_SECONDS)

    async def expire_migration_copies(self, now: float) -> bool:
        """Delete pre-migration copies older than `keep` intervals. Return whether any remain."""
        if self._config.database == MEMORY:
            return False
        copies = BackupDirectory.for_database(self._config.database, self._config.backup.folder)
        try:
            await copies.delete_migration_copies(older_than=now - self._keep_count * self._interval)
            return bool(copies.list_migration_copies())
        except (OperatorError, OSError) as error:
            _raise_if_cancelled()
            log.warning("migration_copy_not_deleted", error=error)
            return True

    async def create_backup_if_due(self, now: float) -> float:
        """Create a backup if one is due, and return the seconds until the next check."""
        assert self._directory
        delay = self._interval
        try:
            self._latest_backup_at = await self._directory.find_latest_timestamp(now) or 0.0
            if now < self._latest_backup_at + self._interval:
                delay = self._latest_backup_at + self._interval - now
            else:
                file = await self._directory.create_backup(now, self._keep_count)
                self._latest_backup_at = int(now)
                log.info("backed_up", file=file)
        except Exception as error:
            _raise_if_cancelled()
            self._failure_count += 1
            is_expected = isinstance(error, OperatorError | OSError)
            log.error(
                "backup_failed",
                error=error if is_expected else "unexpected",
                exc_info=not is_expected,
            )
        return min(delay, MAX_WAIT_SECONDS)
