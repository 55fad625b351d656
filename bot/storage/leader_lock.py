"""The leader lock, which lets only one process at a time run the bot on a database."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import filelock

from bot.core.errors import OperatorError
from bot.storage import engines, files, postgres

_ADVISORY_LOCK_KEY = int.from_bytes(b"durakdos")
_LOCK_COUNT_QUERY = (
    "SELECT count(*) FROM pg_locks JOIN pg_database ON pg_database.oid = database"
    " WHERE locktype = 'advisory' AND datname = current_database() AND classid = $1 AND objid = $2"
)
HEARTBEAT_INTERVAL_SECONDS = 0.5
HEARTBEAT_TIMEOUT_SECONDS = 3.0
# A partitioned leader detects the loss of its lock within one heartbeat interval plus one timeout,
# so its successor waits longer than that.
FAILOVER_DELAY_SECONDS = HEARTBEAT_INTERVAL_SECONDS + HEARTBEAT_TIMEOUT_SECONDS + 1.0
# These make the server release the lock of an unreachable leader in about 15 seconds.
_KEEPALIVE_SETTINGS = {
    "tcp_keepalives_idle": "6",
    "tcp_keepalives_interval": "3",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "15000",
}
# PostgreSQL releases a closed connection's lock asynchronously, so a failed attempt is retried.
_ACQUIRE_ATTEMPTS = 4
_ACQUIRE_RETRY_SECONDS = 0.2

# The databases whose lock the current task, or the task that created it, holds.
_locked_databases: ContextVar[tuple[str, ...]] = ContextVar("locked_databases", default=())


class LockHeldError(OperatorError):
    """Another process holds the leader lock."""


class LeaderLock:
    def __init__(self) -> None:
        self._lost_event = asyncio.Event()

    async def wait_until_lost(self) -> None:
        """Return once another process may have acquired the lock. A file lock is never lost."""
        await self._lost_event.wait()

    async def _run_heartbeat(self, connection: Any) -> None:
        connection.add_termination_listener(lambda _: self._lost_event.set())
        with suppress(Exception):
            while True:
                async with asyncio.timeout(HEARTBEAT_TIMEOUT_SECONDS):
                    await connection.execute("SELECT 1")
                await asyncio.sleep(HEARTBEAT_INTERVAL_SECONDS)
        self._lost_event.set()


@asynccontextmanager
async def hold_leader_lock(database: str, on_wait: Callable[[], None]) -> AsyncIterator[LeaderLock]:
    """Hold the leader lock of `database`.

    If another process holds it, raise `LockHeldError` on SQLite; on PostgreSQL, call `on_wait` and
    wait.
    """
    async with AsyncExitStack() as stack:
        lock = LeaderLock()
        if engines.is_postgres(database):
            lock = await stack.enter_async_context(_hold_advisory_lock(database, on_wait))
        elif file := engines.get_sqlite_path(database):
            stack.enter_context(_hold_file_lock(file))
        stack.callback(_locked_databases.set, _locked_databases.get())
        _locked_databases.set((*_locked_databases.get(), database))
        yield lock


@asynccontextmanager
async def hold_exclusively(database: str, action: str) -> AsyncIterator[None]:
    """Hold the leader lock for `action`, unless the caller already does. Raises `LockHeldError`."""

    def refuse_to_wait() -> None:
        raise LockHeldError

    async with AsyncExitStack() as stack:
        attempts_left = _ACQUIRE_ATTEMPTS if engines.is_postgres(database) else 1
        while database not in _locked_databases.get():
            try:
                await stack.enter_async_context(hold_leader_lock(database, refuse_to_wait))
            except LockHeldError:
                attempts_left -= 1
                if not attempts_left:
                    raise LockHeldError(
                        f"Cannot {action} while a bot is hosting "
                        f"{engines.redact_url(database)}; stop"
                        " it and any standby first."
                    ) from None
                await asyncio.sleep(_ACQUIRE_RETRY_SECONDS)
        yield


async def is_locked(database: str) -> bool:
    """Return whether any process currently holds the leader lock. Raises `OperatorError`."""
    with engines.translate_errors(database):
        if file := engines.get_sqlite_path(database):
            return _is_held(_create_file_lock(file))
        if not engines.is_postgres(database):
            return False
        connection = await postgres.connect(database, engines.QUERY_TIMEOUT_SECONDS)
        try:
            return bool(
                await connection.fetchval(_LOCK_COUNT_QUERY, *divmod(_ADVISORY_LOCK_KEY, 2**32))
            )
        finally:
            connection.terminate()


def _create_file_lock(file: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(f"{file.resolve()}.lock", timeout=0)


def _is_held(lock: filelock.BaseFileLock) -> bool:
    if not Path(lock.lock_file).exists():
        return False
    try:
        with lock:
            return False
    except OSError as error:  # another user's lock file cannot be opened
        return isinstance(error, filelock.Timeout)


@contextmanager
def _hold_file_lock(file: Path) -> Iterator[None]:
    with engines.translate_errors(str(file)):
        engines.check_parent_directory(file)
        lock = _create_file_lock(file)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise LockHeldError(
                f"Another durakdos is already running on {file}; stop it, or name another database."
            ) from None
    try:
        files.inherit_owner(Path(lock.lock_file), file, file.resolve().parent)
        yield
    finally:
        lock.release()


@asynccontextmanager
async def _hold_advisory_lock(
    database: str, on_wait: Callable[[], None]
) -> AsyncIterator[LeaderLock]:
    with engines.translate_errors(database):
        await postgres.require_dedicated_session(database)
        connection = await _open_connection(database)
    try:
        with engines.translate_errors(database):
            is_standby = not await _try_acquire(connection)
        if is_standby:
            on_wait()
        while is_standby:
            await asyncio.sleep(HEARTBEAT_INTERVAL_SECONDS)
            try:
                if connection.is_closed():
                    connection = await _open_connection(database)
                if await _try_acquire(connection):
                    await asyncio.sleep(FAILOVER_DELAY_SECONDS)
                    if await _try_acquire(
                        connection
                    ):  # fails if the lock was lost during the delay
                        break
            except Exception:  # a standby must survive a server restart
                connection.terminate()
        lock = LeaderLock()
        heartbeat_task = asyncio.create_task(lock._run_heartbeat(connection))
        try:
            yield lock
        finally:
            heartbeat_task.cancel()
    finally:
        connection.terminate()


async def _open_connection(database: str) -> Any:
    return await postgres.connect(database, HEARTBEAT_TIMEOUT_SECONDS, **_KEEPALIVE_SETTINGS)


async def _try_acquire(connection: Any) -> bool:
    return bool(await connection.fetchval("SELECT pg_try_advisory_lock($1)", _ADVISORY_LOCK_KEY))
