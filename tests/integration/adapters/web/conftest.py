import pytest

from bot.adapters.web import limits
from bot.config import WebConfig
from tests.integration.adapters.telegram.conftest import (
    clock,  # noqa: F401
    fast_polling,  # noqa: F401
    telegram,  # noqa: F401
    telegram_harness,  # noqa: F401
)
from tests.support.process_harness import find_free_port
from tests.support.web_client import SITE_URL, open_client_factory


@pytest.fixture(autouse=True)
def no_flood_limit(request, monkeypatch):
    """Lift the frame rate limit and the idle timeout, except in the tests of those limits."""
    if "limits" not in request.node.path.name:
        monkeypatch.setattr(limits, "FRAME_BURST", 10**9)
        monkeypatch.setattr(limits, "IDLE_TIMEOUT_SECONDS", 600)


@pytest.fixture
def web_config():
    return WebConfig(port=find_free_port(), url=SITE_URL, guests="anyone")


@pytest.fixture
async def client_factory(telegram_harness, web_config):  # noqa: F811
    """Yield a `WebClientFactory` for a bot that is also connected to the fake Telegram server."""
    await telegram_harness.restart(web=web_config)
    async with open_client_factory(telegram_harness.app) as factory:
        yield factory
