import os

import pytest

from bot.features.tables.limits import NO_DELAYS
from tests.integration.adapters.telegram.conftest import (
    clock,  # noqa: F401
    fast_polling,  # noqa: F401
    telegram,  # noqa: F401
    telegram_harness,  # noqa: F401
)
from tests.integration.adapters.web.conftest import (
    no_flood_limit,  # noqa: F401
    web_config,  # noqa: F401
)
from tests.support.app_harness import AppHarness
from tests.support.browser import (
    AXE_SCRIPT,
    CHROMIUM_PATH,
    LOW_RESOURCE_FLAGS,
    BrowserDriver,
    open_browser,
)
from tests.support.process_harness import process_harness  # noqa: F401


def require_dependency(is_installed, install_hint):
    if not is_installed:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(install_hint)


@pytest.fixture
def requires_axe():
    require_dependency(AXE_SCRIPT.exists(), "needs axe: run `npm ci`")


@pytest.fixture
async def open_page():
    """Yield an async function that opens a URL in a new `BrowserDriver`.

    The test fails if any of the pages logs an error.
    """
    require_dependency(
        CHROMIUM_PATH, "needs a browser: on Debian or Ubuntu, `sudo apt install chromium`"
    )
    drivers = []

    async def open_driver(url, *size, **options):
        drivers.append(driver := await BrowserDriver.open(browser, url, *size, **options))
        await driver.wait_until(
            lambda: driver.scene or any(f["type"] == "denied" for f in driver.frames)
        )
        return driver

    async with open_browser(*LOW_RESOURCE_FLAGS) as browser:
        yield open_driver
    assert not [error for driver in drivers for error in driver.errors]


@pytest.fixture
async def harness(create_database, no_logged_errors, web_config):  # noqa: F811
    async with AppHarness(create_database("world.db"), delays=NO_DELAYS, web=web_config) as harness:
        yield harness


@pytest.fixture
async def site_url(harness):
    """Serve the web client and yield its URL.

    Request this fixture before `open_page`: on shutdown, the server waits a second for open pages.
    """
    async with harness.app.serve_web() as site:
        yield site.local_url
