"""The web client reconnects to a real `durakdos web` process that has no bot token."""

from playwright.async_api import expect

from tests.support.browser import BrowserDriver
from tests.support.process_harness import find_free_port


async def start_web_server(process_harness, port):
    process = await process_harness.start_command(
        "web", "--port", str(port), "--no-browser", turn_seconds=300
    )
    await process.wait_for_output(f"http://127.0.0.1:{port}")
    return process


async def test_hand_is_restored_after_reload_suspend_kill_and_in_second_tab(
    process_harness, open_page
):
    process = await start_web_server(process_harness, port := find_free_port())
    driver = await open_page(f"http://127.0.0.1:{port}")
    page = driver.page
    for label in ("Play Durak", "Normal", "Rules", "Forced", "Deal"):
        await driver.click_button(label)
    await driver.wait_until(lambda: driver.game.get("offers"))
    await expect(page.locator("[data-card]")).to_have_count(6)
    hand, step = await driver.read_hand(), driver.game["step"]

    async def assert_same_hand(tab):
        await expect(tab.page.locator("[data-card]")).to_have_count(6)
        assert await tab.read_hand() == hand

    await page.reload()
    await assert_same_hand(driver)
    second_tab = BrowserDriver(await page.context.new_page())
    await second_tab.page.goto(page.url)
    await assert_same_hand(second_tab)

    # A suspended phone resumes with a socket that appears open, long after its last frame.
    welcome_count = sum(frame["type"] == "welcome" for frame in driver.frames)
    await page.evaluate(
        """() => {
          const now = Date.now;
          Date.now = () => now() + 60000;
          document.dispatchEvent(new Event("visibilitychange"));
        }"""
    )
    await driver.wait_until(
        lambda: sum(frame["type"] == "welcome" for frame in driver.frames) > welcome_count
    )

    await process.kill()
    await expect(page.locator("#connection")).not_to_be_empty()
    await driver.play_move(driver.game["offers"][0], check_reply=False)  # The server is down.
    await start_web_server(process_harness, port)
    await driver.wait_until(lambda: driver.game["step"] > step and second_tab.game["step"] > step)
    await expect(page.locator("#connection")).to_be_empty()


async def test_invalid_link_shows_error_and_expired_guest_token_starts_new_session(
    site_url, open_page
):
    invalid_link_tab = await open_page(f"{site_url}/#key=wrong", locale="ru")
    await expect(invalid_link_tab.page.locator("#screen")).to_contain_text("Ссылка")
    expired_token_tab = await open_page(
        site_url, script="localStorage['durakdos.key'] ??= 'long gone'"
    )
    await expect(
        expired_token_tab.page.get_by_role("button", name="Play the computer")
    ).to_be_visible()
    await expired_token_tab.page.goto(f"{site_url}/#join=AAAAA2")
    await expired_token_tab.click_button("Back to the start")
    await expect(
        expired_token_tab.page.get_by_role("button", name="Play the computer")
    ).to_be_visible()


async def test_tabs_opened_before_first_tap_share_one_guest(site_url, open_page):
    driver = await open_page(site_url)
    second_tab = BrowserDriver(await driver.page.context.new_page())
    await second_tab.page.goto(site_url)
    await second_tab.wait_until(lambda: second_tab.scene)
    await driver.click_button("Play the computer")
    await second_tab.wait_until(lambda: second_tab.game and driver.game)
    assert second_tab.game["id"] == driver.game["id"]
