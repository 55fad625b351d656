"""Layout and axe accessibility checks across viewports, themes and text directions."""

import gzip

import pytest
from playwright.async_api import expect

from bot.adapters.web.assets import load_assets
from tests.e2e.browser.test_gameplay import wait_until_synced
from tests.support.browser import DESKTOP_VIEWPORT, LANDSCAPE_VIEWPORT, SMALL_VIEWPORT

FIND_COVERED_CARDS_JS = """
() => [...document.querySelectorAll("[data-card], [data-face]")].filter(card => {
  const at = new DOMMatrix(getComputedStyle(card).transform).transformPoint({x: -29, y: -36});
  const layer = card.parentElement.getBoundingClientRect();
  card.style.pointerEvents = "auto";
  return document.elementFromPoint(layer.x + 50 + at.x, layer.y + 70 + at.y) !== card;
}).map(card => card.ariaLabel)"""
# A mobile browser zooms out to fit overflowing content, but the root element keeps its size, so
# elements are compared with that.
FIND_OFF_SCREEN_JS = """
() => [...document.querySelectorAll("button:not(.card), .seat, h1, .lobby .strong")]
  .filter(each => {
    const box = each.getBoundingClientRect(), root = document.documentElement;
    const beyond = box.right > root.clientWidth + 1 || box.bottom > root.clientHeight + 1;
    const cut = each.closest(".text")?.getBoundingClientRect().bottom < box.bottom - 2;
    return box.width && (box.left < 0 || beyond || cut);
  }).map(each => each.textContent)"""
FIND_OVERFLOWING_JS = """
() => [...document.querySelectorAll("#opponents .facts > *")].filter(each => {
  const [box, seat] = [each, each.closest(".seat")].map(e => e.getBoundingClientRect());
  return box.right > seat.right + 1 || each.firstChild.getBoundingClientRect().right > box.right;
}).map(each => each.textContent)"""


def test_compressed_assets_total_under_90_kib():
    assert sum(len(asset.gzip_body) for asset in load_assets().values()) < 90 * 1024
    assert all(gzip.decompress(asset.gzip_body) == asset.body for asset in load_assets().values())


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_thirty_card_hand_is_visible_at_every_viewport_size(
    harness, site_url, open_page, game
):
    driver = await open_page(site_url, SMALL_VIEWPORT, locale="fa")
    await driver.send_matching_callbacks(f"play||{game}", "|easy", "page=rules", "forced=0")
    if game == "durak":
        await driver.send_matching_callbacks("page=house", "deck:1", "deck:2")
    await driver.send_matching_callbacks("|deal|")
    tables, table_id = harness.app.tables, driver.game["id"]

    def fill_hand(state, now):
        game = state.game
        game._add_to_hand(0, game.stock[: 30 - len(game.hands[0])])
        game._legal_move_cache = 0, ()
        return state.with_activity(now)

    await wait_until_synced(harness.app, driver)
    await tables.apply_in_memory(table_id, fill_hand)
    await expect(driver.page.locator("[data-card]")).to_have_count(30)
    for width, height in (SMALL_VIEWPORT, LANDSCAPE_VIEWPORT, (568, 300), DESKTOP_VIEWPORT):
        await driver.page.set_viewport_size({"width": width, "height": height})
        await driver.wait_for_value(lambda: driver.page.evaluate(FIND_COVERED_CARDS_JS), [])
        assert not await driver.page.evaluate(FIND_OFF_SCREEN_JS)


@pytest.mark.parametrize(
    ("locale", "theme", "game", "computer_count"),
    [("fa", "dark", "dos", 3), ("ru", "light", "durak", 5)],
)
async def test_every_screen_of_full_table_passes_axe_audit(
    harness, requires_axe, site_url, open_page, locale, theme, game, computer_count
):
    async def assert_accessible():
        assert not await driver.find_axe_violations() and not await driver.page.evaluate(
            FIND_OFF_SCREEN_JS
        )

    driver = await open_page(site_url, SMALL_VIEWPORT, locale=locale, color_scheme=theme)
    await expect(driver.page.locator("html")).to_have_attribute("lang", locale)
    await assert_accessible()
    await driver.send_matching_callbacks(
        f"play||{game}", *["|easy"] * computer_count, *["target:1"] * (game == "dos")
    )
    await assert_accessible()
    await driver.send_matching_callbacks("page=rules", *["rule=teams"] * (game == "durak"))
    await driver.wait_for_value(lambda: driver.page.evaluate(FIND_OFF_SCREEN_JS), [])
    await driver.send_matching_callbacks("|deal|")
    await wait_until_synced(harness.app, driver)
    await assert_accessible()
    await driver.page.locator("#menu").tap()
    assert not await driver.find_axe_violations()
    await driver.page.set_viewport_size({"width": 568, "height": 300})
    await driver.wait_for_value(lambda: driver.page.evaluate(FIND_OFF_SCREEN_JS), [])
    assert not await driver.page.evaluate(FIND_OVERFLOWING_JS)
    await driver.page.keyboard.press("Escape")
    await driver.page.set_viewport_size({"width": SMALL_VIEWPORT[0], "height": SMALL_VIEWPORT[1]})
    while "screen" not in driver.scene:
        await driver.send_callback(
            driver.game["offers"][0]["token"] if driver.game["offers"] else ""
        )
        await harness.advance_time(3)
    await assert_accessible()
