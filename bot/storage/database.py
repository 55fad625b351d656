"""Runs each database operation as one transaction."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    closing,
    contextmanager,
    suppress,
)
from functools import partial
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncEngine

from bot.core.errors import (
    CommitUnknownError,
    DatabaseLostError,
    StorageError,
    VersionConflictError,
)
from bot.storage import engines
from bot.storage.batching import WriteBatcher
from bot.storage.file_guard import FileGuard
from bot.storage.rescue import write_rescue_copy

_Engine = AsyncEngine | sa.Engine
WAL_RETRY_SECONDS = 5.0
MAX_PRELOAD_BYTES = 8 * 2**20


class Database:
    """Serializes writes on one connection. Reads use other connections, except in memory."""

    def __init__(self, writer: _Engine, reader: _Engine, guard: FileGuard | None = None) -> None:
        self.guard = guard
        self.loss_reason = ""  # once set, every read and write raises DatabaseLostError
        self.failed_save_count = 0
        # Incremented when a query reports corruption, or another program writes the SQLite file.
        self.corruption_hint_count = 0
        self._writer = writer
        self._reader = reader
        self._write_lock = asyncio.Lock()
        self._executor = ThreadPoolExecutor(1, "sqlite")
        self._lock_timeout_count = 0
        self._lock_timeout_message = ""
        self._running_tasks: set[asyncio.Task[Any]] = set()
        self._wal_retry_task: asyncio.Task[None] | None = None
        self._batchers: dict[object, WriteBatcher[Any, Any]] = {}
        self._is_closed = False

    async def read[T](self, operation: Callable[..., T], *arguments: Any) -> T:
        """Run `operation(connection, *arguments)` on one snapshot."""

        def run_on_snapshot(db: sa.Connection) -> T:
            engines.begin_transaction(db)
            return operation(db, *arguments)

        if self._reader is self._writer:
            return await self.run_on_writer(run_on_snapshot)
        return await self._run_shielded(self._run_transaction(self._reader, run_on_snapshot))

    async def write[T](self, operation: Callable[..., T], *arguments: Any) -> T:
        """Run `operation(connection, *arguments)` and commit, or roll back on failure."""
        with self._count_failed_save():
            return await self.run_on_writer(operation, *arguments)

    async def run_on_writer[T](self, operation: Callable[..., T], *arguments: Any) -> T:
        """Like `write`, but a failure does not increment `failed_save_count`."""
        return await self._run_shielded(
            self._run_with_write_lock(lambda db: operation(db, *arguments))
        )

    async def write_batched[T](
        self, operation: Callable[[sa.Connection, Sequence[Any]], list[T]], items: Sequence[Any]
    ) -> list[T]:
        """Like `write`, but `operation` may receive `items` joined with other callers' items."""
        if operation not in self._batchers:
            self._batchers[operation] = WriteBatcher(partial(self.run_on_writer, operation))
        with self._count_failed_save():
            return await self._batchers[operation].write_items(items)

    async def verify_files(self) -> None:
        """Raise DatabaseLostError if a file of the SQLite database is no longer intact."""

        async def verify_between_writes() -> StorageError | None:
            async with self._write_lock:
                return await self._find_file_error(is_after_write=False)

        await self._run_shielded(verify_between_writes())

    async def save_rescue_copy(self, output_file: Path) -> None:
        """Back up a lost SQLite database from the writer connection. See `write_rescue_copy`."""
        assert self.guard and self.loss_reason
        has_rescue_copy = False
        try:
            await self._run_on_driver(partial(write_rescue_copy, output_file=output_file))
            has_rescue_copy = True
        finally:
            detach_files = partial(self.guard.detach_files, has_rescue_copy=has_rescue_copy)
            await self._run_on_driver(detach_files)

    async def truncate_wal(self) -> None:
        """Truncate SQLite's WAL, which retains old pages.

        Retry every `WAL_RETRY_SECONDS` while a reader, such as a backup, blocks the checkpoint.
        """
        if self._writer.dialect.name != "sqlite" or await self._try_truncate_wal():
            return
        if self._wal_retry_task is None or self._wal_retry_task.done():
            self._wal_retry_task = asyncio.create_task(self._retry_wal_truncation())

    async def close(self) -> None:
        await asyncio.gather(*(batcher.wait_until_idle() for batcher in self._batchers.values()))
        self._is_closed = True
        if self._wal_retry_task:
            self._wal_retry_task.cancel()
        await asyncio.gather(*self._running_tasks, return_exceptions=True)
        await self._find_file_error(is_after_write=False)
        if self.guard and self.loss_reason:
            await self._run_on_driver(partial(self.guard.detach_files, has_rescue_copy=False))
        self._executor.shutdown(wait=False)

    @contextmanager
    def _count_failed_save(self) -> Iterator[None]:
        try:
            yield
        except StorageError as error:
            self.failed_save_count += not isinstance(error, VersionConflictError)
            raise

    async def _run_on_driver(self, operation: Callable[[sqlite3.Connection], None]) -> None:
        """Run `operation` on the writer's sqlite3 connection and thread, outside a transaction."""

        def run_operation() -> None:
            with closing(cast("sa.Engine", self._writer).raw_connection()) as connection:
                operation(cast("sqlite3.Connection", connection.driver_connection))

        await asyncio.get_running_loop().run_in_executor(self._executor, run_operation)

    async def _find_file_error(self, *, is_after_write: bool) -> StorageError | None:
        """Return any error from the file guard.

        The stat calls run on the event loop, because in a thread each would wait for the GIL.
        """
        try:
            if self.guard and not self.loss_reason and self.guard.verify_paths():
                if not is_after_write and self.guard.was_file_written():
                    self.corruption_hint_count += 1
                await self._run_on_driver(self.guard.verify_contents)
        except DatabaseLostError as error:
            self.loss_reason = str(error)
        except (OSError, sqlite3.Error) as error:
            return _to_storage_error(error, is_committing=False)
        return DatabaseLostError(self.loss_reason) if self.loss_reason else None

    async def _run_shielded[T](self, coroutine: Coroutine[Any, Any, T | StorageError]) -> T:
        """Run `coroutine` shielded from cancellation, so that no transaction is left open."""
        if self._is_closed:
            coroutine.close()
            raise StorageError("The database is closed.")
        if self.loss_reason:
            coroutine.close()
            raise DatabaseLostError(self.loss_reason)
        task = asyncio.create_task(coroutine)
        self._running_tasks.add(task)
        task.add_done_callback(self._running_tasks.discard)
        result = await asyncio.shield(task)
        if isinstance(result, StorageError):
            self.corruption_hint_count += engines.DAMAGED in str(result)
            raise result
        return result

    async def _run_with_write_lock[T](
        self, operation: Callable[[sa.Connection], T]
    ) -> T | StorageError:
        timeout_count = self._lock_timeout_count
        async with self._write_lock:
            # If a lock timeout occurred while this write was queued, fail without waiting again.
            if self._lock_timeout_count != timeout_count:
                return StorageError(self._lock_timeout_message)
            if file_error := await self._find_file_error(is_after_write=False):
                return file_error
            result = await self._run_transaction(self._writer, operation)
            await self._find_file_error(is_after_write=True)
            if self.loss_reason:  # the commit is at most in the rescue copy
                return CommitUnknownError(self.loss_reason)
            if isinstance(result, _LockTimeoutError):
                self._lock_timeout_count += 1
                self._lock_timeout_message = str(result)
            return result

    async def _run_transaction[T](
        self, engine: _Engine, operation: Callable[[sa.Connection], T], can_retry: bool = True
    ) -> T | StorageError:
        """Run `operation` and commit. Return an error unraised, so no driver error is chained."""
        if isinstance(engine, sa.Engine):
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(
                self._executor, _run_sync_transaction, engine, operation
            )
        is_committing = False
        try:
            async with engine.connect() as connection:
                result = await connection.run_sync(operation)
                is_committing = True
                await connection.commit()
                return result
        except StorageError as storage_error:
            return storage_error
        except Exception as error:
            # Retry once if a server restart invalidated the pooled connection. A failed COMMIT may
            # have been applied, so it is never retried.
            if not (
                can_retry and not is_committing and getattr(error, "connection_invalidated", False)
            ):
                return _to_storage_error(error, is_committing)
        return await self._run_transaction(engine, operation, can_retry=False)

    async def _try_truncate_wal(self) -> bool:
        with suppress(StorageError):
            return await self.run_on_writer(_checkpoint_wal)
        return False

    async def _retry_wal_truncation(self) -> None:
        is_truncated = False
        while not is_truncated:
            await asyncio.sleep(WAL_RETRY_SECONDS)
            is_truncated = await self._try_truncate_wal()


def _run_sync_transaction[T](
    engine: sa.Engine, operation: Callable[[sa.Connection], T]
) -> T | StorageError:
    """Run a whole transaction in one thread call; the async driver would need about a dozen."""
    is_committing = False
    try:
        with engine.connect() as connection:
            result = operation(connection)
            is_committing = True
            connection.commit()
            return result
    except StorageError as storage_error:
        return storage_error
    except Exception as error:
        return _to_storage_error(error, is_committing)


class _LockTimeoutError(StorageError):
    """A database lock or query timed out."""


def _to_storage_error(error: Exception, is_committing: bool) -> StorageError:
    if engines.is_unique_violation(error):
        return VersionConflictError("A row with the same unique key already exists.")
    cause = engines.describe_cause(error)
    error_type = (
        _LockTimeoutError
        if cause == engines.LOCKED or isinstance(error, TimeoutError)
        else StorageError
    )
    if is_committing and not engines.is_rolled_back(error):
        return CommitUnknownError(f"The database did not confirm a change: {cause}.")
    return error_type(f"The database failed: {cause}.")


def _checkpoint_wal(db: sa.Connection) -> bool:
    # The checkpoint blocks every writer, so wait only as long as one of the bot's own reads takes.
    db.exec_driver_sql("PRAGMA busy_timeout = 200")
    try:
        return not db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    finally:
        db.exec_driver_sql(f"PRAGMA busy_timeout = {engines.LOCK_TIMEOUT_MS}")


def _prepare_writer(engine: sa.Engine, file: Path) -> None:
    """Open the WAL, and load a `file` of up to MAX_PRELOAD_BYTES into the page cache.

    If `file` is later truncated or overwritten, that cache is the only source of a rescue copy.
    """
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA schema_version")
        if file.stat().st_size <= MAX_PRELOAD_BYTES:
            connection.exec_driver_sql(f"PRAGMA cache_size = -{2 * MAX_PRELOAD_BYTES // 1024}")
            with suppress(sa.exc.DatabaseError):  # the integrity scan reports damage
                connection.exec_driver_sql("PRAGMA quick_check(1)").all()


@asynccontextmanager
async def open_database(name: str) -> AsyncIterator[Database]:
    async with AsyncExitStack() as stack:
        writer: _Engine
        guard = None
        if engines.is_postgres(name):
            writer = await stack.enter_async_context(engines.open_engine(name))
        else:
            writer = engines.create_sync_engine(name)
            guard_stack = stack.enter_context(ExitStack())  # exits after the connections close
            stack.callback(writer.dispose)
            if file := engines.get_sqlite_path(name):
                await asyncio.to_thread(_prepare_writer, writer, file)
                guard = guard_stack.enter_context(closing(FileGuard(file)))
        reader: _Engine = writer
        if name != engines.MEMORY:
            reader = await stack.enter_async_context(engines.open_engine(name, read_only=True))
        database = Database(writer, reader, guard)
        stack.push_async_callback(database.close)
        yield database
