"""The composition root: creates the services and features, and starts and stops them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

lazy from discord import Client

from bot.commands import CommandDispatcher
from bot.commands.registry import Feature, Registry
from bot.commands.services import Services
from bot.config import Config
from bot.core import Clock, SystemClock
from bot.core.errors import StorageError
from bot.core.events import EventBus
from bot.core.tasks import TaskSet
from bot.core.token_bucket import RateLimiter
from bot.delivery import Delivery
from bot.delivery.sender import RateLimits
from bot.features.help.feature import HelpFeature
from bot.features.moderation.feature import ModerationFeature
from bot.features.ratings.feature import RatingsFeature
from bot.features.review.feature import ReviewFeature
from bot.features.tables.cache import TableCache
from bot.features.tables.feature import TablesFeature
from bot.features.tables.limits import Delays
from bot.features.tournaments.cache import TournamentCache
from bot.features.tournaments.feature import TournamentsFeature
from bot.features.users.feature import UsersFeature
from bot.features.users.session_tokens import SessionTokens
from bot.repositories import Repositories, open_repositories
from bot.storage import startup
lazy from bot.adapters import discord, telegram, terminal, web

# The features in dependency order: each may use the services of earlier ones.
FEATURES: tuple[type[Feature], ...] = (
    UsersFeature,
    RatingsFeature,
    TablesFeature,
    TournamentsFeature,
    ModerationFeature,
    ReviewFeature,
    HelpFeature,
)
REGISTRY = Registry(FEATURES)

_SHUTDOWN_TIMEOUT_SECONDS = 5.0


class App:
    def __init__(
        self,
        config: Config,
        repositories: Repositories,
        clock: Clock,
        delays: Delays,
        rate_limits: RateLimits | None,
        render_pictures: bool,
    ) -> None:
        self.config, self.repositories, self.clock = config, repositories, clock
        self._tasks, events = TaskSet(), EventBus()
        monotonic_clock = clock.monotonic if isinstance(clock, SystemClock) else clock
        self.delivery = Delivery(
            repositories.messages,
            events,
            monotonic_clock,
            self._tasks,
            rate_limits,
            render_pictures,
        )
        self.services = Services(config, clock, self._tasks, events, self.delivery)
        for service in (delays, *vars(repositories).values()):
            self.services.add(service)
        self._features = [feature(self.services) for feature in FEATURES]
        limiter = RateLimiter(delays.callbacks_per_second, delays.callback_burst)
        self.dispatcher = CommandDispatcher(REGISTRY, self.services, self._features, limiter)
        self.tables, self.tournaments = self.services[TableCache], self.services[TournamentCache]
        self.web_server: web.WebServer | None = None
        if isinstance(clock, SystemClock):
            clock.on_jump += [feature.handle_clock_jump for feature in self._features]

    def discord_client(self) -> Client:
        """Return a new Discord client for this app. It is not logged in yet."""
        if isinstance(self.clock, SystemClock):
            discord.follow_virtual_time(self.clock)
        return discord.create_client(self.dispatcher, self.delivery, self.config.discord)

    async def run_discord(self, stop_event: asyncio.Event) -> None:
        await discord.run_adapter(self.dispatcher, self.delivery, self.config.discord, stop_event)

    async def run_telegram(self, stop_event: asyncio.Event) -> None:
        on_time = self.services[SessionTokens].record_telegram_time
        await telegram.run_adapter(
            self.dispatcher, self.delivery, self.config.telegram, stop_event, on_time
        )

    @asynccontextmanager
    async def serve_web(self) -> AsyncIterator[web.WebServer]:
        """Serve the web client. Raises `OperatorError` if the port cannot be bound."""
        async with web.run_web_server(
            self.dispatcher, self.services, self._tasks
        ) as self.web_server:
            yield self.web_server

    async def wait_until_idle(self) -> None:
        """Wait until no task is running and nothing is due at the current clock time."""
        await self._tasks.wait_until_idle()

    def get_metrics(self) -> dict[str, float]:
        metrics = self.delivery.get_metrics()
        for feature in self._features:
            metrics |= feature.get_metrics()
        return metrics | {"pages": len(self.web_server.subscriptions) if self.web_server else 0}

    async def _start(self) -> None:
        await self.delivery.restore_messages()
        for feature in self._features:
            await feature.start()

    async def _save_on_shutdown(self) -> None:
        with suppress(StorageError):
            for feature in self._features:
                await feature.save_on_shutdown()
            await self.delivery.save_digests()

    async def _close(self) -> None:
        """Stop the features and wait for running tasks. Unsent updates go out after a restart."""
        if isinstance(self.clock, SystemClock):
            self.clock.close()
        for feature in reversed(self._features):
            feature.stop()
        self.delivery.stop()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.wait_until_idle(), _SHUTDOWN_TIMEOUT_SECONDS)
        await self._tasks.cancel_all()
        self.delivery.render_pool.close()
        for feature in self._features:
            feature.close()


@asynccontextmanager
async def open_app(
    config: Config,
    *,
    clock: Clock | None = None,
    delays: Delays | None = None,
    rate_limits: RateLimits | None = None,
    render_pictures: bool = True,
) -> AsyncIterator[App]:
    """Open the database, resume its tables and yield the running app.

    The keyword arguments are for tests and benchmarks. `rate_limits` overrides every platform's
    limits.
    """
    await startup.quarantine_stale_wal(config.database)
    # `folder`, not `backup_directory`: a start without the token must find the backups too.
    await startup.require_database_not_lost(config.database, config.backup.folder)
    async with open_repositories(config.database, config.backup.folder) as repositories:
        app = App(
            config,
            repositories,
            clock or SystemClock(),
            delays or Delays(),
            rate_limits,
            render_pictures,
        )
        try:
            await app._start()
            yield app
        finally:
            await app._close()
        # Only a clean shutdown reaches this line. After a lost lock, another process may own the
        # data.
        await app._save_on_shutdown()


@asynccontextmanager
async def open_terminal_session(
    config: Config, delays: Delays
) -> AsyncIterator[terminal.TerminalSession]:
    clock = terminal.ManualClock(time.time())
    async with open_app(config, clock=clock, delays=delays, render_pictures=False) as app:
        yield terminal.TerminalSession(
            app.dispatcher,
            app.delivery,
            app.tables,
            app.repositories.users,
            clock,
            app.wait_until_idle,
            config.language,
        )
