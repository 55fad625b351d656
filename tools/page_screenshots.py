"""Captures the README's screenshot of the web client: `python -m tools.page_screenshots`."""

import asyncio
import io
from collections.abc import Callable
from random import Random
from unittest.mock import patch

from PIL import Image

from bot.app import open_app
from bot.config import Config, WebConfig
from bot.features.tables.limits import NO_DELAYS
from tests.support.browser import BrowserDriver, open_browser
from tests.support.process_harness import find_free_port
from tests.support.seeded_secrets import build_seeded_secrets
from tools.screenshots import OUTPUT_DIRECTORY

VIEWPORT, GAP_PIXELS = (360, 700), 24


def _count_cards(game: dict, zone: str) -> int:
    return sum(card["zone"] == zone for card in game["cards"])


async def _play_until(driver: BrowserDriver, condition: Callable[[dict], bool]) -> None:
    while True:
        await driver.wait_until(
            lambda: "screen" in driver.scene or driver.game["seats"][0]["moving"]
        )
        await driver.page.wait_for_timeout(100)
        if "screen" in driver.scene:
            await driver.send_matching_callbacks("|rematch|")
        elif condition(driver.game):
            return
        elif driver.game["offers"]:
            await driver.send_callback(driver.game["offers"][0]["token"])


async def main() -> None:
    config = Config(database=":memory:", web=WebConfig(port=find_free_port()))
    async with (
        open_app(config, delays=NO_DELAYS) as app,
        app.serve_web() as site,
        open_browser() as browser,
    ):
        drivers = [
            await BrowserDriver.open(
                browser, site.local_url, VIEWPORT, locale=locale, color_scheme=theme
            )
            for locale, theme in (("en", "dark"), ("ru", "dark"), ("fa", "light"))
        ]
        for driver, game in zip(drivers[1:], ("durak", "dos"), strict=True):
            await driver.wait_until(lambda driver=driver: driver.scene)
            await driver.send_matching_callbacks(
                f"play||{game}", *["|normal"] * 2, "page=rules", "forced=0"
            )
            await driver.send_matching_callbacks(*["preset=1"] * (game == "durak"), "|deal|")
        await _play_until(drivers[1], lambda g: _count_cards(g, "over") and len(g["offers"]) > 2)
        await _play_until(drivers[2], lambda g: g["step"] > 6 and len(g["offers"]) == 3)
        await asyncio.sleep(1.5)
        screenshots = [Image.open(io.BytesIO(await driver.page.screenshot())) for driver in drivers]
    sheet = Image.new("RGBA", (3 * VIEWPORT[0] + 2 * GAP_PIXELS, VIEWPORT[1]))
    for index, screenshot in enumerate(screenshots):
        sheet.paste(screenshot, (index * (VIEWPORT[0] + GAP_PIXELS), 0))
    sheet.save(OUTPUT_DIRECTORY / "page.png", optimize=True)


if __name__ == "__main__":
    with patch("bot.features.tables.operations.lobby.secrets", build_seeded_secrets(Random(1))):
        asyncio.run(main())
