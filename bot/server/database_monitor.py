"""Monitors the hosted database for /health, and writes a rescue copy if its files are lost."""

import asyncio
import itertools
import math
import os
import shlex
import shutil
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from bot.config import Config
from bot.core.errors import OperatorError, StorageError
from bot.core.logs import get_logger
from bot.storage import engines, health, schema
from bot.storage.backups import BackupDirectory
from bot.storage.database import Database

log = get_logger(__name__)

POLL_INTERVAL_SECONDS = 2.0
CHECK_TIMEOUT_SECONDS = 3.0
RESCUE_RETRY_SECONDS = 60.0
SCAN_INTERVAL_SECONDS = 6 * 3600.0
# A scan is followed by a pause this many times as long, which bounds the CPU share of scans.
SCAN_PAUSE_FACTOR = 20
# PostgreSQL is not scanned, so it counts as damaged for this long after it reports corruption.
CORRUPTION_EXPIRY_SECONDS = 600.0
# With more free space than this, a quota or a size limit is detected by the first failed save.
LOW_SPACE_BYTES = 64 * 2**20
TIMEOUT_MESSAGE = "the database does not answer"


class DatabaseMonitor:
    """`check_health` takes constant time. The integrity scan runs in a background thread."""

    def __init__(self, config: Config, database: Database, on_loss: Callable[[], object]) -> None:
        self._database, self._on_loss = database, on_loss
        self._error = ""
        self._check_task: asyncio.Task[str] | None = None
        self._table_ids: dict[str, int] = {}
        self._probed_failure_count = 0
        self._scan_error = ""
        self._scanned_hint_count = 0
        self._next_scan_time = self._earliest_scan_time = self._next_rescue_time = -math.inf
        self._corruption_time = -math.inf
        self._stopping = threading.Event()
        self._rescue_file: Path | None = None
        self._is_rescue_impossible = False
        self._new_host = asyncio.Event()
        self._file = database.guard.file.resolve() if database.guard else None
        self._rescue_directories: list[Path] = []
        if database.guard and self._file:
            self._lock_file = Path(f"{self._file}.lock")
            self._lock_stat = self._lock_file.stat() if self._lock_file.exists() else None
            database.guard.watch_file(self._lock_file)
            self._rescue_directories = [
                Path(directory).absolute()
                for directory in (config.backup_directory, self._file.parent)
                if directory
            ]

    def get_metrics(self) -> dict[str, float]:
        return {
            "database_healthy": float(not self._error),
            "save_failures_total": self._database.failed_save_count,
        }

    @asynccontextmanager
    async def run_in_background(self) -> AsyncIterator[None]:
        tasks = [
            asyncio.create_task(self._repeat_step(step))
            for step in (self.check_health, self.scan_if_due)
        ]
        try:
            yield
        finally:
            self._stopping.set()
            for task in tasks:
                task.cancel()
            if self._file:
                # Closing the database discards a deleted file's data, so any rescue copy must be
                # written now.
                if self._check_task:
                    await asyncio.wait([self._check_task])
                self._next_rescue_time = -math.inf
                with suppress(StorageError):
                    await self._database.verify_files()
                await self._rescue_if_lost()

    async def wait_for_new_host(self) -> None:
        """Return once another process has created a lock file in place of this one's."""
        await self._new_host.wait()

    async def check_health(self) -> str:
        """Return why the database is unhealthy, or "". Concurrent callers share one check."""
        if not self._check_task or self._check_task.done():
            self._check_task = asyncio.create_task(self._find_error())
        task = self._check_task
        await asyncio.wait([task], timeout=CHECK_TIMEOUT_SECONDS)
        error = task.result() if task.done() else self._database.loss_reason or TIMEOUT_MESSAGE
        if error and error != self._error:
            log.error("database_unhealthy", error=error)
        elif self._error and not error:
            log.info("database_recovered")
        self._error = error
        return error

    async def scan_if_due(self) -> None:
        """Scan a SQLite file at startup, after a corruption hint, and at SCAN_INTERVAL_SECONDS."""
        start_time, hint_count = time.monotonic(), self._database.corruption_hint_count
        is_due = hint_count != self._scanned_hint_count or start_time >= self._next_scan_time
        if not self._file or self._database.loss_reason:
            return
        if start_time < self._earliest_scan_time or not (is_due or self._scan_error):
            return
        try:
            is_damaged = await asyncio.to_thread(health.is_corrupt, self._file, self._stopping)
            self._scan_error = engines.DAMAGED if is_damaged else ""
        except (sqlite3.Error, OSError) as error:
            self._scan_error = engines.describe_cause(error)
        end_time = time.monotonic()
        self._scanned_hint_count = hint_count
        self._earliest_scan_time = end_time + SCAN_PAUSE_FACTOR * (end_time - start_time)
        self._next_scan_time = end_time + SCAN_INTERVAL_SECONDS

    async def _repeat_step(self, step: Callable[[], Awaitable[object]]) -> None:
        while True:
            try:
                await step()
            except Exception:
                log.exception("database_check_crashed")
            await asyncio.sleep(POLL_INTERVAL_SECONDS)

    async def _find_error(self) -> str:
        try:
            cause = await self._find_cause()
            error = cause and f"The database failed: {cause}."
        except StorageError as storage_error:
            error = str(storage_error)
        if not self._database.loss_reason:
            return error
        await self._rescue_if_lost()
        if self._file and self._lock_stat:
            with suppress(OSError):
                if not os.path.samestat(self._lock_file.stat(), self._lock_stat):
                    self._new_host.set()
        return f"{self._database.loss_reason}. No move is accepted. {self._get_loss_advice()}"

    async def _find_cause(self) -> str:
        database = self._database
        if self._file:
            await database.verify_files()
        table_ids = await database.read(health.read_table_ids)
        if table_ids.keys() != schema.metadata.tables.keys():
            return engines.TABLE_MISSING
        self._table_ids = self._table_ids or table_ids
        if table_ids != self._table_ids:
            database.loss_reason = "The database's tables were dropped and created again"
            return database.loss_reason
        if self._scan_error:
            return self._scan_error
        if await asyncio.to_thread(_has_no_space, self._file):
            return engines.DISK_FULL
        if not self._file and self._has_recent_corruption():
            return engines.DAMAGED
        if (failure_count := database.failed_save_count) != self._probed_failure_count:
            await database.run_on_writer(health.probe_write)
            self._probed_failure_count = failure_count
        return ""

    def _has_recent_corruption(self) -> bool:
        if self._database.corruption_hint_count != self._scanned_hint_count:
            self._scanned_hint_count = self._database.corruption_hint_count
            self._corruption_time = time.monotonic()
        return time.monotonic() < self._corruption_time + CORRUPTION_EXPIRY_SECONDS

    def _get_loss_advice(self) -> str:
        if self._rescue_file:
            command = shlex.join(["durakdos", "restore", str(self._rescue_file)])
            return f"Stop the bot and run: {command}"
        return f"Stop the bot and {engines.RESTORE_ADVICE}." if self._file else "Restart the bot."

    async def _rescue_if_lost(self) -> None:
        if not self._database.loss_reason or not self._file:
            return
        self._on_loss()
        if (
            self._rescue_file
            or self._is_rescue_impossible
            or time.monotonic() < self._next_rescue_time
        ):
            return
        for directory in self._rescue_directories:
            try:
                backups = BackupDirectory(directory, str(self._file))
                paths = map(backups.get_backup_path, itertools.count(int(time.time())))
                output_file = next(path for path in paths if not path.exists())
                await self._database.save_rescue_copy(output_file)
            except (OSError, OperatorError, sqlite3.Error) as error:
                log.error("rescue_failed", directory=directory, error=str(error))
                if not isinstance(error, OSError | sqlite3.OperationalError):
                    self._is_rescue_impossible = True  # the copy was written, but is corrupt
                    return
            else:
                self._rescue_file = output_file
                log.warning("database_rescued", file=output_file)
                return
        self._next_rescue_time = time.monotonic() + RESCUE_RETRY_SECONDS


def _has_no_space(file: Path | None) -> bool:
    if not file:
        return False
    directory = file.parent
    with suppress(OSError):  # the next call of `verify_files` reports a missing directory
        return shutil.disk_usage(directory).free < LOW_SPACE_BYTES and health.is_disk_full(
            directory
        )
    return False
