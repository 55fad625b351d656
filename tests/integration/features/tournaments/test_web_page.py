"""Test the tournament standings in Chromium with a small phone viewport."""

from bot.config import WebConfig
from tests.e2e.browser.conftest import open_page  # noqa: F401
from tests.support.app_harness import AppHarness
from tests.support.browser import SMALL_VIEWPORT
from tests.support.process_harness import find_free_port
from tests.support.tournament_driver import TournamentDriver
from tests.support.web_client import SITE_URL

UNTRUNCATED_NAMES_SCRIPT = """() => [...document.querySelectorAll(".standings td:nth-child(2)")]
  .filter(cell => cell.scrollWidth <= cell.clientWidth).map(cell => cell.textContent)"""


async def test_names_and_standings_button_are_fully_visible(open_page, no_logged_errors):  # noqa: F811
    web = WebConfig(port=find_free_port(), url=SITE_URL)
    async with AppHarness(web=web) as harness, harness.app.serve_web() as site:
        tournament_driver = TournamentDriver(harness)
        players = await tournament_driver.start_tournament(4)
        await harness.add_player("<b>Lu").send_command("/join")
        browser = await open_page(
            f"{site.local_url}/#watch={tournament_driver.tournament.id}", SMALL_VIEWPORT
        )
        names = [*(player.name for player in players), "<b>Lu"]
        await browser.wait_for_value(lambda: browser.page.evaluate(UNTRUNCATED_NAMES_SCRIPT), names)

        await browser.click_button("table 1")
        box = await browser.page.get_by_role("button", name="Standings").bounding_box()
        assert box["y"] + box["height"] <= SMALL_VIEWPORT[1]
