"""Fixtures for a fake Telegram server and a bot that is connected to it."""

import logging
import random

import pytest

from bot.adapters.telegram import polling
from bot.config import TelegramConfig
from bot.features.tables.operations import lobby
from tests.support.clock import ManualClock
from tests.support.seeded_secrets import build_seeded_secrets
from tests.support.telegram.harness import TelegramHarness
from tests.support.telegram.server import open_telegram


@pytest.fixture
def clock():
    return ManualClock(start=1_800_000_000)


@pytest.fixture
async def telegram(clock):
    async with open_telegram(clock.now) as telegram:
        yield telegram


@pytest.fixture
def telegram_config(telegram):
    return TelegramConfig(token=telegram.token, api_url=telegram.url)


@pytest.fixture
async def telegram_harness(telegram, clock, create_database, monkeypatch):
    """Yield a running bot whose deals are the same in every run."""
    rng = random.Random(1)
    fake_secrets = build_seeded_secrets(rng)
    monkeypatch.setattr(lobby, "secrets", fake_secrets)
    harness = TelegramHarness(telegram, clock, create_database("durakdos.db"))
    await harness.start()
    yield harness
    await harness.stop()


@pytest.fixture(autouse=True)
def fast_polling(monkeypatch, caplog):
    """Shorten the polling backoff, lengthen its timeout, and fail the test on a logged error."""
    monkeypatch.setattr(polling, "BACKOFF_SECONDS", (0.01,))
    monkeypatch.setattr(polling, "HANDLER_WAIT_SECONDS", 20)
    yield
    errors = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    assert not errors, [record.getMessage() for record in errors]
