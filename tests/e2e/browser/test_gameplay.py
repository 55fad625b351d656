"""Games in a real browser: by touch at phone size, by dragging and by keyboard."""

import json
from dataclasses import replace
from urllib.parse import urlencode

import pytest
from playwright.async_api import expect

import engine
from bot.commands.callback_data import CallbackData, parse_moves
from tests.support.app_harness import build_deck
from tests.support.browser import DESKTOP_VIEWPORT, SMALL_VIEWPORT
from tests.support.web_client import build_init_data

# Diamonds are trumps and the host leads. The guest can beat a seven in two ways, or transfer it.
STACKED_DECK = build_deck("7C 7H 6D QS AH JD", "JC 6C 9H 7D KS 8S", then="AD")
SHORT_DECK_BUTTONS = ("Rules", "House rules", "36 cards")  # The last press selects 24 cards.


def choose_best_offer(app, driver):
    game = driver.game
    offers = {parse_moves(CallbackData.parse(o["token"]).text)[1][0]: o for o in game["offers"]}
    view = app.tables.by_id[game["id"]].get_view(game["you"])
    return offers[engine.suggest(replace(view, legal=tuple(offers)))]


async def wait_until_synced(app, *drivers):
    await app.wait_until_idle()
    for driver in drivers:
        step = app.tables.by_id[driver.game["id"]].game.step
        await driver.wait_until(lambda driver=driver, step=step: driver.game["step"] == step)
        expected_hand = sorted(
            card["card"] for card in driver.game["cards"] if card["zone"] == "hand"
        )
        await driver.wait_for_value(driver.read_hand, expected_hand)


async def play_to_end(app, *drivers):
    while True:
        await wait_until_synced(app, *drivers)
        if "screen" in drivers[0].scene:
            return
        mover = next(driver for driver in drivers if driver.game["seats"][0]["moving"])
        await mover.play_move(choose_best_offer(app, mover))


async def start_two_player_game(open_driver, url, *selections, game_type="durak", **options):
    """Start a game between two browsers with forced moves off, and return both drivers."""
    ann = await open_driver(url, **options)
    await ann.send_matching_callbacks(f"play||{game_type}")
    bob = await open_driver(
        f"{url}/#join={ann.scene['invitation'][-6:]}", SMALL_VIEWPORT, **options
    )
    await bob.send_matching_callbacks("|join|")
    await ann.send_matching_callbacks("page=rules", "forced=0", *selections, "|deal|")
    await bob.wait_until(lambda: bob.game)
    return ann, bob


@pytest.mark.parametrize(
    ("game_type", "selections"), [("Durak", SHORT_DECK_BUTTONS), ("DOS", ("1 round",))]
)
async def test_two_players_finish_game_by_touch_and_start_rematch(
    harness, site_url, open_page, game_type, selections
):
    ann = await open_page(site_url)
    await ann.page.get_by_label("Your name").fill("Ann")
    for label in (f"Play {game_type}", "Invite"):
        await ann.click_button(label)
    link = await ann.page.locator("input.link").input_value()
    await ann.click_button("Close")
    bob = await open_page(site_url + link[link.index("/#") :], SMALL_VIEWPORT)
    await bob.page.get_by_label("Your name").fill("<img src=x>")
    await bob.click_button("Join")
    await ann.wait_until(lambda: "<img" in json.dumps(ann.scene))
    for label in (*selections, "Deal"):
        await ann.click_button(label)
    await bob.wait_until(lambda: ann.game and bob.game)
    await expect(ann.page.locator("#opponents .name")).to_have_text("<img src=x>")
    first_game_id = ann.game["id"]
    await play_to_end(harness.app, ann, bob)
    await expect(bob.page.locator(".place")).to_have_count(2)
    await bob.click_button("Rematch")
    await ann.wait_until(lambda: ann.game["id"] != first_game_id)
    await expect(ann.page.locator("#screen")).to_be_hidden()


@pytest.fixture
async def telegram_url(telegram_harness, web_config):
    await telegram_harness.restart(web=web_config)
    async with telegram_harness.app.serve_web() as site:
        yield site.local_url


async def test_mini_app_plays_against_private_chat_and_uses_telegram_bridge(
    telegram_harness, telegram_url, open_page
):
    table = await telegram_harness.start_game(
        *telegram_harness.create_group(2), setup_labels=SHORT_DECK_BUTTONS
    )
    ann, bob = table.get_person(0), table.get_person(1)
    launch_params = {
        "tgWebAppData": build_init_data(
            telegram_harness.telegram.token, ann.id, telegram_harness.clock.now()
        ),
        "tgWebAppThemeParams": '{"bg_color": "#17212b"}',
    }
    bridge_script = (
        "window.posted = []; TelegramWebviewProxy = {postEvent: (type) => posted.push(type)}"
    )
    path = table.get_hand(ann).find_button("live table").web_app_url.partition(".invalid")[2]
    driver = await open_page(
        f"{telegram_url}{path}#{urlencode(launch_params)}", script=bridge_script
    )
    await expect(driver.page.locator("html")).to_have_attribute("data-theme", "dark")
    await driver.click_button("Menu")
    await driver.page.evaluate("Telegram.WebView.receiveEvent('back_button_pressed')")
    await expect(driver.page.locator("dialog")).to_be_hidden()

    while not table.is_over:
        await wait_until_synced(telegram_harness.app, driver)
        if not table.is_over:
            await (
                table.play_move(bob)
                if table.current_player is bob
                else driver.play_move(choose_best_offer(telegram_harness.app, driver))
            )
    expected_events = {
        "web_app_ready",
        "web_app_setup_swipe_behavior",
        "web_app_trigger_haptic_feedback",
    }
    assert expected_events <= set(await driver.page.evaluate("posted"))
    table.assert_no_leaks()


async def drag_card(driver, card, target, during_drag=None):
    await driver.page.mouse.move(*await driver.locate_card_corner(f'[data-card="{card}"]'))
    await driver.page.mouse.down()
    await driver.page.mouse.move(*target, steps=3)
    if during_drag:
        await during_drag
    await driver.page.mouse.up()


async def test_drag_survives_scene_update_and_snaps_to_nearby_target(
    harness, site_url, open_page, stack_deck
):
    stack_deck(STACKED_DECK)
    ann, bob = await start_two_player_game(open_page, site_url, "preset=2")
    x, y = await ann.locate_card_corner('[data-card="7C"]')
    await drag_card(ann, "7C", (x + 30, y))  # A drag within the hand plays nothing.
    await drag_card(ann, "7C", (200, 300))
    await bob.wait_until(lambda: bob.game["step"] == 1)
    await wait_until_synced(harness.app, ann, bob)

    async def throw_in():
        await ann.tap_card('[data-card="7H"]')
        await bob.wait_until(lambda: bob.game["step"] == 2)
        await expect(bob.page.locator('[data-face="7H"]')).to_be_visible()

    await drag_card(bob, "JC", (290, 130), throw_in())
    await bob.wait_until(lambda: bob.game["step"] == 3)
    assert harness.app.tables.by_id[bob.game["id"]].game.table == (("7C", "JC"), ("7H", None))


async def test_rapid_taps_both_apply_and_ambiguous_card_prompts_for_move(
    harness, site_url, open_page, stack_deck
):
    stack_deck(STACKED_DECK)
    ann, bob = await start_two_player_game(open_page, site_url, "preset=2")
    await wait_until_synced(harness.app, ann)
    await ann.page.evaluate(
        "['7C', '7H'].forEach(card => document.querySelector(`[data-card='${card}']`).click())"
    )
    await bob.wait_until(lambda: bob.game["step"] == 2)
    await wait_until_synced(harness.app, bob)
    for card in ("KS", "7D"):
        await bob.tap_card(f'[data-card="{card}"]')
    await expect(bob.page.locator(".target")).to_have_count(2)
    assert bob.game["step"] == 2
    await bob.click_button("Transfer")
    await ann.wait_until(lambda: ann.game["step"] == 3)


async def test_keyboard_input_plays_card_and_move_is_announced(
    harness, site_url, open_page, stack_deck
):
    stack_deck(STACKED_DECK)
    desktop = await open_page(site_url, DESKTOP_VIEWPORT)
    for key in ("Tab", "Tab", "Enter"):
        await desktop.page.keyboard.press(key)
    await desktop.wait_until(lambda: desktop.game)
    await wait_until_synced(harness.app, desktop)
    for key in ("ArrowRight", "Enter"):
        await desktop.page.keyboard.press(key)
    await desktop.wait_until(lambda: desktop.game["step"])
    assert desktop.game["plays"][0]["cards"][0]["card"] == "7C"
    await expect(desktop.page.locator("#announcer")).to_contain_text("7♣")


async def test_cards_animate_and_finished_bout_stays_visible_briefly(
    harness, site_url, open_page, stack_deck
):
    stack_deck(STACKED_DECK)
    ann, bob = await start_two_player_game(open_page, site_url, calm=False)
    await bob.page.evaluate(
        """() => {
          window.flights = 0;
          const note = () => {
            flights += document.getAnimations().some(a => a.effect.target.dataset.face === "QS");
            requestAnimationFrame(note);
          };
          note();
        }"""
    )
    await ann.page.locator('[data-card="QS"]').dispatch_event("click")
    await bob.page.locator('[data-card="KS"]:not(.dim)[aria-disabled=false]').wait_for()
    await bob.page.locator('[data-card="KS"]').dispatch_event("click")
    await ann.click_button("Pass")
    discarded_cards = bob.page.locator(".card[inert]:not(.back)")
    await expect(discarded_cards).to_have_count(2)
    await expect(discarded_cards).to_have_count(0)
    assert await bob.page.evaluate("flights")
    await ann.click_button("React")
    await ann.click_button("👏")
    await expect(bob.page.locator(".reaction")).to_have_text("👏")


async def test_dragging_first_card_of_sum_waits_for_second_card(
    harness, site_url, open_page, stack_deck
):
    stack_deck(build_deck("G1 G1 G3 G3 G5 G5 G6", "R3 G4 R5 Y1 Y1 B10 B10", then="B7 B3"))
    _, bob = await start_two_player_game(open_page, site_url, game_type="dos")
    await wait_until_synced(harness.app, bob)
    await drag_card(bob, "R3", await bob.locate_card_corner('[data-face="B7"]'))
    await expect(bob.page.locator(".picked")).to_have_count(1)
    await bob.tap_card('[data-card="G4"]')
    await bob.wait_until(lambda: bob.game["step"])
    assert str(harness.app.tables.by_id[bob.game["id"]].game.log[0].move) == "match R3+G4 on B7"


async def test_dos_button_stays_in_viewport_when_sum_has_two_targets(
    harness, site_url, open_page, stack_deck
):
    stack_deck(build_deck("G1 G1 G3 G3 G5 G5 G6", "R3 G4 R5 Y1 Y1 B10 B10", then="B7 Y7"))
    _, bob = await start_two_player_game(open_page, site_url, game_type="dos")
    await bob.page.set_viewport_size({"width": SMALL_VIEWPORT[0], "height": SMALL_VIEWPORT[1]})
    await wait_until_synced(harness.app, bob)
    for card in ("R3", "G4"):
        await bob.tap_card(f'[data-card="{card}"]')
    await expect(bob.page.locator("#actions .button")).to_have_count(3)
    await bob.page.evaluate("""document.querySelectorAll("#actions .blue")
      .forEach(button => button.style.minWidth = "150px")""")  # Simulate wide emoji.
    await expect(bob.page.get_by_role("button", name="Dos!")).to_be_in_viewport(ratio=1)


async def test_double_tap_plays_one_card_and_tap_dismisses_finished_bout(
    harness, site_url, open_page, stack_deck
):
    stack_deck(STACKED_DECK)
    ann = await open_page(site_url)
    await ann.send_matching_callbacks("play||durak")
    await ann.click_button("Invite")
    bob = await open_page(f"{site_url}/#join={ann.scene['invitation'][-6:]}", SMALL_VIEWPORT)
    await bob.send_matching_callbacks("|join|")
    await ann.send_matching_callbacks("page=rules", "forced=0", "preset=1", "|deal|")
    await wait_until_synced(harness.app, ann)
    await expect(ann.page.locator("dialog")).to_be_hidden()

    # The first tap of a double tap plays a seven, which moves the other seven under the pointer.
    await ann.page.evaluate(
        """["7H", "7C"].forEach(card => document.querySelector(`[data-card="${card}"]`)
          .dispatchEvent(new MouseEvent("click", {bubbles: true, detail: 1})))"""
    )
    await bob.wait_until(lambda: bob.game.get("step"))
    await wait_until_synced(harness.app, ann, bob)
    assert "7C" in await ann.read_hand()

    await bob.send_callback(next(o["token"] for o in bob.game["offers"] if o["cards"] == ["9H"]))
    await wait_until_synced(harness.app, ann)
    await bob.page.clock.pause_at(await bob.page.evaluate("Date.now() / 1000 + 1"))
    await ann.send_callback(next(o["token"] for o in ann.game["offers"] if not o["cards"]))
    await expect(bob.page.locator(".card[inert]:not(.gone)")).to_have_count(2)
    await bob.page.locator('[data-card="6C"]').dispatch_event("click")
    await expect(bob.page.locator(".card[inert]:not(.gone)")).to_have_count(0)
