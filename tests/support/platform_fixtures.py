"""A fixture that runs a test once on each chat platform."""

import contextlib

import pytest

from tests.support.discord.harness import DiscordHarness
from tests.support.platform_driver import DiscordDriver, TelegramDriver


@contextlib.asynccontextmanager
async def open_discord_driver(telegram_harness):
    async with DiscordHarness.open_for_app(
        telegram_harness.app, telegram_harness.clock
    ) as discord_harness:
        yield DiscordDriver(discord_harness)


@pytest.fixture(params=["telegram", "discord"])
def driver_context(request, telegram_harness):
    """Return an async context manager that yields a `PlatformDriver`.

    Each test enters it itself, because simcord must start and stop in the same task.
    """
    if request.param == "discord":
        return open_discord_driver(telegram_harness)
    return contextlib.nullcontext(TelegramDriver(telegram_harness))
