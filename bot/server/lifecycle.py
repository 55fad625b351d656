"""The server process's lifecycle, from acquiring the database lock to graceful shutdown."""

import asyncio
import gc
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from typing import Any

from bot.app import App, open_app
from bot.config import Config
from bot.core.errors import ConfigError, OperatorError
from bot.core.logs import get_logger
from bot.server.backup_schedule import BackupScheduler
from bot.server.database_monitor import DatabaseMonitor
from bot.server.errors import EXIT_FAILURE, report_error, require_token
from bot.server.installation import get_version
from bot.server.logs import configure_logging, defer_logs_except
from bot.server.metrics import ProcessStatus, serve_metrics
from bot.storage import engines, migrator
from bot.storage.leader_lock import hold_leader_lock

if sys.platform == "win32":
    from asyncio import new_event_loop
else:  # uvloop uses less CPU for many small WebSocket frames.
    from uvloop import new_event_loop

log = get_logger(__name__)

SHUTDOWN_GRACE_SECONDS = 20.0  # for in-flight work
CANCEL_RETRY_SECONDS = 1.0
MIN_RETRY_SECONDS = 5.0
MAX_RETRY_SECONDS = 300.0  # Discord resets a token after 1,000 logins in a day

AdapterRunner = Callable[[asyncio.Event], Awaitable[None]]
WebReadyCallback = Callable[[str], None]  # receives the local URL once the server listens


def run_server(
    config: Config, on_web_ready: WebReadyCallback | None = None, **open_app_options: Any
) -> int:
    """Host games until a signal or a fatal error, and return the exit code."""
    configure_logging(config)
    try:
        require_token(config)
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            try:
                runner.run(ServerProcess(config, open_app_options, on_web_ready).run())
            finally:
                runner.run(cancel_other_tasks())
    except OperatorError as error:
        return report_error(error, config.get_secrets())
    except Exception:
        log.exception("crashed")
        return EXIT_FAILURE
    log.info("stopped")
    return 0


async def cancel_other_tasks() -> None:
    """Cancel every other task, repeatedly, until none is left.

    `asyncio.Runner` cancels once and then waits forever. A backup that is cancelled while it closes
    an aiosqlite connection blocks in its cleanup, which would keep the process alive.
    """
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=CANCEL_RETRY_SECONDS)


class ServerProcess:
    """One run of the bot. `run` returns after a requested shutdown, and otherwise raises."""

    def __init__(
        self, config: Config, options: dict[str, Any], on_web_ready: WebReadyCallback | None = None
    ) -> None:
        self._config, self._on_web_ready = config, on_web_ready
        self._options = options
        self._status = ProcessStatus(BackupScheduler(config))
        self._stop_event = asyncio.Event()
        self._error: OperatorError | None = None

    async def run(self) -> None:
        self._main_task = asyncio.create_task(self._run_services())
        with _install_signal_handler(self._handle_signal), suppress(asyncio.CancelledError):
            await self._main_task
        if self._error:
            raise self._error

    async def _run_services(self) -> None:
        config = self._config
        async with AsyncExitStack() as stack:
            metrics_server = serve_metrics(config.metrics, self._status)
            # A standby serves health checks while it waits for the lock. SQLite has no standby, so
            # there the lock comes first: a second process should report a locked file, not a busy
            # port.
            supports_standby = "://" in config.database
            if supports_standby:
                await stack.enter_async_context(metrics_server)
            lock = await stack.enter_async_context(
                hold_leader_lock(config.database, self._enter_standby)
            )
            if not supports_standby:
                await stack.enter_async_context(metrics_server)
            if self._status.state == "standby":
                log.info("taking_over")
            self._status.state = "starting"
            stack.callback(
                asyncio.create_task(self._abort_on_lock_loss(lock.wait_until_lost)).cancel
            )
            with defer_logs_except("started"), _suspend_gc():
                app = await stack.enter_async_context(open_app(config, **self._options))
                log.info(
                    "started",
                    **self._get_version_and_database(),
                    schema=migrator.get_latest_version(),
                    tables=len(app.tables.by_id),
                )
            if config.web.port:
                web_server = await stack.enter_async_context(app.serve_web())
                if self._on_web_ready:
                    self._on_web_ready(web_server.local_url)
            _tune_interpreter()
            backup_task = asyncio.create_task(self._status.backups.run())
            stack.callback(backup_task.cancel)
            # After a loss, a scheduled backup would copy whichever file has the path by then.
            monitor = DatabaseMonitor(config, app.repositories.database, on_loss=backup_task.cancel)
            await stack.enter_async_context(monitor.run_in_background())
            stack.callback(
                asyncio.create_task(self._abort_on_lock_loss(monitor.wait_for_new_host)).cancel
            )
            self._status.app, self._status.monitor, self._status.state = app, monitor, "hosting"
            await self._run_adapters(app)
            await self._stop_event.wait()

    def _get_version_and_database(self) -> dict[str, str]:
        file = engines.get_sqlite_path(self._config.database)
        database = str(file.absolute()) if file else engines.redact_url(self._config.database)
        return {"version": get_version(), "database": database}

    async def _run_adapters(self, app: App) -> None:
        runners = {"telegram": app.run_telegram, "discord": app.run_discord}
        async with asyncio.TaskGroup() as task_group:
            for platform in self._config.platforms:
                task_group.create_task(self._supervise_adapter(platform, runners[platform]))

    async def _supervise_adapter(self, platform: str, run_adapter: AdapterRunner) -> None:
        """Run one adapter, and restart it with backoff if it crashes. Others are unaffected."""
        backoff = MIN_RETRY_SECONDS
        while not self._stop_event.is_set():
            try:
                await run_adapter(self._stop_event)
            except OperatorError as error:
                self._error = self._error or ConfigError(str(error))
                self._request_shutdown()
            except Exception:
                log.exception("platform_crashed", platform=platform, retry_seconds=int(backoff))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop_event.wait(), backoff)
            backoff = min(2 * backoff, MAX_RETRY_SECONDS)

    async def _abort_on_lock_loss(self, wait_for_loss: Callable[[], Awaitable[object]]) -> None:
        """Stop once `wait_for_loss` returns, dropping in-flight work.

        Another process may already be hosting.
        """
        await wait_for_loss()
        if app := self._status.app:
            for platform in self._config.platforms:
                app.delivery.detach_sender(platform)
        self._error = OperatorError(
            "Lost the lock on the database, so this process stops hosting. Start it again."
        )
        self._request_shutdown()
        self._main_task.cancel()

    def _enter_standby(self) -> None:
        if self._status.state != "standby":
            log.info("standby", **self._get_version_and_database())
        self._status.state = "standby"

    def _handle_signal(self, signal_number: signal.Signals) -> None:
        # Ignore a repeated SIGTERM, which a supervisor may deliver both directly and through make.
        # A second Ctrl-C is intentional.
        if self._stop_event.is_set() and signal_number != signal.SIGINT:
            return
        log.info("stopping", signal=signal_number.name)
        if self._status.state != "hosting":
            self._main_task.cancel()
        self._request_shutdown()

    def _request_shutdown(self) -> None:
        if not self._stop_event.is_set():
            asyncio.get_running_loop().call_later(SHUTDOWN_GRACE_SECONDS, self._force_shutdown)
        self._status.state = "stopping"
        self._stop_event.set()

    def _force_shutdown(self) -> None:
        if self._main_task.cancel():
            log.warning("stop_cut_short", seconds=int(SHUTDOWN_GRACE_SECONDS))


@contextmanager
def _suspend_gc() -> Iterator[None]:
    """Disable garbage collection during startup, which creates many objects but little garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _tune_interpreter() -> None:
    # The SQLite thread acquires the GIL several times per commit.
    sys.setswitchinterval(0.001)
    # A full collection would also traverse every library's objects, and delay moves while it runs.
    gc.freeze()
    gc.set_threshold(20_000)


@contextmanager
def _install_signal_handler(handler: Callable[[signal.Signals], None]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    with ExitStack() as cleanup:
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
            signal_number = getattr(signal, name, None)
            # Under nohup SIGHUP is ignored, so that the process outlives the terminal.
            if signal_number is None or (
                name == "SIGHUP" and signal.getsignal(signal_number) == signal.SIG_IGN
            ):
                continue
            try:
                loop.add_signal_handler(signal_number, handler, signal_number)
                cleanup.callback(loop.remove_signal_handler, signal_number)
            except NotImplementedError:  # Windows
                previous_handler = signal.signal(
                    signal_number,
                    lambda n, _: loop.call_soon_threadsafe(handler, signal.Signals(n)),
                )
                cleanup.callback(signal.signal, signal_number, previous_handler)
        yield
